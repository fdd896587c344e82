//! All that other programs may use.

use std::path::{Path, PathBuf};

use datafusion::prelude::SessionContext;

use crate::engine::{Engine, Settings, SqlError};
use crate::error::ErrorKind;
use crate::ingest::{self, Options, Progress};
use crate::store::manifest::NewerFormat;

/// A folder of Parquet tables made from logs. The `logquet` command reads and writes the same stores.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The store in this folder. Nothing is read or made until it is used.
    pub fn open(folder: impl Into<PathBuf>) -> Store {
        Store { root: folder.into() }
    }

    /// Adds files, folders, archives or URLs, as `logquet ingest` does, and makes the store if there is none.
    ///
    /// This blocks until the logs are stored: in async code, call it through `spawn_blocking`.
    ///
    /// # Errors
    ///
    /// A path does not exist, a stored file has changed, or the store cannot be written. Every run is then as it was.
    /// An object that cannot be fetched is an error too, but all else is stored, and the next call fetches it.
    pub fn ingest(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &IngestOptions,
    ) -> Result<Ingested, Error> {
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let parse_zone =
            |name: &str| name.parse().map_err(|_| ErrorKind::InvalidOption.error(format!("no such zone: {name}")));
        let options = Options {
            run_name: options.run_name.clone(),
            year: options.year,
            zone: options.zone.as_deref().map(parse_zone).transpose().map_err(Error)?,
            replace: options.replace,
            strict: options.strict,
            ..Options::default()
        };
        let summary = ingest::ingest(&paths, &self.root, &options, &Progress::default()).map_err(Error)?;
        summary.check_downloads().map_err(Error)?;
        Ok(Ingested {
            runs: summary.runs,
            guessed_years: summary.guessed_years,
            warnings: [summary.warnings, summary.notes].concat(),
        })
    }

    /// A DataFusion session with logquet's tables, views and functions, on the store as it is now.
    ///
    /// # Errors
    ///
    /// There is no store in the folder, or it is damaged or of a newer format.
    pub async fn session_context(&self) -> Result<SessionContext, Error> {
        let engine = Engine::new(Some(self.root.clone()), Settings::default()).map_err(Error)?;
        engine.session_context().await.map_err(Error)
    }
}

/// How logs are read. Each field is the option of `logquet ingest` with the same meaning.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IngestOptions {
    /// Makes all the paths one run of this name.
    pub run_name: Option<String>,
    /// The year of the first stamp that states none.
    pub year: Option<i32>,
    /// The zone of stamps that state none, such as `Europe/Prague`; UTC by default.
    pub zone: Option<String>,
    /// Reads the files again and overwrites what is stored of them.
    pub replace: bool,
    /// Fails, and writes nothing, if a file cannot be read whole.
    pub strict: bool,
}

/// What [`Store::ingest`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ingested {
    /// The runs that were added or changed.
    pub runs: Vec<String>,
    /// The files whose year was guessed from their modification time, with that year.
    pub guessed_years: Vec<(String, i32)>,
    /// A sentence for each file that was damaged or met a limit.
    pub warnings: Vec<String>,
}

/// Why a store could not be read or written. Its text names the cause.
#[derive(Debug)]
pub struct Error(anyhow::Error);

impl Error {
    /// What kind of thing went wrong, so that a program need not match the text.
    pub fn kind(&self) -> ErrorKind {
        if self.0.is::<NewerFormat>() {
            ErrorKind::NewerStore
        } else if self.0.downcast_ref::<SqlError>().is_some_and(|error| error.is_missing_store) {
            ErrorKind::NoStore
        } else {
            ErrorKind::of(&self.0)
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}
