//! What is known of a run and of a source. Stores keep these as JSON, so fields may be added but never renamed.

use serde::{Deserialize, Serialize};

use super::{Attrs, Micros};

/// A row of `runs`, less its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunFacts {
    pub(crate) job: Option<String>,
    pub(crate) build_id: Option<String>,
    pub(crate) job_type: Option<String>,
    pub(crate) result: Option<String>,
    pub(crate) start_ts: Option<Micros>,
    pub(crate) end_ts: Option<Micros>,
    pub(crate) repo: Option<String>,
    pub(crate) pr: Option<i64>,
    pub(crate) payload: Option<String>,
    pub(crate) url: Option<String>,
    pub(crate) attrs: Attrs,
}

impl RunFacts {
    /// These facts, with the gaps filled from `other`.
    pub(crate) fn or(mut self, other: RunFacts) -> RunFacts {
        self.attrs.extend(other.attrs.iter());
        RunFacts {
            job: self.job.or(other.job),
            build_id: self.build_id.or(other.build_id),
            job_type: self.job_type.or(other.job_type),
            result: self.result.or(other.result),
            start_ts: self.start_ts.or(other.start_ts),
            end_ts: self.end_ts.or(other.end_ts),
            repo: self.repo.or(other.repo),
            pr: self.pr.or(other.pr),
            payload: self.payload.or(other.payload),
            url: self.url.or(other.url),
            attrs: self.attrs,
        }
    }
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JobResult {
    Success,
    Aborted,
    /// The CI system could not run it.
    Error,
    Failure,
}

impl JobResult {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Aborted => "aborted",
            Self::Error => "error",
            Self::Failure => "failure",
        }
    }

    pub(crate) fn from_word(word: &str) -> Option<JobResult> {
        [Self::Success, Self::Aborted, Self::Error, Self::Failure].into_iter().find(|result| result.as_str() == word)
    }

    pub(crate) fn is_failure(self) -> bool {
        self >= Self::Error
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SourceStatus {
    #[default]
    Ok,
    Partial,
    Skipped,
    Failed,
}

impl SourceStatus {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Partial => "partial",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
        }
    }

    pub(crate) fn is_damaged(self) -> bool {
        matches!(self, Self::Partial | Self::Failed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum YearSource {
    Flag,
    Content,
    Run,
    Mtime,
}

impl YearSource {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Flag => "flag",
            Self::Content => "content",
            Self::Run => "run",
            Self::Mtime => "mtime",
        }
    }
}

/// A row of `sources`, less its run and name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SourceFacts {
    pub(crate) status: SourceStatus,
    pub(crate) note: Option<String>,
    pub(crate) bytes: Option<u64>,
    pub(crate) records: u64,
    pub(crate) unrecognized: u64,
    pub(crate) year_source: Option<YearSource>,
    pub(crate) fingerprint: Option<String>,
    pub(crate) parser_version: u32,
}
