//! The lines that `go test` itself prints. Each may be followed by the next, where newlines were lost.

use std::borrow::Cow;

use crate::model::{Attrs, Framework, Status, TestSuite};
use crate::parse::runners::failure::is_location;
use crate::parse::runners::{ConsoleLine, LineStarts, seconds};
use crate::text::split_word;

pub(super) const STARTS: LineStarts = LineStarts {
    strong: &[
        r"=== (?:RUN|PAUSE|CONT|NAME) +(?:Test|Example|Fuzz|Benchmark)",
        r"--- (?:PASS|FAIL|SKIP): [^ ]+ \([0-9.]+(?:s| seconds)\)",
        r"\[no test files\] (?<only>[^ ])",
        r"(?:ok|FAIL)[ \t]+[^ \t]+/[^ \t]+[ \t]+(?:[0-9]+\.[0-9]{3}s|\(cached\)|\[(?:build|setup) failed\])",
    ],
    weak: &[
        r"\?[ \t]+[^ \t]+[ \t]+\[no test files\]",
        r"(?:ok|FAIL)[ \t]+[^ \t]+[ \t]+(?:[0-9]+\.[0-9]{3}s|\(cached\)|\[(?:build|setup) failed\])",
        r"(?:PASS|FAIL)(?: +(?:[IWEF][0-9]{4} |ok[ \t]|exit status |coverage: |panic: |=== )|\s*$)",
        r"FAIL +FAIL[ \t]",
        r"--- (?:PASS|FAIL|SKIP|BENCH): Benchmark",
        r"=== (?:FAIL|SKIP): |=== (?:Failed|Skipped) |DONE [0-9]+ (?:tests|runs)",
        r"[A-Za-z0-9_-]+_test\.go:[0-9]+: ",
        r"panic: test timed out after ",
        r"# [^ ]+/[^ ]+ (?:\[[^ ]+\] )?[^ ]+\.go:[0-9]+",
    ],
};

#[derive(Debug, PartialEq)]
pub(super) enum Marker<'a> {
    Run(&'a str),
    Pause(&'a str),
    /// The output that follows is this test's.
    Switch(&'a str),
    Attr {
        name: &'a str,
        key: &'a str,
        value: &'a str,
    },
    Verdict(Verdict<'a>),
}

#[derive(Debug, PartialEq)]
pub(super) struct Verdict<'a> {
    pub(super) name: &'a str,
    pub(super) status: Status,
    pub(super) duration_s: Option<f64>,
}

/// The marker that starts `text`, and what follows it.
pub(super) fn marker(text: &str) -> Option<(Marker<'_>, &str)> {
    if let Some(text) = text.strip_prefix("--- ") {
        return verdict(text).map(|(verdict, rest)| (Marker::Verdict(verdict), rest));
    }
    let (word, rest) = split_word(text.strip_prefix("=== ")?);
    let (name, rest) = split_word(rest);
    let marker = match word {
        "RUN" if is_test_name(name) => Marker::Run(name),
        "PAUSE" => Marker::Pause(name),
        "CONT" | "NAME" if is_test_name(name) => Marker::Switch(name),
        "CONT" | "NAME" => Marker::Switch(""),
        "ARTIFACTS" => return Some((Marker::Attr { name, key: "artifacts", value: rest }, "")),
        "ATTR" => {
            let (key, value) = split_word(rest);
            return Some((Marker::Attr { name, key, value }, ""));
        }
        _ => return None,
    };
    Some((marker, rest))
}

pub(super) fn is_test_name(name: &str) -> bool {
    ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|kind| name.starts_with(kind))
}

fn verdict(text: &str) -> Option<(Verdict<'_>, &str)> {
    let (word, rest) = text.split_once(": ")?;
    let status = match word {
        "PASS" | "BENCH" => Status::Passed,
        "FAIL" => Status::Failed,
        "SKIP" => Status::Skipped,
        _ => return None,
    };
    let (name, rest) = split_word(rest);
    match elapsed(rest) {
        Some((duration_s, rest)) => Some((Verdict { name, status, duration_s }, rest)),
        // Only benchmarks state none. Any other name may be cut off.
        None => name.starts_with("Benchmark").then_some((Verdict { name, status, duration_s: None }, rest)),
    }
}

/// Reads `(0.25s)`.
pub(super) fn elapsed(text: &str) -> Option<(Option<f64>, &str)> {
    let (inside, rest) = text.strip_prefix('(')?.split_once(')')?;
    let amount = inside.strip_suffix(" seconds").or(inside.strip_suffix('s'));
    (amount.is_some() || inside == "unknown").then(|| (amount.and_then(seconds), rest.trim_start()))
}

/// The line that ends a package.
#[derive(Debug, PartialEq)]
pub(super) struct PackageEnd<'a> {
    pub(super) suite: TestSuite,
    /// Its time, as written, if its tests ran.
    pub(super) execution: Option<&'a str>,
    /// `build failed` or `setup failed`.
    pub(super) unbuilt: Option<&'a str>,
}

pub(super) fn package_end(text: &str) -> Option<PackageEnd<'_>> {
    let (status, rest) = match text.as_bytes() {
        [b'o', b'k', b' ' | b'\t', ..] => (Status::Passed, &text[2..]),
        [b'F', b'A', b'I', b'L', b' ' | b'\t', ..] => (Status::Failed, &text[4..]),
        [b'?', b' ' | b'\t', ..] => (Status::Skipped, &text[1..]),
        _ => return None,
    };
    let (name, rest) = split_word(rest.trim_start());
    let time = split_word(rest).0;
    let has_millis = |amount: &&str| amount.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3);
    let duration_s = time.strip_suffix('s').filter(has_millis).and_then(seconds);
    let execution = (duration_s.is_some() || time == "(cached)").then_some(time);
    let note = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map(|(note, _)| note);
    let unbuilt = note.filter(|note| matches!(*note, "build failed" | "setup failed"));
    let is_whole = match status {
        Status::Skipped => note == Some("no test files"),
        _ => execution.or(unbuilt).is_some(),
    };
    let suite = || TestSuite { duration_s, attrs: package_attrs(rest), ..package(name, status) };
    is_whole.then(|| PackageEnd { suite: suite(), execution, unbuilt })
}

/// With `-cover`, a package without tests is listed without a verdict.
pub(super) fn untested_package(text: &str) -> Option<TestSuite> {
    let (name, rest) = split_word(text);
    (rest == "coverage: 0.0% of statements" && !matches!(name, "PASS" | "FAIL"))
        .then(|| TestSuite { attrs: package_attrs(rest), ..package(name, Status::Skipped) })
}

pub(super) fn package(name: &str, status: Status) -> TestSuite {
    TestSuite { framework: Framework::Go, name: name.to_owned(), status, ..TestSuite::default() }
}

fn package_attrs(text: &str) -> Attrs {
    let coverage = text.split_once("coverage: ").and_then(|(_, rest)| split_word(rest).0.strip_suffix('%'));
    let cached = text.starts_with("(cached)").then_some("true");
    [("coverage", coverage), ("cached", cached)].into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// Whether the test binary prints this around its tests.
pub(super) fn is_framing(text: &str) -> bool {
    matches!(text, "PASS" | "FAIL" | "testing: warning: no tests to run")
        || ["goos: ", "goarch: "].iter().any(|start| text.starts_with(start))
        || text.strip_prefix("exit status ").is_some_and(|code| code.parse::<u8>().is_ok())
        || text.starts_with("coverage: ") && text.contains(" statements")
        || is_measurement(text)
}

pub(super) fn is_measurement(text: &str) -> bool {
    text.starts_with("Benchmark") && text.contains(" ns/op")
}

/// The text of a line, with a newline before each `t.Log` entry that lost its own.
pub(super) fn with_newlines<'a>(line: &ConsoleLine<'a>) -> Cow<'a, str> {
    if !line.collapsed || line.is_log_record {
        return line.text.into();
    }
    let starts_entry = |word: &str| word.strip_suffix(':').is_some_and(is_location) && !word.contains('/');
    let words = line.trimmed().split(' ').flat_map(|word| [if starts_entry(word) { "\n" } else { " " }, word]);
    words.skip(1).collect()
}
