//! `go test -json`: one event a line, with the packages interleaved.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::builds::BuildErrors;
use super::lines::{self, Marker, Verdict};
use super::package::Package;
use super::specs;
use crate::model::hints::{Origin, TestHints};
use crate::model::{Attrs, Limit, Micros, Position, SECOND, Sink, Status, TestSuite, to_micros};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::failure::starts_crash;
use crate::parse::runners::{Moment, Out, is_duration};
use crate::text::lines::without_colour;
use crate::text::time::utc;

/// Go runs as many packages at once as the machine has cores.
const OPEN_PACKAGES: usize = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fields {
    action: String,
    time: Option<String>,
    #[serde(alias = "ImportPath")]
    package: Option<String>,
    test: Option<String>,
    elapsed: Option<f64>,
    output: Option<String>,
    failed_build: Option<String>,
    key: Option<String>,
    value: Option<String>,
}

/// What a line says, for its row in `events`.
#[derive(Debug, PartialEq)]
pub(crate) struct GoJsonLine {
    pub(crate) ts: Option<Micros>,
    pub(crate) package: Option<String>,
    pub(crate) test: Option<String>,
    pub(crate) action: String,
    /// Without colour codes and its last newline.
    pub(crate) output: Option<String>,
}

#[derive(Default)]
struct Running {
    package: Package,
    /// What it printed outside its tests.
    output: Captured,
    attrs: Attrs,
    /// Go gives a benchmark's output to the test before it.
    is_in_benchmark: bool,
    has_ended: bool,
    has_failed_spec: bool,
    ginkgo: Option<Box<specs::Console>>,
}

#[derive(Default)]
pub(crate) struct GoJson {
    packages: BTreeMap<String, Running>,
    builds: BuildErrors,
}

impl GoJson {
    /// `None` if the line is other JSON.
    pub(crate) fn observe(&mut self, line: &str, position: Position, sink: &mut dyn Sink) -> Option<GoJsonLine> {
        let first_key = line.strip_prefix('{')?.trim_start();
        if !["\"Time\"", "\"Action\"", "\"ImportPath\""].iter().any(|key| first_key.starts_with(key)) {
            return None;
        }
        let mut fields: Fields = serde_json::from_str(line).ok()?;
        let is_known = matches!(fields.action.as_str(), "start" | "run" | "output" | "pass" | "fail" | "skip");
        if !is_known && fields.package.is_none() && fields.test.is_none() {
            return None;
        }
        if let Some(output) = &mut fields.output
            && output.contains(['\x1b', '\0'])
        {
            *output = without_colour(output).into_owned();
        }
        fields.test = fields.test.filter(|name| !name.is_empty());
        let ts = fields.time.as_deref().and_then(utc);
        self.apply(&fields, ts, position, &mut Out { sink, part: 0 });
        let Fields { package, test, action, mut output, .. } = fields;
        output.iter_mut().for_each(|text| text.truncate(text.trim_end_matches(['\r', '\n']).len()));
        Some(GoJsonLine { ts, package, test, action, output })
    }

    fn apply(&mut self, fields: &Fields, ts: Option<Micros>, position: Position, out: &mut Out<'_>) {
        if fields.action.starts_with("build-") {
            for line in fields.output.iter().flat_map(|output| output.lines()) {
                self.builds.observe(line);
            }
            return;
        }
        let suite = fields.package.as_deref().unwrap_or_default();
        if !self.packages.contains_key(suite) {
            if self.packages.len() == OPEN_PACKAGES {
                out.sink.limit(Limit::OpenStarts);
                self.close_all(out);
            }
            self.packages.insert(suite.to_owned(), Running::default());
        }
        let Some(running) = self.packages.get_mut(suite) else { return };
        let now = ts.map(|ts| Moment { ts, inferred: false });
        let duration_s = fields.elapsed.filter(is_duration);
        match (fields.test.as_deref(), status_of(&fields.action)) {
            (Some(name), Some(status)) => {
                running.end_test(&Verdict { name, status, duration_s }, suite, position, now, out)
            }
            (name, None) => {
                running.show_ginkgo(fields.output.as_deref().unwrap_or_default(), position, ts, out);
                running.progress(name, fields, position, now);
                running.package.shed(Some(suite), out);
            }
            (None, Some(status)) => {
                let unbuilt = |path: &str| self.builds.of(path).unwrap_or_else(|| "build failed".to_owned());
                let failure_message = fields.failed_build.as_deref().map(unbuilt);
                let ended = TestSuite { duration_s, failure_message, ..lines::package(suite, status) };
                self.packages.remove(suite).into_iter().for_each(|running| running.close(ended.clone(), now, out));
            }
        }
    }

    fn close_all(&mut self, out: &mut Out<'_>) {
        for (name, running) in std::mem::take(&mut self.packages) {
            running.close(lines::package(&name, Status::Incomplete), None, out);
        }
    }

    pub(crate) fn finish(mut self, sink: &mut dyn Sink) {
        self.close_all(&mut Out { sink, part: 0 });
    }
}

fn status_of(action: &str) -> Option<Status> {
    match action {
        "pass" | "bench" => Some(Status::Passed),
        "fail" => Some(Status::Failed),
        "skip" => Some(Status::Skipped),
        _ => None,
    }
}

impl Running {
    fn show_ginkgo(&mut self, output: &str, position: Position, ts: Option<Micros>, out: &mut Out<'_>) {
        if specs::Console::starts_at(output) {
            self.ginkgo.get_or_insert_default();
        }
        if let Some(ginkgo) = &mut self.ginkgo {
            ginkgo.print(output, position, ts, out);
        }
    }

    fn progress(&mut self, name: Option<&str>, fields: &Fields, position: Position, now: Option<Moment>) {
        if let Some(output) = &fields.output {
            return self.print(name, output, position);
        }
        let Some(name) = name else { return };
        if fields.action == "run" {
            self.package.crash.clear();
            self.is_in_benchmark = false;
            self.package.start(name, position, now);
        }
        let Some(test) = self.package.open(name).and_then(|id| self.package.get_mut(id)) else { return };
        match (fields.action.as_str(), &fields.key, &fields.value) {
            ("pause", ..) => test.is_paused = true,
            ("cont", ..) if test.is_paused => (test.is_paused, test.start) = (false, now),
            ("attr", Some(key), Some(value)) => test.result.attrs.insert(key, value),
            _ => {}
        }
    }

    fn print(&mut self, name: Option<&str>, output: &str, position: Position) {
        let text = output.trim();
        if let Some((marker, _)) = lines::marker(text) {
            self.is_in_benchmark = false;
            // A benchmark has no `run` event, and logs before its verdict.
            if let Marker::Verdict(verdict) = marker
                && name == Some(verdict.name)
                && self.package.open(verdict.name).is_none()
            {
                let id = self.package.start(verdict.name, position, None);
                self.package.print(id, &[std::mem::take(&mut self.output).as_str()]);
            }
            return;
        }
        if name.is_none()
            && let Some(end) = lines::package_end(text)
        {
            self.attrs = end.suite.attrs;
            self.output.push(end.unbuilt.unwrap_or_default());
            return;
        }
        if lines::is_measurement(text) {
            self.package.measure(text);
        } else if matches!(text, "PASS" | "FAIL") && self.package.crash.is_empty() && !self.has_ended {
            self.has_ended = true;
            self.package.end_benchmarks();
        }
        if starts_crash(output) || !self.package.crash.is_empty() {
            self.package.crash.push(output);
        }
        if output.starts_with("Benchmark") && !text.contains(' ') && name != Some(text) {
            self.is_in_benchmark = true;
            return self.output.clear();
        }
        match name.and_then(|name| self.package.open(name)) {
            Some(id) if !self.is_in_benchmark => self.package.print(id, &[output]),
            _ if lines::is_framing(text) => {}
            _ => self.output.push(output),
        }
    }

    fn end_test(
        &mut self,
        verdict: &Verdict<'_>,
        suite: &str,
        position: Position,
        now: Option<Moment>,
        out: &mut Out<'_>,
    ) {
        self.has_failed_spec |= verdict.status == Status::Failed && specs::is_spec(verdict.name);
        let id = self.package.end(verdict, position, now);
        let Some(mut test) = self.package.take(id) else { return };
        if let Some((start, end)) = test.start.zip(now) {
            // Go holds back a subtest's verdict until its parent ends.
            let own_end = verdict.duration_s.map(|seconds| start.ts + to_micros(seconds));
            let own_end = own_end.filter(|own_end| verdict.name.contains('/') && end.ts > own_end + SECOND / 10);
            (test.result.start_ts, test.result.end_ts) = (Some(start.ts), own_end.or(Some(end.ts)));
        }
        test.deliver(suite, &TestHints::of(Origin::GoJson), out);
    }

    fn close(mut self, suite: TestSuite, now: Option<Moment>, out: &mut Out<'_>) {
        self.ginkgo.iter_mut().for_each(|ginkgo| ginkgo.close(out));
        if suite.status == Status::Passed {
            self.package.end_benchmarks();
        } else if !self.package.crash.is_empty() {
            self.package.blame(None, now);
        }
        // Failed specs may make their rows under the name of their suite, and the package would look broken.
        let has_row = !suite.name.is_empty() && !self.has_failed_spec;
        let suite = has_row.then_some(TestSuite { attrs: self.attrs, ..suite });
        self.package.close(suite, self.output.as_str(), &TestHints::of(Origin::GoJson), out);
    }
}
