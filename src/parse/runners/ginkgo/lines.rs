//! The lines in which Ginkgo 1 and 2 give verdicts.

use std::sync::LazyLock;

use regex::Regex;

use super::names::after_hook;
use super::timeline::MAX_ATTEMPTS;
use crate::model::Status;
use crate::parse::runners::{LineStarts, seconds};
use crate::text::quote::{split_quoted, unescape};
use crate::text::split_first;

pub(super) const DELIMITER: &str = "------------------------------";

pub(super) const STARTS: LineStarts = LineStarts {
    strong: &[r"-{30} (?<only>• )", r"Ran [0-9]+ of [0-9]+ Specs in "],
    weak: &[
        r"-{30}|Running Suite: |Summarizing [0-9]+ Failures?:|(?:SUCCESS|FAIL)! -",
        r"[•↺](?:!|\.\.\.)? (?:\[|Failure|Panic|Timeout)|[SP] \[(?:SKIPP|PENDING)|•(?:[ {]|$)",
        r"STEP: ",
    ],
};

/// The line that opens the block about a spec that has run.
#[derive(Debug, PartialEq)]
pub(super) struct Verdict {
    pub(super) status: Status,
    pub(super) duration_s: Option<f64>,
    /// How often it failed before it passed.
    pub(super) retries: usize,
}

/// Outside a suite, Ginkgo's lines end in a bracket, or begin with a capital or a sign.
#[inline]
pub(super) fn may_be_own(text: &str) -> bool {
    text.ends_with(']') || text.starts_with(['S', 'P', 'R', 'F', 'E', 'I', '[', '<', '>', '-', '!', '.'])
}

pub(super) fn verdict(text: &str) -> Option<Verdict> {
    if !text.ends_with(']') && !text.starts_with(['S', 'P', '!', '.']) {
        return None;
    }
    let timed = text.strip_suffix(" seconds]").and_then(|rest| rest.rsplit_once(['[', ':']));
    let duration_s = timed.and_then(|(_, amount)| seconds(amount));
    let after_sign = ["•", "↺", "+", "R "].iter().find_map(|sign| text.strip_prefix(sign)).or_else(|| after_hook(text));
    let words = after_sign.unwrap_or(text).trim_start_matches(['!', '.', ' ']);
    let starts = |options: &[&str]| options.iter().any(|option| words.starts_with(option));
    let status = match after_sign {
        None if starts(&["S [SKIPP", "P [PENDING]"]) => Status::Skipped,
        Some(_) if words == "[MEASUREMENT]" => Status::Passed,
        _ if duration_s.is_none() => return None,
        None if starts(&["Failure [", "Panic [", "Timeout ["]) => Status::Failed,
        None => return None,
        _ if starts(&[
            "Failure",
            "Panic",
            "Timeout",
            "[FAILED",
            "[PANICKED",
            "[TIMEDOUT",
            "[INTERRUPTED",
            "[ABORTED",
        ]) =>
        {
            Status::Failed
        }
        _ if starts(&["[SKIPPED"]) => Status::Skipped,
        _ if starts(&["[", "PASSED"]) => Status::Passed,
        _ => return None,
    };
    let attempts =
        words.strip_prefix("[FLAKEY TEST - TOOK ").and_then(|rest| rest.split(' ').next()?.parse::<usize>().ok());
    Some(Verdict { status, duration_s, retries: attempts.map_or(0, |attempts| attempts.clamp(1, MAX_ATTEMPTS) - 1) })
}

/// A spec whose output lacks its last newline has its verdict on the same line. Gives the two.
pub(super) fn glued_verdict(text: &str) -> Option<(&str, &str)> {
    if !text.ends_with(" seconds]") || verdict(text).is_some() {
        return None;
    }
    let at = ["• [", "↺ [", "S [SKIPPED]"].iter().find_map(|sign| text.rfind(sign))?;
    verdict(&text[at..]).map(|_| text.split_at(at))
}

/// Whether the line is only signs, one for each spec that the runner has nothing to say about.
pub(super) fn is_signs(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|sign| matches!(sign, '•' | 'S' | 'P' | '↺'))
}

/// The name in a line of the closing list of failures.
pub(super) fn recapped(text: &str) -> Option<&str> {
    const MARKS: [&str; 8] = [
        "[FAIL] ",
        "[Fail] ",
        "[PANICKED!] ",
        "[Panic!] ",
        "[TIMEDOUT] ",
        "[Timeout...] ",
        "[INTERRUPTED] ",
        "[ABORTED] ",
    ];
    if !text.starts_with('[') {
        return None;
    }
    MARKS.iter().find_map(|mark| text.strip_prefix(mark)).filter(|name| !name.starts_with("in ["))
}

/// The suite that this line starts, and its seed if it is on the same line.
pub(super) fn suite_start(text: &str) -> Option<(&str, Option<&str>)> {
    if let Some(title) = text.strip_prefix("Running Suite: ") {
        let title = title.split(" ====").next()?;
        let is_folder = |folder: &str| folder.starts_with('/') || folder.get(1..3) == Some(":\\");
        return Some((
            title.rsplit_once(" - ").filter(|(_, folder)| is_folder(folder)).map_or(title, |(name, _)| name),
            None,
        ));
    }
    let (seed, rest) = split_first(text.strip_prefix('[')?, "] ").filter(|(seed, _)| seed.parse::<u64>().is_ok())?;
    let (name, counts) = rest.split_once(" specs")?.0.rsplit_once(" - ")?;
    counts.contains('/').then_some((name, Some(seed)))
}

/// Ginkgo 2 adds the suite's folder to the line that starts it.
pub(super) fn is_of_version_2(suite_start: &str, name: &str) -> bool {
    suite_start
        .strip_prefix("Running Suite: ")
        .and_then(|title| title.strip_prefix(name))
        .is_some_and(|rest| rest.starts_with(" - "))
}

/// The seconds in `Ran 3 of 9 Specs in 1.5 seconds`.
pub(super) fn total_seconds(text: &str) -> Option<f64> {
    seconds(text.strip_prefix("Ran ")?.split_once(" Specs in ")?.1.split(' ').next()?)
}

/// The spec that a progress message of Kubernetes' suite names.
pub(super) fn progress(text: &str) -> Option<(Status, String)> {
    let message = text.strip_prefix(r#"{"msg":"#).and_then(split_quoted)?.0;
    let (word, name) = message.split_once(' ')?;
    let status = match word {
        "PASSED" => Status::Passed,
        "FAILED" => Status::Failed,
        _ => return None,
    };
    Some((status, unescape(name)))
}

/// Cuts a piece of a collapsed log around what Ginkgo prints on a line of its own.
pub(super) fn lost_lines(text: &str) -> Vec<&str> {
    static OWN_LINE: LazyLock<Regex> = LazyLock::new(|| {
        let lines = [
            r"^[•↺SP].{0,60}? seconds\]|^[SP] \[[A-Z]+\]|-{30}",
            r"(?:\[[A-Z]+\] in \[[^\]]{1,30}\] -|In \[[^\]]{1,30}\] at:) [^ ]+(?: @ [^ ]+ [^ ]+)?",
            r"[^ ]+\.go:[0-9]+",
            r"Random Seed: [0-9]+|Summarizing [0-9]+ Failures?:|<< Timeline|<< End Captured [^ ]+ Output|[•S]+",
        ];
        Regex::new(&lines.join("|")).expect("the pattern is valid")
    });
    let is_word = |found: &regex::Match<'_>| {
        (found.start() == 0 || text[..found.start()].ends_with(' '))
            && (found.end() == text.len() || text[found.end()..].starts_with(' '))
    };
    let ends = OWN_LINE.find_iter(text).filter(is_word).flat_map(|found| [found.start(), found.end()]);
    let cuts: Vec<usize> = [0].into_iter().chain(ends).chain([text.len()]).collect();
    cuts.windows(2).map(|cut| text[cut[0]..cut[1]].trim()).filter(|line| !line.is_empty()).collect()
}
