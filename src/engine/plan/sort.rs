//! Sorts many rows on all cores. Equal rows keep their order, so the result is the same for any number of threads.
//!
//! Each chunk is sorted by itself. A sample of all chunks gives the keys at which to cut them, and each task merges the
//! pieces between two cuts:
//!
//! ```text
//! chunks    1 4 | 7 9      2 3 | 8       cut at 7
//! tasks     1 2 3 4        7 8 9
//! ```
//!
//! Logs are nearly in order already, which the standard library's merge sort makes use of.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DynComparator, RecordBatch, UInt32Array, make_comparator};
use arrow::buffer::ScalarBuffer;
use arrow::compute::{SortOptions, concat_batches, take_record_batch};
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::sorts::sort::SortExec;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use super::chunks::{self, CHUNK_ROWS, Chunk, Input};
use super::stand_in::{Batches, Job, Method, StandInExec};
use super::{Plan, shrink_to_fit};

const SAMPLES_A_TASK: usize = 64;
/// One row in so many is in the sample.
const SAMPLE_STEP: usize = CHUNK_ROWS / SAMPLES_A_TASK;

static METHOD: Method =
    Method { label: "Parallel", run: |job, input| Ok(stream::once(sort(job, input)).try_flatten().boxed()) };

pub(super) fn replacing(step: &Plan) -> Option<StandInExec> {
    let sort = step.downcast_ref::<SortExec>()?;
    let is_wanted = sort.fetch().is_none()
        && sort.input().output_partitioning().partition_count() == 1
        && !step.schema().fields().is_empty();
    is_wanted.then(|| StandInExec::new(step.clone(), &METHOD))
}

fn ordering(job: &Job) -> &LexOrdering {
    job.plain.downcast_ref::<SortExec>().expect("it stands for a sort").expr()
}

async fn sort(job: Job, input: SendableRecordBatchStream) -> Result<Batches> {
    let (chunks, memory) = match chunks::take_in(&job, input, sort_chunk).await? {
        Input::Chunks(chunks, memory) => (chunks, memory),
        Input::Stream(rows) => return job.leave_to_plain(rows),
    };
    let bounds = Arc::new(Bounds::of(&job, &chunks)?);
    let cutting = chunks.into_iter().enumerate().map(|(number, chunk)| {
        let (own, bounds) = (job.clone(), bounds.clone());
        job.meter.spawn(async move { Ok(Chunk { cuts: bounds.cuts(&own, number, &chunk.rows)?, ..chunk }) })
    });
    let (own, chunks) = (job.clone(), Arc::new(try_join_all(cutting.collect::<Vec<_>>()).await?));
    Ok(chunks::finish(&job, bounds.places.len() + 1, memory, move |task| {
        let (job, chunks) = (own.clone(), chunks.clone());
        async move { merge(&job, &chunks, task) }
    }))
}

/// Keys that are computed are kept after the columns, since one such as `random()` must be computed only once.
fn sort_chunk(job: &Job, rows: RecordBatch) -> Result<Chunk> {
    let mut columns = rows.columns().to_vec();
    for key in ordering(job).iter().filter(|key| !key.expr.is::<Column>()) {
        columns.push(key.expr.evaluate(&rows)?.into_array(rows.num_rows())?);
    }
    let rows = RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|column| ("", column, true)))?;
    let order = sorted(job, &rows)?;
    let rows = if order.is_sorted() { rows } else { take_record_batch(&rows, &UInt32Array::from(order))? };
    Ok(Chunk { rows, cuts: Vec::new() })
}

fn merge(job: &Job, chunks: &[Chunk], task: usize) -> Result<Vec<RecordBatch>> {
    let pieces: Vec<RecordBatch> = chunks.iter().filter_map(|chunk| chunk.share(task)).collect();
    let rows = concat_batches(chunks[0].rows.schema_ref(), &pieces)?;
    let order = if pieces.len() > 1 { sorted(job, &rows)? } else { (0..rows.num_rows() as u32).collect() };
    let schema = job.plain.schema();
    let rows = RecordBatch::try_new(schema.clone(), rows.columns()[..schema.fields().len()].to_vec())?;
    let batch = |places: &[u32]| shrink_to_fit(take_record_batch(&rows, &UInt32Array::from(places.to_vec()))?);
    order.chunks(job.batch_rows()).map(batch).collect()
}

/// The numbers of the rows, in the order of their keys.
fn sorted(job: &Job, rows: &RecordBatch) -> Result<Vec<u32>> {
    let keys = Keys::new(job, rows, rows)?;
    let mut order: Vec<u32> = (0..rows.num_rows() as u32).collect();
    order.sort_by(|left, right| keys.compare(*left as usize, *right as usize));
    Ok(order)
}

/// The first row of each task but the first.
struct Bounds {
    rows: RecordBatch,
    /// The chunk and the row in it that each was taken from, by which even equal rows can be cut apart.
    places: Vec<(usize, usize)>,
}

impl Bounds {
    fn of(job: &Job, chunks: &[Chunk]) -> Result<Bounds> {
        let (mut samples, mut places) = (Vec::new(), Vec::new());
        for (number, chunk) in chunks.iter().enumerate() {
            let rows = UInt32Array::from_iter_values((0..chunk.rows.num_rows() as u32).step_by(SAMPLE_STEP));
            places.extend(rows.values().iter().map(|row| (number, *row as usize)));
            samples.push(take_record_batch(&chunk.rows, &rows)?);
        }
        let sample = concat_batches(chunks[0].rows.schema_ref(), &samples)?;
        let chosen: Vec<u32> = sorted(job, &sample)?.into_iter().step_by(SAMPLES_A_TASK).skip(1).collect();
        let places = chosen.iter().map(|at| places[*at as usize]).collect();
        Ok(Bounds { rows: take_record_batch(&sample, &UInt32Array::from(chosen))?, places })
    }

    fn cuts(&self, job: &Job, chunk: usize, rows: &RecordBatch) -> Result<Vec<usize>> {
        let keys = Keys::new(job, rows, &self.rows)?;
        let mut cuts = vec![0];
        for (bound, place) in self.places.iter().enumerate() {
            let (mut low, mut high) = (cuts[bound], rows.num_rows());
            while low < high {
                let row = low.midpoint(high);
                match keys.compare(row, bound).then((chunk, row).cmp(place)) {
                    Ordering::Less => low = row + 1,
                    _ => high = row,
                }
            }
            cuts.push(low);
        }
        cuts.push(rows.num_rows());
        Ok(cuts)
    }
}

/// Compares a row of one batch with a row of another, or of the same.
struct Keys(Vec<Key>);

struct Key {
    /// Within one column of text, equal views are equal text, which is then not looked at.
    views: Option<ScalarBuffer<u128>>,
    compare: DynComparator,
}

impl Keys {
    fn new(job: &Job, left: &RecordBatch, right: &RecordBatch) -> Result<Keys> {
        let mut computed = job.plain.schema().fields().len()..;
        let keys = ordering(job).iter().map(|key| {
            let at = key.expr.downcast_ref::<Column>().map(Column::index).or_else(|| computed.next()).unwrap_or(0);
            Key::new(left.column(at), right.column(at), key.options)
        });
        keys.collect::<Result<_>>().map(Keys)
    }

    fn compare(&self, left: usize, right: usize) -> Ordering {
        for key in &self.0 {
            if key.views.as_ref().is_some_and(|views| views[left] == views[right]) {
                continue;
            }
            match (key.compare)(left, right) {
                Ordering::Equal => {}
                unequal => return unequal,
            }
        }
        Ordering::Equal
    }
}

impl Key {
    fn new(left: &ArrayRef, right: &ArrayRef, options: SortOptions) -> Result<Key> {
        let text = left.as_string_view_opt().filter(|text| Arc::ptr_eq(left, right) && text.null_count() == 0);
        Ok(Key { views: text.map(|text| text.views().clone()), compare: make_comparator(left, right, options)? })
    }
}
