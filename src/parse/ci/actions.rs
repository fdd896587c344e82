//! GitHub Actions. Its log states no result, so a job that reaches its end has failed if a step reported an error.

use super::{CiSystem, Mark};
use crate::model::JobResult;

pub(super) static SYSTEM: CiSystem = CiSystem {
    name: "github_actions",
    may_begin: |byte| b"#PCS".contains(&byte),
    read,
    is_cleanup: |step| step == POST_STEP || step == STOP_CONTAINERS,
    #[cfg(test)]
    samples: &[
        (
            "Current runner version: '2.330.0'\n##[group]Run make dough\nmake dough\n##[endgroup]\nno flour\n\
             ##[error]Process completed with exit code 2.\nPost job cleanup.\nCleaning up orphan processes",
            Some(JobResult::Failure),
            &["1-1 passed Set up job", "2-6 failed Run make dough", "7-8 passed Post job cleanup"],
        ),
        (
            "##[group]Run true\n##[warning]old\nCleaning up orphan processes",
            Some(JobResult::Success),
            &["1-3 passed Run true"],
        ),
        (
            "##[group]Run sleep 9\n##[error]The operation was canceled.",
            Some(JobResult::Aborted),
            &["1-2 incomplete Run sleep 9"],
        ),
        ("no flour\n##[error]Process completed with exit code 2.", Some(JobResult::Failure), &["1- failed "]),
        (
            "##[group]Run a/b@v1\n##[command]/usr/bin/docker run oven\nCleaning up orphan processes",
            None,
            &["1-3 incomplete Run a/b@v1"],
        ),
        ("##[group]Run make dough\nkneading", None, &["1- incomplete Run make dough"]),
    ],
};

const POST_STEP: &str = "Post job cleanup";
const STOP_CONTAINERS: &str = "Stop containers";

fn read(line: &str) -> Option<Mark<'_>> {
    if let Some(command) = line.strip_prefix("##[") {
        return match command.split_once(']')? {
            ("group", title) if title.starts_with("Run ") => Some(Mark::Begins(title)),
            ("command", command) if command.starts_with("/usr/bin/docker run ") => Some(Mark::MayFailSilently),
            ("endgroup", _) => Some(Mark::EchoEnds),
            ("error", "The operation was canceled.") => Some(Mark::Verdict(JobResult::Aborted)),
            ("error", _) => Some(Mark::Fails),
            _ => None,
        };
    }
    match line {
        "Post job cleanup." => Some(Mark::Begins(POST_STEP)),
        "Cleaning up orphan processes" => Some(Mark::Finished),
        _ if line.starts_with("Current runner version: '") => Some(Mark::Begins("Set up job")),
        _ if line.starts_with("Stop and remove container: ") => Some(Mark::MayBegin(STOP_CONTAINERS)),
        _ => None,
    }
}
