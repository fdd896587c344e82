//! Finds the runs in files, folders, archives and buckets, and streams each of their sources decompressed.

mod blob;
mod choice;
mod discover;
mod filter;
mod folder;
mod history;
mod job;
mod layout;
mod listing;
mod memo;
mod names;
mod root;
mod tree;
mod unpack;
mod visit;

use std::io::Read;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub(crate) use self::choice::Choice;
pub(crate) use self::discover::discover;
pub(crate) use self::history::{baseline, build_number};
pub(crate) use self::memo::Memo;
pub(crate) use self::visit::Input;
use crate::model::{Micros, RunFacts, SourceStatus, Subject};

/// The container that wrote the file at `path` and the node it ran on, as far as the path says.
pub(crate) fn writer_of(path: &str) -> (Subject<'_>, Option<&str>) {
    layout::writer(path)
}

/// Which files to take, and how to group them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// Makes all the paths one run of this name.
    pub(crate) run_name: Option<String>,
    pub(crate) include: Vec<String>,
    pub(crate) exclude: Vec<String>,
    pub(crate) choice: Choice,
    /// A folder never to look into. It need not exist yet.
    pub(crate) store_to_skip: Option<PathBuf>,
    /// Where [`Found::memos`] go, and later discoveries find them.
    pub(crate) memo_folder: Option<PathBuf>,
}

/// Where reading reports its progress, and learns that it should stop.
#[derive(Clone, Copy)]
pub(crate) struct Watch<'a> {
    /// Grows by [`Input::size`] in the course of each visit.
    pub(crate) read_bytes: &'a AtomicU64,
    /// Once set, every read fails.
    pub(crate) cancelled: &'a AtomicBool,
}

#[derive(Default)]
pub(crate) struct Found {
    /// No two share a name or an origin.
    pub(crate) runs: Vec<Run>,
    /// Files that the globs left out. Those inside archives are counted by [`Input::visit`].
    pub(crate) excluded: u64,
    /// One sentence each, for what belongs to no source: a job's metadata that makes no sense, say.
    pub(crate) warnings: Vec<String>,
    /// The same, for what `--strict` does not accept: a link that leads to no build.
    pub(crate) damaged: Vec<String>,
    /// The error of each download that failed for good.
    pub(crate) unfetched: Vec<String>,
    /// Builds that the choice left out.
    pub(crate) passed_over: u64,
    pub(crate) notes: Vec<String>,
    pub(crate) memos: Vec<Memo>,
}

impl Found {
    fn absorb(&mut self, other: Found) {
        let Found { runs, excluded, warnings, damaged, unfetched, passed_over, notes, memos } = other;
        self.runs.extend(runs);
        self.excluded += excluded;
        self.warnings.extend(warnings);
        self.damaged.extend(damaged);
        self.unfetched.extend(unfetched);
        self.passed_over += passed_over;
        self.notes.extend(notes);
        self.memos.extend(memos);
    }
}

pub(crate) struct Run {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    /// Read afresh from the job's metadata by every discovery.
    pub(crate) facts: RunFacts,
    /// In a stable order. No two have the same name.
    pub(crate) inputs: Vec<Input>,
}

/// What makes two runs the same one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user named it: the name alone identifies the run, wherever its files lie.
    Named,
    /// A Prow job whose metadata states its job and build: the name alone identifies the run, wherever its copy lies.
    /// The place finds the run if it was stored before that metadata was written.
    Job { place: String },
    /// A canonical path, or a URL without secrets. The same place is the same run, whatever it is called this time;
    /// another place under a taken name needs `--run-name`.
    Place(String),
    /// Standard input or a pipe, which cannot be stored without `--run-name`.
    Stream,
}

/// One source.
pub(crate) struct Member<'a> {
    /// Its path inside its run; unique there.
    pub(crate) name: &'a str,
    /// Who wrote it, and on which node, as far as its path says.
    pub(crate) writer: Subject<'a>,
    pub(crate) node: Option<&'a str>,
    /// When its cluster was dumped, or else its job began.
    pub(crate) run_date: Option<Micros>,
    pub(crate) modified: Micros,
    /// Prow rewrites these files while a job runs, so any change to them is accepted.
    pub(crate) is_job_metadata: bool,
    pub(crate) content: Content<'a>,
}

pub(crate) enum Content<'a> {
    /// The decompressed bytes, which need not be read to their end. A read fails, and goes on failing, where the file is
    /// damaged or meets a limit; the error's text is fit for `sources.note`.
    Bytes(&'a mut dyn Read),
    /// Only a row in `sources`: a file that cannot be opened, a link to nowhere, a socket, or an archive itself, which
    /// follows its members. It has no content to compare, so the next visit's word replaces it.
    Note { status: SourceStatus, note: String },
}

impl Content<'_> {
    fn failed(cause: impl ToString) -> Self {
        Content::Note { status: SourceStatus::Failed, note: cause.to_string() }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Visited {
    /// Members of an archive that the globs left out. If there are any, the signature must not be remembered.
    pub(crate) excluded: u64,
    /// Why the download failed for good, if it did. To the decoders that looks like a damaged file.
    pub(crate) outage: Option<String>,
}
