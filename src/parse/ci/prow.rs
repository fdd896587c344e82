//! The last word of ci-operator on Prow. Its steps overlap, and have several witnesses: see `parse::steps`.

use super::{CiSystem, Mark};
use crate::model::JobResult;

pub(super) static SYSTEM: CiSystem = CiSystem {
    name: "prow",
    may_begin: |byte| byte == b'R',
    read,
    is_cleanup: |_| false,
    #[cfg(test)]
    samples: &[
        ("Reporting job state 'failed' with reason 'executing_graph:step_failed'", Some(JobResult::Failure), &[]),
        ("Reporting job state 'succeeded'", Some(JobResult::Success), &[]),
    ],
};

fn read(line: &str) -> Option<Mark<'_>> {
    match line.strip_prefix("Reporting job state '")?.split_once('\'')? {
        ("succeeded", _) => Some(Mark::Verdict(JobResult::Success)),
        ("failed", reason) if reason.contains(":interrupted") => Some(Mark::Verdict(JobResult::Aborted)),
        ("failed", _) => Some(Mark::Verdict(JobResult::Failure)),
        _ => None,
    }
}
