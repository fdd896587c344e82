//! The reports in stores of format 1, which hold their hints as strings among their `attrs`.

use serde::Deserialize;

use super::Report;
use crate::model::hints::{LateSuite, MonitorHints, Origin, TestHints, Window};
use crate::model::{Attrs, Event, Framework, Interval, TestResult, TestSuite};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldReport {
    Event(Event<'static>, Attrs),
    Monitor(Event<'static>, Attrs),
    Interval(Interval),
    Test(TestResult),
    Suite(TestSuite),
}

pub(super) fn from_json(line: &str) -> serde_json::Result<Report> {
    Ok(match serde_json::from_str(line)? {
        OldReport::Event(event, attrs) => Report::Event(event, attrs),
        OldReport::Monitor(event, mut attrs) => {
            let old = OldHints::take(&mut attrs);
            let hints = MonitorHints { is_open: old.has("open"), has_whole_seconds: old.has("whole_seconds") };
            Report::Monitor { event, attrs, hints }
        }
        OldReport::Interval(mut interval) => {
            interval.hints.description = OldHints::take(&mut interval.attrs).text("description");
            Report::Interval(interval)
        }
        OldReport::Test(mut test) => {
            test.hints = OldHints::take(&mut test.attrs).of_test(test.framework);
            Report::Test(test)
        }
        OldReport::Suite(mut suite) => {
            suite.hints.part = OldHints::take(&mut suite.attrs).part();
            Report::Suite(suite)
        }
    })
}

/// By their keys, less the prefix.
struct OldHints(Attrs);

impl OldHints {
    const PREFIX: &str = "logquet.";

    fn take(attrs: &mut Attrs) -> OldHints {
        let hints = attrs.iter().filter_map(|(key, value)| Some((key.strip_prefix(Self::PREFIX)?, value))).collect();
        *attrs = attrs.iter().filter(|(key, _)| !key.starts_with(Self::PREFIX)).collect();
        OldHints(hints)
    }

    fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(str::to_owned)
    }

    fn part(&self) -> u32 {
        self.0.get("part").and_then(|part| part.parse().ok()).unwrap_or_default()
    }

    fn window(&self) -> Option<Window> {
        let (from, to) = self.0.get("window")?.split_once("..")?;
        Some(Window { from: from.parse().ok()?, to: to.parse().ok()? })
    }

    fn of_test(&self, framework: Framework) -> TestHints {
        let origin = match framework {
            Framework::Junit => Origin::Junit,
            _ if self.has("structured") => Origin::GoJson,
            _ if self.has("monitor") => Origin::Monitor,
            _ if self.has("mention") => Origin::Mention,
            _ => Origin::Console,
        };
        let awaits = self.has("awaits_suite").then_some(LateSuite::Awaits);
        let names = self.has("names_suite").then_some(LateSuite::Names);
        TestHints {
            part: self.part(),
            execution: self.text("execution"),
            window: self.window(),
            late_suite: awaits.or(names),
            ..TestHints::of(origin)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strings_of_an_old_test_become_its_hints() {
        let line = r#"{"test":{"framework":"go","name":"TestA","attrs":[["logquet.mention","true"],["parent","T"],
            ["logquet.part","2"],["logquet.execution","1.5s"],["logquet.window","7..9"],["logquet.awaits_suite","true"]]}}"#;
        let Report::Test(test) = Report::from_json(line).unwrap() else { panic!("not a test") };
        let expected = TestHints {
            part: 2,
            execution: Some("1.5s".into()),
            window: Some(Window { from: 7, to: 9 }),
            late_suite: Some(LateSuite::Awaits),
            ..TestHints::of(Origin::Mention)
        };
        assert_eq!(test.hints, expected);
        assert_eq!(test.attrs, Attrs::from_iter([("parent", "T")]));
    }

    #[test]
    fn so_do_those_of_monitor_records_steps_and_suites() {
        let monitor = r#"{"monitor":[{},[["logquet.open","true"],["logquet.whole_seconds","true"]]]}"#;
        let hints = MonitorHints { is_open: true, has_whole_seconds: true };
        let expected = Report::Monitor { event: Event::default(), attrs: Attrs::default(), hints };
        assert_eq!(Report::from_json(monitor).unwrap(), expected);

        let mut step = Interval::default();
        step.hints.description = Some("Clone it".into());
        let line = r#"{"interval":{"attrs":[["logquet.description","Clone it"]]}}"#;
        assert_eq!(Report::from_json(line).unwrap(), Report::Interval(step));

        let mut suite = TestSuite::default();
        suite.hints.part = 3;
        assert_eq!(Report::from_json(r#"{"suite":{"attrs":[["logquet.part","3"]]}}"#).unwrap(), Report::Suite(suite));
    }

    #[test]
    fn a_property_that_looks_like_an_old_hint_stays_a_property() {
        let attrs = Attrs::from_iter([("logquet.names_suite", "true")]);
        let report = Report::Test(TestResult { attrs, ..TestResult::default() });
        assert_eq!(Report::from_json(&serde_json::to_string(&report).unwrap()).unwrap(), report);
    }
}
