//! Where a session's tables are: in the user's store, or in a temporary one made of the paths given.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::folders::{self, Scratch};
use crate::ingest::{self, Options, Summary};
use crate::render::{message, progress, summary};

pub(crate) struct Workspace {
    /// The user's store, which no result may be written into even when it is not read.
    pub(crate) user_store: PathBuf,
    /// Holds the temporary store, if there is one, and what queries spill to disk.
    scratch: Option<Scratch>,
    options: Options,
}

impl Workspace {
    /// With paths, reads them into a temporary store.
    pub(crate) fn open(user_store: PathBuf, paths: &[PathBuf], options: Options) -> Result<Workspace> {
        // A store can be read on a machine that has nowhere to write.
        let scratch = if paths.is_empty() { Scratch::new().ok() } else { Some(Scratch::new()?) };
        let options = Options { temporary: !paths.is_empty(), ..options };
        let mut workspace = Workspace { user_store, scratch, options };
        if !paths.is_empty() {
            if let Err(error) = workspace.read(paths, false)?.check_downloads() {
                message::defer(error);
            }
            // The name was for these paths, and not for those of a later `.ingest`.
            workspace.options.run_name = None;
        }
        Ok(workspace)
    }

    pub(crate) fn store(&self) -> PathBuf {
        match self.scratch_folder() {
            Some(folder) if self.options.temporary => folder.join("store"),
            _ => self.user_store.clone(),
        }
    }

    pub(crate) fn scratch_folder(&self) -> Option<&Path> {
        self.scratch.as_ref().map(Scratch::path)
    }

    /// The store, unless it is a temporary one.
    pub(crate) fn lasting_store(&self) -> Option<&Path> {
        (!self.options.temporary).then_some(&self.user_store)
    }

    /// Adds logs, and says what was added.
    pub(crate) fn ingest(&self, paths: &[PathBuf], replace: bool) -> Result<()> {
        let started = Instant::now();
        let done = self.read(paths, replace)?;
        message::status(&summary::describe(&done, self.lasting_store(), started.elapsed()));
        done.check_downloads()
    }

    fn read(&self, paths: &[PathBuf], replace: bool) -> Result<Summary> {
        let mut options = Options { replace, ..self.options.clone() };
        options.parsers.extend(folders::parser_files()?);
        let done = progress::watched(|progress| ingest::ingest(paths, &self.store(), &options, progress))?;
        summary::warn(&done);
        Ok(done)
    }
}
