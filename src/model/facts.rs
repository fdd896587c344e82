//! Intervals, tests and suites. Stores keep these as JSON, so fields may be added but never renamed.

use serde::{Deserialize, Serialize};

use super::hints::{StepHints, SuiteHints, TestHints};
use super::stored::{exact_seconds, is_default};
use super::{Attrs, Level, Micros, Position, Subject};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum IntervalKind {
    Operator,
    Disruption,
    Alert,
    Node,
    Pod,
    #[default]
    Monitor,
    Test,
    Step,
    Trace,
    TraceStep,
    Sync,
    CacheSync,
}

impl IntervalKind {
    /// The kinds that only one source can report, and that therefore need no merging.
    pub(crate) const SINGLE_SOURCE: [IntervalKind; 4] = [Self::Trace, Self::TraceStep, Self::Sync, Self::CacheSync];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Operator => "operator",
            Self::Disruption => "disruption",
            Self::Alert => "alert",
            Self::Node => "node",
            Self::Pod => "pod",
            Self::Monitor => "monitor",
            Self::Test => "test",
            Self::Step => "step",
            Self::Trace => "trace",
            Self::TraceStep => "trace_step",
            Self::Sync => "sync",
            Self::CacheSync => "cache_sync",
        }
    }
}

/// A row of `intervals`, less its run and source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Interval {
    pub(crate) position: Position,
    pub(crate) kind: IntervalKind,
    pub(crate) name: Option<String>,
    pub(crate) start_ts: Option<Micros>,
    pub(crate) end_ts: Option<Micros>,
    pub(crate) ts_inferred: bool,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "exact_seconds")]
    pub(crate) duration_s: Option<f64>,
    pub(crate) level: Option<Level>,
    pub(crate) subject: Subject<'static>,
    pub(crate) node: Option<String>,
    pub(crate) locator: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) attrs: Attrs,
    pub(crate) hints: StepHints,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Framework {
    #[default]
    Go,
    Junit,
    Ginkgo,
    OpenshiftTests,
    Pytest,
    Cargo,
    Jest,
}

impl Framework {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Go => "go",
            Self::Junit => "junit",
            Self::Ginkgo => "ginkgo",
            Self::OpenshiftTests => "openshift_tests",
            Self::Pytest => "pytest",
            Self::Cargo => "cargo",
            Self::Jest => "jest",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
    #[default]
    Incomplete,
}

impl Status {
    pub(crate) fn from_word(word: &str) -> Option<Status> {
        [Self::Passed, Self::Failed, Self::Skipped, Self::Incomplete].into_iter().find(|status| status.as_str() == word)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Incomplete => "incomplete",
        }
    }
}

/// A row of `test_results`, less its run and source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TestResult {
    pub(crate) position: Position,
    pub(crate) framework: Framework,
    pub(crate) suite: String,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) classname: String,
    pub(crate) name: String,
    pub(crate) status: Status,
    /// Numbered when the run's reports are merged.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) attempt: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) start_ts: Option<Micros>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) end_ts: Option<Micros>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ts_inferred: bool,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "exact_seconds")]
    pub(crate) duration_s: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failure_message: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failure_location: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) output: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) attrs: Attrs,
    pub(crate) hints: TestHints,
}

/// A row of `test_suites`, less its run and source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TestSuite {
    pub(crate) framework: Framework,
    pub(crate) name: String,
    pub(crate) status: Status,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "exact_seconds")]
    pub(crate) duration_s: Option<f64>,
    pub(crate) failure_message: Option<String>,
    pub(crate) attrs: Attrs,
    pub(crate) hints: SuiteHints,
}
