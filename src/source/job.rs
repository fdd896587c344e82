//! What Prow's metadata says of a job, and a must-gather of its date.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names;
use crate::model::{Micros, RunFacts};
use crate::text::decode::decode_text;
use crate::text::prow::JobUrl;
use crate::text::time;

/// Far more than a `prowjob.json`, which has to fit in etcd.
const MAX_METADATA_BYTES: u64 = 8 << 20;
const RESULTS: [&str; 4] = ["success", "failure", "aborted", "error"];

/// A file that says something of its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Marker {
    ProwJob,
    Started,
    Finished,
    Timestamp,
}

impl Marker {
    pub(super) fn of(path: &str) -> Option<Marker> {
        let name = names::split(path).1;
        [Marker::ProwJob, Marker::Started, Marker::Finished, Marker::Timestamp]
            .into_iter()
            .find(|marker| marker.file_name() == name)
    }

    pub(super) fn file_name(self) -> &'static str {
        match self {
            Marker::ProwJob => "prowjob.json",
            Marker::Started => "started.json",
            Marker::Finished => "finished.json",
            Marker::Timestamp => "timestamp",
        }
    }

    /// Every step has a `finished.json` of its own, so that marks no job.
    pub(super) fn marks_a_job(self) -> bool {
        matches!(self, Marker::ProwJob | Marker::Started)
    }

    /// What the file says, or why it says nothing.
    pub(super) fn read(self, content: &mut dyn Read) -> Result<RunFacts, String> {
        let mut bytes = Vec::new();
        content.take(MAX_METADATA_BYTES).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        let text = decode_text(&bytes);
        let json = || serde_json::from_str::<Value>(&text).map_err(|error| format!("it is not valid JSON: {error}"));
        Ok(match self {
            Marker::ProwJob => prow_job(&json()?),
            Marker::Started => started(&json()?),
            Marker::Finished => finished(&json()?),
            Marker::Timestamp => {
                let start_ts = time::dated(text.trim_start()).and_then(|(stamp, _)| stamp.in_zone(Tz::UTC));
                RunFacts { start_ts, ..RunFacts::default() }
            }
        })
    }
}

/// The files in a job's folder that are written anew as the job goes on.
pub(super) fn is_metadata(file_name: &str) -> bool {
    matches!(file_name, "prowjob.json" | "started.json" | "finished.json" | "podinfo.json")
}

/// The date of the job or must-gather that this folder is, if it is one.
pub(super) fn date_of_folder(folder: &Path) -> Option<Micros> {
    [Marker::Started, Marker::ProwJob, Marker::Timestamp].into_iter().find_map(|marker| {
        let file = Some(folder.join(marker.file_name())).filter(|file| file.is_file())?;
        marker.read(&mut File::open(file).ok()?).ok()?.start_ts
    })
}

/// The facts of a job from those of its files. `prowjob.json` knows the outcome best, but starts the clock in the queue.
pub(super) fn combine(of: impl Fn(Marker) -> RunFacts) -> RunFacts {
    let (started, finished) = (of(Marker::Started), of(Marker::Finished));
    let times = RunFacts { start_ts: started.start_ts, end_ts: finished.end_ts, ..RunFacts::default() };
    times.or(of(Marker::ProwJob)).or(started).or(finished)
}

/// What Prow's layout says of the job in the folder `place`. Its parent is no job's name if `parent_is_archive`.
pub(super) fn from_path(place: &str, parent_is_archive: bool) -> RunFacts {
    let (parent, build) = names::split(place);
    if build.is_empty() || !build.bytes().all(|byte| byte.is_ascii_digit()) {
        return RunFacts::default();
    }
    let job = Some(names::split(parent).1).filter(|job| !job.is_empty() && !parent_is_archive);
    let address = place.rfind("/pr-logs/pull/").map(|at| format!("gs://bucket{}", &place[at..]));
    let pull = address.as_deref().and_then(JobUrl::parse).filter(|url| url.inside.is_empty());
    RunFacts {
        job: job.map(String::from),
        build_id: Some(build.into()),
        job_type: pull.as_ref().map(|url| if url.pr.is_some() { "presubmit" } else { "batch" }.into()),
        pr: pull.and_then(|url| url.pr),
        ..RunFacts::default()
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn instant(value: &Value) -> Option<Micros> {
    let text = text(value)?;
    time::utc(&text).or_else(|| time::from_epoch(text.parse().ok()?)).filter(|instant| *instant > 0)
}

fn result(value: &Value) -> Option<String> {
    Some(text(value)?.to_lowercase()).filter(|result| RESULTS.contains(&result.as_str()))
}

fn prow_job(job: &Value) -> RunFacts {
    let (spec, status, metadata) = (&job["spec"], &job["status"], &job["metadata"]);
    let refs = if spec["refs"].is_object() { &spec["refs"] } else { &spec["extra_refs"][0] };
    let pulls = refs["pulls"].as_array().map_or(&[][..], Vec::as_slice);
    let pull = if let [only] = pulls { only } else { &Value::Null };
    let numbers: Vec<String> = pulls.iter().filter_map(|pull| text(&pull["number"])).collect();
    let attrs = [
        ("cluster", text(&spec["cluster"])),
        ("description", text(&status["description"])),
        ("base_ref", text(&refs["base_ref"])),
        ("base_sha", text(&refs["base_sha"])),
        ("pr_author", text(&pull["author"])),
        ("pr_sha", text(&pull["sha"])),
        ("pr_title", text(&pull["title"])),
        ("prs", (numbers.len() > 1).then(|| numbers.join(","))),
        ("from_payload", text(&metadata["annotations"]["release.openshift.io/from-tag"])),
    ];
    RunFacts {
        job: text(&spec["job"]),
        build_id: text(&status["build_id"]).or_else(|| text(&metadata["labels"]["prow.k8s.io/build-id"])),
        job_type: text(&spec["type"]),
        result: result(&status["state"]),
        start_ts: instant(&status["startTime"]),
        end_ts: instant(&status["completionTime"]),
        repo: text(&refs["org"]).zip(text(&refs["repo"])).map(|(org, repo)| format!("{org}/{repo}")),
        pr: pull["number"].as_i64(),
        payload: text(&metadata["annotations"]["release.openshift.io/tag"]),
        url: text(&status["url"]),
        attrs: attrs.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(),
    }
}

fn started(started: &Value) -> RunFacts {
    // Each repository maps to `branch:sha`, followed by `,pr:sha` for each pull request.
    let repos: Vec<(&String, Vec<&str>)> = (started["repos"].as_object().into_iter().flatten())
        .map(|(repo, refs)| (repo, refs.as_str().unwrap_or_default().split(',').skip(1).collect()))
        .filter(|(repo, _)| repo.split('/').all(|part| !part.is_empty()))
        .collect();
    let tested = repos.iter().find(|(_, pulls)| !pulls.is_empty() || repos.len() == 1);
    let is_batch = tested.is_some_and(|(_, pulls)| pulls.len() > 1);
    let pull = text(&started["pull"]).or_else(|| Some(tested?.1.first()?.split(':').next()?.to_owned()));
    RunFacts {
        start_ts: instant(&started["timestamp"]),
        repo: tested.map(|(repo, _)| (*repo).clone()),
        pr: if is_batch { None } else { pull.and_then(|number| number.parse().ok()) },
        ..RunFacts::default()
    }
}

fn finished(finished: &Value) -> RunFacts {
    let passed = finished["passed"].as_bool().map(|passed| if passed { "success" } else { "failure" }.into());
    RunFacts {
        end_ts: instant(&finished["timestamp"]),
        result: result(&finished["result"]).or(passed),
        ..RunFacts::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(marker: Marker, text: &str) -> RunFacts {
        marker.read(&mut text.as_bytes()).unwrap()
    }

    #[test]
    fn the_pull_request_under_test() {
        for (json, repo, pr) in [
            (r#"{"pull": "7", "repos": {"o/a": "main:1f", "o/b": "main:2e,7:3d"}}"#, Some("o/b"), Some(7)),
            (r#"{"repos": {"o/b": "main:2e,7:3d"}}"#, Some("o/b"), Some(7)),
            (r#"{"pull": "7", "repos": {"o/b": "main:2e,7:3d,8:4c"}}"#, Some("o/b"), None),
            (r#"{"repos": {"o/a": "main", "o/b": "main"}}"#, None, None),
            (r#"{"repos": {"/": ""}}"#, None, None),
            ("[]", None, None),
        ] {
            let facts = read(Marker::Started, json);
            assert_eq!((facts.repo.as_deref(), facts.pr), (repo, pr), "{json}");
        }
    }

    #[test]
    fn files_fill_each_others_gaps() {
        let facts = combine(|marker| match marker {
            Marker::ProwJob => read(
                marker,
                r#"{"spec": {"job": "unit", "refs": {"org": "o", "repo": "r", "pulls": [{"number": 7}]}},
                    "status": {"state": "pending", "build_id": 1766403677012345679, "startTime": "2025-01-01T00:00:00Z"}}"#,
            ),
            Marker::Started => read(marker, "\u{feff}{\"timestamp\": 1735689660}"),
            _ => read(marker, r#"{"timestamp": 1735693200, "passed": false, "result": "ABORTED"}"#),
        });
        let texts = [facts.job, facts.build_id, facts.result, facts.repo].map(Option::unwrap);
        assert_eq!(texts, ["unit", "1766403677012345679", "aborted", "o/r"]);
        let [start, end] = ["2025-01-01T00:01:00Z", "2025-01-01T01:00:00Z"].map(time::utc);
        assert_eq!((facts.start_ts, facts.end_ts, facts.pr), (start, end, Some(7)));
    }

    #[test]
    fn only_a_numbered_folder_names_a_job() {
        for (place, job, job_type, pr) in [
            ("/ci/logs/nightly/12", Some("nightly"), None, None),
            ("/ci/pr-logs/pull/o_r/7/unit/12", Some("unit"), Some("presubmit"), Some(7)),
            ("gs://ci/pr-logs/pull/batch/unit/12", Some("unit"), Some("batch"), None),
            ("/home/downloads/failed", None, None, None),
        ] {
            let facts = from_path(place, false);
            assert_eq!((facts.job.as_deref(), facts.job_type.as_deref(), facts.pr), (job, job_type, pr), "{place}");
        }
    }
}
