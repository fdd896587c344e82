//! Records into rows, column by column as `schemas/` orders them.

use anyhow::Result;

use crate::model::{
    Attrs, Event, Interval, Level, Position, RunFacts, SourceFacts, Subject, TestResult, TestSuite, YearSource,
};
use crate::schema::Table;
use crate::store::{Layer, PartWriter, Row, StagedPart, Transaction, Worker};

/// The run and the source that rows belong to.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub(super) run: &'a str,
    pub(super) source: &'a str,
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

    pub(super) fn event(&mut self, owner: Owner<'_>, event: &Event<'_>, attrs: &Attrs) {
        self.of(Table::Events).write(|row| {
            place(row, owner, event.position);
            row.integer(event.ts).boolean(event.ts_inferred).text(event.level.map(Level::as_str)).text(&*event.format);
            subject(row, &event.writer);
            row.text(event.caller.as_deref()).integer(event.pid);
            subject(row, &event.subject);
            row.text(event.node.as_deref()).text(event.locator.as_deref()).text(event.reason.as_deref());
            row.double(event.duration_s).text(event.message.as_deref()).map(attrs.iter());
        });
    }

    pub(super) fn interval(&mut self, owner: Owner<'_>, interval: &Interval) {
        self.of(Table::Intervals).write(|row| {
            place(row, owner, interval.position);
            row.text(interval.kind.as_str()).text(interval.name.as_deref());
            row.integer(interval.start_ts).integer(interval.end_ts).boolean(interval.ts_inferred);
            row.double(interval.duration_s).text(interval.level.map(Level::as_str));
            subject(row, &interval.subject);
            row.text(interval.node.as_deref()).text(interval.locator.as_deref()).text(interval.reason.as_deref());
            row.text(interval.message.as_deref()).map(interval.attrs.iter());
        });
    }

    pub(super) fn test(&mut self, owner: Owner<'_>, test: &TestResult) {
        self.of(Table::TestResults).write(|row| {
            row.text(owner.run).text(owner.source).integer(test.position.line as i64).text(test.framework.as_str());
            row.text(&*test.suite).text(&*test.classname).text(&*test.name);
            row.text(test.status.as_str()).integer(i64::from(test.attempt));
            row.integer(test.start_ts).integer(test.end_ts).boolean(test.ts_inferred).double(test.duration_s);
            row.text(test.failure_message.as_deref()).text(test.failure_location.as_deref());
            row.text(test.output.as_deref()).map(test.attrs.iter());
        });
    }

    pub(super) fn suite(&mut self, owner: Owner<'_>, suite: &TestSuite) {
        self.of(Table::TestSuites).write(|row| {
            row.text(owner.run).text(owner.source).text(suite.framework.as_str()).text(&*suite.name);
            row.text(suite.status.as_str()).double(suite.duration_s);
            row.text(suite.failure_message.as_deref()).map(suite.attrs.iter());
        });
    }

    pub(super) fn run(&mut self, name: &str, run: &RunFacts) {
        self.of(Table::Runs).write(|row| {
            row.text(name).text(run.job.as_deref()).text(run.build_id.as_deref()).text(run.job_type.as_deref());
            row.text(run.result.as_deref()).integer(run.start_ts).integer(run.end_ts);
            row.text(run.repo.as_deref()).integer(run.pr).text(run.payload.as_deref()).text(run.url.as_deref());
            row.map(run.attrs.iter());
        });
    }

    pub(super) fn source(&mut self, owner: Owner<'_>, source: &SourceFacts) {
        self.of(Table::Sources).write(|row| {
            row.text(owner.run).text(owner.source).text(source.status.as_str()).text(source.note.as_deref());
            row.integer(source.bytes.map(|bytes| bytes as i64));
            row.integer(source.records as i64).integer(source.unrecognized as i64);
            row.text(source.year_source.map(YearSource::as_str)).text(source.fingerprint.as_deref());
            row.integer(i64::from(source.parser_version));
        });
    }
}

#[inline(always)]
fn place(row: &mut Row<'_>, owner: Owner<'_>, position: Position) {
    row.text(owner.run).text(owner.source).integer(position.line as i64).integer(position.byte_offset as i64);
}

#[inline(always)]
fn subject(row: &mut Row<'_>, subject: &Subject<'_>) {
    row.text(subject.namespace.as_deref()).text(subject.pod.as_deref()).text(subject.container.as_deref());
}
