//! What is known of the folders below one given path: which are jobs, and what dates they have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail, ensure};

use super::blob::Blob;
use super::filter::Filter;
use super::job::{self, Marker};
use super::listing::{self, Listing, Stretch};
use super::memo::{self, Memo};
use super::root::{Root, RootKind};
use super::{Found, Selection, names};
use crate::model::{Micros, RunFacts};
use crate::parallel;
use crate::text::prow;

/// So many archives in a bucket are kept in temporary files between their listing and their reading. Any more are
/// fetched twice, rather than fill the disk.
const MAX_KEPT_DOWNLOADS: usize = 16;

#[derive(Default)]
pub(super) struct Tree {
    /// The place that paths are relative to: the given folder or archive, or the folder of a given file.
    pub(super) base: String,
    pub(super) filter: Filter,
    /// By folder.
    pub(super) jobs: BTreeMap<String, RunFacts>,
    /// The folders of jobs whose `prowjob.json` could not be fetched.
    pub(super) unfetched_jobs: BTreeSet<String>,
    dates: BTreeMap<String, Micros>,
    archives: BTreeSet<String>,
}

/// A blob that the globs let through, and where its members lie if it is an archive that was listed.
pub(super) type Selected = (Blob, Vec<Stretch>);

/// By the index of their blob.
type Listings = BTreeMap<usize, Listing>;

impl Tree {
    /// Takes the blobs out of `root`.
    pub(super) fn survey(
        root: &mut Root,
        selection: &Selection,
        cancelled: &AtomicBool,
        found: &mut Found,
    ) -> Result<(Tree, Vec<Selected>)> {
        let filter = Filter::new(selection, &root.given)?;
        let mut tree = Tree { base: root.place.clone(), filter, ..Tree::default() };
        tree.dates.extend(root.date.map(|date| (String::new(), date)));
        let mut blobs = std::mem::take(&mut root.blobs);
        let (mut listings, memos) = tree.list(&mut blobs, selection.memo_folder.as_deref(), cancelled)?;
        found.memos.extend(memos.into_iter().flatten());
        tree.note_outages(root, &mut blobs, &mut listings, found)?;
        if root.kind != RootKind::Folder && !listings.values().any(Listing::is_archive) {
            let (folder, name) = names::split(&root.place);
            (tree.base, blobs[0].path) = (folder.into(), name.into());
        }
        tree.learn(root, &listings, &mut found.warnings);
        let mut selected = Vec::with_capacity(blobs.len());
        let is_index = |blob: &Blob| {
            root.kind == RootKind::Folder
                && tree.job_of(names::split(&blob.path).0).is_none()
                && prow::is_index_file(&names::join(&tree.base, &blob.path))
        };
        ensure!(
            blobs.is_empty() || found.passed_over > 0 || !blobs.iter().all(is_index),
            "{} holds no builds, only Prow's index of them; give the builds' folder, or the URL of one job's history",
            root.given
        );
        for (index, blob) in blobs.into_iter().enumerate().filter(|(_, blob)| !is_index(blob)) {
            let listing = listings.remove(&index);
            let is_archive = || listing.as_ref().map_or_else(|| has_archive_name(&blob.path), Listing::is_archive);
            if tree.opens(&blob) && (tree.filter.includes(&blob.path) || is_archive()) {
                selected.push((blob, listing.map(|listing| listing.stretches).unwrap_or_default()));
            } else {
                found.excluded += 1;
            }
        }
        Ok((tree, selected))
    }

    /// Looks into the metadata, and into whatever may be an archive that holds jobs.
    fn list(
        &mut self,
        blobs: &mut [Blob],
        memo_folder: Option<&Path>,
        cancelled: &AtomicBool,
    ) -> Result<(Listings, Vec<Option<Memo>>)> {
        for blob in blobs.iter().filter(|blob| Marker::of(&blob.path).is_some_and(Marker::marks_a_job)) {
            self.jobs.entry(names::split(&blob.path).0.into()).or_default();
        }
        let may_be_read = |blob: &&Blob| self.opens(blob) && (self.filter.includes(&blob.path) || may_be_archive(blob));
        let folders: BTreeSet<&str> = blobs.iter().filter(may_be_read).map(|blob| names::split(&blob.path).0).collect();
        let needed: BTreeSet<String> = folders.into_iter().flat_map(names::ancestors).map(String::from).collect();
        let needs_listing = |blob: &Blob| match (Marker::of(&blob.path), names::split(&blob.path).0) {
            (Some(Marker::Finished), folder) => self.jobs.contains_key(folder) && needed.contains(folder),
            (Some(_), folder) => needed.contains(folder),
            (None, _) if !self.opens(blob) || !may_be_archive(blob) => false,
            // In a job's folder, only to learn whether a file that is not included may hold some that are.
            (None, folder) if self.job_of(folder).is_some() => {
                !blob.is_remote() && !self.filter.includes(&blob.path) && !has_archive_name(&blob.path)
            }
            (None, _) => true,
        };
        let wanted: Vec<_> = blobs.iter_mut().enumerate().filter(|(_, blob)| needs_listing(blob)).collect();
        let is_remote = wanted.iter().any(|(_, blob)| blob.is_remote());
        let keeps = wanted.iter().filter(|(_, blob)| Marker::of(&blob.path).is_none()).count() <= MAX_KEPT_DOWNLOADS;
        let listed = parallel::map(listing::threads(is_remote), wanted, |(index, blob)| {
            let place = names::join(&self.base, &blob.path);
            let memo_key = if Marker::of(&blob.path).is_none() { memo_folder.zip(blob.signature) } else { None };
            if let Some(listing) = memo_key.and_then(|(folder, signature)| memo::recall(folder, &place, signature)) {
                return Ok(((index, listing), None));
            }
            let was_remote = blob.is_remote();
            if keeps
                && has_archive_name(&place)
                && let Err(error) = blob.download(cancelled)
            {
                blob.give_up(format!("{error:#}"));
            }
            let listing = Listing::of(blob, cancelled)?;
            let is_worth_a_memo =
                (was_remote || listing.is_archive()) && !listing.is_damaged && listing.outage.is_none();
            let memo = match memo_key {
                Some((folder, signature)) if is_worth_a_memo => Memo::new(folder, &place, signature, &listing),
                _ => None,
            };
            Ok(((index, listing), memo))
        })?;
        Ok(listed.into_iter().unzip())
    }

    /// What could not be fetched is not tried again by this ingest. Half an archive may not show its jobs, so it is unread.
    fn note_outages(
        &mut self,
        root: &Root,
        blobs: &mut [Blob],
        listings: &mut Listings,
        found: &mut Found,
    ) -> Result<()> {
        for (&index, listing) in listings {
            let Some(cause) = std::mem::take(&mut listing.outage) else { continue };
            if root.kind != RootKind::Folder {
                bail!("{cause}");
            }
            let blob = &mut blobs[index];
            *listing = Listing::default();
            if Marker::of(&blob.path) == Some(Marker::ProwJob) {
                self.unfetched_jobs.insert(names::split(&blob.path).0.to_owned());
            }
            blob.give_up(cause.clone());
            found.unfetched.push(cause);
        }
        Ok(())
    }

    fn learn(&mut self, root: &Root, listings: &Listings, warnings: &mut Vec<String>) {
        self.archives = listings.values().flat_map(|listing| listing.archives.clone()).collect();
        let mut folders: BTreeMap<&String, Vec<_>> = BTreeMap::new();
        for (folder, marker, facts) in listings.values().flat_map(|listing| &listing.markers) {
            folders.entry(folder).or_default().push((*marker, facts));
        }
        for (folder, markers) in folders {
            let of = |wanted: Marker| {
                let mut of_kind = markers.iter().rev().filter(|(marker, _)| *marker == wanted);
                let facts = of_kind.find_map(|(_, facts)| facts.as_ref().ok());
                facts.cloned().unwrap_or_default()
            };
            let mut date = of(Marker::Timestamp).start_ts;
            if markers.iter().any(|(marker, _)| marker.marks_a_job()) {
                let facts = job::combine(of);
                date = facts.start_ts.or(facts.end_ts).or(date);
                self.jobs.insert(folder.clone(), facts);
                warnings.extend(markers.iter().filter_map(|(marker, facts)| {
                    let (file, cause) = (names::join(folder, marker.file_name()), facts.as_ref().err()?);
                    Some(format!("{} says nothing of its job: {cause}", names::join(&root.given, &file)))
                }));
            }
            self.dates.extend(date.map(|date| (folder.clone(), date)));
        }
    }

    /// The globs apply to what a given archive holds, and not to the archive.
    fn opens(&self, blob: &Blob) -> bool {
        blob.path.is_empty() || !self.filter.excludes(&blob.path)
    }

    /// The folder of the innermost job that this folder is, or is in.
    pub(super) fn job_of<'a>(&self, folder: &'a str) -> Option<&'a str> {
        names::ancestors(folder).find(|folder| self.jobs.contains_key(*folder))
    }

    pub(super) fn holds_a_job(&self, archive: &str) -> bool {
        let later = self.jobs.range::<str, _>((std::ops::Bound::Included(archive), std::ops::Bound::Unbounded));
        later.take_while(|(job, _)| job.starts_with(archive)).any(|(job, _)| names::inside(job, archive).is_some())
    }

    pub(super) fn date_of(&self, folder: &str) -> Option<Micros> {
        names::ancestors(folder).find_map(|folder| self.dates.get(folder).copied())
    }

    /// What the path of a job's folder says of the job.
    pub(super) fn facts_from_path(&self, job: &str) -> RunFacts {
        let parent_is_archive = !job.is_empty() && self.archives.contains(names::split(job).0);
        job::from_path(&names::join(&self.base, job), parent_is_archive)
    }
}

/// A local file is told by its content. To fetch the start of every object would cost too much.
fn may_be_archive(blob: &Blob) -> bool {
    !blob.is_remote() || blob.path.is_empty() || has_archive_name(&blob.path)
}

fn has_archive_name(path: &str) -> bool {
    let mut extensions = names::split(path).1.rsplit('.').take(2);
    extensions
        .any(|part| ["tar", "tgz", "txz", "tbz", "tbz2", "tzst", "zip"].iter().any(|it| part.eq_ignore_ascii_case(it)))
}
