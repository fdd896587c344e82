//! What parsers tell the merging of a run, and no column holds.
//!
//! Stores keep these as JSON, so fields may be added but never renamed.

use serde::{Deserialize, Serialize};

use super::Status;
use super::stored::is_default;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MonitorHints {
    /// It is a span of which one end is unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_open: bool,
    /// Its times were cut to whole seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_whole_seconds: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StepHints {
    /// What junit_operator.xml calls the step, where that is not its name.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) description: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) origin: StepOrigin,
}

impl StepHints {
    pub(crate) fn of(origin: StepOrigin) -> StepHints {
        StepHints { origin, ..StepHints::default() }
    }
}

/// The ways in which junit_operator.xml tells less of a step than other sources do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepOrigin {
    #[default]
    Plain,
    /// Its name lacks that of its test, with which its pod's begins.
    ShortName,
    /// The failure of its phase names it.
    PhaseFailure,
    /// It stands for a phase whose failure names no step.
    WholePhase,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SuiteHints {
    /// Which of the logs that its source quotes it comes from.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) part: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TestHints {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) origin: Origin,
    /// Which of the logs that its source quotes it comes from.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) part: u32,
    /// Text that is the same in every copy of one runner's output, and differs between two runs of it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) execution: Option<String>,
    /// When its suite ran.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) window: Option<Window>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) late_suite: Option<LateSuite>,
    /// The runner's last word on the test in this execution, whatever its other attempts were.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ruling: Option<Status>,
    /// Other kinds of report call its suite something else.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_own_suite_name: bool,
    /// The labels in its name may stand elsewhere in other reports.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_loose_labels: bool,
}

impl TestHints {
    pub(crate) fn of(origin: Origin) -> TestHints {
        TestHints { origin, ..TestHints::default() }
    }
}

/// The kinds of report that tell of a test, the most trusted first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Junit,
    /// `go test -json`.
    GoJson,
    #[default]
    Console,
    /// The OpenShift monitor's span for the test.
    Monitor,
    /// A summary, or another place that may repeat an attempt.
    Mention,
}

/// In seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Window {
    pub(crate) from: u32,
    pub(crate) to: u32,
}

/// Go names a package after its tests, which may be too many to hold back until then.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LateSuite {
    /// The test's suite is still to be named.
    Awaits,
    /// This is no test: it only carries the suite of those that await one.
    Names,
}
