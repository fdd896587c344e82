//! Records into rows. This is the one place where a column of `schemas/` gets its value.

use anyhow::Result;

use crate::model::{Attrs, Event, Interval, Level, Resource, RunFacts, SourceFacts, TestResult, TestSuite, YearSource};
use crate::schema::Table;
use crate::store::rows::{
    ConditionsRow, ContainersRow, EventsRow, IntervalsRow, ResourcesRow, RunsRow, SourcesRow, TableRow, TestResultsRow,
    TestSuitesRow,
};
use crate::store::{Layer, PartWriter, StagedPart, Transaction, Worker};

/// The run and the source that rows belong to.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub(super) run: &'a str,
    pub(super) source: &'a str,
}

#[inline(always)]
pub(super) fn event_row<'a>(owner: Owner<'a>, event: &'a Event<'_>, attrs: &'a Attrs) -> EventsRow<'a> {
    EventsRow {
        run: owner.run,
        source: owner.source,
        line: event.position.line as i64,
        byte_offset: event.position.byte_offset as i64,
        ts: event.ts,
        ts_inferred: event.ts_inferred,
        level: event.level.map(Level::as_str),
        format: &event.format,
        source_namespace: event.writer.namespace.as_deref(),
        source_pod: event.writer.pod.as_deref(),
        component: event.writer.container.as_deref(),
        caller: event.caller.as_deref(),
        pid: event.pid,
        namespace: event.subject.namespace.as_deref(),
        pod: event.subject.pod.as_deref(),
        container: event.subject.container.as_deref(),
        node: event.node.as_deref(),
        locator: event.locator.as_deref(),
        reason: event.reason.as_deref(),
        duration_s: event.duration_s,
        message: event.message.as_deref(),
        attrs,
    }
}

/// One task's writer for each table.
pub(super) struct Writers<'a>([PartWriter<'a>; Table::ALL.len()]);

impl<'a> Writers<'a> {
    pub(super) fn new(transaction: &Transaction, layer: Layer, slot: usize, worker: &'a Worker<'a>) -> Writers<'a> {
        Writers(Table::ALL.map(|table| transaction.writer(table, layer, slot, worker)))
    }

    pub(super) fn of(&mut self, table: Table) -> &mut PartWriter<'a> {
        &mut self.0[table as usize]
    }

    pub(super) fn finish(self) -> Result<Vec<StagedPart>> {
        let parts = self.0.into_iter().map(PartWriter::finish).collect::<Result<Vec<_>>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    #[inline(always)]
    fn write<R: TableRow>(&mut self, row: &R) {
        self.of(R::TABLE).write(row);
    }

    pub(super) fn event(&mut self, owner: Owner<'_>, event: &Event<'_>, attrs: &Attrs) {
        self.write(&event_row(owner, event, attrs));
    }

    pub(super) fn interval(&mut self, owner: Owner<'_>, interval: &Interval) {
        self.write(&IntervalsRow {
            run: owner.run,
            source: owner.source,
            line: interval.position.line as i64,
            byte_offset: interval.position.byte_offset as i64,
            kind: interval.kind.as_str(),
            name: interval.name.as_deref(),
            start_ts: interval.start_ts,
            end_ts: interval.end_ts,
            ts_inferred: interval.ts_inferred,
            duration_s: interval.duration_s,
            level: interval.level.map(Level::as_str),
            namespace: interval.subject.namespace.as_deref(),
            pod: interval.subject.pod.as_deref(),
            container: interval.subject.container.as_deref(),
            node: interval.node.as_deref(),
            locator: interval.locator.as_deref(),
            reason: interval.reason.as_deref(),
            message: interval.message.as_deref(),
            attrs: &interval.attrs,
        });
    }

    pub(super) fn test(&mut self, owner: Owner<'_>, test: &TestResult) {
        self.write(&TestResultsRow {
            run: owner.run,
            source: owner.source,
            line: test.position.line as i64,
            framework: test.framework.as_str(),
            suite: &test.suite,
            classname: &test.classname,
            name: &test.name,
            status: test.status.as_str(),
            attempt: i64::from(test.attempt),
            start_ts: test.start_ts,
            end_ts: test.end_ts,
            ts_inferred: test.ts_inferred,
            duration_s: test.duration_s,
            failure_message: test.failure_message.as_deref(),
            failure_location: test.failure_location.as_deref(),
            output: test.output.as_deref(),
            attrs: &test.attrs,
        });
    }

    pub(super) fn suite(&mut self, owner: Owner<'_>, suite: &TestSuite) {
        self.write(&TestSuitesRow {
            run: owner.run,
            source: owner.source,
            framework: suite.framework.as_str(),
            name: &suite.name,
            status: suite.status.as_str(),
            duration_s: suite.duration_s,
            failure_message: suite.failure_message.as_deref(),
            attrs: &suite.attrs,
        });
    }

    pub(super) fn resource(&mut self, owner: Owner<'_>, resource: &Resource) {
        let Resource { object, conditions, containers } = resource;
        let Owner { run, source } = owner;
        let line = object.position.line as i64;
        let [kind, namespace, name, uid] =
            [&object.kind, &object.namespace, &object.name, &object.uid].map(Option::as_deref);
        self.write(&ResourcesRow {
            run,
            source,
            line,
            api_version: object.api_version.as_deref(),
            kind,
            namespace,
            name,
            uid,
            created_ts: object.created_ts,
            labels: &object.labels,
            object: &object.json,
        });
        for condition in conditions {
            self.write(&ConditionsRow {
                run,
                kind,
                namespace,
                name,
                condition: &condition.name,
                status: condition.status.as_deref(),
                reason: condition.reason.as_deref(),
                message: condition.message.as_deref(),
                since_ts: condition.since_ts,
                uid,
                source,
                line,
            });
        }
        for container in containers {
            let (state, last_state) = (&container.state, &container.last_state);
            self.write(&ContainersRow {
                run,
                namespace,
                pod: name,
                container: &container.name,
                node: container.node.as_deref(),
                image: container.image.as_deref(),
                init: container.is_init,
                ready: container.is_ready,
                restarts: container.restarts,
                state: state.name,
                reason: state.reason.as_deref(),
                exit_code: state.exit_code,
                last_reason: last_state.reason.as_deref(),
                last_exit_code: last_state.exit_code,
                last_end_ts: last_state.end_ts,
                start_ts: state.start_ts,
                end_ts: state.end_ts,
                message: state.message.as_deref(),
                last_message: last_state.message.as_deref(),
                uid,
                source,
                line,
            });
        }
    }

    pub(super) fn run(&mut self, name: &str, run: &RunFacts) {
        self.write(&RunsRow {
            run: name,
            job: run.job.as_deref(),
            build_id: run.build_id.as_deref(),
            job_type: run.job_type.as_deref(),
            result: run.result.as_deref(),
            start_ts: run.start_ts,
            end_ts: run.end_ts,
            repo: run.repo.as_deref(),
            pr: run.pr,
            payload: run.payload.as_deref(),
            url: run.url.as_deref(),
            attrs: &run.attrs,
        });
    }

    pub(super) fn source(&mut self, owner: Owner<'_>, source: &SourceFacts) {
        self.write(&SourcesRow {
            run: owner.run,
            source: owner.source,
            status: source.status.as_str(),
            note: source.note.as_deref(),
            bytes: source.bytes.map(|bytes| bytes as i64),
            records: source.records as i64,
            unrecognized: source.unrecognized as i64,
            year_source: source.year_source.map(YearSource::as_str),
            fingerprint: source.fingerprint.as_deref(),
            parser_version: i64::from(source.parser_version),
        });
    }
}
