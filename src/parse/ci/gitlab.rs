//! GitLab. Its steps are the sections of the log: `section_start:SECONDS:NAME`, and `section_end` likewise.

use super::{CiSystem, Mark};
use crate::model::{JobResult, Micros, SECOND};

pub(super) static SYSTEM: CiSystem = CiSystem {
    name: "gitlab",
    may_begin: |byte| b"sEJGRUC".contains(&byte),
    read,
    is_cleanup: |step| {
        ["after_script", "archive_cache", "upload_artifacts", "cleanup_"].iter().any(|start| step.starts_with(start))
    },
    #[cfg(test)]
    samples: &[
        (
            "section_start:1750000000:get_sources\rGetting source\n\
             section_end:1750000002:get_sources\rsection_start:1750000002:step_script\rExecuting\n\
             section_start:1750000003:knead[collapsed=true]\rKneading\nsection_end:1750000004:knead\r\n\
             section_start:1750000004:bake\rBaking\nburnt\n\
             section_end:1750000009:step_script\rsection_start:1750000009:cleanup_file_variables\rCleaning up\n\
             section_end:1750000010:cleanup_file_variables\rERROR: Job failed: exit code 1",
            Some(JobResult::Failure),
            &[
                "1-2 passed get_sources",
                "2-7 failed step_script",
                "3-4 passed knead",
                "5-7 failed bake",
                "7-8 passed cleanup_file_variables",
            ],
        ),
        (
            "Executing \"step_script\" stage of the job script\n$ bake\nCleaning up project directory and file based variables\nJob succeeded",
            Some(JobResult::Success),
            &["1-2 passed step_script", "3-4 passed cleanup_file_variables"],
        ),
        ("ERROR: Job failed (system failure): no pod", Some(JobResult::Error), &[]),
        ("ERROR: Job failed: canceled", Some(JobResult::Aborted), &[]),
    ],
};

/// Text copied from the job's page has no markers, only the titles of the sections.
const TITLES: [(&str, &str); 5] = [
    ("Getting source from Git repository", "get_sources"),
    ("Executing \"step_script\" stage of the job script", "step_script"),
    ("Running after_script", "after_script"),
    ("Uploading artifacts for failed job", "upload_artifacts_on_failure"),
    ("Cleaning up project directory and file based variables", "cleanup_file_variables"),
];

fn read(line: &str) -> Option<Mark<'_>> {
    if let Some((name, ts)) = line.strip_prefix("section_start:").and_then(section) {
        return Some(Mark::Opens(name, Some(ts)));
    }
    if let Some((name, ts)) = line.strip_prefix("section_end:").and_then(section) {
        return Some(Mark::Closes(Some(name), Some(ts)));
    }
    if let Some(rest) = line.strip_prefix("ERROR: Job failed") {
        return match rest {
            _ if rest.starts_with(": canceled") || rest.starts_with(": aborted") => {
                Some(Mark::Verdict(JobResult::Aborted))
            }
            _ if rest.starts_with(" (system failure)") => Some(Mark::Verdict(JobResult::Error)),
            _ => rest.starts_with(": ").then_some(Mark::Verdict(JobResult::Failure)),
        };
    }
    if line == "Job succeeded" {
        return Some(Mark::Finished);
    }
    TITLES.iter().find(|(title, _)| line == *title).map(|(_, name)| Mark::Begins(name))
}

/// `1750000003:knead[collapsed=true]`
fn section(marker: &str) -> Option<(&str, Micros)> {
    let (seconds, name) = marker.split_once(':')?;
    let ts = Micros::from(seconds.parse::<u32>().ok()?) * SECOND;
    Some((name.split(['[', ' ']).next()?, ts))
}
