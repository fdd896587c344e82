//! Groups files into runs, and names them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail, ensure};

use super::root::{Root, RootKind};
use super::tree::{Selected, Tree};
use super::visit::{Input, Scope, Share};
use super::{Found, Origin, Run, Selection, history, listing, names};
use crate::model::RunFacts;
use crate::text::prow::JobUrl;
use crate::{cloud, parallel};

struct Surveyed {
    root: Root,
    tree: Arc<Tree>,
    blobs: Vec<Selected>,
}

/// Groups what lies at `paths` into runs. A path that does not exist is an error.
pub(crate) fn discover(paths: &[PathBuf], selection: &Selection, cancelled: &AtomicBool) -> Result<Found> {
    let store = selection.store_to_skip.as_ref().and_then(|store| store.canonicalize().ok());
    let mut found = Found::default();
    let (mut followed, mut histories) = (Vec::new(), Vec::new());
    for path in paths {
        followed.extend(history::follow_links(path, selection.choice, cancelled, &mut found, &mut histories)?);
    }
    let mut seen = BTreeSet::new();
    let paths: Vec<&PathBuf> = followed.iter().filter(|path| seen.insert(*path)).collect();
    let is_remote = paths.iter().any(|path| cloud::is_url(path));
    let surveys = parallel::map(listing::threads(is_remote), paths, |path| {
        let mut found = Found::default();
        let mut root = Root::open(path, store.as_deref(), selection.choice, cancelled, &mut found)?;
        let (tree, blobs) = Tree::survey(&mut root, selection, cancelled, &mut found)?;
        Ok((Surveyed { root, tree: Arc::new(tree), blobs }, found))
    })?;

    let mut places = BTreeSet::new();
    let mut roots = Vec::new();
    for (surveyed, of_root) in surveys {
        let Root { given, place, kind, .. } = &surveyed.root;
        if *kind != RootKind::Stream && !places.insert(place.clone()) {
            let has_query = place.starts_with("http");
            ensure!(!has_query, "{given} is given twice, with different queries; download them under different names");
            continue;
        }
        if surveyed.blobs.is_empty() && of_root.excluded == 0 && of_root.passed_over == 0 {
            found.warnings.push(format!("{given} holds no files"));
        }
        found.absorb(of_root);
        roots.push(surveyed);
    }
    found.runs = match &selection.run_name {
        Some(name) => one_run(name, roots)?.into_iter().collect(),
        None => settle(roots.into_iter().flat_map(runs_of).collect(), &mut found.warnings)?,
    };
    // An archive that could not be looked into may hold jobs, and is then no run by itself.
    found.runs.retain(|run| !run.inputs.iter().all(Input::is_unfetched));
    selection.choice.apply(&mut found);
    Ok(found)
}

/// All the paths as one run.
fn one_run(name: &str, roots: Vec<Surveyed>) -> Result<Option<Run>> {
    ensure!(!name.trim().is_empty(), "--run-name needs a name that is not blank");
    let is_alone = roots.len() == 1;
    let folders = roots.iter().filter_map(|Surveyed { root, tree, .. }| match root.kind {
        RootKind::File if !is_alone => Some(names::split(&root.place).0),
        RootKind::File | RootKind::Folder => Some(tree.base.as_str()),
        RootKind::Stream => None,
    });
    let parent = folders.reduce(common_folder).unwrap_or_default().to_owned();
    let jobs: Vec<RunFacts> = (roots.iter())
        .flat_map(|Surveyed { root, tree, .. }| tree.jobs.keys().map(|job| job_facts(root, tree, job)))
        .collect();
    let mut inputs = BTreeMap::new();
    for Surveyed { root, tree, blobs } in roots {
        let prefix = names::inside(&tree.base, &parent).unwrap_or(&tree.base);
        let prefix = if is_alone { "" } else { prefix.trim_start_matches('/') }.to_owned();
        let scope = Arc::new(Scope { tree, share: Share::All { prefix } });
        for (blob, _) in blobs {
            let input = Input::whole(blob, &scope);
            if let Some(twin) = inputs.insert(input.name.clone(), input) {
                ensure!(root.kind != RootKind::Stream, "two of the paths are both called {}", twin.name);
            }
        }
    }
    let facts = <[RunFacts; 1]>::try_from(jobs).map(|[only]| only).unwrap_or_default();
    let inputs: Vec<Input> = inputs.into_values().collect();
    Ok((!inputs.is_empty()).then(|| Run { name: name.into(), origin: Origin::Named, facts, inputs }))
}

fn common_folder<'a>(left: &'a str, right: &'a str) -> &'a str {
    names::ancestors(left).find(|folder| names::inside(right, folder).is_some()).unwrap_or_default()
}

/// A run, and where it was found: as the user would spell it, and canonically.
struct Candidate {
    run: Run,
    given: String,
    place: String,
}

/// One run for each job, and one for the rest.
fn runs_of(Surveyed { root, tree, blobs }: Surveyed) -> Vec<Candidate> {
    let mut groups: Vec<(Option<String>, Arc<Scope>, Vec<Input>)> = Vec::new();
    let mut indexes = BTreeMap::new();
    let mut add = |job: Option<&str>, input: &mut dyn FnMut(&Arc<Scope>) -> Input| {
        let job = job.map(String::from);
        let index = *indexes.entry(job.clone()).or_insert_with(|| {
            let scope = Scope { tree: Arc::clone(&tree), share: Share::Job(job.clone()) };
            groups.push((job, Arc::new(scope), Vec::new()));
            groups.len() - 1
        });
        let (_, scope, inputs) = &mut groups[index];
        inputs.push(input(scope));
    };
    for (blob, stretches) in blobs {
        let mut spans: Vec<(Option<&str>, std::ops::RangeInclusive<u64>)> = Vec::new();
        for (index, stretch) in stretches.iter().enumerate() {
            // Whoever has the last member reads on to the end, and so learns of any damage.
            let last = if index + 1 == stretches.len() { u64::MAX } else { stretch.last };
            let job = tree.job_of(&stretch.folder);
            match spans.iter_mut().rev().find(|(owner, _)| *owner == job) {
                Some((_, span)) => *span = *span.start()..=last,
                None => spans.push((job, stretch.first..=last)),
            }
        }
        if spans.len() > 1 {
            let (cursors, size) = (Arc::default(), blob.size / spans.len() as u64);
            spans.retain(|(job, _)| job.is_none_or(|job| !tree.filter.excludes(job)));
            for (job, span) in spans {
                add(job, &mut |scope| Input::part(blob.clone(), scope, span.clone(), size, &cursors));
            }
        } else {
            let job = spans.first().map_or_else(|| tree.job_of(names::split(&blob.path).0), |(job, _)| *job);
            add(job, &mut |scope| Input::whole(blob.clone(), scope));
        }
    }
    groups.into_iter().map(|(job, _, inputs)| candidate(&root, &tree, job.as_deref(), inputs)).collect()
}

fn candidate(root: &Root, tree: &Tree, job: Option<&str>, inputs: Vec<Input>) -> Candidate {
    let folder = job.unwrap_or_default();
    let given = names::join(&root.given, folder);
    let given = given.strip_prefix("./").unwrap_or(&given).to_owned();
    let place = names::join(&root.place, folder);
    let facts = job.map_or_else(|| facts_from_url(&root.given), |job| job_facts(root, tree, job));
    // Metadata that cannot be fetched today must not make another run of a stored job.
    let names_its_job =
        |job: &str| tree.jobs[job].job.is_some() || tree.unfetched_jobs.contains(job) && facts.job.is_some();
    let is_stated = job.is_some_and(names_its_job) && facts.build_id.is_some();
    let name = match (job, &facts.job, &facts.build_id) {
        (Some(_), Some(job), Some(build)) => format!("{job}/{build}"),
        _ => given.clone(),
    };
    let origin = match root.kind {
        _ if is_stated => Origin::Job { place: place.clone() },
        RootKind::Stream => Origin::Stream,
        RootKind::File | RootKind::Folder => Origin::Place(place.clone()),
    };
    Candidate { run: Run { name, origin, facts, inputs }, given, place }
}

fn job_facts(root: &Root, tree: &Tree, job: &str) -> RunFacts {
    let facts = tree.jobs[job].clone().or(tree.facts_from_path(job));
    if job.is_empty() { facts.or(facts_from_url(&root.given)) } else { facts }
}

/// What the address of a job's page, or of one of its files, says.
fn facts_from_url(given: &str) -> RunFacts {
    JobUrl::parse(given).map_or_else(RunFacts::default, |url| RunFacts {
        job: Some(url.job.into()),
        build_id: Some(url.build_id.into()),
        pr: url.pr,
        url: url.url.starts_with("http").then(|| url.url.into()),
        ..RunFacts::default()
    })
}

/// Leaves one run for each place and each name.
fn settle(candidates: Vec<Candidate>, warnings: &mut Vec<String>) -> Result<Vec<Run>> {
    let mut places = BTreeSet::new();
    let mut indexes = BTreeMap::new();
    let mut kept: Vec<Candidate> = Vec::new();
    for mut candidate in candidates {
        if candidate.run.origin != Origin::Stream && !places.insert(candidate.place.clone()) {
            continue;
        }
        if let Some(rival) = indexes.get(&candidate.run.name).map(|&index: &usize| &mut kept[index]) {
            if let (Origin::Job { .. }, Origin::Job { .. }) = (&rival.run.origin, &candidate.run.origin) {
                let worth = |run: &Run| (run.facts.result.is_some(), run.inputs.len());
                if worth(&candidate.run) > worth(&rival.run) {
                    std::mem::swap(rival, &mut candidate);
                }
                warnings.push(format!("{} is left out: it is the same job as {}", candidate.given, rival.given));
                continue;
            }
            let (name, rival) = (&candidate.run.name, rival.given.clone());
            if indexes.contains_key(&candidate.given) {
                bail!("two places are both called {name}; ingest them one by one, with --run-name");
            }
            warnings.push(format!("{} is called by its path, since {rival} is {name} too", candidate.given));
            candidate.run.name.clone_from(&candidate.given);
        }
        indexes.insert(candidate.run.name.clone(), kept.len());
        kept.push(candidate);
    }
    Ok(kept.into_iter().map(|candidate| candidate.run).collect())
}
