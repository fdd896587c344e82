//! How paths become runs and sources: layouts, packing, globs, and odd things in folders.

use std::io::Read;

use crate::sandbox::{Sandbox, klog};

const COUNTS: &str = "SELECT run, source, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2";
const SOURCES: &str = "SELECT run, source, status FROM sources ORDER BY 1, 2";

pub(crate) type Files = Vec<(String, Vec<u8>)>;

fn file(name: &str, content: impl Into<Vec<u8>>) -> (String, Vec<u8>) {
    (name.into(), content.into())
}

/// A job of 2021 in `folder`, whose log has `build` lines.
pub(crate) fn job(folder: &str, build: usize) -> Files {
    let prow_job = format!(r#"{{"spec": {{"job": "bake"}}, "status": {{"build_id": "{build}", "state": "failure"}}}}"#);
    vec![
        file(&format!("{folder}artifacts/step/finished.json"), r#"{"passed": true}"#),
        file(&format!("{folder}build-log.txt"), klog(build, "baking")),
        file(&format!("{folder}prowjob.json"), prow_job),
        file(&format!("{folder}started.json"), r#"{"timestamp": 1615280400}"#),
    ]
}

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes.as_ref(), flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

pub(crate) fn tar(files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

fn sandbox_with(files: Files) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, content) in files {
        sandbox.write(name, content);
    }
    sandbox
}

#[test]
fn jobs_at_any_depth_are_runs_and_the_rest_is_one_more() {
    let notes = vec![file("ci/notes/a.log", klog(5, "note"))];
    let sandbox = sandbox_with([job("ci/x/", 1), job("ci/deep/er/y/", 2), notes].concat());
    let expected = ["bake/1,build-log.txt,1", "bake/2,build-log.txt,2", "ci,notes/a.log,5"];
    assert_eq!(sandbox.rows(COUNTS, &["./ci/"]), expected);
    assert_eq!(sandbox.rows(COUNTS, &["ci", "ci/x", "ci/../ci"]), expected);
    assert_eq!(sandbox.rows(COUNTS, &["ci/notes/a.log"]), ["ci/notes/a.log,a.log,5"]);
}

#[test]
fn an_archive_of_jobs_reads_like_its_folder() {
    let mut files: Files = (1..=12).flat_map(|build| job(&format!("ci/{build}/"), build)).collect();
    files.push(file("ci/3/dump.tar", tar(&vec![file("a.log", klog(4, "inner"))])));
    let sandbox = sandbox_with(files.clone());
    sandbox.write("jobs", gzip(tar(&files)));
    files.sort_by_key(|(name, _)| name.rsplit('/').next().map(String::from));
    sandbox.write("mixed", tar(&vec![file("wrapped.tgz", gzip(tar(&files)))]));
    sandbox.write("shuffled", tar(&files));
    for sql in [COUNTS, SOURCES, "SELECT run, result, start_ts FROM runs ORDER BY 1"] {
        let expected = sandbox.rows(sql, &["ci"]);
        assert!(expected.len() >= 12);
        for archive in ["jobs", "mixed", "shuffled"] {
            assert_eq!(sandbox.rows(sql, &[archive]), expected, "{archive}");
        }
    }
}

#[test]
fn copies_of_a_job_are_one_run() {
    let sandbox = sandbox_with(job("ci/x/", 3));
    sandbox.write("ci/x.tar", tar(&job("", 3)));
    sandbox.ok(&["ingest", "ci"]).says("ci/x.tar is left out: it is the same job as ci/x");
    sandbox.ok(&["ingest", "ci/x.tar"]);
    sandbox.run_with_input(&["ingest", "-"], tar(&job("piped/", 3))).exits(0);
    assert_eq!(sandbox.rows(COUNTS, &[]), ["bake/3,build-log.txt,3"]);
}

#[test]
fn a_job_whose_name_comes_late_is_stored_once() {
    let (late, early) = job("x/", 3).into_iter().partition::<Files, _>(|(name, _)| name.ends_with("prowjob.json"));
    let sandbox = sandbox_with(early);
    sandbox.ok(&["ingest", "x"]);
    sandbox.write(&late[0].0, &late[0].1);
    sandbox.ok(&["ingest", "x"]);
    assert_eq!(sandbox.rows("SELECT job, count(*) FROM events JOIN runs USING (run) GROUP BY 1", &[]), ["bake,3"]);
}

#[test]
fn damaged_or_oddly_saved_metadata_costs_no_run() {
    let sandbox = sandbox_with(job("bake/7/", 7));
    let utf16 = "\u{feff}{\"passed\": true}".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("bake/7/finished.json", gzip(utf16));
    sandbox.write("bake/7/prowjob.json", r#"{"spec": {"jo"#);
    sandbox.ok(&["ingest", "bake"]).says("bake/7/prowjob.json says nothing of its job");
    assert_eq!(sandbox.rows("SELECT run, job, build_id, result FROM runs", &[]), ["bake/7,bake,7,success"]);
}

#[test]
fn a_dump_gives_the_writer_and_the_year_wherever_one_points() {
    let log = "dump/image/namespaces/shop/pods/cart-0/app/app/logs/current.log";
    let files = vec![file(log, klog(1, "m")), file("dump/image/timestamp", "2019-03-09 12:00:00.5 +0000 UTC m=+0.3\n")];
    let sandbox = sandbox_with(files.clone());
    sandbox.write("dump.tgz", gzip(tar(&files)));
    let sql = "SELECT source_namespace, source_pod, component, date_part('year', ts) FROM events WHERE format = 'klog'";
    for path in ["dump", "dump.tgz", "dump/image/namespaces/shop/pods", log] {
        assert_eq!(sandbox.rows(sql, &[path]), ["shop,cart-0,app,2019"], "{path}");
    }
}

#[test]
fn under_a_run_name_sources_start_at_the_common_parent() {
    let sandbox = sandbox_with([job("ci/x/", 1), vec![file("ci/y/deep/a.log", klog(2, "m"))]].concat());
    let named = |paths: &[&str]| sandbox.rows(COUNTS, &[paths, &["--run-name", "r"]].concat());
    assert_eq!(named(&["ci/x", "ci/y/deep/a.log"]), ["r,x/build-log.txt,1", "r,y/deep/a.log,2"]);
    assert_eq!(named(&["ci", "ci/y"]), ["r,x/build-log.txt,1", "r,y/deep/a.log,2"]);
    assert_eq!(named(&["ci/y/deep/a.log"]), ["r,a.log,2"]);
    assert_eq!(sandbox.rows("SELECT run, job FROM runs", &["ci/x", "--run-name", "r"]), ["r,bake"]);
}

#[test]
fn globs_reach_into_archives_and_a_later_ingest_adds_the_rest() {
    let inner = vec![file("pods/a.log", klog(2, "a")), file("b.txt", klog(3, "b"))];
    let sandbox = sandbox_with([job("x/", 1), vec![file("x/dump", gzip(tar(&inner)))]].concat());
    assert_eq!(sandbox.rows(COUNTS, &["x", "--exclude", "pods"]), ["bake/1,build-log.txt,1", "bake/1,dump/b.txt,3"]);
    assert_eq!(sandbox.rows(COUNTS, &["x/dump", "--exclude", "dump", "--include", "b.*"]), ["x/dump,b.txt,3"]);
    sandbox.ok(&["ingest", "x", "--include", "*.log"]);
    assert_eq!(sandbox.rows(SOURCES, &[]), ["bake/1,dump/pods/a.log,ok"]);
    sandbox.ok(&["ingest", "x"]);
    assert_eq!(sandbox.rows(COUNTS, &[]), sandbox.rows(COUNTS, &["x"]));
    sandbox.run(&["ingest", "x", "--include", "[a"]).says("--include [a: unclosed");
}

#[test]
fn a_cut_off_archive_gives_what_it_has_until_it_is_whole() {
    let packed = tar(&vec![file("a.log", klog(3, "a")), file("b.log", klog(100, "b")), file("c.log", klog(1, "c"))]);
    let sandbox = sandbox_with(vec![file("logs.tar", &packed[..3_000])]);
    sandbox.run(&["ingest", "logs.tar", "--strict"]).exits(1);
    sandbox.ok(&["ingest", "logs.tar"]).says("cut off");
    let expected = ["logs.tar,a.log,ok", "logs.tar,b.log,partial", "logs.tar,logs.tar,partial"];
    assert_eq!(sandbox.rows(SOURCES, &[]), expected);
    sandbox.write("logs.tar", packed);
    sandbox.ok(&["ingest", "logs.tar"]);
    assert_eq!(sandbox.rows(COUNTS, &[]), ["logs.tar,a.log,3", "logs.tar,b.log,100", "logs.tar,c.log,1"]);
    assert_eq!(sandbox.rows("SELECT count(*) FROM sources WHERE status <> 'ok'", &[]), ["0"]);
}

#[test]
fn members_of_one_name_are_all_kept() {
    let sandbox = sandbox_with(vec![file("t", tar(&vec![file("a.log", klog(1, "a")), file("./a.log", klog(2, "b"))]))]);
    assert_eq!(sandbox.rows(COUNTS, &["t"]), ["t,a.log,1", "t,a.log (2),2"]);
}

#[test]
fn standard_input_may_be_packed() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run_with_input(&["query", COUNTS, "-", "--format", "csv"], gzip(klog(3, "m"))).exits(0);
    assert_eq!(outcome.stdout.lines().last(), Some("stdin,stdin,3"));
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn stores_are_not_logs() {
    let sandbox = sandbox_with(vec![file("a.log", klog(3, "m"))]);
    sandbox.ok(&["ingest", "."]);
    assert_eq!(sandbox.rows(SOURCES, &["."]), [".,a.log,ok"]);
    sandbox.run(&["query", COUNTS, "logquet-data"]).exits(1).says("--store logquet-data");
    sandbox.run(&["ingest", "absent"]).exits(1).says("cannot read absent");
}

#[cfg(target_os = "linux")]
#[test]
fn links_are_followed_once_and_odd_files_do_no_harm() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = sandbox_with(vec![file("logs/z.log", klog(1, "z")), file("outside/b.log", klog(2, "b"))]);
    sandbox.write(std::ffi::OsStr::from_bytes(b"logs/caf\xe9"), klog(3, "c"));
    let links = [("again", "z.log"), ("gone", "nothing"), ("self", "self"), ("up", ".."), ("out", "../outside")];
    for (link, target) in links.into_iter().chain([("out2", "../outside/b.log"), ("../outside/back", "../logs")]) {
        std::os::unix::fs::symlink(target, sandbox.path("logs").join(link)).unwrap();
    }
    assert!(sandbox.program("mkfifo").arg("logs/pipe").status().unwrap().success());
    assert_eq!(sandbox.rows(COUNTS, &["logs"]), ["logs,caf\\xe9,3", "logs,out/b.log,2", "logs,z.log,1"]);
    let skipped = sandbox.rows("SELECT source FROM sources WHERE status = 'skipped' ORDER BY 1", &["logs"]);
    assert_eq!(skipped, ["again", "gone", "out/back", "out2", "pipe", "self", "up"]);

    let pipe = sandbox.path("logs/pipe");
    let writer = std::thread::spawn(move || std::fs::write(pipe, klog(4, "p")).unwrap());
    assert_eq!(sandbox.rows(COUNTS, &["logs/pipe"]), ["logs/pipe,pipe,4"]);
    writer.join().unwrap();
}

#[test]
fn a_log_in_two_dumps_counts_once_whichever_comes_first() {
    let trace =
        "I0309 10:00:02.000000 1 trace.go:1] Trace[1]: \"Get\" (09-Mar-2021 10:00:01.000) (total time: 1000ms):";
    let lines = ["warming up", "E0309 10:00:01.000000 1 oven.go:1] no gas", trace];
    let wrapped: String = lines.iter().map(|line| format!("2021-03-09T10:00:02.000000000Z {line}\n")).collect();
    let later = lines.join("\n") + "\nI0309 10:00:09.000000 1 oven.go:2] cold\n";
    let original = "must-gather/namespaces/shop/pods/oven-0/app/app/logs/current.log";
    let (copy, other_pod) = ("extra/pods/shop_oven-0_app.log", "extra/pods/shop_oven-1_app.log");
    for first in ["must-gather", "extra", "*"] {
        let files = [(original, &wrapped), (copy, &later), (other_pod, &later)];
        let sandbox = sandbox_with(files.map(|(name, text)| file(&format!("d/{name}"), text.as_str())).into());
        sandbox.ok(&["ingest", "d", "--year", "2021", "--include", first]);
        sandbox.ok(&["ingest", "d", "--year", "2021"]);
        for again in [&["ingest", "d"][..], &["ingest", "d", "--year", "2021", "--replace"], &["verify"]] {
            sandbox.ok(again);
            assert_eq!(
                sandbox.rows(COUNTS, &[]),
                [format!("d,{copy},1"), format!("d,{other_pod},4"), format!("d,{original},3")]
            );
            assert_eq!(sandbox.rows("SELECT source FROM intervals ORDER BY 1", &[]), [other_pod, original]);
            let noted = format!(
                "SELECT source FROM sources WHERE note LIKE 'partly a copy of {original}, where 3 of its 4 records count'"
            );
            assert_eq!(sandbox.rows(&noted, &[]), [copy]);
        }
    }
}

#[test]
fn a_units_log_counts_in_the_journal_that_holds_it() {
    let kubelet = "Mar 09 10:00:01 kind-worker kubelet[7]: E0309 10:00:01.000001 7 a.go:1] no gas\n";
    let journal = format!("Mar 09 10:00:00 kind-worker systemd[1]: Started kubelet.\n{kubelet}");
    let sandbox =
        sandbox_with(vec![file("d/kind-worker/kubelet.log", kubelet), file("d/kind-worker/journal.log", journal)]);
    assert_eq!(sandbox.rows(COUNTS, &["d"]), ["d,kind-worker/journal.log,2"]);
    let noted = "SELECT source FROM sources WHERE note LIKE 'a copy of kind-worker/journal.log%'";
    assert_eq!(sandbox.rows(noted, &["d"]), ["kind-worker/kubelet.log"]);
}
