//! Ingesting again: sources that are unchanged, grown, changed, new, vanished or damaged.

use std::fs;
use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::sandbox::{Sandbox, klog};

const COUNTS: &str = "SELECT run, source, count(*) FROM events GROUP BY ALL ORDER BY ALL";
const STATUSES: &str = "SELECT source, status FROM sources ORDER BY source";
const OUTAGE: &str = "Mar 09 10:20:00.000 - 12s   E disruption/kube-api connection/new stopped responding\n";

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::none());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn manifest(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path("logquet-data/manifest.json")).unwrap()
}

#[test]
fn ingesting_the_same_bytes_again_changes_nothing() {
    let sandbox = Sandbox::new();
    let write = || {
        sandbox.write("logs/a.log", klog(3, "tick") + OUTAGE);
        sandbox.write("logs/empty.log", "");
        sandbox.write("logs/heap", [0x7f, b'E', b'L', b'F', 0, 1, 2, 0].repeat(100));
        sandbox.write("logs/cut.gz", &gzip(&klog(100, "tock"))[..2000]);
    };
    write();
    sandbox.ok(&["ingest", "logs"]).says("cut.gz");
    let first = manifest(&sandbox);
    write();
    sandbox.ok(&["ingest", "./logs/"]).says("cut.gz");
    assert_eq!(manifest(&sandbox), first);
    sandbox.run(&["ingest", "logs", "--strict"]).exits(1).says("cut.gz");
}

#[test]
fn a_grown_source_is_updated_a_new_one_added_and_a_vanished_one_stays() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/grown.log", &klog(3, "tick")[..120]);
    sandbox.write("logs/same.log", klog(2, "tock"));
    sandbox.write("logs/vanished.log", klog(4, "tack"));
    sandbox.ok(&["ingest", "logs"]);
    sandbox.write("logs/grown.log", klog(5, "tick"));
    sandbox.write("logs/new.log", klog(1, "tuck"));
    fs::remove_file(sandbox.path("logs/vanished.log")).unwrap();
    sandbox.ok(&["ingest", "logs"]);
    let expected = ["logs,grown.log,5", "logs,new.log,1", "logs,same.log,2", "logs,vanished.log,4"];
    assert_eq!(sandbox.rows(COUNTS, &[]), expected);
    assert_eq!(sandbox.rows("SELECT run, source, records FROM sources ORDER BY source", &[]), expected);
}

#[test]
fn other_content_is_refused_and_nothing_of_the_run_is_stored() {
    for other in [klog(3, "tock"), klog(2, "tick"), klog(9, "tock"), String::new()] {
        let sandbox = Sandbox::new();
        sandbox.write("logs/a.log", klog(3, "tick"));
        sandbox.ok(&["ingest", "logs"]);
        let before = manifest(&sandbox);
        sandbox.write("logs/a.log", &other);
        sandbox.write("logs/b.log", klog(1, "new"));
        sandbox.run(&["ingest", "logs"]).exits(1).says("a.log").says("--replace").says("--run-name");
        assert_eq!(manifest(&sandbox), before);
        sandbox.ok(&["ingest", "logs", "--replace"]);
        assert_eq!(sandbox.rows("SELECT count(*) FROM events", &[]), [(other.lines().count() + 1).to_string()]);
    }
}

#[test]
fn a_cut_off_file_is_completed_and_a_whole_one_is_never_cut() {
    let (sandbox, packed) = (Sandbox::new(), gzip(&klog(100, "tick")));
    sandbox.write("a.gz", &packed[..2000]);
    sandbox.ok(&["ingest", "a.gz"]);
    assert_eq!(sandbox.rows(STATUSES, &[]), ["a.gz,partial"]);
    for content in [&packed[..], &packed[..2000], &packed[..12]] {
        sandbox.write("a.gz", content);
        sandbox.ok(&["ingest", "a.gz"]);
        assert_eq!(sandbox.rows("SELECT status, (SELECT count(*) FROM events) FROM sources", &[]), ["ok,100"]);
    }
    sandbox.ok(&["ingest", "a.gz"]).says("stored before stay");
}

#[test]
fn an_archive_that_was_cut_off_leaves_no_trace_once_it_is_whole() {
    let (sandbox, mut archive) = (Sandbox::new(), tar::Builder::new(Vec::new()));
    for (name, text) in [("a.log", klog(30, "tick")), ("b.log", klog(40, "tock")), ("c.log", klog(50, "tack"))] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    let archive = archive.into_inner().unwrap();
    sandbox.write("logs.tar", &archive[..3500]);
    sandbox.ok(&["ingest", "logs.tar"]).says("b.log");
    sandbox.write("logs.tar", &archive);
    sandbox.ok(&["ingest", "logs.tar", "--exclude", "c.log"]);
    sandbox.ok(&["ingest", "logs.tar"]);
    assert_eq!(sandbox.rows(STATUSES, &[]), ["a.log,ok", "b.log,ok", "c.log,ok"]);
    assert_eq!(sandbox.rows("SELECT count(*) FROM events", &[]), ["120"]);
}

#[cfg(unix)]
#[test]
fn a_source_that_can_no_longer_be_opened_keeps_its_rows() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("logs/a.log", klog(3, "tick"));
    sandbox.ok(&["ingest", "logs"]);
    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink("gone", &path).unwrap();
    sandbox.ok(&["ingest", "logs", "--replace"]).says("stored before stay");
    assert_eq!(sandbox.rows(COUNTS, &[]), ["logs,a.log,3"]);
}

#[test]
fn what_two_sources_report_is_one_row_and_outlives_either() {
    let sandbox = Sandbox::new();
    let sql = "SELECT source FROM intervals UNION ALL SELECT source FROM events WHERE format = 'monitor'";
    for name in ["b.log", "a.log"] {
        let path = sandbox.write(format!("logs/{name}"), klog(1, "tick") + OUTAGE + &klog(1, "tock"));
        sandbox.ok(&["ingest", "logs", "--year", "2024"]);
        fs::remove_file(path).unwrap();
    }
    assert_eq!(sandbox.rows(sql, &[]), ["a.log", "a.log"]);
    sandbox.write("logs/a.log", klog(1, "tick"));
    sandbox.ok(&["ingest", "logs", "--replace"]);
    assert_eq!(sandbox.rows(sql, &[]), ["b.log", "b.log"]);
    assert_eq!(sandbox.rows("SELECT line FROM events WHERE source = 'b.log'", &[]), ["1", "2", "3"]);
}

#[test]
fn a_job_ingested_a_file_at_a_time_ends_up_as_if_ingested_once() {
    let (sandbox, examples) = (Sandbox::new(), std::path::PathBuf::from(crate::sandbox::example("")));
    let files = |folder| walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let metadata = files(&examples).filter(|entry| entry.file_name() == "prowjob.json").last().unwrap();
    let job = metadata.path().parent().unwrap().to_owned();
    sandbox.write("job/prowjob.json", fs::read(metadata.path()).unwrap());
    let job_files: Vec<_> = files(&job).filter(|entry| entry.file_type().is_file()).collect();
    for file in job_files.iter().rev() {
        let name = sandbox.path("job").join(file.path().strip_prefix(&job).unwrap());
        let content = fs::read(file.path()).unwrap();
        let is_log = name.extension().is_some_and(|extension| extension == "log" || extension == "txt");
        for length in [content.len() / 2, content.len()].into_iter().skip(usize::from(!is_log)) {
            sandbox.write(&name, &content[..length]);
            sandbox.ok(&["ingest", "job"]);
        }
    }
    for table in ["events", "intervals", "test_results", "test_suites", "runs", "sources"] {
        let [mut stepwise, mut once] = [&[][..], &["job"]].map(|paths| sandbox.rows(&format!("FROM {table}"), paths));
        stepwise.sort();
        once.sort();
        assert!(!once.is_empty() && stepwise == once, "{table}: {stepwise:#?}\n{once:#?}");
    }
}

#[test]
fn a_guessed_year_gives_way_to_the_runs_date_and_to_the_flag() {
    let sandbox = Sandbox::new();
    let sql = "SELECT DISTINCT strftime(ts, '%Y %H'), (SELECT max(year_source) FROM sources) FROM events";
    sandbox.write("job/a.log", klog(2, "tick"));
    let ingest = |flags: &[&str]| sandbox.ok(&[&["ingest", "job", "--run-name", "job"], flags].concat());
    ingest(&[]).says("--year");
    sandbox.write("job/started.json", r#"{"timestamp": 1583748000}"#);
    ingest(&[]);
    assert_eq!(sandbox.rows(sql, &[]), ["2020 10,run"]);
    ingest(&["--year", "2019", "--tz", "Europe/Berlin"]);
    assert_eq!(sandbox.rows(sql, &[]), ["2019 09,flag"]);
    sandbox.write("job/a.log", klog(4, "tick"));
    ingest(&[]);
    assert_eq!(sandbox.rows(sql, &[]), ["2019 09,flag"]);
    ingest(&["--replace"]);
    assert_eq!(sandbox.rows(sql, &[]), ["2020 10,run"]);
}

#[test]
fn one_place_is_one_run_and_a_name_joins_several() {
    let sandbox = Sandbox::new();
    let store = sandbox.path("logquet-data");
    sandbox.write("logs/a.log", klog(3, "tick"));
    sandbox.write("elsewhere/logs/b.log", klog(4, "tock"));
    sandbox.ok(&["ingest", "logs"]);
    sandbox.ok(&["ingest", "elsewhere/../logs"]);
    let from_elsewhere = |flags: &[&str]| {
        let mut command = sandbox.command(&[&["ingest", "logs", "--store", store.to_str().unwrap()], flags].concat());
        command.current_dir(sandbox.path("elsewhere"));
        crate::sandbox::Outcome::of(command, b"")
    };
    from_elsewhere(&[]).exits(1).says("--run-name");
    assert_eq!(sandbox.rows(COUNTS, &[]), ["logs,a.log,3"]);
    from_elsewhere(&["--run-name", "logs"]).exits(0);
    sandbox.ok(&["ingest", "logs"]);
    assert_eq!(sandbox.rows(COUNTS, &[]), ["logs,a.log,3", "logs,b.log,4"]);
}

#[test]
fn standard_input_is_stored_under_a_name_and_may_grow() {
    let sandbox = Sandbox::new();
    sandbox.run_with_input(&["ingest", "-"], klog(3, "tick")).exits(1).says("--run-name");
    assert_eq!(sandbox.list(""), [""; 0]);
    for (text, status) in [(klog(3, "tick"), 0), (klog(3, "tick"), 0), (klog(5, "tick"), 0), (klog(6, "tock"), 1)] {
        sandbox.run_with_input(&["ingest", "-", "--run-name", "piped"], text).exits(status);
    }
    assert_eq!(sandbox.rows("SELECT run, count(*) FROM events GROUP BY run", &[]), ["piped,5"]);
}

#[test]
fn strict_makes_no_store_of_a_damaged_file() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", klog(3, "tick"));
    sandbox.write("logs/cut.gz", &gzip(&klog(100, "tock"))[..2000]);
    sandbox.run(&["ingest", "logs", "--strict", "--store", "deep/store"]).exits(1).says("cut.gz");
    assert_eq!(sandbox.list(""), ["logs"]);
}

#[test]
fn remove_takes_out_whole_runs_or_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run(&["remove", "a"]).exits(1).says("no store");
    assert_eq!(sandbox.list(""), [""; 0]);
    for run in ["a", "b", "c"] {
        sandbox.write(format!("{run}/x.log"), klog(2, run) + OUTAGE);
    }
    sandbox.ok(&["ingest", "a", "b", "c"]);
    sandbox.run(&["remove", "a", "absent"]).exits(1).says("absent");
    sandbox.ok(&["remove", "b/"]);
    for table in ["events", "intervals", "sources", "runs"] {
        assert_eq!(sandbox.rows(&format!("SELECT DISTINCT run FROM {table} ORDER BY run"), &[]), ["a", "c"]);
    }
    sandbox.ok(&["ingest", "b"]);
    assert_eq!(sandbox.rows(COUNTS, &[]), ["a,x.log,3", "b,x.log,3", "c,x.log,3"]);
}
