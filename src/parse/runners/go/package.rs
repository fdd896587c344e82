//! The tests of one run of one package, from their starts to the package's end.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::lines::{Verdict, is_test_name};
use super::specs;
use crate::model::hints::{LateSuite, Origin, TestHints};
use crate::model::limits::MAX_OPEN_STARTS;
use crate::model::{Framework, Limit, Position, Status, TestResult, TestSuite};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::failure::{self, Failure};
use crate::parse::runners::{Moment, Out, is_duration, set_times};
use crate::text::duration::go_seconds;
use crate::text::split_word;

/// After this many more bytes, finished tests are let go although the package has no name yet.
const HELD_BYTES: usize = 8 << 20;
/// What the running tests may have printed, all together.
const RUNNING_BYTES: usize = 64 << 20;
/// How far up a subtest's parent is looked for. A subtest's own name may hold slashes.
const PARENT_SEARCH: usize = 16;

/// Tests are numbered in the order of their starts.
pub(super) type Id = u64;

pub(super) struct Test {
    pub(super) result: TestResult,
    pub(super) output: Captured,
    pub(super) start: Option<Moment>,
    pub(super) is_paused: bool,
    /// It is a benchmark, which gets a verdict only if it fails or logs, and it has run to its end.
    has_been_measured: bool,
    has_failed_subtest: bool,
    /// Outweighs what its output says.
    crash: Option<Failure>,
}

impl Test {
    fn is_open(&self) -> bool {
        self.result.status == Status::Incomplete
    }

    pub(super) fn is_benchmark(&self) -> bool {
        self.result.name.starts_with("Benchmark")
    }

    pub(super) fn deliver(mut self, suite: &str, hints: &TestHints, out: &mut Out<'_>) {
        let result = &mut self.result;
        let is_spec = specs::is_spec(&result.name);
        if result.status == Status::Incomplete && self.has_been_measured {
            result.status = Status::Passed;
        } else if result.status == Status::Incomplete {
            set_times(result, self.start, None);
        } else if result.status == Status::Failed && !is_spec {
            let read = if self.has_failed_subtest { failure::in_go_parent } else { failure::in_go_output };
            self.crash.or_else(|| read(self.output.as_str())).unwrap_or_default().explain(result);
        }
        result.suite = suite.to_owned();
        result.output = self.output.finish(out.sink);
        result.hints = hints.clone();
        if is_spec { specs::deliver(self.result, out) } else { out.test(self.result) }
    }
}

#[derive(Default)]
pub(super) struct Package {
    tests: BTreeMap<Id, Test>,
    /// The latest attempt of each name.
    ids: HashMap<String, Id, foldhash::fast::RandomState>,
    next_id: Id,
    added_bytes: usize,
    has_failure: bool,
    awaits_suite: bool,
    /// From `panic:` on, unless the tests then went on.
    pub(super) crash: Captured,
}

impl Package {
    pub(super) fn is_empty(&self) -> bool {
        self.next_id == 0
    }

    pub(super) fn get(&self, id: Id) -> Option<&Test> {
        self.tests.get(&id)
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut Test> {
        self.tests.get_mut(&id)
    }

    pub(super) fn latest(&self, name: &str) -> Option<Id> {
        self.ids.get(name).copied()
    }

    pub(super) fn open(&self, name: &str) -> Option<Id> {
        self.latest(name).filter(|id| self.tests.get(id).is_some_and(Test::is_open))
    }

    pub(super) fn start(&mut self, name: &str, position: Position, start: Option<Moment>) -> Id {
        let mut result = TestResult { position, framework: Framework::Go, name: name.to_owned(), ..Default::default() };
        let mut ancestors = name.rmatch_indices('/').take(PARENT_SEARCH).map(|(at, _)| &name[..at]);
        result.attrs.extend(ancestors.find(|parent| self.ids.contains_key(*parent)).map(|parent| ("parent", parent)));
        let id = self.next_id;
        self.next_id += 1;
        self.added_bytes += 2 * size_of::<Test>() + 3 * name.len();
        self.ids.insert(name.to_owned(), id);
        self.tests.insert(
            id,
            Test {
                result,
                output: Captured::default(),
                start,
                is_paused: false,
                has_been_measured: false,
                has_failed_subtest: false,
                crash: None,
            },
        );
        id
    }

    pub(super) fn end(&mut self, verdict: &Verdict<'_>, position: Position, end: Option<Moment>) -> Id {
        let id = self.open(verdict.name).unwrap_or_else(|| self.start(verdict.name, position, None));
        if verdict.status == Status::Failed {
            self.has_failure = true;
            let parent = self.get(id).and_then(|test| self.latest(test.result.attrs.get("parent")?));
            if let Some(parent) = parent.and_then(|parent| self.get_mut(parent)) {
                parent.has_failed_subtest = true;
            }
        }
        if let Some(Test { result, start, .. }) = self.tests.get_mut(&id) {
            (result.position, result.status, result.duration_s) = (position, verdict.status, verdict.duration_s);
            set_times(result, end.and(*start), end);
        }
        id
    }

    pub(super) fn print(&mut self, id: Id, parts: &[&str]) {
        if let Some(test) = self.tests.get_mut(&id) {
            parts.iter().for_each(|part| test.output.push(part));
            self.added_bytes += parts.iter().map(|part| part.len()).sum::<usize>();
        }
    }

    /// Takes a line such as `BenchmarkPour/full-8  100  12 ns/op`, which ends that benchmark.
    pub(super) fn measure(&mut self, line: &str) {
        let name = split_word(line).0;
        let without_cores = name.rsplit_once('-').map_or(name, |(name, _)| name);
        if let Some(test) = self.open(name).or(self.open(without_cores)).and_then(|id| self.get_mut(id)) {
            test.has_been_measured = true;
        }
    }

    /// The test binary has run to its end, and so has every benchmark that only holds others.
    pub(super) fn end_benchmarks(&mut self) {
        for test in self.tests.values_mut() {
            test.has_been_measured = test.is_benchmark();
        }
    }

    pub(super) fn take(&mut self, id: Id) -> Option<Test> {
        let test = self.tests.remove(&id)?;
        if self.latest(&test.result.name) == Some(id) {
            self.ids.remove(&test.result.name);
        }
        Some(test)
    }

    /// Keeps memory flat. `suite` is the package's name, if it is known already.
    pub(super) fn shed(&mut self, suite: Option<&str>, out: &mut Out<'_>) {
        if self.added_bytes < HELD_BYTES {
            return;
        }
        self.added_bytes = 0;
        let open = self.tests.values().filter(|test| test.is_open()).count();
        let excess = open.saturating_sub(MAX_OPEN_STARTS);
        if excess > 0 {
            out.sink.limit(Limit::OpenStarts);
        }
        let newest_to_go = self.tests.iter().filter(|(_, test)| test.is_open()).take(excess).last().map(|(id, _)| *id);
        let going = self.tests.iter().filter(|(id, test)| !test.is_open() || Some(**id) <= newest_to_go);
        let going: Vec<Id> = going.map(|(id, _)| *id).collect();
        let hints = match suite {
            Some(_) => TestHints::of(Origin::GoJson),
            None => TestHints { late_suite: Some(LateSuite::Awaits), ..TestHints::default() },
        };
        self.awaits_suite |= suite.is_none();
        for id in going {
            if let Some(test) = self.take(id) {
                test.deliver(suite.unwrap_or_default(), &hints, out);
            }
        }
        if self.tests.values().map(|test| test.output.len()).sum::<usize>() > RUNNING_BYTES {
            let share = RUNNING_BYTES / self.tests.len() / 4;
            self.tests.values_mut().for_each(|test| test.output.shorten(share));
        }
    }

    /// Fails the tests that the crash names. Without `-v` they have not been listed: `unlisted` says where they are told.
    pub(super) fn blame(&mut self, unlisted: Option<Position>, end: Option<Moment>) {
        let crash = mem::take(&mut self.crash);
        let reason = failure::in_crash(crash.as_str());
        let listed = running_tests(crash.as_str());
        let is_listed = !listed.is_empty();
        let named = if is_listed { listed } else { tests_on_stacks(crash.as_str()) };
        for (name, duration_s) in named {
            let is_new = self.latest(name).is_none();
            let is_running = self.open(name).and_then(|id| self.get(id)).filter(|test| is_listed || !test.is_paused);
            let position = is_running.map(|test| test.result.position).or(if is_new { unlisted } else { None });
            if let Some(position) = position {
                let id = self.end(&Verdict { name, status: Status::Failed, duration_s }, position, end);
                self.tests.entry(id).and_modify(|test| test.crash = Some(reason.clone()));
            }
        }
        self.crash = crash;
    }

    /// Delivers the tests and the suite, which `last_words` explain if it failed although no test did.
    pub(super) fn close(self, suite: Option<TestSuite>, last_words: &str, hints: &TestHints, out: &mut Out<'_>) {
        let name = suite.as_ref().map_or("", |suite| &suite.name);
        if self.awaits_suite {
            let hints = TestHints { late_suite: Some(LateSuite::Names), ..hints.clone() };
            out.test(TestResult { suite: name.to_owned(), hints, ..TestResult::default() });
        }
        self.tests.into_values().for_each(|test| test.deliver(name, hints, out));
        let Some(mut suite) = suite else { return };
        if suite.status == Status::Failed && !self.has_failure && suite.failure_message.is_none() {
            let reason = if self.crash.is_empty() {
                Failure::new(last_words, None)
            } else {
                failure::in_crash(self.crash.as_str())
            };
            suite.failure_message = reason.message;
        }
        out.suite(suite);
    }
}

/// What a timeout lists: each test, and how long it has run.
fn running_tests(crash: &str) -> Vec<(&str, Option<f64>)> {
    let list = crash.split_once("running tests:").map_or("", |(_, list)| list);
    let mut words = list.split_whitespace();
    std::iter::from_fn(|| {
        let (name, time) = (words.next()?, words.next()?.strip_prefix('(')?.strip_suffix(')')?);
        Some((name, go_seconds(time).filter(is_duration)))
    })
    .collect()
}

/// The test functions on the stack of the goroutine that crashed; after a timeout, on any stack.
fn tests_on_stacks(crash: &str) -> Vec<(&str, Option<f64>)> {
    let stacks = if crash.trim_start().starts_with("panic: test timed out") { usize::MAX } else { 1 };
    let stacks = crash.split("]:").skip(1).take(stacks).filter(|stack| !stack.contains("testing.(*T).Parallel("));
    let frames = stacks.flat_map(str::split_whitespace).filter(|word| !word.contains(".go:"));
    let functions = frames.filter_map(|frame| frame.split('(').next()?.rsplit('/').next()?.split('.').nth(1));
    functions.filter(|name| is_test_name(name) && *name != "TestMain").map(|name| (name, None)).collect()
}
