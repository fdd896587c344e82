//! A file that appears whole or not at all.

use std::fs::{File, Permissions};
use std::io::{Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use crate::interrupt::RemovedOnSignal;

pub(crate) struct OutputFile {
    /// As the user wrote it.
    path: PathBuf,
    file: File,
    draft: Option<Draft>,
}

/// Where the file lies until it is published. Dropping it removes the file.
struct Draft {
    temporary: TempPath,
    target: PathBuf,
    _cleanup: RemovedOnSignal,
}

impl OutputFile {
    /// Refuses a path inside the `store`, where a stray file would be read as part of a table.
    pub(crate) fn create(path: &Path, store: &Path) -> Result<OutputFile> {
        refuse_inside_store(path, store)?;
        let (file, draft) = open(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(OutputFile { path: path.to_owned(), file, draft })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Adds what `write` writes, or nothing if it fails.
    pub(crate) fn append<T>(&mut self, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let start = self.file.stream_position();
        write(&mut self.file).map_err(|error| {
            // A pipe or device cannot take anything back.
            let _ = start.and_then(|start| self.file.set_len(start).and(self.file.seek(SeekFrom::Start(start))));
            let is_the_files_fault = error.is::<std::io::Error>()
                || error.is::<parquet::errors::ParquetError>()
                || error.is::<arrow::error::ArrowError>();
            if is_the_files_fault { error.context(format!("cannot write {}", self.path.display())) } else { error }
        })
    }

    /// Puts the file in its place. Later writes go on at its end.
    pub(crate) fn publish(&mut self) -> Result<()> {
        let Some(draft) = self.draft.take() else { return Ok(()) };
        let published = self.file.sync_all().and_then(|()| Ok(draft.temporary.persist(&draft.target)?));
        published.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn open(path: &Path) -> std::io::Result<(File, Option<Draft>)> {
    let existing = path.metadata().ok();
    // `/dev/stdout` may lead to a regular file, which its owner has open and which must not be replaced.
    let is_descriptor = path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev"));
    if existing.as_ref().is_some_and(|metadata| is_descriptor || !metadata.is_file()) {
        return Ok((File::options().append(true).open(path)?, None));
    }
    if existing.is_some() {
        // Renaming would replace even a file that is protected from writing.
        File::options().append(true).open(path)?;
    }
    // A link stays a link: the file that it leads to is replaced.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.metadata()?;
    let mut builder = tempfile::Builder::new();
    let draft = builder.prefix(".logquet-").suffix(".tmp").permissions(Permissions::from_mode(0o666));
    let (file, temporary) = draft.tempfile_in(folder).map_err(|error| error.kind())?.into_parts();
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions())?;
    }
    Ok((file, Some(Draft { _cleanup: RemovedOnSignal::new(&temporary), temporary, target })))
}

pub(crate) fn refuse_inside_store(path: &Path, store: &Path) -> Result<()> {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = absolute.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if let (Some(existing), Ok(root)) = (existing, store.canonicalize())
        && existing.starts_with(root)
    {
        bail!("{} is inside the store {}: choose a place outside it", path.display(), store.display());
    }
    Ok(())
}
