//! Streams the sources of one input.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};

use super::blob::{Blob, Body, Outage, check};
use super::tree::Tree;
use super::unpack::{Allowance, Archive, File, Visitor};
use super::{Content, Member, Visited, Watch, job, layout, names};
use crate::model::SourceStatus;

/// One file or object: the unit of work. It holds one source, or many if it is an archive.
pub(crate) struct Input {
    /// Unique in its run. A file that is no archive holds one source of this name.
    pub(crate) name: String,
    /// Bytes as they lie, packed.
    pub(crate) size: u64,
    /// Equal signatures mean equal content. `None` where that cannot be told, as for a pipe.
    pub(crate) signature: Option<String>,
    blob: Blob,
    scope: Arc<Scope>,
    /// Where the run's entries lie, in an archive that holds other runs too.
    part: Option<Box<(RangeInclusive<u64>, Arc<Cursors>)>>,
}

/// Which files of a tree are a run's, and what it calls them.
pub(super) struct Scope {
    pub(super) tree: Arc<Tree>,
    pub(super) share: Share,
}

pub(super) enum Share {
    All {
        prefix: String,
    },
    /// The files of the job in this folder, or those of no job.
    Job(Option<String>),
}

/// Readers that stopped in the middle of an archive. Later runs go on from there, since to start at the top for each
/// would make a tarball of many jobs take quadratic time.
#[derive(Default)]
pub(super) struct Cursors(Mutex<Vec<(Archive<'static>, Outage)>>);

impl Scope {
    fn owns(&self, folder: &str) -> bool {
        match &self.share {
            Share::All { .. } => true,
            Share::Job(job) => self.tree.job_of(folder) == job.as_deref(),
        }
    }

    /// An archive that holds the run has no path inside it, and goes by its file name.
    fn name(&self, path: &str) -> String {
        let name = match &self.share {
            Share::All { prefix } => names::join(prefix, path),
            Share::Job(job) => names::inside(path, job.as_deref().unwrap_or_default()).unwrap_or_default().into(),
        };
        if name.is_empty() { names::split(&names::join(&self.tree.base, path)).1.into() } else { name }
    }
}

impl Input {
    pub(super) fn whole(blob: Blob, scope: &Arc<Scope>) -> Input {
        let signature = blob.signature.map(|hash| format!("{hash:016x}"));
        Input { name: scope.name(&blob.path), size: blob.size, signature, blob, scope: Arc::clone(scope), part: None }
    }

    pub(super) fn part(
        blob: Blob,
        scope: &Arc<Scope>,
        span: RangeInclusive<u64>,
        size: u64,
        cursors: &Arc<Cursors>,
    ) -> Input {
        Input { size, part: Some(Box::new((span, Arc::clone(cursors)))), ..Input::whole(blob, scope) }
    }

    /// Whether a visit waits for a network, so that more of them than there are cores are worth running at once.
    pub(crate) fn is_remote(&self) -> bool {
        self.blob.is_remote()
    }

    pub(super) fn is_unfetched(&self) -> bool {
        matches!(self.blob.body, Body::Unfetched(_))
    }

    /// The same input in a temporary file, so that a visit has all of it or none. `None` where it needs no download.
    pub(crate) fn downloaded(&self, cancelled: &AtomicBool) -> Option<Input> {
        if !self.is_remote() || self.part.is_some() {
            return None;
        }
        let mut blob = self.blob.clone();
        if let Err(error) = blob.download(cancelled) {
            blob.give_up(format!("{error:#}"));
        }
        Some(Input::whole(blob, &self.scope))
    }

    /// Hands each source to `each`, in order. It may be called again, and from any thread.
    ///
    /// A damaged file is no error, nor is a failed download. An error is one that `each` returned, or a cancellation;
    /// what was read of the run must then be thrown away.
    pub(crate) fn visit(&self, watch: Watch<'_>, each: &mut dyn FnMut(Member<'_>) -> Result<()>) -> Result<Visited> {
        let mut uncounted = self.size;
        let mut visit = Visit::new(&self.scope, watch.cancelled, each);
        visit.visited.outage = match self.part.as_deref() {
            Some((span, cursors)) => self.visit_part(span, cursors, &mut visit)?,
            None => {
                let count = |bytes: u64| {
                    watch.read_bytes.fetch_add(bytes.min(uncounted), Ordering::Relaxed);
                    uncounted = uncounted.saturating_sub(bytes);
                };
                self.blob.walk(watch.cancelled, count, &mut visit)?
            }
        };
        watch.read_bytes.fetch_add(uncounted, Ordering::Relaxed);
        Ok(visit.visited)
    }

    /// Tells why the download failed, if it did.
    fn visit_part(
        &self,
        span: &RangeInclusive<u64>,
        Cursors(cursors): &Cursors,
        visit: &mut Visit<'_>,
    ) -> Result<Option<String>> {
        let cursors = || cursors.lock().unwrap_or_else(PoisonError::into_inner);
        let nearest = {
            let mut cursors = cursors();
            let offsets = cursors.iter().map(|(archive, _)| archive.offset()).zip(0..);
            offsets.filter(|(offset, _)| offset <= span.start()).max().map(|(_, index)| cursors.swap_remove(index))
        };
        let (archive, outage) =
            nearest.map_or_else(|| self.open_archive(), |(archive, outage)| (Some(archive), outage));
        let reached = archive.and_then(|mut archive| archive.skip_to(*span.start()).then_some(archive));
        let Some(mut archive) = reached else {
            check(visit.cancelled)?;
            let Some(cause) = outage.cause() else { bail!("{} changed while it was read; try again", self.name) };
            visit.hand_over(self.blob.as_file(), Content::failed(&cause))?;
            return Ok(Some(cause));
        };
        let walked = archive.walk(self.blob.as_file(), *span.end(), visit);
        check(visit.cancelled).and(walked)?;
        let cause = outage.cause();
        if *span.end() < u64::MAX && !archive.has_ended() && cause.is_none() {
            cursors().push((archive, outage));
        }
        Ok(cause)
    }

    fn open_archive(&self) -> (Option<Archive<'static>>, Outage) {
        // The reader outlives the visit, so cancellation is noticed between members instead.
        static NEVER: AtomicBool = AtomicBool::new(false);
        let outage = Outage::default();
        let packed = self.blob.open(&NEVER, &outage).ok();
        (packed.and_then(|packed| Archive::open(packed, Allowance::new(self.blob.size))), outage)
    }
}

struct Visit<'a> {
    scope: &'a Scope,
    cancelled: &'a AtomicBool,
    each: &'a mut dyn FnMut(Member<'_>) -> Result<()>,
    names: names::Unique,
    /// The folder of the latest member. An archive belongs to the same run as its last one.
    latest_folder: Option<String>,
    visited: Visited,
}

impl<'a> Visit<'a> {
    fn new(scope: &'a Scope, cancelled: &'a AtomicBool, each: &'a mut dyn FnMut(Member<'_>) -> Result<()>) -> Self {
        let (names, visited) = Default::default();
        Visit { scope, cancelled, each, names, latest_folder: None, visited }
    }

    fn hand_over(&mut self, file: File<'_>, content: Content<'_>) -> Result<()> {
        let tree = &self.scope.tree;
        let (folder, file_name) = names::split(file.path);
        let place = names::join(&tree.base, file.path);
        let (writer, node) = layout::writer(&place);
        (self.each)(Member {
            name: &self.names.claim(self.scope.name(file.path)),
            writer,
            node,
            run_date: tree.date_of(folder),
            modified: file.modified,
            is_job_metadata: job::is_metadata(file_name) && tree.job_of(folder).is_some(),
            content: match content {
                // Borrowed anew, for as short a time as the rest.
                Content::Bytes(reader) => Content::Bytes(reader),
                Content::Note { status, note } => Content::Note { status, note },
            },
        })
    }

    /// Notes that a member has come up, and says whether it is this run's.
    fn meet(&mut self, path: &str) -> bool {
        self.scope.owns(self.latest_folder.insert(names::split(path).0.into()))
    }
}

impl Visitor for Visit<'_> {
    fn wants(&mut self, path: &str) -> bool {
        let is_excluded = self.scope.tree.filter.excludes(path);
        if is_excluded {
            self.visited.excluded += u64::from(self.meet(path));
        }
        !is_excluded
    }

    fn file(&mut self, file: File<'_>, content: Content<'_>) -> Result<()> {
        check(self.cancelled)?;
        match (self.meet(file.path), self.scope.tree.filter.includes(file.path)) {
            (true, true) => return self.hand_over(file, content),
            (true, false) => self.visited.excluded += 1,
            (false, _) => {}
        }
        Ok(())
    }

    fn archive(&mut self, file: File<'_>, members: u64, damage: Option<String>) -> Result<()> {
        let tree = &self.scope.tree;
        let is_own = match self.latest_folder.as_deref().filter(|folder| names::inside(folder, file.path).is_some()) {
            Some(folder) => self.scope.owns(folder),
            None => self.meet(file.path),
        };
        // A sound archive that is a run's folder needs a row no more than a folder does.
        let is_folder = file.path.is_empty() || tree.holds_a_job(file.path);
        let (status, note) = match (damage, members) {
            _ if !is_own => return Ok(()),
            (Some(damage), 0) => (SourceStatus::Failed, damage),
            (Some(damage), _) => (SourceStatus::Partial, damage),
            (None, 0) => (SourceStatus::Skipped, "an empty archive".into()),
            (None, _) if is_folder => return Ok(()),
            (None, _) if !tree.filter.includes(file.path) => {
                self.visited.excluded += 1;
                return Ok(());
            }
            (None, _) => (SourceStatus::Skipped, "an archive: its files have rows of their own".into()),
        };
        self.hand_over(file, Content::Note { status, note })
    }
}
