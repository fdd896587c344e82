//! What a URL points at.

use anyhow::{Context, Result, bail, ensure};
use object_store::path::Path;
use url::Url;

use crate::text::prow;

const SCHEMES: [&str; 4] = ["s3", "gs", "https", "http"];

#[derive(Debug, PartialEq)]
pub(super) enum Address {
    Bucket {
        cloud: Cloud,
        bucket: String,
        prefix: Path,
    },
    /// One file. The URL may hold secrets.
    Web(Url),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cloud {
    Amazon,
    Google,
}

pub(crate) fn is_url(path: &std::path::Path) -> bool {
    let scheme = path.to_str().and_then(|text| text.split_once("://"));
    scheme.is_some_and(|(scheme, _)| SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known)))
}

/// The URL without what may be secret: user, password, query and fragment.
pub(crate) fn shown(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    // A secret key may hold a slash, so an `@` further on counts too if a password seems to have begun.
    let (host, _) = rest.split_once('/').unwrap_or((rest, ""));
    let has_password =
        host.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']') && port.parse::<u16>().is_err());
    let user_end = host.rfind('@').or_else(|| if has_password { rest.find('@') } else { None });
    let rest = rest[user_end.map_or(0, |at| at + 1)..].trim_end_matches('/');
    if scheme.is_empty() { rest.into() } else { format!("{}://{rest}", scheme.to_ascii_lowercase()) }
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Address> {
        let (scheme, rest) = url.split_once("://").context("it is no URL")?;
        let scheme = scheme.to_ascii_lowercase();
        if scheme == "s3" || scheme == "gs" {
            ensure!(!rest.contains('?'), "a bucket's URL takes no query");
            return Address::bucket(&scheme, rest, |path| Path::parse(path));
        }
        let web = Url::parse(url).context("it is no valid URL")?;
        // A signed URL is good for its one file only, and only as it is.
        let is_signed = web.query().is_some_and(|query| query.to_ascii_lowercase().contains("signature="));
        match prow::bucket_path(&shown(url)) {
            Some((scheme, place)) if !is_signed => Address::bucket(scheme, place, |path| Path::from_url_path(path)),
            _ => Ok(Address::Web(web)),
        }
    }

    fn bucket(
        scheme: &str,
        place: &str,
        parse: fn(&str) -> Result<Path, object_store::path::Error>,
    ) -> Result<Address> {
        let (bucket, path) = place.split_once('/').unwrap_or((place, ""));
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            bail!("it names no bucket; write {scheme}://BUCKET/PREFIX, and give credentials in the environment");
        }
        let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let cloud = if scheme == "s3" { Cloud::Amazon } else { Cloud::Google };
        Ok(Address::Bucket { cloud, bucket: bucket.into(), prefix: parse(&parts.join("/"))? })
    }

    /// The one spelling of all the URLs that lead here.
    pub(super) fn place(&self) -> String {
        match self {
            Address::Web(url) => shown(url.as_str()),
            Address::Bucket { cloud, bucket, prefix } => {
                let scheme = if *cloud == Cloud::Amazon { "s3" } else { "gs" };
                format!("{scheme}://{bucket}/{prefix}").trim_end_matches('/').into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_place() {
        for (url, place) in [
            ("gs://ci/logs//nightly/12/", "gs://ci/logs/nightly/12"),
            ("S3://ci", "s3://ci"),
            ("s3://ci/a%20b", "s3://ci/a%20b"),
            ("https://prow.example/view/gs/ci/logs/nightly/12#1:build-log.txt%3A7", "gs://ci/logs/nightly/12"),
            ("https://prow.example/view/gcs/ci/pr-logs/pull/7/unit/12?tab=1", "gs://ci/pr-logs/pull/7/unit/12"),
            ("https://prow.example/view/s3/ci/logs/nightly/12", "s3://ci/logs/nightly/12"),
            ("https://prow.example/job-history/gs/ci/logs/nightly", "gs://ci/logs/nightly"),
            ("https://prow.example/job-history/ci/pr-logs/directory/unit?buildId=3", "gs://ci/pr-logs/directory/unit"),
            ("https://prow.example/job-history/s3/ci/team/logs/nightly", "s3://ci/team/logs/nightly"),
            ("https://web.example/gcs/ci/team/logs/nightly-4.9-aws/", "gs://ci/team/logs/nightly-4.9-aws"),
            ("https://files.example/s3/notes/old/logs/a.log", "https://files.example/s3/notes/old/logs/a.log"),
            ("https://web.example/gcs/ci/logs/nightly/12/artifacts/a%20b/", "gs://ci/logs/nightly/12/artifacts/a b"),
            ("https://gcs.ci.example/ci/logs/nightly/12/", "gs://ci/logs/nightly/12"),
            ("https://storage.googleapis.com/ci/dumps/", "gs://ci/dumps"),
            ("https://storage.googleapis.com/ci/a.log?X-Goog-Signature=0", "https://storage.googleapis.com/ci/a.log"),
            ("https://files.example/s3/notes/a.log", "https://files.example/s3/notes/a.log"),
        ] {
            assert_eq!(Address::parse(url).unwrap().place(), place, "{url}");
        }
    }

    #[test]
    fn secrets_are_not_shown() {
        for (url, expected) in [
            ("https://me:secret@files.example:8443/a@b.log?token=secret#secret", "https://files.example:8443/a@b.log"),
            ("https://files.example:8443/a@b.log", "https://files.example:8443/a@b.log"),
            ("s3://key:sec/ret@ci/logs/", "s3://ci/logs"),
        ] {
            assert_eq!(shown(url), expected);
        }
        assert!(!format!("{:#}", Address::parse("s3://key:secret@ci/logs").unwrap_err()).contains("secret"));
    }
}
