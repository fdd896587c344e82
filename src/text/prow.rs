//! The addresses under which Prow shows a job and its files.

use super::{holds_pair, split_first};

/// A place in the bucket of a Prow instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct JobUrl<'a> {
    /// `gs` or `s3`.
    pub(crate) scheme: &'static str,
    pub(crate) bucket: &'a str,
    /// The job's folder in the bucket.
    pub(crate) prefix: &'a str,
    /// The path below that folder, often empty.
    pub(crate) inside: &'a str,
    pub(crate) job: &'a str,
    pub(crate) build_id: &'a str,
    pub(crate) pr: Option<i64>,
    /// The address as far as the job's folder.
    pub(crate) url: &'a str,
}

/// What stands between the host and the bucket on the pages of a job and of its history.
const PAGES: [(&str, &str); 6] = [
    ("view/gs/", "gs"),
    ("view/gcs/", "gs"),
    ("view/s3/", "s3"),
    ("job-history/gs/", "gs"),
    ("job-history/s3/", "s3"),
    ("job-history/", "gs"),
];
/// The same in artifact browsers.
const BROWSERS: [(&str, &str); 2] = [("gcs/", "gs"), ("s3/", "s3")];
/// Where a presubmit has a file `JOB/BUILD.txt` for each build, which holds the build's address.
const LINKS: &str = "/pr-logs/directory/";

/// The scheme and the `bucket/path` that an address without query and fragment stands for.
pub(crate) fn bucket_path(url: &str) -> Option<(&'static str, &str)> {
    let (host, path) = match split_first(url, "://")? {
        ("gs", place) => return Some(("gs", place)),
        ("s3", place) => return Some(("s3", place)),
        ("https" | "http", rest) => rest.split_once('/')?,
        _ => return None,
    };
    if matches!(host, "storage.googleapis.com" | "storage.cloud.google.com") {
        return Some(("gs", path));
    }
    let behind = |starts: &[(&str, &'static str)]| {
        starts.iter().find_map(|(start, scheme)| Some((*scheme, path.strip_prefix(start)?)))
    };
    if let Some((scheme, place)) = behind(&PAGES) {
        return place.split('/').skip(1).any(is_top_folder).then_some((scheme, place));
    }
    // Any server may have such a path, so what follows the bucket must be laid out as Prow does it.
    let (scheme, place) = behind(&BROWSERS).or(host.starts_with("gcs.").then_some(("gs", path)))?;
    let names: Vec<&str> = place.split('/').skip(1).collect();
    let is_prow = match names[..] {
        [first, ..] if is_top_folder(first) => true,
        // A job's name may have a version in it, but no extension.
        [.., "logs", job] => job.rsplit_once('.').is_none_or(|(_, ending)| ending.contains('-')),
        _ => names.contains(&"pr-logs") || find_job(&names).is_some(),
    };
    is_prow.then_some((scheme, place))
}

fn is_top_folder(name: &str) -> bool {
    matches!(name, "logs" | "pr-logs")
}

pub(crate) fn is_build_number(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Orders builds as numbers, of any length.
pub(crate) fn build_order(number: &str) -> (usize, &str) {
    let digits = number.trim_start_matches('0');
    (digits.len(), digits)
}

/// Which of a path's names is the job's, and the pull request. A `path_prefix` may stand before Prow's own folders.
fn find_job(names: &[&str]) -> Option<(usize, Option<i64>)> {
    (0..names.len()).find_map(|start| {
        let (job_at, pr) = match names[start..] {
            ["logs", ..] => (1, None),
            ["pr-logs", "pull", "batch", ..] => (3, None),
            ["pr-logs", "pull", pr, ..] if is_build_number(pr) => (3, pr.parse().ok()),
            ["pr-logs", "pull", _, pr, ..] => (4, Some(pr.parse().ok()?)),
            _ => return None,
        };
        is_build_number(names.get(start + job_at + 1)?).then_some((start + job_at, pr))
    })
}

/// Whether the folders in this one, which is in a bucket, are the builds of a job.
pub(crate) fn is_folder_of_builds(place: &str) -> bool {
    JobUrl::parse(&format!("{place}/1")).is_some_and(|build| build.inside.is_empty())
}

/// The folder of a presubmit's links that `place` is or is in, and the build if it names one.
pub(crate) fn folder_of_links(place: &str) -> Option<(&str, Option<&str>)> {
    let (_, below) = place.rsplit_once(LINKS)?;
    let Some((_, link)) = below.split_once('/') else { return Some((place, None)) };
    let build = link.strip_suffix(".txt").unwrap_or(link);
    is_build_number(build).then(|| (&place[..place.len() - link.len() - 1], Some(build)))
}

/// Whether Prow writes this file to find builds by, so that it is no log.
pub(crate) fn is_index_file(place: &str) -> bool {
    place.rsplit('/').next() == Some("latest-build.txt") || place.ends_with(".txt") && folder_of_links(place).is_some()
}

impl<'a> JobUrl<'a> {
    pub(crate) fn parse(url: &'a str) -> Option<JobUrl<'a>> {
        let url = &url[..memchr::memchr2(b'#', b'?', url.as_bytes()).unwrap_or(url.len())];
        let (scheme, place) = bucket_path(url)?;
        let (bucket, path) = place.split_once('/')?;
        let names: Vec<&str> = path.split('/').collect();
        let (job_at, pr) = find_job(&names)?;
        let (job, build_id) = (names[job_at], names[job_at + 1]);
        let length = names[..=job_at].iter().map(|name| name.len() + 1).sum::<usize>() + build_id.len();
        let (prefix, inside) = path.split_at(length);
        let url = &url[..url.len() - inside.len()];
        Some(JobUrl { scheme, bucket, prefix, inside: inside.trim_matches('/'), job, build_id, pr, url })
    }

    /// Where the job's other builds may be listed, the fullest list first.
    pub(crate) fn histories(&self) -> Vec<String> {
        let bucket = format!("{}://{}", self.scheme, self.bucket);
        let build = format!("{bucket}/{}", self.prefix);
        let mut histories = Vec::new();
        if let Some((with_prefix, _)) = build.split_once("/pr-logs/pull/") {
            // Prow writes the links without the `path_prefix`. A copy of a bucket has them below its own.
            histories.extend([&bucket, with_prefix].map(|top| format!("{top}{LINKS}{}", self.job)));
            histories.dedup();
        }
        histories.push(build[..build.len() - self.build_id.len() - 1].to_owned());
        histories
    }

    /// The jobs whose addresses stand anywhere in `text`.
    pub(crate) fn find_all(text: &'a str) -> impl Iterator<Item = JobUrl<'a>> {
        let ends_address = |character: char| character.is_whitespace() || "\"'`<>()[],".contains(character);
        let has_address =
            holds_pair(text, |first, second| (first == b':') & (second == b'/')) && text.contains("logs/");
        let words = has_address.then(|| text.split(ends_address)).into_iter().flatten();
        let addresses = words.filter(|word| split_first(word, "://").is_some());
        addresses.filter_map(|word| JobUrl::parse(word.trim_end_matches(['.', ':', ';'])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes() {
        for (url, expected) in [
            ("https://prow.example/view/gs/ci/logs/nightly/12#1:build-log.txt", Some(("logs/nightly/12", "", None))),
            (
                "https://web.example/gcs/ci/pr-logs/pull/a_b/7/unit/12/artifacts/",
                Some(("pr-logs/pull/a_b/7/unit/12", "artifacts", Some(7))),
            ),
            (
                "https://storage.googleapis.com/ci/pr-logs/pull/7/unit/12/a.txt",
                Some(("pr-logs/pull/7/unit/12", "a.txt", Some(7))),
            ),
            ("gs://ci/pr-logs/pull/batch/unit/12", Some(("pr-logs/pull/batch/unit/12", "", None))),
            ("https://prow.example/view/s3/ci/team/logs/nightly/12", Some(("team/logs/nightly/12", "", None))),
            (
                "https://web.example/gcs/ci/a/b/pr-logs/pull/7/unit/12",
                Some(("a/b/pr-logs/pull/7/unit/12", "", Some(7))),
            ),
            ("https://prow.example/view/gs/ci/logs/nightly/latest-build.txt", None),
            ("https://example.test/ci/logs/nightly/12", None),
        ] {
            assert_eq!(JobUrl::parse(url).map(|job| (job.prefix, job.inside, job.pr)), expected, "{url}");
        }
    }

    #[test]
    fn histories() {
        let links = "gs://ci/pr-logs/directory/unit";
        let build = JobUrl::parse("gs://ci/team/pr-logs/pull/7/unit/12").unwrap();
        assert_eq!(
            build.histories(),
            [links, "gs://ci/team/pr-logs/directory/unit", "gs://ci/team/pr-logs/pull/7/unit"]
        );
        assert_eq!(JobUrl::parse("s3://ci/logs/nightly/12").unwrap().histories(), ["s3://ci/logs/nightly"]);
        assert_eq!(folder_of_links(links), Some((links, None)));
        assert_eq!(folder_of_links(&format!("{links}/12.txt")), Some((links, Some("12"))));
        assert_eq!(folder_of_links(&format!("{links}/latest-build.txt")), None);
        let folders = ["logs/nightly", "team/pr-logs/pull/a_b/7/unit", "pr-logs/pull/a_b/7", "logs", "logs/nightly/12"];
        assert_eq!(folders.map(|it| is_folder_of_builds(&format!("gs://ci/{it}"))), [true, true, false, false, false]);
    }

    #[test]
    fn addresses_in_prose() {
        let found: Vec<_> = JobUrl::find_all("see [this](https://prow.example/view/gs/ci/logs/nightly/12/).").collect();
        let [job] = &found[..] else { panic!("{found:?}") };
        assert_eq!(
            (job.job, job.build_id, job.url),
            ("nightly", "12", "https://prow.example/view/gs/ci/logs/nightly/12")
        );
    }
}
