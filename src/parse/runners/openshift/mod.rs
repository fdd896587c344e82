//! The console output of openshift-tests.
//!
//! ```text
//! started: 0/1/2 "cups stack"                          tests run side by side
//! started: 0/2/2 "the kettle sings"
//! fail [x/kettle.go:8]: no song                        each prints all its output when it ends,
//! failed: (2s) 2024-03-09T10:00:02 "the kettle sings"  just above its verdict
//! Failing tests:                                       the closing lists name some of them again
//! the kettle sings
//! error: 1 fail, 0 pass, 0 skip (3s)
//! ```

mod tally;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use self::tally::Tally;
use super::captured::Captured;
use super::failure::{self, Failure, openshift_reason};
use super::{Claim, ConsoleLine, LineStarts, Moment, Out, Outer, Runner, is_duration, set_times};
use crate::model::hints::Origin;
use crate::model::limits::MAX_OPEN_STARTS;
use crate::model::{Framework, Limit, Micros, Position, Status, TestResult};
use crate::text::duration::go_seconds;
use crate::text::quote::{split_quoted, unescape};
use crate::text::split_word;
use crate::text::time::utc;

const OPENSHIFT_TESTS: Claim = Claim::plain("openshift_tests");
/// How long a verdict is waited for after a `fail [...]` line outside any run of the tests.
const ORPHAN_BYTES: usize = 1 << 20;
const FLAKE: &[Status] = &[Status::Failed, Status::Passed];

/// A closing list.
struct Heading {
    words: &'static str,
    /// The attempts that a name in it stands for.
    statuses: &'static [Status],
    lifecycle: Option<&'static str>,
}

const HEADINGS: [Heading; 7] = [
    Heading { words: "Failing tests:", statuses: &[Status::Failed], lifecycle: None },
    Heading { words: "Failing invariants:", statuses: &[Status::Failed], lifecycle: None },
    Heading { words: "Flaky tests:", statuses: FLAKE, lifecycle: None },
    Heading { words: "Flaky invariants:", statuses: FLAKE, lifecycle: None },
    Heading { words: "Blocking test failures:", statuses: &[Status::Failed], lifecycle: Some("blocking") },
    Heading { words: "Informing test failures", statuses: &[Status::Failed], lifecycle: Some("informing") },
    Heading { words: "Skipped tests that failed a precondition:", statuses: &[Status::Skipped], lifecycle: None },
];

const STARTS: LineStarts = LineStarts {
    strong: &[
        r#"started: \(?[0-9]+/[0-9]+/[0-9]+\)? ""#,
        r#"(?:passed|failed|skipped|flaked): \([0-9][0-9.hms]+\) (?:20[0-9T:-]{17} )?""#,
        r"fail \[[^ \]]+\.go:[0-9]+\]: ",
        r"(?:Failing|Flaky) (?:tests|invariants): +\[",
        r"Blocking test failures:\s+\* ",
    ],
    weak: &[
        r"skip \[[^ \]]+\.go:[0-9]+\]: ",
        r"(?:Failing|Flaky) (?:tests|invariants):|Informing test failures|Skipped tests that failed |Writing JUnit report|Suite run returned error",
        r"error: [0-9]+ (?:blocking )?fail, ",
    ],
};

struct List {
    heading: &'static Heading,
    /// Blank lines since the last line of text.
    blanks: usize,
    /// As many as followed the heading end the list.
    ending_blanks: Option<usize>,
}

#[derive(Default)]
pub(super) struct OpenshiftTests {
    /// The tests that have started, numbered in that order.
    open: BTreeMap<u64, TestResult>,
    numbers: BTreeSet<(String, u64)>,
    started: u64,
    /// The runner has started or ended a test, and not yet summed up.
    is_running: bool,
    has_run: bool,
    /// The lines since the last start or verdict. Tests run in parallel, and each prints all at once before its verdict.
    block: Captured,
    ends_in_record: bool,
    list: Option<List>,
    current: Option<String>,
    orphan: Orphan,
    tally: Tally,
}

/// A `fail [...]` line that no verdict claims belongs to the failed test, if there is just one.
#[derive(Default)]
struct Orphan {
    reason: Option<Failure>,
    only_failed: Option<String>,
    has_rivals: bool,
    /// Held back until the end.
    unexplained: Option<TestResult>,
}

impl Runner for OpenshiftTests {
    fn framework(&self) -> Framework {
        Framework::OpenshiftTests
    }

    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, _outer: Outer, out: &mut Out<'_>) -> Option<Claim> {
        self.current = None;
        if self.is_idle() && !may_be_own(text) {
            return None;
        }
        if !line.is_log_record
            && let Some(claim) = self.own_line(line, text, out)
        {
            return Some(claim);
        }
        if self.list.is_some() && self.listed(line, text, out) {
            return Some(OPENSHIFT_TESTS);
        }
        let is_failure = openshift_reason("fail", text).is_some();
        let is_reason = is_failure || openshift_reason("skip", text).is_some();
        // The runner's own log goes on between the blocks.
        let starts_block = is_reason || self.is_running && !text.starts_with("time=\"");
        if starts_block || !self.block.is_empty() {
            self.block.push_line(line.text);
            if !text.is_empty() {
                self.ends_in_record = line.is_log_record || text.starts_with("STEP: ");
            }
        }
        if !self.is_running && self.block.len() > ORPHAN_BYTES {
            self.drop_block();
        }
        is_reason.then(|| OPENSHIFT_TESTS.of_verdict(if is_failure { Status::Failed } else { Status::Skipped }))
    }

    fn is_active(&self) -> bool {
        self.is_running || self.list.is_some() || !self.block.is_empty()
    }

    fn is_in_suite(&self) -> bool {
        self.is_running
    }

    fn current_test(&self) -> Option<&str> {
        self.current.as_deref()
    }

    fn close(&mut self, out: &mut Out<'_>) {
        self.drop_block();
        let OpenshiftTests { open, orphan, .. } = mem::take(self);
        if let Some(mut test) = orphan.unexplained {
            if !orphan.has_rivals {
                orphan.reason.unwrap_or_default().explain(&mut test);
            }
            out.test(test);
        }
        open.into_values().for_each(|test| out.test(test));
    }

    fn line_starts(&self) -> LineStarts {
        STARTS
    }

    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str] {
        &[tests::RUN, "Failing tests:\n\n[sig-a] one"]
    }
}

impl OpenshiftTests {
    fn is_idle(&self) -> bool {
        !self.is_active() && !self.has_run && self.tally.is_empty()
    }

    fn own_line(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        let (claim, rest) = if let Some((name, rest)) = started(text) {
            (self.start(name, line, out), rest)
        } else if let Some((verdict, rest)) = verdict(text) {
            (self.end(verdict, line, out), rest)
        } else if (self.has_run || !self.tally.is_empty()) && is_total(text) {
            // The totals are printed twice.
            if self.is_running || !self.tally.is_empty() {
                mem::take(&mut self.tally).compare(text, line.position, out);
            }
            (self.is_running, self.list) = (false, None);
            self.drop_block();
            return Some(OPENSHIFT_TESTS);
        } else {
            return self.open_list(line, text, out);
        };
        (self.is_running, self.has_run, self.list) = (true, true, None);
        self.block.push_line(rest);
        Some(claim)
    }

    fn start(&mut self, name: String, line: &ConsoleLine<'_>, out: &mut Out<'_>) -> Claim {
        self.drop_block();
        if self.open.len() == MAX_OPEN_STARTS
            && let Some((number, oldest)) = self.open.pop_first()
        {
            self.numbers.remove(&(oldest.name.clone(), number));
            out.sink.limit(Limit::OpenStarts);
            out.test(oldest);
        }
        let mut test = attempt(&name, Status::Incomplete, line.position);
        set_times(&mut test, line.moment(), None);
        self.started += 1;
        self.open.insert(self.started, test);
        self.numbers.insert((name.clone(), self.started));
        self.current = Some(name);
        OPENSHIFT_TESTS
    }

    fn end(&mut self, verdict: Verdict, line: &ConsoleLine<'_>, out: &mut Out<'_>) -> Claim {
        let Verdict { name, statuses, duration_s, end } = verdict;
        let start = self.numbers.range((name.clone(), 0)..).next().filter(|(open, _)| *open == name).cloned();
        if let Some(start) = &start {
            self.numbers.remove(start);
            self.open.remove(&start.1);
        }
        self.tally.judged(&name, statuses);
        for &status in statuses {
            let mut test = TestResult { duration_s, ..attempt(&name, status, line.position) };
            set_times(&mut test, None, end.map(|ts| Moment { ts, inferred: false }).or(line.moment()));
            if start.is_none() {
                test.hints.origin = Origin::Mention;
            }
            if status == Status::Failed {
                self.reason().unwrap_or_default().explain(&mut test);
            }
            if status != Status::Passed {
                test.output = mem::take(&mut self.block).finish(out.sink);
            }
            self.orphan.deliver(test, out);
        }
        self.drop_block();
        self.current = Some(name);
        Claim { stamp: end, ..OPENSHIFT_TESTS.of_verdict(statuses[0]) }
    }

    /// A test that another binary ran has no `fail [...]` line, and its error ends its output.
    fn reason(&self) -> Option<Failure> {
        let block = self.block.as_str().trim_end();
        let flake = || Some(Failure::new(block.split_once("flake:")?.1.trim_start(), None));
        let last_words = || Some(Failure::new(block.rsplit_once("\n\n")?.1, None)).filter(|_| !self.ends_in_record);
        failure::in_openshift_output(block).or_else(flake).or_else(|| failure::in_ginkgo_2(block)).or_else(last_words)
    }

    fn drop_block(&mut self) {
        if self.orphan.reason.is_none() {
            let reason = failure::in_openshift_output(self.block.as_str());
            // Nothing says where it ends, so it ends with its indentation.
            let shortened = |message: String| {
                let mut lines = message.lines();
                lines
                    .next()
                    .into_iter()
                    .chain(lines.take_while(|line| line.starts_with([' ', '\t'])))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            self.orphan.reason = reason.map(|reason| Failure { message: reason.message.map(shortened), ..reason });
        }
        self.block.clear();
    }

    fn open_list(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        let heading = HEADINGS.iter().find(|heading| text.starts_with(heading.words))?;
        let (_, rest) = text.split_once(':')?;
        self.drop_block();
        self.list = Some(List { heading, blanks: 0, ending_blanks: None });
        if !rest.is_empty() {
            joined_names(rest.trim()).into_iter().for_each(|name| _ = self.listed(line, name, out));
        }
        Some(OPENSHIFT_TESTS)
    }

    /// Whether the line is a name in the open list.
    fn listed(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> bool {
        let Some(list) = &mut self.list else { return false };
        if text.is_empty() {
            list.blanks += 1;
            return false;
        }
        let blanks = mem::take(&mut list.blanks);
        let has_ended = list.ending_blanks.is_some_and(|ending| blanks >= ending);
        list.ending_blanks.get_or_insert(blanks.max(1));
        let bulleted = text.strip_prefix("* ");
        // Other tools have lists under the same headings.
        let is_name = match list.heading.lifecycle {
            Some(_) => bulleted.is_some(),
            None => {
                text.contains(']')
                    || self.has_run && !["error", "Writing ", "```"].iter().any(|start| text.starts_with(start))
            }
        };
        if has_ended || !is_name || line.is_log_record {
            self.list = None;
            return false;
        }
        let name = bulleted.unwrap_or(text);
        let Heading { words, statuses, lifecycle } = *list.heading;
        // The totals leave out the invariants.
        if !words.ends_with("invariants:") {
            self.tally.listed(name, statuses);
        }
        for &status in statuses {
            let mut test = attempt(name, status, line.position);
            test.hints.origin = Origin::Mention;
            test.hints.ruling = (statuses != FLAKE).then_some(status);
            test.attrs.extend(lifecycle.map(|kind| ("lifecycle", kind)));
            self.orphan.deliver(test, out);
        }
        self.current = Some(name.to_owned());
        true
    }
}

impl Orphan {
    fn deliver(&mut self, test: TestResult, out: &mut Out<'_>) {
        let is_first = test.status == Status::Failed && self.only_failed.is_none();
        if test.status == Status::Failed {
            self.has_rivals |= *self.only_failed.get_or_insert_with(|| test.name.clone()) != test.name;
        }
        if is_first && test.failure_message.is_none() {
            self.unexplained = Some(test);
        } else {
            out.test(test);
        }
    }
}

/// Whether the line begins as a start, a verdict, a reason or a heading does.
fn may_be_own(text: &str) -> bool {
    const OPENINGS: [&[u8; 4]; 11] =
        [b"star", b"pass", b"fail", b"skip", b"flak", b"UNKN", b"Fail", b"Flak", b"Bloc", b"Info", b"Skip"];
    text.as_bytes().first_chunk().is_some_and(|opening| OPENINGS.contains(&opening))
}

fn attempt(name: &str, status: Status, position: Position) -> TestResult {
    TestResult {
        position,
        framework: Framework::OpenshiftTests,
        name: name.to_owned(),
        status,
        ..TestResult::default()
    }
}

/// Reads `started: 0/1/9 "name"`, and gives what follows too.
fn started(text: &str) -> Option<(String, &str)> {
    let (counts, rest) = split_word(text.strip_prefix("started: ")?);
    let (name, rest) = split_quoted(rest)?;
    (counts.matches('/').count() == 2).then(|| (unescape(name), rest))
}

struct Verdict {
    name: String,
    statuses: &'static [Status],
    duration_s: Option<f64>,
    end: Option<Micros>,
}

/// Reads `passed: (1.5s) 2024-03-09T10:00:00 "name"`, and gives what follows too.
fn verdict(text: &str) -> Option<(Verdict, &str)> {
    let (word, rest) = split_word(Some(text).filter(|text| text.starts_with(['p', 'f', 's', 'U']))?);
    let statuses: &[Status] = match word {
        "passed:" => &[Status::Passed],
        "failed:" => &[Status::Failed],
        "skipped:" => &[Status::Skipped],
        "flaked:" => FLAKE,
        _ if word.starts_with("UNKNOWN_TEST_STATE=") => &[Status::Incomplete],
        _ => return None,
    };
    let (duration, rest) = split_word(rest);
    let duration_s = Some(go_seconds(duration.strip_prefix('(')?.strip_suffix(')')?)?).filter(is_duration);
    let (stamp, after_stamp) = split_word(rest);
    let end = utc(stamp);
    let (name, rest) = split_quoted(if end.is_some() { after_stamp } else { rest })?;
    // Go writes an unset time as the year 1.
    Some((Verdict { name: unescape(name), statuses, duration_s, end: end.filter(|end| *end > 0) }, rest))
}

/// Whether this is the last line: `1 fail, 20 pass, 3 skip (1m0s)`, after any prefix.
fn is_total(text: &str) -> bool {
    text.strip_suffix(": suite passes despite failures").unwrap_or(text).ends_with("s)")
        && text.contains(" pass, ")
        && text.contains(" skip (")
}

/// The names of a list that lost its newlines. A name starts with its bullet, or else with its `[sig-` tag.
fn joined_names(text: &str) -> Vec<&str> {
    let is_bulleted = text.starts_with("* ");
    let mut starts = vec![0];
    for (at, _) in text
        .match_indices(if is_bulleted { "* " } else { "[sig-" })
        .filter(|(at, _)| text[..*at].ends_with([' ', '\t']))
    {
        let name = &text[starts[starts.len() - 1]..at];
        if is_bulleted || name.starts_with("[sig-") || name.trim_end().ends_with(']') && name.contains("[Suite:") {
            starts.push(at);
        }
    }
    starts.push(text.len());
    starts.windows(2).map(|range| text[range[0]..range[1]].trim()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::cases::{check, statuses};
    use crate::merge::merge_texts;
    use crate::parse::read_text;

    pub(super) const RUN: &str = r#"started: 0/1/3 "[sig-tea] a \"hot\" kettle sings"

started: (0/2/3) "[sig-tea] cups stack"

started: 0/3/3 "[sig-tea] leaves settle"

I0309 10:00:01.000000       7 kettle.go:3] warming
fail [x/kettle.go:8]: no song
failed: (1m2s) 2024-03-09T10:01:02 "[sig-tea] a \"hot\" kettle sings"

skip [x/cups.go:4]: no cups
skipped: (500ms) 2024-03-09T10:01:03 "[sig-tea] cups stack"
"#;

    #[test]
    fn verdicts_and_lists() {
        check(&[
            (
                RUN,
                &[
                    r#"[sig-tea] a "hot" kettle sings failed 62s: no song @kettle.go:8"#,
                    "[sig-tea] cups stack skipped 0.5s",
                    "[sig-tea] leaves settle incomplete",
                ],
            ),
            (
                "started: 0/1/1 \"a\"\nflake: slow\nflaked: (2s) 2024-03-09T10:00:00 \"a\"",
                &["a failed 2s: slow", "a passed 2s"],
            ),
            (
                "Flaky tests:\n\n[sig-a] one\n[sig-b] two\n\nSee [1].",
                &["[sig-a] one passed", "[sig-b] two failed", "[sig-b] two passed", "[sig-a] one failed"],
            ),
            ("Blocking test failures:\n\n\t* [sig-a] one\n\nWriting JUnit report to [x]", &["[sig-a] one failed"]),
            (
                "Failing tests:\n\n[sig-a] one\n\nIt said:\nfail [x/a.go:3]: cold\nOdd.",
                &["[sig-a] one failed: cold @a.go:3"],
            ),
            (
                "Failing tests:\n\n[sig-a] one\n[sig-a] two\n\nfail [x/a.go:3]: cold",
                &["[sig-a] two failed", "[sig-a] one failed"],
            ),
            ("Failing tests:\n\n  KettleTests.testSong()", &[]),
        ]);
    }

    /// A test that is tried once for each word, a minute apart.
    fn tries(words: &[&str]) -> String {
        let one = |(at, word)| {
            format!("started: 0/1/1 \"[sig-a] one\"\n{word}: (1s) 2024-03-09T10:0{at}:00 \"[sig-a] one\"\n")
        };
        words.iter().enumerate().map(one).collect()
    }

    #[test]
    fn the_closing_lists_rule_on_retries() {
        let failing = tries(&["failed", "passed", "failed"]) + "Blocking test failures:\n\n\t* [sig-a] one\n\n";
        let failing = failing + "error: 1 blocking fail, 0 informing fail, 0 pass, 0 flaky, 0 skip (3m0s)\n";
        let report = r#"<testsuite name="s"><testcase name="[sig-a] one" time="1"><failure/></testcase></testsuite>"#;
        let expected = ["[sig-a] one failed", "([sig-a] one passed)", "[sig-a] one failed"];
        assert_eq!(statuses(&[&failing]), expected);
        assert_eq!(statuses(&[&failing, report]), expected);
        assert!(merge_texts(&[&failing, report]).tests.iter().all(|test| test.suite == "s"));

        let run_again = failing + &tries(&["passed"]).replace("T10", "T11");
        assert_eq!(statuses(&[&run_again])[3], "[sig-a] one passed");

        let skipped = tries(&["failed", "skipped"])
            + "Skipped tests that failed a precondition:\n\n[sig-a] one\n\n0 pass, 0 skip (2m0s)";
        assert_eq!(statuses(&[&skipped]), ["([sig-a] one failed)", "[sig-a] one skipped"]);
    }

    #[test]
    fn totals_that_differ_are_noted() {
        let found = read_text(
            &(tries(&["failed"]) + "2 informing fail, 0 pass, 0 flaky, 0 skip (1m0s): suite passes despite failures"),
        );
        assert_eq!(found.notes, ["openshift-tests counts 2 failed at line 3, but this file shows 1"]);
        let counted_twice = tries(&["failed", "failed"]) + "2 blocking fail, 0 pass, 0 flaky, 0 skip (1m0s)";
        assert_eq!(read_text(&counted_twice).notes, [""; 0]);
    }

    #[test]
    fn a_verdict_states_the_end_and_claims_the_output_above_it() {
        let found = read_text(RUN);
        assert_eq!(found.times()[0], "10:00:00-10:01:02");
        assert!(found.tests[0].output.as_ref().is_some_and(|text| text.contains("warming") && !text.contains("cups")));
    }

    #[test]
    fn a_test_of_another_binary_may_have_no_time_and_no_fail_line() {
        let found = read_text("started: 0/1/1 \"a\"\nusage\n\nno result\nfailed: (0s) 0001-01-01T00:00:00 \"a\"");
        assert_eq!((found.told(), found.times()), (vec!["a failed 0s: no result".into()], vec!["-".into()]));
    }
}
