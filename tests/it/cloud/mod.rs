//! Logs and stores behind URLs. Every server is started here, on loopback.

mod history;
mod networks;
mod seaweed;
mod server;

use std::path::Path;

use self::server::{Quirk, Server};
use crate::sandbox::{Outcome, Sandbox, klog};
use crate::sources::{Files, gzip, job, tar};

const COUNTS: &str = "SELECT run, source, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2";

/// A sandbox whose commands take `endpoint` for both clouds. It is their proxy too, so no request can go elsewhere.
struct Client {
    sandbox: Sandbox,
    environment: Vec<(&'static str, String)>,
}

impl Client {
    fn of(endpoint: &str) -> Client {
        let environment =
            ["AWS_ENDPOINT_URL", "GOOGLE_BASE_URL", "ALL_PROXY"].map(|name| (name, endpoint.to_owned())).to_vec();
        Client { sandbox: Sandbox::new(), environment }.with(&[("NO_PROXY", "127.0.0.1")])
    }

    fn with(mut self, variables: &[(&'static str, &str)]) -> Client {
        self.environment.extend(variables.iter().map(|(name, value)| (*name, (*value).to_owned())));
        self
    }

    fn run(&self, args: &[&str]) -> Outcome {
        let mut command = self.sandbox.command(args);
        command.envs(self.environment.clone());
        Outcome::of(command, b"")
    }

    #[track_caller]
    fn rows(&self, sql: &str, args: &[&str]) -> Vec<String> {
        let outcome = self.run(&[&["query", sql, "--format", "csv"], args].concat()).exits(0);
        outcome.stdout.lines().skip(1).map(String::from).collect()
    }
}

/// The files below `folder`, with names that start with `prefix`.
fn files_in(folder: &Path, prefix: &str) -> Files {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let name = |path: &Path| format!("{prefix}/{}", path.strip_prefix(folder).unwrap().display());
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|entry| (name(entry.path()), std::fs::read(entry.path()).unwrap())).collect()
}

fn two_jobs() -> Server {
    let folder_marker = vec![("logs/bake/".to_owned(), Vec::new())];
    Server::start([job("logs/bake/2/", 2), job("logs/bake/20/", 20), folder_marker].concat())
}

#[test]
fn every_spelling_of_a_job_reads_it_unsigned() {
    let server = two_jobs();
    let client = Client::of(&server.url);
    let page = format!("{}/view/gs/ci/logs/bake/2#1:build-log.txt%3A1", server.url);
    let browser = format!("{}/gcs/ci/logs/bake/2/", server.url);
    for url in ["gs://ci/logs/bake/2", "s3://ci/logs/bake/2/", &page, &browser] {
        assert_eq!(client.rows(COUNTS, &[url]), ["bake/2,build-log.txt,2"], "{url}");
    }
    assert_eq!(client.rows(COUNTS, &["gs://ci"]), ["bake/2,build-log.txt,2", "bake/20,build-log.txt,20"]);
    let log = "gs://ci/logs/bake/2/build-log.txt";
    assert_eq!(client.rows(COUNTS, &[log]), [format!("{log},build-log.txt,2")]);
    assert!(client.run(&["report", &page]).exits(0).stdout.contains("bake/2"));
    assert!(server.state().requests.iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn unchanged_and_excluded_objects_are_not_fetched() {
    let server = two_jobs();
    server.state().objects.insert("logs/old.tgz".into(), gzip(tar(&job("old/", 5))));
    let client = Client::of(&server.url);
    let ingest = || client.run(&["ingest", "gs://ci/logs", "--exclude", "20", "--exclude", "artifacts"]).exits(0);
    ingest();
    let fetched = server.fetched();
    let count = |name: &str| fetched.iter().filter(|fetched| *fetched == name).count();
    assert_eq!([count("build-log.txt"), count("old.tgz"), count("finished.json")], [1, 1, 0]);

    client.run(&["ingest", "gs://ci/logs"]).exits(0);
    server.fetched();
    client.run(&["ingest", "gs://ci/logs"]).exits(0);
    assert_eq!(server.fetched(), ["prowjob.json", "prowjob.json", "started.json", "started.json"]);

    server.state().objects.insert("logs/bake/2/build-log.txt".into(), klog(9, "baking").into());
    server.state().objects.insert("logs/old.tgz".into(), gzip(tar(&job("old/", 6))));
    ingest();
    let expected = ["bake/2,9", "bake/20,20", "bake/5,5", "bake/6,6"];
    assert_eq!(client.rows("SELECT run, count(*) FROM events GROUP BY 1 ORDER BY 1", &[]), expected);
}

#[test]
fn encoded_busy_and_interrupted_downloads_come_whole() {
    let log = klog(500, "m").into_bytes();
    let server = Server::start([("d/a".into(), gzip(&log)), ("d/b".into(), log.clone()), ("d/c".into(), log)]);
    for (key, quirk) in [("d/a", Quirk::GzipEncoded), ("d/b", Quirk::BusyOnce), ("d/c", Quirk::BreaksOnce)] {
        server.quirk(key, quirk);
    }
    let sql = "SELECT source, count(*), count(DISTINCT message) FROM events GROUP BY 1 ORDER BY 1";
    assert_eq!(Client::of(&server.url).rows(sql, &["gs://ci/d"]), ["a,500,500", "b,500,500", "c,500,500"]);
    assert_eq!(server.fetched(), ["a", "b", "b", "c", "c"]);
}

#[test]
fn a_failure_names_the_url_and_the_cause_and_strict_stores_nothing() {
    let server = two_jobs();
    let client = Client::of(&server.url);
    client.sandbox.write("keep.log", klog(1, "m"));
    client.run(&["ingest", "keep.log"]).exits(0);
    for (url, cause) in [
        ("gs://absent/logs", "no such bucket"),
        ("gs://private/logs", "access was refused (403 Forbidden: AccessDenied)"),
        ("gs://ci/log", "no objects"),
        ("s3://moved/logs", "AWS_REGION=eu-west-3"),
        (&format!("{}/ci/absent.log", server.url), "not found"),
    ] {
        client.run(&["ingest", url]).exits(1).says(url).says(cause);
    }
    let key = "logs/bake/20/build-log.txt";
    for (quirk, cause) in [
        (Quirk::Forbidden, "access was refused"),
        (Quirk::BreaksAlways, "the connection failed"),
        (Quirk::BreaksAndIgnoresRanges, "cannot send a part"),
    ] {
        server.fetched();
        server.quirk(key, quirk);
        client.run(&["ingest", "gs://ci/logs", "--strict"]).exits(1).says(&format!("gs://ci/{key}")).says(cause);
        assert!(server.fetched().iter().filter(|name| *name == "build-log.txt").count() <= 6, "retries are bounded");
    }
    assert_eq!(client.rows("SELECT run FROM runs", &[]), ["keep.log"]);
}

#[test]
fn secrets_reach_the_server_and_nothing_else() {
    let server = Server::start([("a.log".into(), klog(3, "m").into()), ("b".into(), tar(&job("", 4)))]);
    server.quirk("b", Quirk::Bare);
    let keys = [("AWS_ACCESS_KEY_ID", "hush1"), ("AWS_SECRET_ACCESS_KEY", "hush2"), ("AWS_SESSION_TOKEN", "hush3")];
    let client = Client::of(&server.url).with(&keys).with(&[("GOOGLE_OAUTH_ACCESS_TOKEN", "hush4")]);
    let signed = |path| format!("{}/{path}?Signature=hush5", server.url.replace("//", "//me:hush6@"));
    let mut said = vec![client.run(&["ingest", &signed("ci/a.log"), &signed("ci/b")]).exits(0)];
    let is_signed = |request: &server::Request| {
        request.query["Signature"] == "hush5" && request.headers["authorization"].starts_with("Basic")
    };
    assert!(server.state().requests.iter().all(is_signed));
    assert_eq!(client.rows(COUNTS, &[]), ["bake/4,build-log.txt,4".into(), format!("{}/ci/a.log,a.log,3", server.url)]);

    for url in [&signed("private/a.log"), "s3://private/logs", "gs://private/logs", "s3://me:hush7@ci/logs"] {
        said.push(client.run(&["ingest", url]).exits(1));
        said.push(client.run(&["query", COUNTS, "--store", url]).exits(1));
        said.push(client.run(&["ingest", "logquet-data/manifest.json", "--store", url]));
    }
    let sent = format!("{:?}", server.state().requests);
    assert!(["Credential=hush1", "hush3", "Bearer hush4"].iter().all(|secret| sent.contains(secret)));
    assert!(!format!("{said:?}").contains("hush"), "{said:#?}");
    for (name, bytes) in files_in(&client.sandbox.path(""), "") {
        assert!(!String::from_utf8_lossy(&bytes).contains("hush"), "{name}");
    }
}

#[test]
fn a_store_in_a_bucket_is_read_in_ranges_and_never_written() {
    let server = Server::start([]);
    let client = Client::of(&server.url);
    let noise = |line: u64| {
        format!("I0309 10:00:00.000000 1 a.go:1] {:x}\n", u128::from(line).wrapping_mul(u128::MAX / 7919 * 31))
    };
    client.sandbox.write("a.log", (0..60_000).map(noise).collect::<String>());
    client.run(&["ingest", "a.log"]).exits(0);
    let store = files_in(&client.sandbox.path("logquet-data"), "store");
    let size: usize = store.iter().map(|(_, bytes)| bytes.len()).sum();
    server.state().objects.extend(store);
    let sql = "SELECT level, count(*) FROM events GROUP BY 1";
    assert_eq!(client.rows(sql, &["--store", "gs://ci/store"]), ["info,60000"]);
    let sent = server.state().bytes_sent;
    assert!(sent < size / 2, "{sent} of {size} bytes");

    for command in [["ingest", "a.log"], ["remove", "a.log"]] {
        let outcome = client.run(&[&command[..], &["--store", "gs://ci/store"]].concat()).says("manifest");
        assert_ne!(outcome.status, Some(0));
    }
    assert_eq!(client.sandbox.list(""), ["a.log", "logquet-data"]);
    assert!(server.state().requests.iter().all(|request| request.method == "GET" || request.method == "HEAD"));
}
