//! Jenkins. The steps of a pipeline are its stages, and those of a freestyle job are its commands.

use super::{CiSystem, Mark};
use crate::model::{JobResult, Status};

pub(super) static SYSTEM: CiSystem = CiSystem {
    name: "jenkins",
    may_begin: |byte| b"[FSB".contains(&byte),
    read,
    is_cleanup: |step| step == "Declarative: Post Actions",
    #[cfg(test)]
    samples: &[
        (
            "[Pipeline] { (Knead)\n[Pipeline] // stage\n[Pipeline] { (Bake)\nburnt\n[Pipeline] // stage\n\
             [Pipeline] { (Serve)\nStage \"Serve\" skipped due to earlier failure(s)\n[Pipeline] // stage\n\
             [Pipeline] { (Declarative: Post Actions)\n[Pipeline] // stage\nFinished: FAILURE",
            Some(JobResult::Failure),
            &["1-2 passed Knead", "3-5 failed Bake", "6-7 skipped Serve", "9-10 passed Declarative: Post Actions"],
        ),
        (
            "[Pipeline] { (Bake)\n[Pipeline] { (Branch: rye)\n[Pipeline] { (rye)\n[Pipeline] { (spelt)\nburnt\n\
             [Pipeline] // stage\nFailed in branch rye\n[Pipeline] // stage\n[Pipeline] // stage\nFinished: FAILURE",
            Some(JobResult::Failure),
            &["1-9 passed Bake", "3-8 failed rye", "4-6 passed spelt"],
        ),
        (
            "[bakery] $ /bin/sh -xe /tmp/jenkins4711.sh\nburnt\nBuild step 'Execute shell' marked build as failure\nFinished: FAILURE",
            Some(JobResult::Failure),
            &["1-3 failed Execute shell"],
        ),
        ("[bakery] $ mvn verify\nFinished: SUCCESS", Some(JobResult::Success), &["1-2 passed mvn verify"]),
    ],
};

fn read(line: &str) -> Option<Mark<'_>> {
    if let Some(note) = line.strip_prefix("[Pipeline] ") {
        let stage = note.strip_prefix("{ (").and_then(|stage| stage.strip_suffix(')'));
        return match stage {
            Some(stage) => (!stage.starts_with("Branch: ")).then_some(Mark::Opens(stage, None)),
            None => (note == "// stage").then_some(Mark::Closes(None, None)),
        };
    }
    if let Some(result) = line.strip_prefix("Finished: ") {
        return match result {
            "SUCCESS" => Some(Mark::Verdict(JobResult::Success)),
            "FAILURE" | "UNSTABLE" => Some(Mark::Verdict(JobResult::Failure)),
            "ABORTED" | "NOT_BUILT" => Some(Mark::Verdict(JobResult::Aborted)),
            _ => None,
        };
    }
    if let Some(rest) = line.strip_prefix("Stage \"") {
        return Some(Mark::Ends(Some(rest.split_once("\" skipped due to ")?.0), Status::Skipped));
    }
    if let Some(branch) = line.strip_prefix("Failed in branch ") {
        return Some(Mark::Ends(Some(branch), Status::Failed));
    }
    if line.starts_with("Build step '") && line.ends_with("' marked build as failure") {
        return Some(Mark::Ends(None, Status::Failed));
    }
    let (_folder, rest) = line.strip_prefix('[')?.split_once(']')?;
    let command = rest.strip_prefix(" $ ")?;
    // A script's file has another name in every build.
    let is_script = ["/jenkins", "\\jenkins", "/hudson"].iter().any(|start| command.contains(start))
        && [".sh", ".bat"].iter().any(|ending| command.ends_with(ending));
    Some(Mark::MayBegin(if is_script { "Execute shell" } else { command }))
}
