//! How fast each hot parser reads, without the store: `cargo bench --bench parsers`.

#![allow(dead_code, unused_imports, reason = "the parsers are private, so they are included whole")]

#[path = "../src/merge/mod.rs"]
mod merge;
#[path = "../src/model/mod.rs"]
mod model;
#[path = "../src/parse/mod.rs"]
mod parse;
#[path = "../src/text/mod.rs"]
mod text;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use model::{Attrs, Event, Interval, Limit, Sink, Subject, TestResult, TestSuite};

/// `#` stands for a number that differs from line to line.
const LINES: [(&str, &str); 9] = [
    (
        "klog",
        "I0309 10:00:00.123456       1 reflector.go:255] Listing and watching *v1.Pod from informers/factory.go:# again\n",
    ),
    (
        "structured klog",
        "E0309 10:00:00.123456 1 worker.go:9] \"Sync failed\" err=\"dial tcp 10.0.0.#:443: refused\" pod=\"shop/till-#\" try=3\n",
    ),
    (
        "klog without newlines",
        "W0309 10:00:00.123456 1 logging.go:59] [core] channel # failed to connect, and will be tried again ",
    ),
    (
        "wrapped klog",
        "2024-03-09T10:00:00.123456789Z I0309 10:00:00.123456       1 request.go:697] Waited for #ms before asking again\n",
    ),
    (
        "journal",
        "Mar 09 10:00:00.123456 worker-a kubelet[71]: I0309 10:00:00.123456      71 kubelet.go:24] \"SyncLoop\" pod=\"shop/till-#\"\n",
    ),
    (
        "json",
        "{\"level\":\"warn\",\"ts\":\"2024-03-09T10:00:00.123Z\",\"caller\":\"wal/wal.go:8\",\"msg\":\"slow write\",\"took\":\"#ms\"}\n",
    ),
    (
        "monitor",
        "Mar 09 10:00:00.123 - 5s    W namespace/shop pod/till-# container/till reason/NotReady the probe failed\n",
    ),
    ("console", "  Compiling kettle-# v0.3.1 (/home/builder/kettle), which takes a while\n"),
    ("go test", "=== RUN   TestTill#\n    till_test.go:12: counted the coins\n--- PASS: TestTill# (0.01s)\n"),
];

struct Discard;

impl Sink for Discard {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        black_box((event, attrs));
    }

    fn interval(&mut self, _: Interval) {}
    fn test(&mut self, _: TestResult) {}
    fn suite(&mut self, _: TestSuite) {}
    fn limit(&mut self, _: Limit) {}
}

fn parsers(criterion: &mut Criterion) {
    let dates = parse::DateHints { year: Some(2024), ..Default::default() };
    let context = parse::Context {
        name: "a.log",
        writer: Subject::default(),
        node: None,
        dates,
        user_formats: &Default::default(),
    };
    let mut group = criterion.benchmark_group("read");
    for (name, line) in LINES {
        let log: String = (0..20_000).map(|number| line.replace('#', &number.to_string())).collect();
        group.throughput(Throughput::Bytes(log.len() as u64));
        group.bench_function(name, |bencher| bencher.iter(|| parse::read(&mut log.as_bytes(), &context, &mut Discard)));
    }
}

criterion_group!(benches, parsers);
criterion_main!(benches);
