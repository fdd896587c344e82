//! Nothing is lost: kills, rivals, full disks, damage, and stores that are not ours to change.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use walkdir::WalkDir;

use crate::sandbox::{Outcome, Sandbox, example, klog};

const COUNTS: &str = "SELECT run, count(*) FROM events GROUP BY run ORDER BY run";
const TABLES: [&str; 6] = ["events", "intervals", "test_results", "test_suites", "runs", "sources"];

/// Every file under a folder, with its content.
fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(sandbox.path(folder)).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

fn parts(sandbox: &Sandbox, table: &str) -> Vec<PathBuf> {
    files(sandbox, &format!("logquet-data/{table}")).into_keys().collect()
}

/// Every row of every table, in no particular order.
fn everything(sandbox: &Sandbox) -> Vec<String> {
    let script = TABLES.map(|table| format!("FROM {table};")).concat();
    let output = sandbox.run_with_input(&["--format", "jsonl"], script).exits(0).stdout;
    let mut rows: Vec<String> = output.lines().map(String::from).collect();
    rows.sort();
    rows
}

fn with_a_stored_log() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("keep.log", klog(7, "kept"));
    sandbox.ok(&["ingest", "keep.log"]);
    sandbox
}

fn start(sandbox: &Sandbox, args: &[&str]) -> Child {
    sandbox.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Waits until the process has made this path, or has ended.
fn wait_for(child: &mut Child, is_there: impl Fn() -> bool) {
    while !is_there() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
}

#[test]
fn a_killed_writer_leaves_each_run_whole_and_no_litter() {
    let sandbox = with_a_stored_log();
    let stages = ["private/staging", "private/staging/manifest.json", "private/journal.json", "manifest.json"];
    for (turn, stage) in stages.into_iter().cycle().take(8).enumerate() {
        let (before, count) = (sandbox.rows(COUNTS, &[]), 2000 + turn);
        let path = sandbox.path("logquet-data").join(stage);
        let content = || path.exists().then(|| fs::read(&path).ok());
        let at_first = content();
        sandbox.write("big.log", klog(count, "tick"));
        let mut writer = start(&sandbox, &["ingest", "big.log", "--replace"]);
        wait_for(&mut writer, || content() != at_first);
        writer.kill().unwrap();
        writer.wait().unwrap();
        let after = sandbox.rows(COUNTS, &[]);
        assert!(after == before || after == [format!("big.log,{count}"), "keep.log,7".into()], "{after:?}");
        assert_eq!(sandbox.rows(&COUNTS.replace("events", "'logquet-data/events/*.parquet'"), &[]), after);
        assert_eq!(files(&sandbox, "logquet-data/private/staging").len(), 0);
        assert_eq!(files(&sandbox, "logquet-data/private/retired").len(), 0);
    }
    sandbox.ok(&["verify"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_the_store_as_it_was() {
    let sandbox = with_a_stored_log();
    let before = files(&sandbox, "logquet-data");
    // While this test holds the lock, the writer cannot end by itself.
    let lock = fs::File::open(sandbox.path("logquet-data/private/writer.lock")).unwrap();
    lock.lock().unwrap();
    sandbox.write("new.log", klog(3, "tick"));
    let mut writer = sandbox.command(&["ingest", "new.log"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = std::io::BufReader::new(writer.stderr.take().unwrap());
    let mut said = String::new();
    std::io::BufRead::read_line(&mut stderr, &mut said).unwrap();
    assert!(said.to_lowercase().contains("waiting"), "{said}");
    let mut interrupt = sandbox.program("sh");
    interrupt.args(["-c", &format!("kill -INT {}", writer.id())]);
    Outcome::of(interrupt, b"").exits(0);
    assert!(!writer.wait().unwrap().success());
    assert_eq!(files(&sandbox, "logquet-data"), before);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_store_as_it_was() {
    let sandbox = with_a_stored_log();
    let before = files(&sandbox, "logquet-data");
    let noise = |n: u64| klog(1, &format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    sandbox.write("big.log", (0..10_000).map(noise).collect::<String>());
    let mut limited = sandbox.program("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 40; exec \"$0\" ingest big.log", env!("CARGO_BIN_EXE_logquet")]);
    Outcome::of(limited, b"").exits(1).says("cannot write logquet-data").says("too large");
    assert_eq!(files(&sandbox, "logquet-data"), before);
}

#[test]
fn rival_writers_all_succeed_and_double_nothing() {
    let sandbox = Sandbox::new();
    let names = ["0.log", "1.log", "2.log", "3.log"];
    names.iter().for_each(|name| drop(sandbox.write(name, klog(500, name))));
    let writers: Vec<_> = names.repeat(2).into_iter().map(|name| start(&sandbox, &["ingest", name])).collect();
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    assert_eq!(sandbox.rows(COUNTS, &[]), names.map(|name| format!("{name},500")));
}

#[test]
fn damage_is_named_and_a_new_ingest_cures_it() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |part| part.truncate(100),
        Vec::clear,
        |part| {
            // Text that does not compress lies in its page as it is, so only a checksum can tell.
            let at = part.windows(8).position(|window| window == b"keep.log").unwrap();
            part[at] = b'd';
        },
    ];
    for damage in damages {
        let sandbox = with_a_stored_log();
        let [part] = &parts(&sandbox, "events")[..] else { panic!() };
        let mut content = fs::read(part).unwrap();
        damage(&mut content);
        if content.is_empty() { fs::remove_file(part) } else { fs::write(part, content) }.unwrap();
        let name = part.file_name().unwrap().to_str().unwrap();
        sandbox.run(&["query", "FROM events"]).exits(1).says(name).says("verify --repair");
        let verified = sandbox.run(&["verify"]).exits(1);
        assert!((verified.stdout + &verified.stderr).contains(name));
        sandbox.ok(&["ingest", "keep.log", "--replace"]);
        sandbox.ok(&["verify"]);
        assert_eq!(sandbox.rows(COUNTS, &[]), ["keep.log,7"]);
    }
}

#[test]
fn a_lost_manifest_deletes_nothing_and_is_rebuilt() {
    for remains in [None, Some("{\"format_ver")] {
        let sandbox = with_a_stored_log();
        sandbox.ok(&["ingest", &example("")]);
        let (rows, manifest) = (everything(&sandbox), sandbox.path("logquet-data/manifest.json"));
        remains.map_or_else(|| fs::remove_file(&manifest), |text| fs::write(&manifest, text)).unwrap();
        let before = files(&sandbox, "logquet-data");
        for command in [&["ingest", "keep.log"][..], &["remove", "keep.log"], &["query", "FROM runs"], &["verify"]] {
            sandbox.run(command).exits(1).says("verify --repair");
        }
        assert_eq!(files(&sandbox, "logquet-data"), before);
        sandbox.ok(&["verify", "--repair"]);
        sandbox.ok(&["verify"]);
        sandbox.ok(&["ingest", sandbox.path("keep.log").to_str().unwrap()]);
        assert_eq!(everything(&sandbox), rows);
    }
}

#[test]
fn a_repair_makes_again_every_row_that_follows_from_others() {
    for table in ["test_results", "test_suites", "runs", "sources", "private/ledger"] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["ingest", &example("")]);
        let rows = everything(&sandbox);
        parts(&sandbox, table).iter().for_each(|part| fs::write(part, "ruined").unwrap());
        sandbox.ok(&["verify", "--repair"]);
        assert_eq!(everything(&sandbox), rows, "{table}");
        assert!(files(&sandbox, "logquet-data/private/set-aside").values().any(|content| content == b"ruined"));
        sandbox.ok(&["ingest", &example("")]);
        assert_eq!(everything(&sandbox), rows, "{table}");
    }
}

#[test]
fn a_repair_marks_the_sources_that_lost_rows_and_an_ingest_brings_them_back() {
    for table in ["events", "intervals", "private/reports"] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["ingest", &example("")]);
        let rows = everything(&sandbox);
        parts(&sandbox, table).iter().for_each(|part| fs::remove_file(part).unwrap());
        sandbox.ok(&["verify", "--repair"]);
        sandbox.ok(&["verify"]);
        let sql = "SELECT DISTINCT status FROM sources WHERE note LIKE '%lost%'";
        assert_eq!(sandbox.rows(sql, &[]), ["partial"], "{table}");
        sandbox.ok(&["ingest", &example("")]);
        assert_eq!(everything(&sandbox), rows, "{table}");
    }
}

#[test]
fn a_file_that_the_manifest_does_not_list_is_never_deleted() {
    let sandbox = with_a_stored_log();
    let stray = sandbox.write("logquet-data/events/mine.parquet", "mine");
    sandbox.ok(&["ingest", "keep.log", "--replace"]);
    assert!(stray.exists());
    sandbox.run(&["verify"]).exits(1);
    sandbox.ok(&["verify", "--repair"]);
    assert!(!stray.exists() && sandbox.path("logquet-data/private/set-aside/events/mine.parquet").exists());
}

#[test]
fn a_newer_store_and_a_strangers_folder_are_left_untouched() {
    let sandbox = with_a_stored_log();
    sandbox.write("logquet-data/manifest.json", r#"{"format_version": 999, "unheard_of": true}"#);
    sandbox.write("logquet-data/private/staging/theirs.parquet", "of a later release");
    sandbox.write("theirs/events/mine.parquet", "not logquet's");
    sandbox.write("website/manifest.json", r#"{"name": "shop"}"#);
    let before = files(&sandbox, "");
    for (store, cause) in
        [("logquet-data", "999"), ("theirs", "not a logquet store"), ("website", "logquet"), ("keep.log", "file")]
    {
        for command in
            [&["ingest", "keep.log"][..], &["remove", "keep.log"], &["verify", "--repair"], &["query", "FROM runs"]]
        {
            sandbox.run(&[command, &["--store", store]].concat()).exits(1).says(store).says(cause);
        }
    }
    assert_eq!(files(&sandbox, ""), before);
}

#[test]
fn a_store_in_a_bucket_is_not_written() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", klog(1, "tick"));
    sandbox.run(&["ingest", "a.log", "--store", "s3://results/store"]).exits(1).says("local folder");
    assert_eq!(sandbox.list(""), ["a.log"]);
}

#[test]
fn a_store_that_cannot_be_locked_or_tidied_can_be_read() {
    let sandbox = with_a_stored_log();
    // Permissions would not bind the superuser, so the locks are made impossible to take instead.
    for lock in ["writer.lock", "readers.lock"] {
        fs::remove_file(sandbox.path("logquet-data/private").join(lock)).unwrap();
    }
    sandbox.write("logquet-data/private/staging/leftover.parquet", "of a crash");
    let before = files(&sandbox, "");
    assert_eq!(sandbox.rows(COUNTS, &[]), ["keep.log,7"]);
    sandbox.ok(&["verify"]);
    assert_eq!(files(&sandbox, ""), before);
}
