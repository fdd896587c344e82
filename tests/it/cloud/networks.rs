//! Downloads and listings that fail, credentials that have expired, and buckets in other regions.

use super::server::{PageFault, Quirk, Server};
use super::{COUNTS, Client, two_jobs};
use crate::sandbox::klog;
use crate::sources::{gzip, job, tar};

const WHOLE: [&str; 2] = ["bake/2,build-log.txt,2", "bake/20,build-log.txt,20"];
const DAMAGED: &str = "SELECT run, source FROM sources WHERE status IN ('failed', 'partial')";
const LOG: &str = "logs/bake/20/build-log.txt";

#[test]
fn one_object_that_fails_is_marked_and_fetched_by_the_next_ingest() {
    for (key, quirk) in
        [(LOG, Quirk::Forbidden), (LOG, Quirk::BreaksAlways), ("logs/bake/20/prowjob.json", Quirk::Forbidden)]
    {
        let server = two_jobs();
        server.quirk(key, quirk);
        let client = Client::of(&server.url);
        client.run(&["ingest", "gs://ci/logs"]).exits(1).says(&format!("1 object could not be fetched: gs://ci/{key}"));
        assert_eq!(client.rows(DAMAGED, &[]), [key.replace("logs/bake/20/", "bake/20,")]);
        assert_eq!(client.rows(COUNTS, &[])[0], WHOLE[0]);

        server.state().quirks.clear();
        client.run(&["ingest", "gs://ci/logs"]).exits(0);
        assert_eq!(client.rows(COUNTS, &[]), WHOLE);
        assert!(client.rows(DAMAGED, &[]).is_empty());
    }
}

#[test]
fn a_download_that_breaks_off_late_is_completed_by_the_next_ingest() {
    let server = Server::start([("d/a.log".into(), klog(30_000, "m").into()), ("d/b.log".into(), klog(1, "m").into())]);
    server.quirk("d/a.log", Quirk::BreaksAndIgnoresRanges);
    let client = Client::of(&server.url);
    client.run(&["ingest", "gs://ci/d"]).exits(1);
    assert_eq!(client.rows("SELECT status FROM sources ORDER BY source", &[]), ["partial", "ok"]);
    client.run(&["ingest", "gs://ci/d"]).exits(0);
    assert_eq!(client.rows(COUNTS, &[]), ["gs://ci/d,a.log,30000", "gs://ci/d,b.log,1"]);
}

#[test]
fn the_rest_is_answered_from_and_the_command_fails() {
    let server = two_jobs();
    server.quirk(LOG, Quirk::Forbidden);
    let client = Client::of(&server.url);
    let answer = client.run(&["query", COUNTS, "gs://ci/logs", "--format", "csv", "--fail-if-rows"]).exits(1);
    assert!(answer.stdout.contains(WHOLE[0]));
    assert!(client.run(&["report", "gs://ci/logs/bake/20"]).exits(1).stdout.contains("bake/20"));
}

#[test]
fn a_failed_download_takes_nothing_from_the_store() {
    let server = two_jobs();
    server
        .state()
        .objects
        .insert("logs/bake/20/dump.tgz".into(), gzip(tar(&vec![("a.log".into(), klog(3, "m").into())])));
    let client = Client::of(&server.url);
    client.run(&["ingest", "gs://ci/logs"]).exits(0);
    let before = client.rows(COUNTS, &[]);
    for key in [LOG, "logs/bake/20/prowjob.json", "logs/bake/20/dump.tgz"] {
        server.quirk(key, Quirk::Forbidden);
    }
    client.run(&["ingest", "gs://ci/logs", "--replace"]).exits(1).says("3 objects could not be fetched");
    assert_eq!(client.rows(COUNTS, &[]), before);
    server.state().quirks.clear();
    client.run(&["ingest", "gs://ci/logs"]).exits(0);
    assert_eq!((client.rows(COUNTS, &[]), client.rows(DAMAGED, &[])), (before, Vec::new()));
}

#[test]
fn an_archive_of_jobs_that_fails_leaves_no_run() {
    let server = two_jobs();
    server.state().objects.insert("logs/old.tgz".into(), gzip(tar(&job("old/", 5))));
    server.quirk("logs/old.tgz", Quirk::Forbidden);
    let client = Client::of(&server.url);
    client.run(&["ingest", "gs://ci/logs"]).exits(1).says("old.tgz");
    server.state().quirks.clear();
    client.run(&["ingest", "gs://ci/logs"]).exits(0);
    assert_eq!(client.rows("SELECT run FROM runs ORDER BY 1", &[]), ["bake/2", "bake/20", "bake/5"]);
}

#[test]
fn a_listing_is_tried_again_page_by_page() {
    let server = two_jobs();
    let client = Client::of(&server.url);
    for url in ["gs://ci/logs", "s3://ci/logs"] {
        server.fetched();
        server.state().page_faults = vec![PageFault::Busy, PageFault::Empty, PageFault::ErrorInBody, PageFault::CutOff];
        assert_eq!(client.rows(COUNTS, &[url]), WHOLE, "{url}");
        let state = server.state();
        let first_pages =
            state.requests.iter().filter(|it| it.path == "ci" && !it.query.contains_key("continuation-token"));
        assert_eq!((first_pages.count(), state.page_faults.len()), (1, 0));
    }
    server.state().page_faults = vec![PageFault::ErrorInBody; 5];
    client.run(&["ingest", "gs://ci/logs"]).exits(1).says("the reply is no listing");
}

/// A client that has logged in with `gcloud`, and asks the server for its tokens.
fn logged_in(server: &Server, kind: &str, token: &str) -> Client {
    let client = Client::of(&server.url);
    let login = serde_json::json!({
        "type": kind, "client_id": "me", "client_secret": "hush", "refresh_token": "hush",
        "token_uri": format!("{}/token/{token}", server.url),
    });
    client.sandbox.write("../home/.config/gcloud/application_default_credentials.json", login.to_string());
    client
}

#[test]
fn bad_google_credentials_do_not_lock_a_public_bucket() {
    for (kind, token, refusal, why) in [
        ("authorized_user", "expired", None, "gave no token"),
        ("authorized_user", "valid", Some("401 Unauthorized"), "were refused (401"),
        ("authorized_user", "valid", Some("403 Forbidden"), "were refused (403"),
        ("external_account", "valid", None, "a file that logquet cannot use"),
    ] {
        let server = two_jobs();
        server.state().refuses_tokens = refusal;
        let client = logged_in(&server, kind, token);
        let said = client.run(&["ingest", "gs://ci/logs"]).exits(0).says(why).stderr;
        assert!(said.matches("go unsigned").count() == 1 && !said.contains("hush"), "{said}");
        assert_eq!(client.rows(COUNTS, &[]), WHOLE);
        assert!(server.state().requests.iter().filter(|it| it.headers.contains_key("authorization")).count() <= 1);
    }
    let server = two_jobs();
    let expired = logged_in(&server, "authorized_user", "expired");
    expired.run(&["ingest", "gs://private/logs"]).exits(1).says("gave no token").says("access was refused");
}

#[test]
fn good_google_credentials_are_used_with_one_token() {
    let server = two_jobs();
    let client = logged_in(&server, "authorized_user", "valid");
    assert!(!client.run(&["ingest", "gs://ci/logs/bake", "--last", "2"]).exits(0).stderr.contains("unsigned"));
    let state = server.state();
    let (tokens, others): (Vec<_>, Vec<_>) = state.requests.iter().partition(|it| it.method == "POST");
    assert!(tokens.len() == 1 && others.iter().all(|it| it.headers["authorization"] == "Bearer fresh"));
}

#[test]
fn a_bucket_in_another_region_is_found() {
    let server = two_jobs();
    let client = Client::of(&server.url).with(&[("AWS_ACCESS_KEY_ID", "me"), ("AWS_SECRET_ACCESS_KEY", "hush")]);
    assert_eq!(client.rows(COUNTS, &["s3://abroad/logs"]), WHOLE);
    client.run(&["query", COUNTS, "--store", "s3://abroad/store"]).exits(1).says("AWS_REGION=eu-north-1");
}

#[test]
fn a_server_that_is_down_is_not_asked_for_every_object() {
    let keys: Vec<String> = (0..300).map(|number| format!("d/{number}.log")).collect();
    let server = Server::start(keys.iter().map(|key| (key.clone(), klog(1, "m").into())));
    keys.iter().for_each(|key| server.quirk(key, Quirk::BusyAlways));
    Client::of(&server.url).run(&["ingest", "gs://ci/d"]).exits(1).says("300 objects could not be fetched");
    let mut tried = server.fetched();
    tried.dedup();
    assert!(tried.len() < 100, "{} were tried", tried.len());
}

#[test]
fn a_session_token_follows_no_redirect() {
    let (server, elsewhere) = (two_jobs(), two_jobs());
    server.state().redirect = Some(elsewhere.url.clone());
    let keys = [("AWS_ACCESS_KEY_ID", "me"), ("AWS_SECRET_ACCESS_KEY", "hush"), ("AWS_SESSION_TOKEN", "hush")];
    Client::of(&server.url).with(&keys).run(&["ingest", "s3://ci/logs"]).exits(1).says("307");
    assert!(elsewhere.state().requests.is_empty());
}
