//! Runs a time join: indexes the left side, then looks up each row of the right side in turn.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{concat_batches, take};
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::{JoinSide, JoinType};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::joins::utils::ColumnIndex;
use foldhash::HashMap;
use futures::StreamExt;

use super::condition::Join;
use super::index::{Span, SpanIndex};
use crate::engine::plan::ends_with_build_rows;

/// The left side, with an index for each value of its keys.
#[derive(Debug)]
pub(super) struct BuildSide {
    rows: RecordBatch,
    converter: RowConverter,
    indexes: HashMap<Box<[u8]>, SpanIndex>,
    _memory: MemoryReservation,
}

impl BuildSide {
    pub(super) async fn collect(
        join: &Join,
        mut input: SendableRecordBatchStream,
        context: &TaskContext,
    ) -> Result<BuildSide> {
        let memory = MemoryConsumer::new("time join").register(context.memory_pool());
        let mut batches = Vec::new();
        while let Some(batch) = input.next().await.transpose()? {
            memory.try_grow(batch.get_array_memory_size() + batch.num_rows() * SpanIndex::BYTES_A_SPAN)?;
            batches.push(batch);
        }
        let rows = concat_batches(&input.schema(), &batches)?;
        drop(batches);
        let count = u32::try_from(rows.num_rows()).map_err(|_| DataFusionError::ResourcesExhausted(String::new()))?;
        let types = join.keys.iter().map(|(key, _)| key.data_type(rows.schema_ref()).map(SortField::new));
        let converter = RowConverter::new(types.collect::<Result<_>>()?)?;
        let keys = Keys::of(join.keys.iter().map(|(key, _)| key), &rows, &converter, join)?;
        let (starts, ends) = (join.starts_before.lows(&rows)?, join.ends_after.highs(&rows)?);
        let mut groups: HashMap<&[u8], Vec<Span>> = HashMap::default();
        for (row, (start, end)) in (0..count).zip(starts.into_iter().zip(ends)) {
            if let Some(key) = keys.get(row as usize) {
                groups.entry(key).or_default().push(Span { start, end, row });
            }
        }
        let indexes = groups.into_iter().map(|(key, spans)| (key.into(), SpanIndex::new(spans))).collect();
        Ok(BuildSide { rows, converter, indexes, _memory: memory })
    }
}

/// The equality keys of a batch, each row's as bytes.
struct Keys {
    /// `None` where the join has no keys.
    bytes: Option<Rows>,
    can_match: Option<NullBuffer>,
}

impl Keys {
    fn of<'a>(
        keys: impl Iterator<Item = &'a PhysicalExprRef>,
        batch: &RecordBatch,
        converter: &RowConverter,
        join: &Join,
    ) -> Result<Keys> {
        let columns = keys.map(|key| key.evaluate(batch)?.into_array(batch.num_rows())).collect::<Result<Vec<_>>>()?;
        let nulls = columns.iter().filter(|_| !join.nulls_match).map(|column| column.logical_nulls());
        let can_match = nulls.fold(None, |all, nulls| NullBuffer::union(all.as_ref(), nulls.as_ref()));
        Ok(Keys { bytes: (!columns.is_empty()).then(|| converter.convert_columns(&columns)).transpose()?, can_match })
    }

    fn get(&self, row: usize) -> Option<&[u8]> {
        let key = self.bytes.as_ref().map_or(&[][..], |bytes| bytes.row(row).data());
        self.can_match.as_ref().is_none_or(|can_match| can_match.is_valid(row)).then_some(key)
    }
}

/// A batch of the right side, and what its rows look for.
struct Lookups {
    rows: RecordBatch,
    keys: Keys,
    latest_starts: Vec<i128>,
    earliest_ends: Vec<i128>,
    /// How many rows have been looked up.
    done: usize,
}

/// Rows of the left and the right side that match, in the order of the right side.
#[derive(Default)]
struct Pairs {
    left: Vec<u32>,
    right: Vec<u32>,
}

pub(super) struct Probe {
    join: Arc<Join>,
    built: Arc<BuildSide>,
    /// `None` once it has ended.
    input: Option<SendableRecordBatchStream>,
    current: Option<Lookups>,
    /// For each left row, whether it has had a match. Empty for joins that do not ask.
    matched: Vec<bool>,
    /// How many left rows have been seen to after the end of the input.
    settled: usize,
    schema: SchemaRef,
    batch_rows: usize,
}

impl Probe {
    pub(super) fn new(
        join: Arc<Join>,
        built: Arc<BuildSide>,
        input: SendableRecordBatchStream,
        schema: SchemaRef,
        batch_rows: usize,
    ) -> Probe {
        let matched = vec![false; if ends_with_build_rows(join.join_type) { built.rows.num_rows() } else { 0 }];
        Probe { join, built, input: Some(input), current: None, matched, settled: 0, schema, batch_rows }
    }

    pub(super) async fn next(mut self) -> Result<Option<(RecordBatch, Probe)>> {
        loop {
            // The place at which a stopped query ends.
            tokio::task::coop::consume_budget().await;
            let batch = if let Some(mut lookups) = self.current.take().filter(|it| it.done < it.rows.num_rows()) {
                let batch = self.look_up(&mut lookups)?;
                self.current = Some(lookups);
                batch
            } else if let Some(input) = &mut self.input {
                match input.next().await.transpose()? {
                    Some(rows) => self.current = Some(self.prepare(rows)?),
                    None => self.input = None,
                }
                continue;
            } else if self.settled < self.matched.len() {
                self.settle_left_rows()?
            } else {
                return Ok(None);
            };
            if batch.num_rows() > 0 {
                return Ok(Some((batch, self)));
            }
        }
    }

    fn prepare(&self, rows: RecordBatch) -> Result<Lookups> {
        Ok(Lookups {
            keys: Keys::of(self.join.keys.iter().map(|(_, key)| key), &rows, &self.built.converter, &self.join)?,
            latest_starts: self.join.starts_before.highs(&rows)?,
            earliest_ends: self.join.ends_after.lows(&rows)?,
            rows,
            done: 0,
        })
    }

    /// Joins the next right rows.
    fn look_up(&mut self, lookups: &mut Lookups) -> Result<RecordBatch> {
        let first = lookups.done;
        let candidates = self.candidates(lookups);
        let pairs = self.apply_rest(candidates, &lookups.rows)?;
        if !self.matched.is_empty() {
            pairs.left.iter().for_each(|&row| self.matched[row as usize] = true);
        }
        self.rows_for(pairs, &lookups.rows, first as u32..lookups.done as u32)
    }

    /// All the candidates of as many right rows as fill a batch.
    fn candidates(&self, lookups: &mut Lookups) -> Pairs {
        let is_one_enough = self.join.rest.is_none()
            && matches!(self.join.join_type, JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark);
        let mut pairs = Pairs::default();
        let mut last_key: Option<&[u8]> = None;
        let mut index: Option<&SpanIndex> = None;
        let end = lookups.rows.num_rows().min(lookups.done + self.batch_rows);
        while lookups.done < end && pairs.left.len() < self.batch_rows {
            let (row, known) = (lookups.done, pairs.left.len());
            let key = lookups.keys.get(row);
            if key != last_key {
                last_key = key;
                index = key.and_then(|key| self.built.indexes.get(key));
            }
            if let Some(index) = index {
                let found = index.find(lookups.latest_starts[row], lookups.earliest_ends[row]);
                pairs.left.extend(found.take(if is_one_enough { 1 } else { usize::MAX }));
            }
            match self.join.keeps_left_order {
                true => pairs.left[known..].sort_unstable(),
                false => pairs.left[known..].reverse(),
            }
            pairs.right.resize(pairs.left.len(), row as u32);
            lookups.done += 1;
        }
        pairs
    }

    fn apply_rest(&self, pairs: Pairs, right: &RecordBatch) -> Result<Pairs> {
        let Some(rest) = self.join.rest.as_ref().filter(|_| !pairs.left.is_empty()) else { return Ok(pairs) };
        let picks = Picks {
            left: Some(pairs.left.clone().into()),
            right: Some((right, pairs.right.clone().into())),
            marks: None,
        };
        let batch = self.assemble(&picks, rest.column_indices(), rest.schema())?;
        let verdicts = rest.expression().evaluate(&batch)?.into_array(batch.num_rows())?;
        let verdicts = as_boolean_array(&verdicts)?;
        let passed = |rows: Vec<u32>| {
            rows.into_iter().zip(verdicts).filter(|(_, it)| *it == Some(true)).map(|(row, _)| row).collect()
        };
        Ok(Pairs { left: passed(pairs.left), right: passed(pairs.right) })
    }

    /// What the join gives for the right rows `rows`, whose matches are `pairs`.
    fn rows_for(&self, pairs: Pairs, batch: &RecordBatch, rows: Range<u32>) -> Result<RecordBatch> {
        let has_match = |row: &u32| pairs.right.binary_search(row).is_ok();
        let (left, right, marks) = match self.join.join_type {
            JoinType::Inner | JoinType::Left => (Some(pairs.left.into()), pairs.right, None),
            JoinType::Right | JoinType::Full => {
                let lone = rows.filter(|row| !has_match(row)).map(|row| (None, row));
                let matches = pairs.left.iter().copied().map(Some).zip(pairs.right.iter().copied());
                let mut all: Vec<(Option<u32>, u32)> = matches.chain(lone).collect();
                all.sort_by_key(|(_, right)| *right);
                let (left, right): (Vec<_>, _) = all.into_iter().unzip();
                (Some(left.into()), right, None)
            }
            JoinType::RightSemi => (None, rows.filter(has_match).collect(), None),
            JoinType::RightAnti => (None, rows.filter(|row| !has_match(row)).collect(), None),
            JoinType::RightMark => (None, rows.clone().collect(), Some(rows.map(|row| has_match(&row)).collect())),
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => {
                return Ok(RecordBatch::new_empty(self.schema.clone()));
            }
        };
        self.assemble(&Picks { left, right: Some((batch, right.into())), marks }, &self.join.columns, &self.schema)
    }

    /// What the join gives for the next left rows, now that all their matches are known.
    fn settle_left_rows(&mut self) -> Result<RecordBatch> {
        let rows = self.settled..self.matched.len().min(self.settled + self.batch_rows);
        self.settled = rows.end;
        let is_given = |row: &usize| match self.join.join_type {
            JoinType::LeftMark => true,
            JoinType::LeftSemi => self.matched[*row],
            _ => !self.matched[*row],
        };
        let left = UInt32Array::from_iter_values(rows.clone().filter(is_given).map(|row| row as u32));
        let picks = Picks { left: Some(left), right: None, marks: Some(self.matched[rows].to_vec()) };
        self.assemble(&picks, &self.join.columns, &self.schema)
    }

    fn assemble(&self, picks: &Picks, columns: &[ColumnIndex], schema: &SchemaRef) -> Result<RecordBatch> {
        let count = picks.left.as_ref().or(picks.right.as_ref().map(|(_, rows)| rows)).map_or(0, Array::len);
        let mut arrays: Vec<ArrayRef> = Vec::with_capacity(columns.len());
        for (column, field) in columns.iter().zip(schema.fields()) {
            arrays.push(match (column.side, picks) {
                (JoinSide::Left, Picks { left: Some(rows), .. }) if rows.null_count() < count => {
                    take(self.built.rows.column(column.index), rows, None)?
                }
                (JoinSide::Right, Picks { right: Some((batch, rows)), .. }) => {
                    take(batch.column(column.index), rows, None)?
                }
                (JoinSide::None, Picks { marks: Some(marks), .. }) => Arc::new(BooleanArray::from(marks.clone())),
                _ => new_null_array(field.data_type(), count),
            });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options)?)
    }
}

/// The rows to take from each side for a batch. A side without any is all NULL.
struct Picks<'a> {
    left: Option<UInt32Array>,
    right: Option<(&'a RecordBatch, UInt32Array)>,
    /// For a mark join, whether each row has a match.
    marks: Option<Vec<bool>>,
}
