//! A job's history from its URL.

use super::Client;
use super::server::{Quirk, Server};
use crate::choosing::build;
use crate::sources::Files;

const RUNS: &str = "SELECT run FROM runs ORDER BY start_ts";
const LINKS: &str = "gs://ci/pr-logs/directory/unit";

fn link(number: usize, target: &str) -> (String, Vec<u8>) {
    (format!("pr-logs/directory/unit/{number}.txt"), target.into())
}

fn folder_of(number: usize) -> String {
    format!("team/pr-logs/pull/shop_till/{}/unit/{number}", 100 - number)
}

/// Builds 8 to 11 of a presubmit, a day apart, under a `path_prefix`. The first two passed.
fn presubmit() -> Server {
    let mut files = Files::from([("pr-logs/directory/unit/latest-build.txt".into(), b"11".into())]);
    for number in 8..=11 {
        files.extend(build(&folder_of(number), number, if number < 10 { "SUCCESS" } else { "FAILURE" }));
        files.push(link(number, &format!("gs://ci/{}\n", folder_of(number))));
    }
    Server::start(files)
}

fn logs_fetched(server: &Server) -> usize {
    server.fetched().iter().filter(|name| *name == "build-log.txt").count()
}

#[test]
fn a_presubmits_links_lead_to_its_builds() {
    let server = presubmit();
    let client = Client::of(&server.url);
    let page = format!("{}/job-history/gs/ci/pr-logs/directory/unit?buildId=", server.url);
    assert_eq!(client.rows(RUNS, &[&page]), ["unit/8", "unit/9", "unit/10", "unit/11"]);
    assert_eq!(client.rows(RUNS, &["gs://ci"]).len(), 4);
    assert_eq!(client.rows("SELECT run, pr FROM runs", &[&format!("{LINKS}/9")]), ["unit/9,91"]);
    server.fetched();
    for option in [["--last", "2"], ["--since", "2025-03-10"]] {
        assert_eq!(client.rows(RUNS, &[&[LINKS], &option[..]].concat()), ["unit/10", "unit/11"]);
        assert_eq!(logs_fetched(&server), 2);
    }
    client.run(&["ingest", "gs://ci/pr-logs/directory"]).exits(1).says("only Prow's index");
}

#[test]
fn a_link_leads_only_to_its_own_build_in_a_bucket() {
    let (server, elsewhere) = (presubmit(), presubmit());
    let client =
        Client::of(&server.url).with(&[("GOOGLE_OAUTH_ACCESS_TOKEN", "hush"), ("AWS_ENDPOINT_URL", &elsewhere.url)]);
    let local = client.sandbox.write("logs/unit/1/build-log.txt", "private").parent().unwrap().display().to_string();
    server.state().objects.extend([
        link(1, &local),
        link(2, &format!("file://{local}")),
        link(3, &format!("{}/view/gs/ci/logs/unit/3", elsewhere.url)),
        link(4, "s3://ci/logs/unit/4"),
        link(5, "gs://ci/team"),
        link(6, "gs://ci/logs/../logs/unit/6"),
        link(7, "gs://renamed/logs/unit/7"),
        // The bucket had another name when this was written.
        link(8, &format!("gs://renamed/{}", folder_of(8))),
    ]);
    let said = client.run(&["ingest", LINKS]).exits(0).stderr;
    assert!((1..=7).all(|number| said.contains(&format!("{LINKS}/{number}.txt is "))), "{said}");
    assert_eq!(client.rows(RUNS, &[]), ["unit/8", "unit/9", "unit/10", "unit/11"]);
    assert!(elsewhere.state().requests.is_empty());
    client.run(&["ingest", LINKS, "--strict"]).exits(1).says("Nothing was stored");
    client.run(&["ingest", &format!("{LINKS}/1.txt")]).exits(1).says("names no build in a bucket");
}

#[test]
fn a_link_that_cannot_be_fetched_costs_only_its_build() {
    let server = presubmit();
    server.quirk("pr-logs/directory/unit/11.txt", Quirk::Forbidden);
    let client = Client::of(&server.url);
    client.run(&["ingest", LINKS, "--last", "2"]).exits(1).says("11.txt: access was refused");
    assert_eq!(client.rows(RUNS, &[]), ["unit/10"]);
}

#[test]
fn of_a_long_history_only_the_chosen_builds_are_listed() {
    let builds = (1..=120).flat_map(|number| build(&format!("team/logs/bake/{number}"), number, "FAILURE"));
    let server = Server::start(builds.chain([("team/logs/bake/latest-build.txt".into(), b"120".into())]));
    let client = Client::of(&server.url);
    let page = format!("{}/job-history/s3/ci/team/logs/bake", server.url);
    for option in [["--last", "2"], ["--since", "2025-06-27"]] {
        assert_eq!(client.rows(RUNS, &[&[&*page], &option[..]].concat()), ["bake/119", "bake/120"]);
        assert!(!format!("{:?}", server.state().requests).contains("\"prefix\": \"team/logs/bake/50/"));
        assert_eq!(logs_fetched(&server), 2);
    }
    client.run(&["ingest", &page, "--since", "2030-01-01"]).exits(0).says("--since leaves none of 120 runs");
}

#[test]
fn a_web_page_is_an_error_that_names_what_works() {
    let server = Server::start([("job".into(), b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>".into())]);
    let client = Client::of(&server.url);
    let url = format!("{}/ci/job", server.url);
    client.run(&["ingest", &url]).exits(1).says("answers with a web page").says("/view/gs/BUCKET").says("s3://");
}

#[test]
fn a_baseline_is_the_newest_builds_that_passed_before() {
    let server = presubmit();
    let client = Client::of(&server.url);
    let report = |number: usize, wanted: &str| {
        let page = format!("{}/view/gs/ci/{}", server.url, folder_of(number));
        let outcome = client.run(&["report", &page, "--baseline", wanted, "--format", "json"]).exits(0);
        let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        (format!("{} {}", report["run"], report["baseline"]), outcome.stderr)
    };
    assert_eq!(report(11, "1"), (r#""unit/11" ["unit/9"]"#.to_owned(), String::new()));
    assert_eq!(logs_fetched(&server), 2);
    let (runs, said) = report(9, "3");
    assert_eq!(runs, r#""unit/9" ["unit/8"]"#);
    assert!(said.contains("the baseline has 1 build, not 3"), "{said}");
    client.run(&["report", LINKS, "--baseline", "1"]).exits(2).says("the URL of one build");
}
