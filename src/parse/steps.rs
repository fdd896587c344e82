//! ci-operator's steps, from its log and its step graph.

use std::collections::BTreeMap;
use std::mem;

use serde_json::Value;

use crate::model::limits::MAX_OPEN_STARTS;
use crate::model::{Interval, IntervalKind, Level, Limit, Micros, Position, Sink, Status, to_micros, to_seconds};
use crate::text::duration::go_seconds;
use crate::text::time::utc;

/// More steps than any phase has.
const HELD_STEPS: usize = 1_000;

/// Follows the steps through ci-operator's log.
#[derive(Default)]
pub(crate) struct Steps {
    open: BTreeMap<String, Start>,
    phase: Option<String>,
    /// Where the log's beginning is cut off, only the end of a phase tells which one these were in.
    awaiting_phase: Vec<Interval>,
}

struct Start {
    ts: Option<Micros>,
    position: Position,
    phase: Option<String>,
    /// Until 2021 the log spoke of a step's pod only. It still does, besides speaking of the step.
    is_pod: bool,
}

impl Steps {
    #[inline]
    pub(crate) fn may_concern(message: &str) -> bool {
        ["Running ", "Step ", "Executing pod ", "Pod ", "Container "].iter().any(|start| message.starts_with(start))
    }

    pub(crate) fn observe(&mut self, message: &str, ts: Option<Micros>, position: Position, sink: &mut dyn Sink) {
        if !Steps::may_concern(message) {
            return;
        }
        let line = message.lines().next().unwrap_or_default().trim_end();
        let words: Vec<&str> = line.split(' ').take(8).collect();
        match words[..] {
            ["Running", "multi-stage", "phase", phase] => {
                self.release(None, sink);
                self.phase = Some(phase.to_owned());
            }
            ["Running", "step", name] if name.ends_with('.') => {
                self.start(&name[..name.len() - 1], false, ts, position, sink)
            }
            ["Running", "pod", name] | ["Executing", "pod", name, ..] => {
                self.start(name.trim_matches('"'), true, ts, position, sink)
            }
            ["Step", "phase", phase, "succeeded" | "failed", "after", ..] => {
                self.release(Some(phase), sink);
                self.phase = None;
            }
            ["Step", name, verdict @ ("succeeded" | "failed"), "after", duration, ..] => {
                let Some(seconds) = go_seconds(duration.trim_end_matches('.')).filter(|seconds| *seconds >= 0.0) else {
                    return;
                };
                self.end(step(name, status_of(verdict), position), Some(seconds), ts, line, sink);
            }
            ["Pod", name, "succeeded", "after", duration] if self.is_open_pod(name) => {
                self.end(step(name, Status::Passed, position), go_seconds(duration), ts, line, sink);
            }
            ["Container", _, "in", "pod", name, "failed,", ..] if self.is_open_pod(name) => {
                self.end(step(name, Status::Failed, position), None, ts, line, sink);
            }
            _ => {}
        }
    }

    fn is_open_pod(&self, name: &str) -> bool {
        self.open.get(name).is_some_and(|start| start.is_pod)
    }

    fn start(&mut self, name: &str, is_pod: bool, ts: Option<Micros>, position: Position, sink: &mut dyn Sink) {
        if is_pod && self.open.contains_key(name) {
            return;
        }
        if self.open.len() == MAX_OPEN_STARTS {
            sink.limit(Limit::OpenStarts);
            self.gap(sink);
        }
        let earlier = self.open.insert(name.to_owned(), Start { ts, position, phase: self.phase.clone(), is_pod });
        earlier.into_iter().for_each(|start| start.abandon(name, sink));
    }

    fn end(&mut self, mut step: Interval, seconds: Option<f64>, ts: Option<Micros>, line: &str, sink: &mut dyn Sink) {
        let start = step.name.as_ref().and_then(|name| self.open.remove(name));
        let counted_back = ts.zip(seconds).map(|(end, seconds)| end - to_micros(seconds));
        (step.start_ts, step.end_ts) = (start.as_ref().and_then(|start| start.ts).or(counted_back), ts);
        step.duration_s = seconds.or(ts.zip(step.start_ts).map(|(end, start)| to_seconds(end - start)));
        step.position = start.as_ref().map_or(step.position, |start| start.position);
        step.message = Some(line.to_owned());
        let phase = start.and_then(|start| start.phase).or_else(|| self.phase.clone());
        self.awaiting_phase.push(step);
        if phase.is_some() || self.awaiting_phase.len() == HELD_STEPS {
            self.release(phase.as_deref(), sink);
        }
    }

    fn release(&mut self, phase: Option<&str>, sink: &mut dyn Sink) {
        for mut step in self.awaiting_phase.drain(..) {
            step.attrs.extend(phase.map(|phase| ("phase", phase)));
            sink.interval(step);
        }
    }

    /// Lines are missing here, so nothing before pairs with anything after.
    pub(crate) fn gap(&mut self, sink: &mut dyn Sink) {
        self.release(None, sink);
        self.phase = None;
        mem::take(&mut self.open).into_iter().for_each(|(name, start)| start.abandon(&name, sink));
    }

    pub(crate) fn finish(mut self, sink: &mut dyn Sink) {
        self.gap(sink);
    }
}

impl Start {
    /// Other programs say `Running pod` too, so only an end makes a step of it.
    fn abandon(self, name: &str, sink: &mut dyn Sink) {
        if !self.is_pod {
            let mut step = Interval { start_ts: self.ts, ..step(name, Status::Incomplete, self.position) };
            step.attrs.extend(self.phase.map(|phase| ("phase", phase)));
            sink.interval(step);
        }
    }
}

fn status_of(verdict: &str) -> Status {
    if verdict == "failed" { Status::Failed } else { Status::Passed }
}

pub(super) fn step(name: &str, status: Status, position: Position) -> Interval {
    Interval {
        position,
        kind: IntervalKind::Step,
        name: Some(name.to_owned()),
        level: (status == Status::Failed).then_some(Level::Error),
        attrs: [("status", status.as_str())].into_iter().collect(),
        ..Interval::default()
    }
}

/// Reads an item of ci-operator-step-graph.json. Returns false if it is no such item.
pub(crate) fn read_graph_step(item: &Value, position: Position, sink: &mut dyn Sink) -> bool {
    if !item["name"].is_string() || item.get("started_at").is_none() || item.get("finished_at").is_none() {
        return false;
    }
    // A multi-stage test is no more than its steps.
    match item["substeps"].as_array().filter(|substeps| !substeps.is_empty()) {
        Some(substeps) => {
            substeps.iter().filter_map(|item| graph_step(item, position)).for_each(|step| sink.interval(step))
        }
        None => graph_step(item, position).into_iter().for_each(|mut step| {
            step.hints.description = step.message.clone();
            sink.interval(step);
        }),
    }
    true
}

/// `None` if it never ran.
fn graph_step(item: &Value, position: Position) -> Option<Interval> {
    let instant = |key: &str| item[key].as_str().and_then(utc);
    let (start, end_ts) = (instant("started_at")?, instant("finished_at"));
    let status = match end_ts {
        _ if item["failed"] == true => Status::Failed,
        Some(_) => Status::Passed,
        None => Status::Incomplete,
    };
    let stated = item["duration"].as_u64().map(|nanos| nanos as f64 / 1e9);
    Some(Interval {
        start_ts: Some(start),
        end_ts,
        duration_s: end_ts.map(|end| stated.unwrap_or(to_seconds(end - start))),
        message: item["description"].as_str().filter(|text| !text.is_empty()).map(str::to_owned),
        ..step(item["name"].as_str()?, status, position)
    })
}

#[cfg(test)]
mod tests {
    use crate::parse::{read_named, read_text};

    #[test]
    fn console_logs() {
        let at = |minute: u8, message: &str| format!("INFO[2024-03-09T10:{minute:02}:00Z] {message}\n");
        let whole = [
            at(0, "Running multi-stage phase pre"),
            at(0, "Running step e2e-brew-1.2."),
            at(5, "Step e2e-brew-1.2 succeeded after 4m59s."),
            at(5, "Step phase pre succeeded after 5m0s."),
            at(5, "Running step e2e-pour."),
        ];
        let tail = [at(9, "Step e2e-pour failed after 4m0s."), at(9, "Step phase test failed after 4m0s.")];
        let old = "2020/03/09 10:00:00 Running pod brew\n2020/03/09 10:00:30 Running pod other\n\
                   2020/03/09 10:02:00 Container test in pod brew failed, exit code 1, reason Error\n";
        let cases: [(&str, &[&str]); 4] = [
            (&whole.concat(), &["e2e-brew-1.2 passed pre 10:00:00-10:05:00 299s", "e2e-pour incomplete 10:05:00-"]),
            (&tail.concat(), &["e2e-pour failed test 10:05:00-10:09:00 240s"]),
            (old, &["brew failed 10:00:00-10:02:00 120s"]),
            (&at(0, "Step two failed after lunch."), &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(read_text(text).steps(), expected, "{text}");
        }
    }

    #[test]
    fn the_graph_gives_the_steps_that_ran() {
        let graph = r#"[
            {"name": "src", "started_at": "2024-03-09T10:00:00Z", "finished_at": "2024-03-09T10:00:01Z", "duration": 1500000000},
            {"name": "images", "started_at": null, "finished_at": null},
            {"name": "e2e", "started_at": "2024-03-09T10:01:00Z", "finished_at": null, "substeps": [
                {"name": "e2e-pour", "started_at": "2024-03-09T10:01:00Z", "finished_at": "2024-03-09T10:03:00Z", "failed": true}]}]"#;
        assert_eq!(
            read_text(graph).steps(),
            ["src passed 10:00:00-10:00:01 1.5s", "e2e-pour failed 10:01:00-10:03:00 120s"]
        );
    }

    #[test]
    fn the_operators_report_gives_steps_and_no_tests() {
        let report = r#"<testsuites><testsuite name="operator"><testcase name=""/>
            <testcase name="Build the image" time="3"/>
            <testcase name="Run multi-stage test e2e - e2e-pour container test" time="9"><failure>spilt</failure></testcase>
            <testcase name="Run multi-stage test test phase" time="9"/></testsuite></testsuites>"#;
        let (found, _) = read_named("artifacts/junit_operator.xml", report.as_bytes());
        assert_eq!(found.steps(), ["Build the image passed - 3s", "e2e-pour failed - 9s"]);
        assert!(found.told().is_empty());
    }
}
