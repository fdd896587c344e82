//! What only the inside can test: failures at chosen steps, and the files behind the tables.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::sync::atomic::Ordering::Relaxed;

use arrow::util::display::array_value_to_string;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::*;
use crate::store::disk::faults::failing;
use crate::store::index::{INDEX_FOLDER, Section, index_file};
use crate::store::manifest::{FORMAT_VERSION, Part, table_folder};
use crate::store::{PartReader, Snapshot};

const OUTAGE: &str = "Mar 09 10:20:00.000 - 12s   E disruption/kube-api connection/new stopped responding\n";

pub(super) const SOURCE_THAT_PANICS: &str = "panics.log";
pub(super) const SOURCE_IN_TINY_PIECES: &str = "pieces.log";

struct Bench {
    folder: TempDir,
    store: PathBuf,
}

impl Bench {
    fn new() -> Bench {
        let folder = tempfile::tempdir().unwrap();
        Bench { store: folder.path().join("store"), folder }
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// On the calling thread alone, where failures are injected.
    fn ingest(&self, run: &str) -> Result<Summary> {
        self.ingest_with(run, 1, &Progress::default())
    }

    fn ingest_with(&self, run: &str, threads: usize, progress: &Progress) -> Result<Summary> {
        let options =
            Options { run_name: Some(run.into()), year: Some(2024), threads: Some(threads), ..Options::default() };
        ingest(&[self.folder.path().join(run)], &self.store, &options, progress)
    }

    /// Every public row, as logquet sees them. Checks that other tools see the same, and that nothing else is left.
    fn rows(&self) -> Vec<String> {
        let Some(snapshot) = Snapshot::take(&self.store).unwrap() else {
            assert_eq!(self.data_files(), BTreeSet::new());
            return Vec::new();
        };
        let live = snapshot.manifest.parts.iter().map(|part| self.store.join(part.path()));
        let has_index = |part: &&Part| {
            !Section::all_of(PartReader::open(snapshot.open_part(part).unwrap(), part.table).unwrap().footer())
                .is_empty()
        };
        let indexed = snapshot.manifest.parts.iter().filter(has_index);
        let indexes = indexed.map(|part| self.store.join(INDEX_FOLDER).join(index_file(&part.file)));
        assert_eq!(self.data_files(), live.chain(indexes).chain([self.store.join("manifest.json")]).collect());
        let has_every_table =
            Table::PUBLIC.iter().all(|&table| snapshot.manifest.parts_of(table, None).next().is_some());
        assert_eq!(has_every_table, snapshot.manifest.format_version == FORMAT_VERSION);
        rows_in(&snapshot)
    }

    fn data_files(&self) -> BTreeSet<PathBuf> {
        let paths = WalkDir::new(&self.store).into_iter().flatten().map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.is_file() && path.extension().is_none_or(|extension| extension != "lock")).collect()
    }
}

fn rows_in(snapshot: &Snapshot) -> Vec<String> {
    let parts = Table::PUBLIC.into_iter().flat_map(|table| snapshot.manifest.parts_of(table, None));
    parts.flat_map(|part| rows_of(snapshot.open_part(part).unwrap(), part.table)).collect()
}

fn rows_of(file: File, table: Table) -> Vec<String> {
    let reader = PartReader::open(file, table).unwrap();
    let mut rows = Vec::new();
    for batch in reader.groups().map(|group| reader.rows(group).unwrap()) {
        rows.extend((0..batch.num_rows()).map(|row| {
            let cells = batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap());
            format!("{}|{}", table.name(), cells.collect::<Vec<_>>().join("|"))
        }));
    }
    rows
}

fn klog(count: usize, text: &str) -> String {
    (0..count).map(|n| format!("I0309 10:00:00.{n:06}       1 oven.go:7] {text} {n}\n")).collect()
}

/// Runs `change` on a store that `prepare` has set up, with each of its steps failing in turn: just once, which the
/// writer can tidy up after, and for good, which is a crash.
fn fail_at_every_step(prepare: impl Fn(&Bench), change: impl Fn(&Bench) -> Result<()>) {
    let prepared = || {
        let bench = Bench::new();
        prepare(&bench);
        bench
    };
    let bench = prepared();
    let before = bench.rows();
    let (result, steps) = failing(0..0, || change(&bench));
    let after = result.map(|()| bench.rows()).unwrap();
    assert_ne!(before, after);
    let commit = steps.iter().position(|(_, path)| *path == bench.store.join("manifest.json")).unwrap();
    for (step, end) in (0..steps.len()).flat_map(|step| [(step, step + 1), (step, usize::MAX)]) {
        let bench = prepared();
        let (result, _) = failing(step..end, || change(&bench));
        assert_eq!(&bench.rows(), if step <= commit { &before } else { &after }, "at {:?}", steps[step]);
        if step <= commit {
            assert!(result.is_err(), "at {:?}", steps[step]);
        }
        if step == commit {
            change(&bench).unwrap();
            assert_eq!(bench.rows(), after, "after a failure at {:?}", steps[step]);
        }
    }
}

#[test]
fn a_first_commit_is_whole_or_absent_whichever_step_fails() {
    fail_at_every_step(|bench| bench.write("a/x.log", klog(9, "tick")), |bench| bench.ingest("a").map(drop));
}

#[test]
fn an_update_is_whole_or_absent_whichever_step_fails() {
    let prepare = |bench: &Bench| {
        bench.write("a/x.log", klog(8, "tick"));
        bench.write("a/y.log", klog(8, "tock"));
        bench.ingest("a").unwrap();
        bench.write("a/x.log", klog(9, "tick") + OUTAGE);
    };
    fail_at_every_step(prepare, |bench| bench.ingest("a").map(drop));
}

#[test]
fn the_upgrade_from_version_1_is_whole_or_absent_whichever_step_fails() {
    let prepare = |bench: &Bench| {
        let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-v1");
        for file in WalkDir::new(&released).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let inside = file.path().strip_prefix(&released).unwrap();
            bench.write(&format!("store/{}", inside.display()), fs::read(file.path()).unwrap());
        }
        bench.write("a/x.log", klog(1, "tick"));
    };
    fail_at_every_step(prepare, |bench| bench.ingest("a").map(|summary| assert_eq!(summary.raised_from, Some(1))));
}

#[test]
fn parts_and_folders_are_synced_before_the_manifest_moves() {
    let bench = Bench::new();
    bench.write("a/x.log", klog(3, "tick"));
    let (_, steps) = failing(0..0, || bench.ingest("a").unwrap());
    let find = |verb: &str, path: PathBuf, from: usize| {
        let found = steps[from..].iter().position(|step| step.0.starts_with(verb) && step.1 == path);
        from + found.unwrap_or_else(|| panic!("no {verb} of {path:?} after step {from} of {steps:#?}"))
    };
    let synced = |path: PathBuf, from: usize| find("wait", "syncs".into(), find("sync", path, from));
    let (store, staging) = (&bench.store, bench.store.join("private/staging"));
    let commit = find("move", store.join("manifest.json"), synced(staging.join("manifest.json"), 0));
    let journal = synced(store.join("private"), find("move", store.join("private/journal.json"), 0));
    for part in &Snapshot::take(store).unwrap().unwrap().manifest.parts {
        let moved = find("move", store.join(part.path()), synced(staging.join(&part.file), 0));
        assert!(journal < moved && synced(store.join(table_folder(part.table)), moved) < commit);
    }
    synced(store.clone(), commit);
}

#[test]
fn a_repair_rebuilds_a_missing_or_damaged_index_and_a_removal_takes_it_along() {
    let (bench, progress) = (Bench::new(), Progress::default());
    for run in ["a", "b"] {
        bench.write(&format!("{run}/x.log"), klog(50, "tick"));
        bench.ingest(run).unwrap();
    }
    let (before, folder) = (bench.rows(), bench.store.join(INDEX_FOLDER));
    let indexes = || fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let [damaged, lost] = indexes().try_into().unwrap();
    fs::write(&damaged, vec![0; fs::read(&damaged).unwrap().len()]).unwrap();
    fs::rename(lost, folder.join("of-no-part.index")).unwrap();
    assert_eq!(verify(&bench.store, true, &progress).unwrap().problems.len(), 2);
    assert_eq!(verify(&bench.store, false, &progress).unwrap().problems, [""; 0]);
    assert_eq!((bench.rows(), indexes().len()), (before, 2));
    remove(&["a".into()], None, &bench.store, &progress).unwrap();
    assert_eq!(indexes().len(), 1);
}

#[test]
fn a_panic_in_a_parser_marks_its_source_and_the_others_are_stored() {
    let bench = Bench::new();
    for source in ["before.log", SOURCE_THAT_PANICS, "trailing.log"] {
        bench.write(&format!("a/{source}"), klog(2, "tick"));
    }
    let warnings = bench.ingest("a").unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.starts_with("panics.log in a: a parser panicked")), "{warnings:?}");
    let rows = bench.rows();
    let count = |start: &str| rows.iter().filter(|row| row.starts_with(start)).count();
    assert_eq!((count("events|a|before.log"), count("events|a|trailing.log")), (2, 2));
    assert_eq!((count("sources|a|panics.log|partial|a parser panicked"), count("sources|a|trailing.log|ok")), (1, 1));
}

#[test]
fn a_reader_keeps_its_rows_while_they_are_removed() {
    let bench = Bench::new();
    bench.write("a/x.log", klog(3, "tick"));
    bench.ingest("a").unwrap();
    let (before, reader) = (bench.rows(), Snapshot::take(&bench.store).unwrap().unwrap());
    remove(&["a".into()], None, &bench.store, &Progress::default()).unwrap();
    assert_eq!(rows_in(&Snapshot::take(&bench.store).unwrap().unwrap()), [""; 0]);
    assert_eq!(rows_in(&reader), before);
    let for_other_tools = fs::read_dir(bench.store.join("events")).unwrap();
    let mut for_other_tools = for_other_tools.map(|entry| File::open(entry.unwrap().path()).unwrap());
    assert!(for_other_tools.all(|file| rows_of(file, Table::Events).is_empty()));
    drop(reader);
    assert_eq!(bench.rows(), [""; 0]);
}

#[test]
fn a_writer_that_waits_says_so_and_can_be_stopped() {
    let (bench, progress, rival) = (Bench::new(), Progress::default(), Progress::default());
    bench.write("a/x.log", klog(3, "tick"));
    for is_stopped in [true, false] {
        progress.cancelled.store(false, Relaxed);
        let turn = Transaction::begin(&bench.store, Durability::Synced, rival.lock_wait()).unwrap();
        let result = std::thread::scope(|scope| {
            let waiter = scope.spawn(|| bench.ingest_with("a", 1, &progress));
            while !progress.waiting.load(Relaxed) && !waiter.is_finished() {
                std::thread::yield_now();
            }
            assert!(!waiter.is_finished());
            progress.cancelled.store(is_stopped, Relaxed);
            // The rival gives up a store that it was about to make.
            drop(turn);
            waiter.join().unwrap()
        });
        assert_eq!(result.is_err_and(|error| error.is::<Interrupted>()), is_stopped);
        assert_eq!(bench.rows().is_empty(), is_stopped);
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let bench = Bench::new();
    let line = klog(1, &"long ".repeat(4000));
    bench.write("a/big.log", line.repeat(2000) + OUTAGE);
    (0..3).for_each(|n| bench.write(&format!("a/{n}.log"), line.repeat(150) + OUTAGE));
    let parts = |threads| {
        bench.ingest_with("a", threads, &Progress::default()).unwrap();
        let manifest = Snapshot::take(&bench.store).unwrap().unwrap().manifest;
        fs::remove_dir_all(&bench.store).unwrap();
        // The ledger holds signatures, which files get only after a moment.
        let parts = manifest.parts.into_iter().filter(|part| part.table != Table::Ledger);
        parts.map(|part| (part.table, part.hash)).collect::<Vec<_>>()
    };
    let alone = parts(1);
    assert!(alone.iter().filter(|(table, _)| *table == Table::Events).count() > 2);
    assert_eq!(parts(5), alone);
}

#[test]
fn a_log_in_pieces_has_the_rows_of_a_whole_one_also_after_it_grew() {
    let record = |n: usize| match n % 400 {
        100 => klog(1, "Started syncing job \"a\""),
        200 => "--- FAIL: TestOven (0.10s)\n".to_owned(),
        300 => klog(2, "Finished syncing job \"a\" (1s)"),
        _ => klog(1, &format!("\"Baked\" tray={n} log=<\n\tdone\n >")),
    };
    let log: String = (0..1500).map(record).chain([OUTAGE.to_owned()]).chain((0..150).map(record)).collect();
    let stored = |name: &str, threads| {
        let bench = Bench::new();
        for text in [&log[..log.len() / 2], &log] {
            bench.write(&format!("a/{name}"), text);
            bench.ingest_with("a", threads, &Progress::default()).unwrap();
        }
        let parts = Snapshot::take(&bench.store).unwrap().unwrap().manifest.parts;
        let hashes: Vec<_> =
            parts.into_iter().filter(|part| part.table != Table::Ledger).map(|part| part.hash).collect();
        (bench.rows().join("\n").replace(name, "a.log"), hashes)
    };
    let alone = stored(SOURCE_IN_TINY_PIECES, 1);
    assert_eq!(alone.0, stored("whole.log", 1).0);
    for threads in [2, 8] {
        assert_eq!(stored(SOURCE_IN_TINY_PIECES, threads), alone);
    }
}

#[test]
fn many_small_ingests_make_few_files_and_keep_each_source_in_order() {
    let bench = Bench::new();
    let runs: Vec<String> = (0..40).map(|n| format!("run{n}")).collect();
    for run in &runs {
        bench.write(&format!("{run}/x.log"), klog(2, "tick") + OUTAGE + &klog(1, "tock"));
        bench.ingest(run).unwrap();
    }
    assert!(fs::read_dir(bench.store.join("runs")).unwrap().count() <= 16);
    assert!(fs::read_dir(bench.store.join("events")).unwrap().count() <= 32);
    let rows = bench.rows();
    for run in runs {
        let lines = rows.iter().filter_map(|row| row.strip_prefix(&format!("events|{run}|x.log|"))?.split('|').next());
        assert_eq!(lines.collect::<Vec<_>>(), ["1", "2", "3", "4"]);
    }
}
