//! Travis CI. Its steps are the commands that it echoes after `$`.

use super::{CiSystem, Mark};
use crate::model::{JobResult, Status};

pub(super) static SYSTEM: CiSystem = CiSystem {
    name: "travis",
    may_begin: |byte| b"$tT\"DYN".contains(&byte),
    read,
    is_cleanup: |_| false,
    #[cfg(test)]
    samples: &[
        (
            "travis_time:start:0a\r$ yarn bake\n$ node oven.js\nburnt\n\
             travis_time:end:0a:start=1750000000000000000,finish=1750000002000000000,duration=2\rThe command \"yarn bake\" exited with 1.\n\
             travis_time:start:0b\r$ yarn sweep\nThe command \"yarn sweep\" exited with 0.\nDone. Your build exited with 1.",
            Some(JobResult::Failure),
            &["1-4 failed yarn bake", "5-6 passed yarn sweep"],
        ),
        (
            "$ fetch flour\nThe command \"fetch flour\" failed and exited with 7 during .\nYour build has been stopped.",
            Some(JobResult::Error),
            &["1-2 failed fetch flour"],
        ),
        (
            "$ proof\nNo output has been received in the last 10m0s, this potentially indicates a stalled build",
            Some(JobResult::Error),
            &["1-2 failed proof"],
        ),
        ("$ true\nDone. Your build exited with 0.", Some(JobResult::Success), &["1-2 passed true"]),
    ],
};

/// How Travis says that it has ended a job.
const STOPPED: [&str; 3] =
    ["Your build has been stopped.", "No output has been received in the last ", "The job exceeded the maximum "];

fn read(line: &str) -> Option<Mark<'_>> {
    if let Some(command) = line.strip_prefix("$ ") {
        return Some(Mark::MayBegin(command));
    }
    if let Some(rest) = line.strip_prefix("travis_time:end:") {
        let micros = |key: &str| Some(rest.split_once(key)?.1.split(',').next()?.parse::<i64>().ok()? / 1000);
        let (start, end) = (micros("start=")?, micros("finish=")?);
        return (0 <= start && start <= end).then_some(Mark::Lasted(start, end));
    }
    if let Some(rest) = line.strip_prefix("The command \"") {
        let (command, ending) = rest.rsplit_once("\" ")?;
        let code = ending.trim_start_matches("failed and ").strip_prefix("exited with ")?;
        return Some(Mark::Ends(Some(command), if code.starts_with('0') { Status::Passed } else { Status::Failed }));
    }
    // A command of several lines is quoted whole, so its verdict ends a later line.
    if let Some(code) = line.strip_prefix("\" exited with ") {
        return Some(Mark::Ends(None, if code == "0." { Status::Passed } else { Status::Failed }));
    }
    if let Some(code) = line.strip_prefix("Done. Your build exited with ") {
        return Some(Mark::Verdict(if code == "0." { JobResult::Success } else { JobResult::Failure }));
    }
    STOPPED.iter().any(|start| line.starts_with(start)).then_some(Mark::Verdict(JobResult::Error))
}
