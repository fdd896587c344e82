//! `report URL --baseline N`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::display::counted;
use crate::render::message::{self, Usage};
use crate::render::progress;
use crate::source;

/// Adds to `paths`, which is one build, the newest that passed before it. Gives that build's number.
pub(super) fn add_passing_builds(paths: &mut Vec<PathBuf>, wanted: usize) -> Result<String> {
    let Some(number) = paths.first().filter(|_| paths.len() == 1).and_then(|path| source::build_number(path)) else {
        bail!(Usage(
            "--baseline needs the URL of one build, such as https://HOST/view/gs/BUCKET/logs/JOB/BUILD. \
             Of a job's history or folder, --last N reads the newest builds"
                .into()
        ));
    };
    let baseline = progress::watched(|progress| source::baseline(&paths[0], wanted, &progress.cancelled))?;
    if baseline.urls.len() < wanted {
        message::note(&format!(
            "the baseline has {}, not {wanted}: no more passed among the {} before {number}",
            counted(baseline.urls.len() as u64, "build"),
            counted(baseline.searched as u64, "build"),
        ));
    }
    if baseline.unreachable > 0 {
        message::warning(&format!("{} could not be looked at", counted(baseline.unreachable as u64, "earlier build")));
    }
    paths.extend(baseline.urls.into_iter().map(PathBuf::from));
    Ok(number)
}
