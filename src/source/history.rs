//! The builds of a Prow job in a bucket, chosen by their listings and metadata alone.
//!
//! ```text
//! logs/JOB/12/started.json                    a periodic or postsubmit job has a folder of its builds
//! pr-logs/pull/ORG_REPO/7/JOB/12/started.json a presubmit's builds lie under their pull requests,
//! pr-logs/directory/JOB/12.txt                and a link to each holds gs://BUCKET/pr-logs/pull/ORG_REPO/7/JOB/12
//! ```

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail, ensure};

use super::blob::check;
use super::job::{self, Marker};
use super::{Choice, Found, listing};
use crate::cloud::{self, Folder, Object};
use crate::model::RunFacts;
use crate::parallel;
use crate::text::prow::{self, JobUrl};

/// Twice the longest name of an object.
const MAX_LINK_BYTES: u64 = 2048;
/// A job that has long been red is not searched back to its first day for builds that passed.
const MOST_SEARCHED: usize = 500;

struct History<'a> {
    /// The `gs://` or `s3://` URL of its folder.
    place: &'a str,
    folder: Folder,
    has_links: bool,
    /// The newest first.
    numbers: Vec<String>,
    cancelled: &'a AtomicBool,
}

/// What a first look at a build found.
enum Build {
    At {
        url: String,
        folder: Folder,
    },
    /// Its link leads to no build. With the sentence that says so.
    Lost(String),
    /// A request failed for good. With its error.
    Unreachable(String),
}

impl<'a> History<'a> {
    fn open(place: &'a str, cancelled: &'a AtomicBool) -> Result<History<'a>> {
        let folder = cloud::children(place, cancelled)?;
        let has_links = prow::folder_of_links(place).is_some();
        let mut numbers: Vec<String> = match has_links {
            true => folder.objects.keys().filter_map(|name| name.strip_suffix(".txt")).map(str::to_owned).collect(),
            false => folder.folders.clone(),
        };
        numbers.retain(|number| prow::is_build_number(number));
        numbers.sort_by(|a, b| prow::build_order(b).cmp(&prow::build_order(a)));
        Ok(History { place, folder, has_links, numbers, cancelled })
    }

    fn look_at(&self, number: &str) -> Build {
        let looked =
            if self.has_links { self.follow(number) } else { self.build_at(format!("{}/{number}", self.place)) };
        looked.unwrap_or_else(|error| Build::Unreachable(format!("{error:#}")))
    }

    fn build_at(&self, url: String) -> Result<Build> {
        Ok(Build::At { folder: cloud::children(&url, self.cancelled)?, url })
    }

    /// A link is data. It may lead only to the folder of its own build, on the service that it came from.
    fn follow(&self, number: &str) -> Result<Build> {
        let link = format!("{number}.txt");
        let mut bytes = Vec::new();
        self.folder.objects[&link].reader(self.cancelled).take(MAX_LINK_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim();
        let address = cloud::place_in_bucket(text).filter(|_| text.starts_with("gs://") || text.starts_with("s3://"));
        let target = address.as_deref().and_then(JobUrl::parse);
        let Some(target) = target.filter(|target| target.build_id == number && target.inside.is_empty()) else {
            return Ok(Build::Lost(format!("{}/{link} is not followed: it names no build in a bucket", self.place)));
        };
        // Links outlive the name of their bucket, so Prow takes only their path.
        let (scheme, rest) = self.place.split_once("://").unwrap_or_default();
        let own_bucket = rest.split('/').next().unwrap_or_default();
        let mut urls = vec![format!("{scheme}://{own_bucket}/{}", target.prefix)];
        if target.scheme == scheme && target.bucket != own_bucket {
            urls.push(target.url.to_owned());
        }
        for url in urls {
            match self.build_at(url)? {
                Build::At { folder, .. } if folder.is_empty() => {}
                build => return Ok(build),
            }
        }
        let why = if target.scheme == scheme { "holds nothing" } else { "is on another service" };
        Ok(Build::Lost(format!("{}/{link} is left out: {} {why}", self.place, target.url)))
    }

    /// Looks at several builds at once, and reads these files of each.
    fn look(&self, numbers: &[String], markers: &[Marker]) -> Result<Vec<(Build, RunFacts)>> {
        parallel::map(listing::threads(true), numbers.iter().collect(), |number| {
            let build = self.look_at(number);
            let facts = match &build {
                Build::At { folder, .. } => job::combine(|marker| {
                    let object = folder.objects.get(marker.file_name()).filter(|_| markers.contains(&marker));
                    object.and_then(|object| marker.read(&mut object.reader(self.cancelled)).ok()).unwrap_or_default()
                }),
                Build::Lost(_) | Build::Unreachable(_) => RunFacts::default(),
            };
            check(self.cancelled).map(|()| (build, facts))
        })
    }

    /// The URLs of the chosen builds, the oldest first.
    fn choose(&self, choice: Choice, found: &mut Found) -> Result<Vec<String>> {
        let markers: &[Marker] = if choice.since.is_some() { &[Marker::Started, Marker::ProwJob] } else { &[] };
        let mut room = choice.last.unwrap_or(usize::MAX);
        let mut rest = &self.numbers[..];
        let mut urls = Vec::new();
        while room > 0 && !rest.is_empty() {
            let at_once = if choice.since.is_some() { listing::threads(true) } else { room };
            let batch;
            (batch, rest) = rest.split_at(at_once.min(rest.len()));
            let builds = self.look(batch, markers)?;
            // Numbers grow with time, though a build may wait in the queue past its neighbours.
            let mut starts = builds.iter().filter_map(|(_, facts)| facts.start_ts).peekable();
            let is_past_the_time = starts.peek().is_some() && starts.all(|start| choice.is_too_old(Some(start)));
            for (build, facts) in builds {
                match build {
                    _ if room == 0 || choice.is_too_old(facts.start_ts) => found.passed_over += 1,
                    Build::At { url, folder } => {
                        room -= usize::from(self.has_links || is_job(&folder));
                        urls.push(url);
                    }
                    Build::Lost(sentence) => found.damaged.push(sentence),
                    Build::Unreachable(error) => {
                        room -= 1;
                        found.unfetched.push(error);
                    }
                }
            }
            if is_past_the_time {
                break;
            }
        }
        found.passed_over += rest.len() as u64;
        urls.reverse();
        Ok(urls)
    }
}

fn is_job(folder: &Folder) -> bool {
    folder.objects.keys().any(|name| Marker::of(name).is_some_and(Marker::marks_a_job))
}

fn place_in_bucket(path: &Path) -> Option<String> {
    path.to_str().filter(|_| cloud::is_url(path)).and_then(cloud::place_in_bucket)
}

/// The chosen builds of a presubmit, if `path` is its folder of links or one of those. Any other path is itself.
/// What is put in `open` keeps the bucket's connection for those builds.
pub(super) fn follow_links(
    path: &Path,
    choice: Choice,
    cancelled: &AtomicBool,
    found: &mut Found,
    open: &mut Vec<Folder>,
) -> Result<Vec<PathBuf>> {
    let place = place_in_bucket(path);
    let Some((place, only)) = place.as_deref().and_then(prow::folder_of_links) else {
        return Ok(vec![path.to_owned()]);
    };
    let mut history = History::open(place, cancelled)?;
    history.numbers.retain(|number| only.is_none_or(|only| only == number));
    ensure!(
        !history.numbers.is_empty(),
        "{place} has no link to {}",
        only.map_or("a build".into(), |it| format!("build {it}"))
    );
    let mut own = Found::default();
    let urls = history.choose(choice, &mut own)?;
    if urls.is_empty()
        && own.passed_over == 0
        && let Some(trouble) = own.unfetched.first().or(own.damaged.first())
    {
        bail!("no build of {place} can be read: {trouble}");
    }
    found.absorb(own);
    open.push(history.folder);
    Ok(urls.into_iter().map(PathBuf::from).collect())
}

/// Like [`cloud::list`], but of a folder of builds it lists only those that are chosen.
pub(super) fn list(
    url: &str,
    choice: Choice,
    cancelled: &AtomicBool,
    found: &mut Found,
) -> Result<(String, Vec<(String, Object)>)> {
    let place =
        cloud::place_in_bucket(url).filter(|place| choice != Choice::default() && prow::is_folder_of_builds(place));
    let Some(place) = place else { return cloud::list(url, cancelled) };
    let history = History::open(&place, cancelled)?;
    if history.numbers.is_empty() || is_job(&history.folder) {
        return cloud::list(url, cancelled);
    }
    let mut urls = history.choose(choice, found)?;
    let others = history.folder.folders.iter().filter(|name| !prow::is_build_number(name));
    urls.extend(others.map(|name| format!("{place}/{name}")));
    let listed = parallel::map(listing::threads(true), urls, |url| {
        let name = &url[place.len() + 1..];
        let (_, objects) = cloud::list(&url, cancelled)?;
        Ok(objects.into_iter().map(|(path, object)| (format!("{name}/{path}"), object)).collect::<Vec<_>>())
    })?;
    let objects = listed.into_iter().flatten().chain(history.folder.objects).collect();
    Ok((place, objects))
}

/// Builds that passed before another one of their job.
pub(crate) struct Baseline {
    /// The oldest first.
    pub(crate) urls: Vec<String>,
    /// How many earlier builds were looked at, and how many of those could not be.
    pub(crate) searched: usize,
    pub(crate) unreachable: usize,
}

/// The number of the build that `path` is, if it is one in a bucket.
pub(crate) fn build_number(path: &Path) -> Option<String> {
    let place = place_in_bucket(path)?;
    let linked = prow::folder_of_links(&place).and_then(|(_, number)| number);
    let number = linked.or(JobUrl::parse(&place).filter(|build| build.inside.is_empty()).map(|build| build.build_id));
    number.map(str::to_owned)
}

/// Up to `wanted` of the newest builds that passed before the one at `path`.
pub(crate) fn baseline(path: &Path, wanted: usize, cancelled: &AtomicBool) -> Result<Baseline> {
    let (place, own_number) = place_in_bucket(path).zip(build_number(path)).unwrap_or_default();
    let places = match prow::folder_of_links(&place) {
        Some((links, _)) => vec![links.to_owned()],
        None => JobUrl::parse(&place).map(|build| build.histories()).unwrap_or_default(),
    };
    let mut baseline = Baseline { urls: Vec::new(), searched: 0, unreachable: 0 };
    for place in &places {
        let mut history = History::open(place, cancelled)?;
        history.numbers.retain(|number| prow::build_order(number) < prow::build_order(&own_number));
        history.numbers.truncate(MOST_SEARCHED);
        for batch in history.numbers.chunks(listing::threads(true)) {
            for (build, facts) in history.look(batch, &[Marker::Finished, Marker::ProwJob])? {
                baseline.searched += 1;
                match build {
                    Build::At { url, .. } if facts.result.as_deref() == Some("success") => baseline.urls.insert(0, url),
                    Build::Unreachable(_) => baseline.unreachable += 1,
                    Build::At { .. } | Build::Lost(_) => {}
                }
                if baseline.urls.len() == wanted {
                    return Ok(baseline);
                }
            }
        }
        if baseline.searched > 0 {
            break;
        }
    }
    Ok(baseline)
}
