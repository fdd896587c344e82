//! The report's page, used in headless Chromium by `page.js`.
//!
//! Without a browser on the `PATH` these tests pass untried, unless `LOGQUET_TEST_BROWSER` is `required`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox, example};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir=profile --window-size=1400,1000 --dump-dom";

fn browser() -> Option<PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let names = ["chromium", "google-chrome"];
    let found = names.iter().flat_map(|name| folders.iter().map(move |it| it.join(name))).find(|path| path.is_file());
    let required = env::var("LOGQUET_TEST_BROWSER").is_ok_and(|value| value == "required");
    assert!(found.is_some() || !required, "LOGQUET_TEST_BROWSER is required, and none of {names:?} is on the PATH");
    found
}

/// What `page.js` saw in the report of `logs`, which must have a disruption.
fn visit(sandbox: &Sandbox, logs: &str, flags: &[&str]) -> Option<Value> {
    let Some(browser) = browser() else {
        eprintln!("skipped: no browser");
        return None;
    };
    sandbox.ok(&["report", logs, "--year", "2025", "-o", "report.html"]);
    let page = fs::read_to_string(sandbox.path("report.html")).unwrap();
    let page = sandbox.write("visit.html", format!("{page}<script>{}</script>", include_str!("page.js")));
    let mut command = sandbox.program(browser);
    command.args(FLAGS.split_whitespace()).args(flags);
    // Chromium will not start as root with its sandbox on.
    if fs::metadata(&page).unwrap().uid() == 0 {
        command.arg("--no-sandbox");
    }
    command.arg(format!("file://{}", page.display()));
    let dump = Outcome::of(command, b"").exits(0).stdout;
    let json = dump.split_once(r#"<html lang="en">"#).and_then(|(_, rest)| rest.trim().strip_suffix("</html>"));
    let seen: Value = json.and_then(|json| serde_json::from_str(json).ok()).expect("page.js ran to its end");
    for (key, expected) in
        [("errors", json!([])), ("injected", json!(null)), ("requests", json!(0)), ("overflows", json!(false))]
    {
        assert_eq!(seen[key], expected, "{key}");
    }
    Some(seen)
}

#[track_caller]
fn assert_saw(seen: &Value, key: &str, part: &str) {
    assert!(seen[key].as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {key}: {}", seen[key]);
}

#[test]
fn the_timeline_zooms_filters_and_explains() {
    let Some(seen) = visit(&Sandbox::new(), &example("jobs"), &[]) else { return };
    let lanes = &seen["lanes"].as_array().unwrap()[..6];
    assert_eq!(lanes, ["Steps", "Tests", "Operators", "Disruptions", "Nodes", "Alerts"]);
    assert_eq!(seen["colour"], json!([0xd6, 0x36, 0x2f, 255]));
    assert_eq!(seen["shareAfterDrag"], 25);
    assert_saw(&seen, "tooltip", "ingress-to-console");
    assert!(seen["filtered"].as_str().unwrap().starts_with("1 of "), "{}", seen["filtered"]);
    assert_saw(&seen, "selection", "During [sig-api-machinery] the API stays reachable");
    assert_saw(&seen, "selection", "etcd Degraded=True");
    assert!(!seen["selection"].as_str().unwrap().contains("KubePodCrashLooping"));
}

#[test]
fn hostile_text_stays_text_in_the_dark() {
    let attack = "</script><!--<img/src=x/onerror=injected=1><script>injected=1</script>{{data}}&lt;";
    let token = format!("ghp_{}", "aB3".repeat(12));
    let sandbox = Sandbox::new();
    sandbox.write(
        "logs/<svg onload=injected=1>.log",
        format!(
            "Mar 01 10:00:01.000 - 5s    E disruption/api connection/new reason/DisruptionBegan {attack} {token}\n\
         E0301 10:00:02.000000 1 oven.go:2] {attack} {token} {}\n\
         fail [oven.go:9]: {attack} {token}\n\n\
         failed: (9s) 2025-03-01T10:00:09 \"{attack}\"\n",
            "wide".repeat(500),
        ),
    );
    let Some(seen) = visit(&sandbox, "logs", &["--force-dark-mode"]) else { return };
    assert_eq!(seen["colour"], json!([0xf2, 0x57, 0x4e, 255]));
    for key in ["tooltip", "selection", "text"] {
        assert_saw(&seen, key, &format!("{attack} [masked]"));
    }
    assert!(!fs::read_to_string(sandbox.path("report.html")).unwrap().contains("aB3"));
}

#[test]
fn fifty_thousand_intervals_are_all_there() {
    let span = |n: usize| {
        let (minute, second, backend) = (n / 1000, n % 1000 * 60, n % 500);
        let start = format!("Mar 01 10:{minute:02}:{:02}.{:03}", second / 1000, second % 1000);
        format!("{start} - 2s    E disruption/api-{backend} connection/new reason/DisruptionBegan stopped responding\n")
    };
    let sandbox = Sandbox::new();
    sandbox.write("many.log", (0..50_000).map(span).collect::<String>());
    let Some(seen) = visit(&sandbox, "many.log", &[]) else { return };
    assert_saw(&seen, "atFirst", "50,000 of 50,000 intervals in view");
    assert_eq!(seen["rows"], json!([10, 62]));
}
