//! The addresses under which Prow shows a job and its files.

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

/// What stands between the host and the bucket on job pages and in artifact browsers.
const VIEWERS: [(&str, &str); 7] = [
    ("view/gs/", "gs"),
    ("view/gcs/", "gs"),
    ("view/s3/", "s3"),
    ("job-history/gs/", "gs"),
    ("job-history/s3/", "s3"),
    ("gcs/", "gs"),
    ("s3/", "s3"),
];

/// The scheme and the `bucket/path` that an address without query and fragment stands for.
pub(crate) fn bucket_path(url: &str) -> Option<(&'static str, &str)> {
    let (host, path) = match url.split_once("://")? {
        ("gs", place) => return Some(("gs", place)),
        ("s3", place) => return Some(("s3", place)),
        ("https" | "http", rest) => rest.split_once('/')?,
        _ => return None,
    };
    if matches!(host, "storage.googleapis.com" | "storage.cloud.google.com") {
        return Some(("gs", path));
    }
    let viewed = VIEWERS.iter().find_map(|(viewer, scheme)| Some((*scheme, path.strip_prefix(viewer)?)));
    // Any server may have such a path, so what follows the bucket must be laid out as Prow does it.
    let is_prow = |place: &str| matches!(place.split('/').nth(1), Some("logs" | "pr-logs"));
    viewed.or(host.starts_with("gcs.").then_some(("gs", path))).filter(|(_, place)| is_prow(place))
}

impl<'a> JobUrl<'a> {
    pub(crate) fn parse(url: &'a str) -> Option<JobUrl<'a>> {
        let url = url.split(['#', '?']).next()?;
        let (scheme, place) = bucket_path(url)?;
        let (bucket, path) = place.split_once('/')?;
        let names: Vec<&str> = path.split('/').collect();
        let is_number = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit());
        let (pr, job_at) = match names[..] {
            ["logs", ..] => (None, 1),
            ["pr-logs", "pull", "batch", ..] => (None, 3),
            ["pr-logs", "pull", pr, ..] if is_number(pr) => (pr.parse().ok(), 3),
            ["pr-logs", "pull", _, pr, ..] => (Some(pr.parse().ok()?), 4),
            _ => return None,
        };
        let (job, build_id) = (*names.get(job_at)?, *names.get(job_at + 1).filter(|name| is_number(name))?);
        let length = names[..=job_at].iter().map(|name| name.len() + 1).sum::<usize>() + build_id.len();
        let (prefix, inside) = path.split_at(length);
        let url = &url[..url.len() - inside.len()];
        Some(JobUrl { scheme, bucket, prefix, inside: inside.trim_matches('/'), job, build_id, pr, url })
    }

    /// The jobs whose addresses stand anywhere in `text`.
    pub(crate) fn find_all(text: &'a str) -> impl Iterator<Item = JobUrl<'a>> {
        let ends_address = |character: char| character.is_whitespace() || "\"'`<>()[],".contains(character);
        let searched = if text.contains("logs/") { text } else { "" };
        let words = searched.split(ends_address);
        words.filter_map(|word| JobUrl::parse(word.trim_end_matches(['.', ':', ';'])))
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
            ("https://prow.example/view/gs/ci/logs/nightly/latest-build.txt", None),
            ("https://example.test/ci/logs/nightly/12", None),
        ] {
            assert_eq!(JobUrl::parse(url).map(|job| (job.prefix, job.inside, job.pr)), expected, "{url}");
        }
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
