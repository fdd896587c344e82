//! The console output of Ginkgo 1 and 2, verbose or terse.
//!
//! A verbose run announces a spec, streams its output and then gives a verdict. A terse or parallel run gives the
//! verdict first, with the name and the output below it. Lines of dashes set these blocks apart.
//!
//! ```text
//! ------------------------------
//! Cup holds tea                            the announcement: a name,
//! /w/cup.go:3                              which the place below it confirms
//!   STEP: lifting @ 03/09/24 10:00:06      what the spec prints
//! • [FAILED] [2.000 seconds]               the verdict, which opens a block
//! Cup [It] holds tea                       the name again, and all that a terse run has
//! /w/cup.go:3
//!   [FAILED] cracked
//!   In [It] at: /w/cup.go:9
//! ------------------------------           the block ends, and makes the row
//! ```

#[cfg(test)]
mod cases;
mod lines;
pub(super) mod names;
mod stamps;
mod tally;
pub(super) mod timeline;

use std::mem;

use self::lines::{DELIMITER, Verdict};
use self::names::{Heading, Taken, after_hook};
use self::tally::Tally;
use super::captured::Captured;
use super::failure::{self, Failure, is_location};
use super::{Claim, ConsoleLine, LineStarts, Moment, Out, Outer, Runner, set_times};
use crate::model::hints::{Origin, TestHints};
use crate::model::{Framework, Micros, Position, Status, TestResult, TestSuite};
use crate::text::duration::go_seconds;
use crate::text::labels::without_labels;

/// `go test` may print its own lines in the midst of a block.
const GINKGO: Claim = Claim { is_tentative: true, ..Claim::plain("ginkgo") };

#[derive(Default)]
pub(super) struct Ginkgo {
    suite: Option<Suite>,
    /// The lines that may be naming a spec.
    heading: Option<Heading>,
    /// What has been printed since the last verdict or announcement.
    spec: Spec,
    block: Option<Block>,
    is_in_recap: bool,
    /// An entry of the closing list, whose place is on the next line.
    recapped: Option<TestResult>,
}

#[derive(Default)]
struct Suite {
    name: String,
    seed: Option<String>,
    duration_s: Option<f64>,
    /// As far as is known.
    is_version_2: bool,
    tally: Tally,
}

#[derive(Default)]
struct Spec {
    name: Option<String>,
    labels: Option<String>,
    /// The texts of its containers and its own, where Ginkgo 2 prints them one by one.
    nested_texts: Vec<String>,
    position: Position,
    output: Captured,
    first_stamp: Option<Micros>,
}

impl Spec {
    fn is_other_than(&self, other: &Spec) -> bool {
        if !self.nested_texts.is_empty() && self.nested_texts.len() == other.nested_texts.len() {
            return names::from_nested(&self.nested_texts, None) != names::from_nested(&other.nested_texts, None);
        }
        let names = self.name.as_ref().zip(other.name.as_ref());
        names.is_some_and(|(own, other)| !own.split_whitespace().eq(other.split_whitespace()))
    }

    fn name_from_nested(&mut self, own_text: Option<&str>) {
        if self.nested_texts.is_empty() {
            return;
        }
        let name = names::from_nested(&self.nested_texts, own_text);
        let (bare, labels) = without_labels(&name).map_or((name.as_str(), None), |(bare, labels)| (bare, Some(labels)));
        self.labels = labels.map(str::to_owned);
        self.name = Some(bare.to_owned());
    }
}

/// A verdict and the lines below it.
struct Block {
    verdict: Verdict,
    moment: Option<Moment>,
    below: Spec,
    last_stamp: Option<Micros>,
    /// Between `Timeline >>` and `<< Timeline`, or the like.
    is_in_output: bool,
}

impl Block {
    /// Returns whether the line is Ginkgo's, rather than the spec's.
    fn take(&mut self, line: &str, stamp: Option<Micros>) -> bool {
        self.last_stamp = self.last_stamp.max(stamp);
        self.below.output.push_line(line);
        self.is_in_output &= !line.trim_start().starts_with("<< ");
        let is_own = !self.is_in_output;
        self.is_in_output |= line.trim_end().ends_with(" >>");
        is_own
    }
}

impl Runner for Ginkgo {
    fn framework(&self) -> Framework {
        Framework::Ginkgo
    }

    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, outer: Outer, out: &mut Out<'_>) -> Option<Claim> {
        if self.is_idle() && !line.collapsed && !lines::may_be_own(text) {
            return None;
        }
        let stamped = stamps::claim(line);
        // openshift-tests runs each test as a Ginkgo suite of its own, whose verdict it then repeats.
        if outer.suite == Some(Framework::OpenshiftTests) {
            return stamped;
        }
        if self.spec.name.is_some()
            && self.block.is_none()
            && let Some((output, verdict)) = lines::glued_verdict(line.text)
        {
            self.line(&ConsoleLine { text: output, ..*line }, stamped, out);
            return self.line(&ConsoleLine { text: verdict, is_log_record: false, ..*line }, None, out);
        }
        if !line.collapsed || line.is_log_record {
            return self.line(line, stamped, out).or(stamped);
        }
        let mut claim = stamped;
        for text in lines::lost_lines(line.text) {
            claim = claim.or(self.line(&ConsoleLine { text, ..*line }, stamped, out));
        }
        claim
    }

    fn is_active(&self) -> bool {
        self.is_in_suite() || self.heading.is_some() || self.is_in_recap
    }

    fn is_in_suite(&self) -> bool {
        self.suite.is_some() || self.block.is_some()
    }

    fn current_test(&self) -> Option<&str> {
        let name = self.block.as_ref().and_then(|block| block.below.name.as_deref()).or(self.spec.name.as_deref());
        name.filter(|name| after_hook(name).is_none())
    }

    fn close(&mut self, out: &mut Out<'_>) {
        self.end_suite(Status::Incomplete, None, out);
    }

    fn line_starts(&self) -> LineStarts {
        lines::STARTS
    }

    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str] {
        &[cases::VERBOSE_1, cases::VERBOSE_2, cases::TERSE_2]
    }
}

impl Ginkgo {
    fn is_idle(&self) -> bool {
        !self.is_active() && self.recapped.is_none() && self.spec.name.is_none()
    }

    /// `stamped` is the claim on a line of a timeline.
    fn line(&mut self, line: &ConsoleLine<'_>, stamped: Option<Claim>, out: &mut Out<'_>) -> Option<Claim> {
        let text = line.trimmed();
        if !line.is_log_record
            && !text.is_empty()
            && let Some(claim) = self.own_line(line, text, out)
        {
            return Some(claim);
        }
        if text == DELIMITER {
            self.end_block(out);
            self.heading = Some(Heading::announcement());
            if self.spec.name.is_none() {
                self.spec = Spec::default();
            }
            return self.suite.is_some().then_some(GINKGO);
        }
        if !self.is_active() {
            return None;
        }
        if let Some((status, name)) = lines::progress(text) {
            out.test(self.mention(name, status, line.position));
            return None;
        }
        match self.heading.as_mut().map(|heading| heading.take(text, line.is_log_record)) {
            Some(Taken::Confirmed) => return self.named(line.position, out),
            Some(Taken::No) => self.heading = None,
            _ => {}
        }
        if let Some(own_text) = timeline::entered_spec(text) {
            self.suite.iter_mut().for_each(|suite| suite.is_version_2 = true);
            self.block.as_mut().map_or(&mut self.spec, |block| &mut block.below).name_from_nested(Some(own_text));
        }
        let stamp = stamped.and_then(|claim| claim.stamp).or(line.stamp);
        let is_own = if let Some(block) = &mut self.block {
            block.take(line.text, stamp)
        } else if self.suite.is_some() {
            self.spec.first_stamp = self.spec.first_stamp.or(stamp);
            self.spec.output.push_line(line.text);
            self.heading.as_ref().is_some_and(Heading::is_unconfirmed) && stamp.is_none()
        } else {
            false
        };
        (is_own && stamped.is_none()).then_some(GINKGO)
    }

    fn own_line(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        if self.recap(line, text, out) {
            return Some(GINKGO);
        }
        if let Some(verdict) = lines::verdict(text) {
            self.end_block(out);
            let claim = GINKGO.of_verdict(verdict.status);
            let below = Spec { position: line.position, ..Spec::default() };
            self.block = Some(Block { verdict, moment: line.moment(), below, last_stamp: None, is_in_output: false });
            self.heading = Some(Heading::default());
            return Some(claim);
        }
        if self.suite.is_some() && self.block.is_none() && (lines::is_signs(text) || text.starts_with('•')) {
            self.signs(line, text, out);
            return Some(GINKGO);
        }
        self.suite_line(text, line.position, out)
    }

    /// Whether the line is part of the closing list of failures.
    fn recap(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> bool {
        if let Some(mut test) = self.recapped.take() {
            Failure::new("", Some(text).filter(|text| is_location(text))).explain(&mut test);
            out.test(test);
            if is_location(text) {
                return true;
            }
        }
        if text.starts_with("Summarizing ") && text.contains(" Failure") {
            self.end_block(out);
            self.is_in_recap = true;
            return true;
        }
        let Some(text) = lines::recapped(text).filter(|name| self.is_in_recap || name.contains("[It] ")) else {
            self.is_in_recap = false;
            return false;
        };
        let name = names::undecorated(text);
        let name = without_labels(&name).map_or(name.as_str(), |(name, _)| name).to_owned();
        self.recapped = Some(self.mention(name, Status::Failed, line.position));
        true
    }

    fn suite_line(&mut self, text: &str, position: Position, out: &mut Out<'_>) -> Option<Claim> {
        if let Some((name, seed)) = lines::suite_start(text) {
            self.close(out);
            let is_version_2 = lines::is_of_version_2(text, name);
            self.suite =
                Some(Suite { name: name.to_owned(), seed: seed.map(str::to_owned), is_version_2, ..Suite::default() });
        } else if let Some(seconds) = lines::total_seconds(text) {
            self.end_block(out);
            self.suite.iter_mut().for_each(|suite| suite.duration_s = Some(seconds));
        } else if text.starts_with("SUCCESS! -") || text.starts_with("FAIL! -") {
            let status = if text.starts_with('S') { Status::Passed } else { Status::Failed };
            let reason = text.strip_prefix("FAIL! - ").and_then(|rest| rest.split(" -- ").next());
            self.end_block(out);
            if let Some(suite) = &self.suite {
                suite.tally.compare(text, !suite.name.is_empty(), position, out);
            }
            self.end_suite(status, reason, out);
            return Some(GINKGO.of_verdict(status));
        } else if let Some(seed) = text.strip_prefix("Random Seed: ") {
            self.suite.as_mut()?.seed = seed.split(' ').next().map(str::to_owned);
            return Some(GINKGO);
        } else if !(self.suite.is_some() && (text.starts_with("Will run ") || text.contains("SUCCESS! "))) {
            return None;
        }
        // With several suites, each one that passes takes a single line.
        if let Some(seconds) = text.split_once("SUCCESS! ").and_then(|(_, rest)| go_seconds(rest.split(' ').next()?)) {
            self.suite.iter_mut().for_each(|suite| suite.duration_s = Some(seconds));
            self.end_suite(Status::Passed, None, out);
        }
        Some(GINKGO)
    }

    fn is_version_2(&self) -> bool {
        self.suite.as_ref().is_some_and(|suite| suite.is_version_2)
    }

    /// The heading has grown by a line.
    fn named(&mut self, position: Position, out: &mut Out<'_>) -> Option<Claim> {
        let heading = self.heading.as_ref()?;
        let (name, labels) = heading.name()?;
        let is_version_2 = self.is_version_2();
        let nested_texts = heading.nested_texts();
        if let Some(Block { below, .. }) = &mut self.block {
            (below.name, below.labels, below.nested_texts) = (Some(name), labels, nested_texts);
            if is_version_2 {
                below.name_from_nested(None);
            }
            below.output.clear();
            return Some(GINKGO);
        }
        let grows = heading.has_grown();
        let earlier =
            mem::replace(&mut self.spec, Spec { name: Some(name), labels, nested_texts, position, ..Spec::default() });
        if is_version_2 {
            self.spec.name_from_nested(None);
        }
        // An excerpt has no line that starts its suite.
        self.suite.get_or_insert_default();
        if !grows {
            self.suite.iter_mut().for_each(|suite| suite.tally.names_passes = true);
            self.abandon(earlier, out);
        }
        Some(GINKGO)
    }

    /// Ginkgo 1 gives an announced spec that passes quickly no more than a sign.
    fn signs(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) {
        self.heading = None;
        let spec = Spec { position: line.position, ..mem::take(&mut self.spec) };
        let status = if text.starts_with('•') { Status::Passed } else { Status::Skipped };
        if let Some(mut test) = self.result(&spec, status) {
            self.count(&mut test, false);
            set_times(&mut test, spec.first_stamp.map(Moment::inferred), spec.first_stamp.and(line.moment()));
            test.output = spec.output.finish(out.sink);
            out.test(test);
        }
    }

    fn end_block(&mut self, out: &mut Out<'_>) {
        self.heading = None;
        let Some(Block { verdict, moment, mut below, last_stamp, .. }) = self.block.take() else { return };
        let mut above = mem::take(&mut self.spec);
        if verdict.status == Status::Skipped && above.is_other_than(&below) {
            self.abandon(mem::take(&mut above), out);
        } else if above.name.is_some() {
            (below.name, below.labels) = (above.name.take(), above.labels.take());
            below.nested_texts = mem::take(&mut above.nested_texts);
        }
        let Some(mut test) = self.result(&below, verdict.status) else { return };
        let streamed = timeline::attempts(above.output.as_str());
        let mut retried = if streamed.retried.is_empty() {
            timeline::attempts(below.output.as_str()).retried
        } else {
            streamed.retried
        };
        // A terse run says only how many there were.
        retried.resize(retried.len().max(verdict.retries), "");
        for text in &retried {
            out.test(timeline::retried_attempt(&test, text));
        }
        self.count(&mut test, !retried.is_empty());
        test.duration_s = verdict.duration_s;
        // Stamps below the verdict are the spec's own. The last one above it may be another's.
        let end = moment.filter(|moment| !moment.inferred).or(last_stamp.map(Moment::inferred)).or(moment);
        if verdict.duration_s.is_some() {
            set_times(&mut test, None, end);
        }
        if verdict.status == Status::Failed {
            let (above, below) = (streamed.last, timeline::attempts(below.output.as_str()).last);
            let reason = failure::in_ginkgo_2(below)
                .or_else(|| failure::in_ginkgo_2(above))
                .or_else(|| failure::in_ginkgo_1(below));
            reason.unwrap_or_else(|| Failure::new(below, None)).explain(&mut test);
        }
        // Early Ginkgo 2 repeats below what it streamed above.
        if above.output.is_empty() {
            above.output = below.output;
        } else if !below.output.as_str().trim_start().starts_with("Begin Captured") {
            above.output.push(below.output.as_str());
        }
        test.output = above.output.finish(out.sink);
        out.test(test);
    }

    /// Takes a verdict into the suite's tally, and lets it rule on the attempts before it.
    fn count(&mut self, test: &mut TestResult, was_retried: bool) {
        let Some(suite) = &mut self.suite else { return };
        if after_hook(&test.name).is_some() {
            return;
        }
        // Ginkgo 1 gives each attempt a verdict of its own.
        let is_retry = !suite.is_version_2 && suite.tally.has_just_failed(&test.name);
        suite.tally.add(test, is_retry);
        if suite.is_version_2 || test.status != Status::Failed {
            test.hints.ruling = timeline::ruling(test.status, was_retried || is_retry);
        }
    }

    /// A spec was announced and got no verdict.
    fn abandon(&mut self, spec: Spec, out: &mut Out<'_>) {
        // Outside a known suite, any text above a place in code looks like an announcement.
        let is_sure =
            self.suite.as_ref().is_some_and(|suite| !suite.name.is_empty()) || spec.output.as_str().contains("STEP: ");
        // With --silence-skips, only its timeline says that a spec skipped itself.
        let attempts = timeline::attempts(spec.output.as_str());
        let status = if attempts.last.contains("[SKIPPED] ") { Status::Skipped } else { Status::Incomplete };
        if is_sure && let Some(mut test) = self.result(&spec, status) {
            for text in &attempts.retried {
                out.test(timeline::retried_attempt(&test, text));
            }
            test.hints.ruling = timeline::ruling(status, !attempts.retried.is_empty());
            set_times(&mut test, spec.first_stamp.map(Moment::inferred), None);
            test.output = spec.output.finish(out.sink);
            out.test(test);
        }
    }

    /// `None` if the spec has no name, or is a hook that did not fail.
    fn result(&self, spec: &Spec, status: Status) -> Option<TestResult> {
        let name = spec.name.clone().filter(|name| status == Status::Failed || after_hook(name).is_none())?;
        let mut test = self.attempt(name, status, spec.position);
        test.attrs.extend(spec.labels.as_deref().map(|labels| ("labels", labels)));
        test.hints.has_loose_labels = self.is_version_2() && !spec.nested_texts.is_empty();
        test.hints.execution = self.suite.as_ref().and_then(|suite| suite.seed.clone());
        Some(test)
    }

    fn mention(&self, name: String, status: Status, position: Position) -> TestResult {
        TestResult { hints: TestHints::of(Origin::Mention), ..self.attempt(name, status, position) }
    }

    fn attempt(&self, name: String, status: Status, position: Position) -> TestResult {
        let suite = self.suite.as_ref().map(|suite| suite.name.clone()).unwrap_or_default();
        TestResult { position, framework: Framework::Ginkgo, suite, name, status, ..TestResult::default() }
    }

    fn end_suite(&mut self, status: Status, reason: Option<&str>, out: &mut Out<'_>) {
        self.end_block(out);
        let spec = mem::take(&mut self.spec);
        self.abandon(spec, out);
        let Ginkgo { suite, recapped, .. } = mem::take(self);
        recapped.into_iter().for_each(|test| out.test(test));
        if let Some(Suite { name, duration_s, .. }) = suite.filter(|suite| !suite.name.is_empty()) {
            let failure_message = reason.map(str::to_owned);
            out.suite(TestSuite {
                framework: Framework::Ginkgo,
                name,
                status,
                duration_s,
                failure_message,
                ..Default::default()
            });
        }
    }
}
