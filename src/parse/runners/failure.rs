//! Why and where a test failed, from the text that its runner left.

use std::sync::LazyLock;

use regex::Regex;

use super::captured::tidy;
use super::indent_of;
use crate::model::TestResult;
use crate::text::{holds_byte, holds_pair, skip_blanks, split_first, split_lines};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Failure {
    pub(super) message: Option<String>,
    /// `file:line`, with any folders.
    pub(super) location: Option<String>,
}

impl Failure {
    pub(super) fn new(message: &str, location: Option<&str>) -> Failure {
        Failure { message: tidy(message), location: location.map(str::to_owned) }
    }

    pub(super) fn explain(self, test: &mut TestResult) {
        test.failure_message = self.message;
        let Some(location) = self.location else { return };
        let short = location.rsplit(['/', '\\']).next().unwrap_or_default();
        if short.len() < location.len() {
            test.attrs.insert("failure_path", &location);
        }
        test.failure_location = Some(short.to_owned());
    }
}

/// Whether this is a place in Go code, such as `pkg/kettle.go:7`.
pub(super) fn is_location(word: &str) -> bool {
    let file = word.trim_end_matches(|character: char| character.is_ascii_digit());
    file.len() < word.len() && file.ends_with(".go:") && !file.contains(char::is_whitespace)
}

/// `pot.rs:13` of `pot.rs:13:9`.
pub(super) fn without_column(place: &str) -> &str {
    let ends_in_line = |rest: &&str| rest.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    place.rsplit_once(':').map(|(rest, _)| rest).filter(ends_in_line).unwrap_or(place)
}

/// The lines of `text`, each with the offset at which it starts.
pub(super) fn lines_at(text: &str) -> impl DoubleEndedIterator<Item = (usize, &str)> + Clone {
    text.lines().map(move |line| (line.as_ptr() as usize - text.as_ptr() as usize, line))
}

/// The place and the text of a line that `t.Log` or `t.Error` printed.
pub(super) fn go_entry(line: &str) -> Option<(&str, &str)> {
    if !holds_pair(line, |first, second| (first == b'o') & (second == b':')) {
        return None;
    }
    let text = skip_blanks(line).trim_start();
    let (word, rest) = split_first(text, " ").unwrap_or((text, ""));
    let word = word.strip_suffix(':')?;
    // Go 1.14 put the test's name first.
    let (word, rest) = match word.starts_with("Test") && !is_location(word) {
        true => split_first(rest, ": ").unwrap_or((word, rest)),
        false => (word, rest),
    };
    is_location(word).then_some((word, rest))
}

pub(super) fn starts_crash(text: &str) -> bool {
    text.starts_with("panic: ") || text.starts_with("fatal error: ")
}

/// Go prints logs and errors alike. The last entry that reads like an error is taken, else the last of all.
pub(super) fn in_go_output(output: &str) -> Option<Failure> {
    in_go_parent(output)
        .or_else(|| go_entries(output).next().map(|(location, text)| Failure::new(&text, Some(location))))
}

/// For a test whose subtests failed, and which so need not have an error of its own.
pub(super) fn in_go_parent(output: &str) -> Option<Failure> {
    static ERROR_WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let words =
            "fail|err|expect|unexpect|want|timed out|timeout|mismatch|invalid|unable|cannot|wrong|missing|race ";
        Regex::new(&format!(r"(?i-u)\b(?:{words})|\b(?:got|no|not|but)\b|n't|!=")).expect("the pattern is valid")
    });
    let last_entry = lines_at(output).rfind(|(_, line)| go_entry(line).is_some()).map(|(at, _)| at);
    let after = &output[last_entry.unwrap_or_default()..];
    // Within an entry, a crash is only quoted.
    let is_crash =
        |line: &str| starts_crash(line.trim_start()) && (last_entry.is_none() || indent_of(line) <= indent_of(after));
    if let Some((at, _)) = lines_at(after).find(|(_, line)| is_crash(line)) {
        return Some(in_crash(&after[at..]));
    }
    let asserted = go_entries(output).find_map(|(location, text)| Some((location, testify_error(&text)?)));
    let (location, text) = asserted.or_else(|| go_entries(output).find(|(_, text)| ERROR_WORDS.is_match(text)))?;
    let race = if text.starts_with("race detected") { output.find("WARNING: DATA RACE") } else { None };
    Some(Failure::new(&text, race.map_or(Some(location), |race| first_own_frame(&output[race..]))))
}

/// The place and the whole text of each entry, the last first.
fn go_entries(output: &str) -> impl Iterator<Item = (&str, String)> {
    let mut end = output.len();
    lines_at(output).rev().filter_map(move |(at, first)| {
        let (location, text) = go_entry(first)?;
        let below = output[at..std::mem::replace(&mut end, at)].lines().skip(1);
        let further: Vec<&str> =
            below.take_while(|line| line.is_empty() || indent_of(line) > indent_of(first)).collect();
        Some((location, format!("{text}\n{}", tidy(&further.join("\n")).unwrap_or_default())))
    })
}

/// What testify says, less its table's labels and its stack.
fn testify_error(message: &str) -> Option<String> {
    let (_, table) = message.split_once("Error Trace:")?.1.split_once("Error:")?;
    let rows = table.lines().map(str::trim).filter(|row| !row.starts_with("Test:"));
    Some(rows.map(|row| row.strip_prefix("Messages:").unwrap_or(row).trim_start()).collect::<Vec<_>>().join("\n"))
}

/// `crash` starts with `panic:` or `fatal error:`.
pub(super) fn in_crash(crash: &str) -> Failure {
    let mut lines = crash.trim_start().lines();
    let first = lines.next().unwrap_or_default();
    let first = [" [recovered", " running tests:", " goroutine "].iter().fold(first, |line, end| {
        line.find(end).filter(|at| *end != " goroutine " || line[*at..].contains("]:")).map_or(line, |at| &line[..at])
    });
    let is_timeout = first.starts_with("panic: test timed out");
    Failure::new(first, if is_timeout { None } else { first_own_frame(crash) })
}

fn first_own_frame(stack: &str) -> Option<&str> {
    let is_own = |path: &&str| !["/src/runtime/", "/src/testing/"].iter().any(|folder| path.contains(folder));
    let is_trimmed = |path: &&str| path.starts_with("runtime/") || path.starts_with("testing/");
    stack
        .split_whitespace()
        .filter(|word| is_location(word) && word.contains('/'))
        .filter(is_own)
        .find(|path| !is_trimmed(path))
}

/// The place and the text of openshift-tests' `fail [place]: text`, or of the same with another `word`.
pub(super) fn openshift_reason<'a>(word: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let (location, rest) = text.strip_prefix(word)?.strip_prefix(" [")?.split_once("]:")?;
    (!location.contains(' ')).then(|| (location, rest.trim_start_matches(' ')))
}

pub(super) fn in_openshift_output(output: &str) -> Option<Failure> {
    if !output.contains("fail [") {
        return None;
    }
    let (at, _) = lines_at(output).find(|(_, line)| openshift_reason("fail", line.trim_start()).is_some())?;
    let text = tidy(&output[at..])?;
    let (location, message) = openshift_reason("fail", text.trim_start())?;
    Some(Failure::new(message, Some(location).filter(|location| is_location(location))))
}

const GINKGO_STATES: [&str; 6] = ["[FAILED]", "[PANICKED]", "[TIMEDOUT]", "[INTERRUPTED]", "[ABORTED]", "[SKIPPED]"];

/// Ginkgo 2 ends a failure with `In [It] at: place`.
pub(super) fn in_ginkgo_2(text: &str) -> Option<Failure> {
    fn place(line: &str) -> Option<&str> {
        line.trim_start().strip_prefix("In [")?.split_once("] at: ")?.1.split(' ').next()
    }
    let (end, location) = lines_at(text).find_map(|(at, line)| Some((at, place(line)?)))?;
    let start = lines_at(&text[..end]).rev().find_map(|(at, line)| {
        let marked = GINKGO_STATES.iter().find_map(|state| line.trim_start().strip_prefix(state));
        let marked = marked.filter(|rest| !rest.starts_with(" in ["));
        marked.or(line.trim_start().starts_with("<< ").then_some("")).map(|rest| at + line.len() - rest.len())
    });
    let message = &text[start.unwrap_or_default()..end];
    let (first, further) = message.trim_start().split_once('\n').unwrap_or((message.trim_start(), ""));
    let message = match text[end..].lines().skip(1).find(|line| !line.trim().is_empty()) {
        Some(panic) if first == "Test Panicked" => format!("{first}: {}", panic.trim()),
        _ => format!("{first}\n{}", tidy(further).unwrap_or_default()),
    };
    Some(Failure::new(&message, Some(location)))
}

/// Ginkgo 1 ends a failure with its place, alone on a line.
pub(super) fn in_ginkgo_1(text: &str) -> Option<Failure> {
    let (end, location) = lines_at(text).find(|(_, line)| is_location(line.trim()))?;
    Some(Failure::new(&text[..end], Some(location.trim())))
}

/// The first place that a stack trace or message of any language names outside the test library.
pub(super) fn any_location(text: &str) -> Option<&str> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let endings = "go|py|java|kt|scala|groovy|rs|js|jsx|mjs|ts|tsx|rb|php|c|cc|cpp|h|hpp|cs|swift";
        Regex::new(&format!(r"[A-Za-z0-9_@./\\-]+\.(?:{endings}):[0-9]+")).expect("the pattern is valid")
    });
    const LIBRARIES: [&str; 7] = [
        "org.junit.",
        "junit.framework.",
        "org.hamcrest.",
        "org.assertj.",
        "java.base/",
        "node_modules",
        "site-packages",
    ];
    let may_name_place = |line: &&str| {
        holds_pair(line, |first, second| first.is_ascii_lowercase() & (second == b':'))
            && holds_pair(line, |first, second| (first == b':') & second.is_ascii_digit())
    };
    let lines = split_lines(text).filter(|line| holds_byte(line, |byte| byte == b':')).take(1000);
    let mut own = lines.filter(may_name_place).filter(|line| !LIBRARIES.iter().any(|name| line.contains(name)));
    own.find_map(|line| PLACE.find(line)).map(|found| found.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    type FindFailure = fn(&str) -> Option<Failure>;

    #[test]
    fn messages_and_places() {
        let cases: [(FindFailure, &str, &str, Option<&str>); 11] = [
            (
                in_go_output,
                "    a_test.go:3: boiling\n    a_test.go:9: cold\n        twice\nnoise",
                "cold\ntwice",
                Some("a_test.go:9"),
            ),
            (in_go_output, "    TestTea: a_test.go:9: cold", "cold", Some("a_test.go:9")),
            (in_go_output, "    a_test.go:9: said\n        panic: no", "said\npanic: no", Some("a_test.go:9")),
            (
                in_go_output,
                "    a_test.go:9: \n        \tError Trace:\t/a_test.go:9\n        \tError:   \tNot hot\n        \tTest:  \tTestTea\n        \tMessages:\tcup 2\n    a_test.go:2: tidying",
                "Not hot\ncup 2",
                Some("a_test.go:9"),
            ),
            (
                in_go_output,
                "    a_test.go:3: go\npanic: spilt [recovered]\n\ngoroutine 4 [running]:\npanic()\n\t/go/src/runtime/panic.go:7 +0x1\ntea.Pour()\n\t/w/tea.go:5 +0x2",
                "panic: spilt",
                Some("/w/tea.go:5"),
            ),
            (
                in_go_output,
                "WARNING: DATA RACE\n  tea.Stir()\n      /w/tea.go:8 +0x3\n    testing.go:1: race detected during execution of test",
                "race detected during execution of test",
                Some("/w/tea.go:8"),
            ),
            (
                in_openshift_output,
                "noise\nfail [x/tea.go:4]: Expected\n    1\nto be 2",
                "Expected\n    1\nto be 2",
                Some("x/tea.go:4"),
            ),
            (
                in_ginkgo_2,
                "  [FAILED] in [It] - t.go:4 @ now\n  << Timeline\n\n  [FAILED] cold\n  very\n  In [It] at: t.go:4 @ now",
                "cold\nvery",
                Some("t.go:4"),
            ),
            (
                in_ginkgo_2,
                "  out\n  << End Captured GinkgoWriter Output\n\n  cold\n  In [It] at: t.go:4",
                "cold",
                Some("t.go:4"),
            ),
            (
                in_ginkgo_2,
                "  [PANICKED] Test Panicked\n  In [It] at: t.go:4\n\n  nil map",
                "Test Panicked: nil map",
                Some("t.go:4"),
            ),
            (in_ginkgo_1, "  Expected\n      1\n\n  /w/t.go:4\n", "Expected\n    1", Some("/w/t.go:4")),
        ];
        for (read, text, message, location) in cases {
            let expected = Failure { message: Some(message.into()), location: location.map(Into::into) };
            assert_eq!(read(text), Some(expected), "{text}");
        }
        assert_eq!(in_go_output("only stdout"), None);
        assert_eq!(
            any_location("at org.junit.Assert.fail(Assert.java:8)\nat a.Tea.hot(Tea.java:3)"),
            Some("Tea.java:3")
        );
    }
}
