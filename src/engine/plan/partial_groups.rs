//! Groups the rows of one partition, with two shortcuts that DataFusion lacks.
//!
//! Text from a dictionary has the same 16-byte view wherever it is equal. So of the levels `info info error info`, only
//! the first `info` and the `error` are hashed and looked up as text.
//!
//! Where nearly every row is a group of its own, as with `GROUP BY ts`, grouping a partition gains nothing, and the
//! rest of its rows are passed on as they are.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringViewArray, UInt32Array};
use arrow::compute::take_arrays;
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use super::final_groups::{grouping, is_hashed};
use super::stand_in::{Batches, Job, Method, StandInExec};

/// After so many rows it shows whether grouping pays.
const TRIAL_ROWS: usize = if cfg!(test) { 32 } else { 16 << 10 };

static METHOD: Method = Method { label: "Partition", run };

pub(super) fn replacing(step: &Plan) -> Option<StandInExec> {
    let grouping = step.downcast_ref::<AggregateExec>()?;
    let is_wanted = *grouping.mode() == AggregateMode::Partial
        && is_hashed(grouping)
        && grouping.group_expr().is_single()
        && grouping.aggr_expr().iter().all(|call| call.groups_accumulator_supported() && call.order_bys().is_empty());
    is_wanted.then(|| StandInExec::new(step.clone(), &METHOD))
}

fn run(job: Job, input: SendableRecordBatchStream) -> Result<Batches> {
    let batch_rows = job.batch_rows();
    let slices = input.map_ok(move |batch| {
        let (rows, starts) = (batch.num_rows(), (0..batch.num_rows()).step_by(batch_rows));
        stream::iter(starts.map(move |start| Ok(batch.slice(start, batch_rows.min(rows - start)))))
    });
    let partition = Partition {
        input: Some(slices.try_flatten().boxed()),
        groups: Groups::new(&job)?,
        memory: MemoryConsumer::new("groups").with_can_spill(true).register(job.context.memory_pool()),
        passes_rows_on: false,
        job,
    };
    Ok(stream::try_unfold(partition, Partition::next).boxed())
}

struct Partition {
    job: Job,
    /// `None` once it has ended.
    input: Option<Batches>,
    groups: Groups,
    memory: MemoryReservation,
    passes_rows_on: bool,
}

impl Partition {
    async fn next(mut self) -> Result<Option<(RecordBatch, Partition)>> {
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else {
                self.input = None;
                break;
            };
            if self.passes_rows_on {
                return Ok(Some((self.groups.one_for_each_row(&self.job, &batch)?, self)));
            }
            self.groups.add(&self.job, &batch)?;
            let (rows, groups) = (self.groups.rows, self.groups.keys.len());
            self.passes_rows_on = rows >= TRIAL_ROWS && groups > rows - rows / 32;
            if self.passes_rows_on || self.memory.try_resize(self.groups.size()).is_err() {
                break;
            }
        }
        if self.groups.keys.is_empty() {
            return Ok(None);
        }
        let done = std::mem::replace(&mut self.groups, Groups::new(&self.job)?).finish(&self.job)?;
        self.memory.free();
        Ok(Some((done, self)))
    }
}

struct Groups {
    keys: Box<dyn GroupValues>,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    rows: usize,
    /// Until views turn out to differ even where their text does not.
    goes_by_views: bool,
    /// The group of each row of the latest batch.
    row_groups: Vec<usize>,
}

impl Groups {
    fn new(job: &Job) -> Result<Groups> {
        let step = grouping(job);
        let accumulators = step.aggr_expr().iter().map(|call| call.create_groups_accumulator());
        Ok(Groups {
            keys: new_group_values(step.group_expr().group_schema(&job.input_schema())?, &GroupOrdering::None)?,
            accumulators: accumulators.collect::<Result<_>>()?,
            rows: 0,
            goes_by_views: true,
            row_groups: Vec::new(),
        })
    }

    fn size(&self) -> usize {
        self.keys.size() + self.accumulators.iter().map(|accumulator| accumulator.size()).sum::<usize>()
    }

    fn add(&mut self, job: &Job, batch: &RecordBatch) -> Result<()> {
        let step = grouping(job);
        self.find_groups(&evaluate(&step.group_expr().input_exprs(), batch)?)?;
        for (at, accumulator) in self.accumulators.iter_mut().enumerate() {
            let (arguments, filter) = arguments(step, at, batch)?;
            let filter = filter.as_deref().map(as_boolean_array).transpose()?;
            accumulator.update_batch(&arguments, &self.row_groups, filter, self.keys.len())?;
        }
        self.rows += batch.num_rows();
        Ok(())
    }

    fn find_groups(&mut self, keys: &[ArrayRef]) -> Result<()> {
        let texts: Option<Vec<&StringViewArray>> = keys.iter().map(|key| key.as_string_view_opt()).collect();
        let Some(texts) = texts.filter(|_| self.goes_by_views) else {
            return self.keys.intern(keys, &mut self.row_groups);
        };
        self.row_groups.clear();
        self.row_groups.resize(keys[0].len(), 0);
        let mut first_rows = Vec::new();
        for text in texts {
            first_rows = split_by_view(&mut self.row_groups, text);
        }
        self.goes_by_views = first_rows.len() <= self.row_groups.len().div_ceil(2);
        let mut groups = Vec::new();
        self.keys.intern(&take_arrays(keys, &UInt32Array::from(first_rows), None)?, &mut groups)?;
        self.row_groups.iter_mut().for_each(|class| *class = groups[*class]);
        Ok(())
    }

    fn one_for_each_row(&self, job: &Job, batch: &RecordBatch) -> Result<RecordBatch> {
        let step = grouping(job);
        let mut columns = evaluate(&step.group_expr().input_exprs(), batch)?;
        for (at, accumulator) in self.accumulators.iter().enumerate() {
            let (arguments, filter) = arguments(step, at, batch)?;
            let filter = filter.as_deref().map(as_boolean_array).transpose()?;
            columns.extend(accumulator.convert_to_state(&arguments, filter)?);
        }
        Ok(RecordBatch::try_new(job.plain.schema(), columns)?)
    }

    fn finish(mut self, job: &Job) -> Result<RecordBatch> {
        let mut columns = self.keys.emit(EmitTo::All)?;
        for accumulator in &mut self.accumulators {
            columns.extend(accumulator.state(EmitTo::All)?);
        }
        Ok(RecordBatch::try_new(job.plain.schema(), columns)?)
    }
}

fn evaluate(exprs: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    exprs.iter().map(|expr| expr.evaluate(batch)?.into_array(batch.num_rows())).collect()
}

/// The arguments of one of the step's aggregates, and what its `FILTER` says of each row.
fn arguments(step: &AggregateExec, at: usize, batch: &RecordBatch) -> Result<(Vec<ArrayRef>, Option<ArrayRef>)> {
    let filter = evaluate(step.filter_expr()[at].as_slice(), batch)?.pop();
    let arguments = step.aggr_expr()[at].expressions().into_iter().map(|argument| match &filter {
        // A row that the filter rejects may be one for which the argument fails.
        Some(filter) => argument.evaluate_selection(batch, as_boolean_array(filter)?)?.into_array(batch.num_rows()),
        None => argument.evaluate(batch)?.into_array(batch.num_rows()),
    });
    Ok((arguments.collect::<Result<_>>()?, filter))
}

/// Splits the rows' classes so that those of a class have the same view. Gives the first row of each new class.
fn split_by_view(classes: &mut [usize], text: &StringViewArray) -> Vec<u32> {
    /// No text is this long.
    const NULL: u128 = u128::MAX;
    let nulls = text.nulls().filter(|nulls| nulls.null_count() > 0);
    let mut known: HashMap<(usize, u128), usize> = HashMap::default();
    let mut first_rows = Vec::new();
    let (mut last_key, mut last_class) = ((usize::MAX, NULL), 0);
    for (row, (class, view)) in classes.iter_mut().zip(text.views().iter()).enumerate() {
        let key = (*class, if nulls.is_some_and(|nulls| nulls.is_null(row)) { NULL } else { *view });
        if key != last_key {
            last_key = key;
            last_class = *known.entry(key).or_insert_with(|| {
                first_rows.push(row as u32);
                first_rows.len() - 1
            });
        }
        *class = last_class;
    }
    first_rows
}
