//! The kinds of error that a program can tell apart.

use std::{fmt, io};

/// What kind of thing went wrong. Later releases may add kinds, and give one to an error that is now `Other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option has a value that cannot be used, such as an unknown zone.
    InvalidOption,
    /// A path does not exist.
    NotFound,
    /// The folder holds no store.
    NoStore,
    /// The store has lost a file, or one is damaged. `logquet verify --repair` rebuilds what it can.
    DamagedStore,
    /// A later release wrote the store.
    NewerStore,
    /// The store holds other logs under the same name: a file has changed, or a run's name is taken.
    Conflict,
    /// A file cannot be read whole, and the ingest was strict.
    DamagedInput,
    /// The system refused to read or write.
    Io,
    /// None of the above.
    Other,
}

impl ErrorKind {
    /// An error of this kind, which it keeps whatever context is added.
    pub(crate) fn error(self, message: impl Into<String>) -> anyhow::Error {
        self.message(message).into()
    }

    /// The same, as the context of another error.
    pub(crate) fn message(self, message: impl Into<String>) -> Classified {
        Classified { kind: self, message: message.into() }
    }

    pub(crate) fn of(error: &anyhow::Error) -> ErrorKind {
        if let Some(classified) = error.downcast_ref::<Classified>() {
            return classified.kind;
        }
        match error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind) {
            Some(io::ErrorKind::NotFound) => ErrorKind::NotFound,
            Some(_) => ErrorKind::Io,
            None => ErrorKind::Other,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Classified {
    kind: ErrorKind,
    message: String,
}

impl fmt::Display for Classified {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Classified {}
