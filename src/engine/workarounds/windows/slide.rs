//! One partition of a window, a batch at a time. It keeps only the rows that a frame may still reach: for
//! `lag(line, 2)` the last two, and for a running sum the last.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::window_state::{PartitionBatchState, WindowAggState};
use datafusion::physical_expr::window::{PartitionBatches, PartitionWindowAggStates, WindowEvalContext};

use super::{Functions, partition_keys, partitions};
use crate::engine::plan::{Job, shrink_to_fit};

pub(super) struct Slide {
    job: Job,
    functions: Functions,
    /// Those of the first row.
    keys: Option<Vec<ArrayRef>>,
    /// Has one entry, with the rows that are kept.
    partition: PartitionBatches,
    /// How many of those have been given out.
    given: usize,
    /// One for each function, each with one entry.
    states: Vec<PartitionWindowAggStates>,
    memory: MemoryReservation,
}

impl Slide {
    pub(super) fn new(job: &Job, functions: Functions, memory: MemoryReservation) -> Slide {
        let partition = [(Vec::new(), PartitionBatchState::new(job.input_schema()))].into_iter().collect();
        let states = functions.iter().map(|_| PartitionWindowAggStates::default()).collect();
        Slide { job: job.clone(), functions, keys: None, partition, given: 0, states, memory }
    }

    /// How many rows at the start of the next batch are still of this partition.
    pub(super) fn rows_of_partition(&mut self, batch: &RecordBatch) -> Result<usize> {
        let keys = partition_keys(&self.functions, &batch.slice(0, 1))?;
        let goes_on = *self.keys.get_or_insert_with(|| keys.clone()) == keys;
        Ok(if goes_on { partitions(&self.functions, batch)?[0].end } else { 0 })
    }

    /// The rows whose results are now known.
    pub(super) fn push(&mut self, batch: &RecordBatch, is_end: bool) -> Result<RecordBatch> {
        self.partition[0].extend(batch)?;
        self.partition[0].is_end = is_end;
        for (function, states) in self.functions.iter().zip(&mut self.states) {
            function.evaluate_stateful(&self.partition, states, &WindowEvalContext::default())?;
        }
        let mut states: Vec<&mut WindowAggState> = self.states.iter_mut().map(|states| &mut states[0].state).collect();
        let rows = &mut self.partition[0].record_batch;

        let known = states.iter().map(|state| state.out_col.len()).min().unwrap_or(0);
        let mut columns = rows.slice(self.given, known).columns().to_vec();
        for state in &mut states {
            columns.push(state.out_col.slice(0, known));
            let rest = state.out_col.slice(known, state.out_col.len() - known);
            state.out_col = rest.as_string_view_opt().map_or(rest.clone(), |text| std::sync::Arc::new(text.gc()));
        }
        self.given += known;

        let passed = states.iter().map(|state| state.window_frame_range.start).fold(self.given, usize::min);
        states.iter_mut().for_each(|state| state.prune_state(passed));
        self.given -= passed;
        *rows = shrink_to_fit(rows.slice(passed, rows.num_rows() - passed))?;
        self.memory.try_resize(rows.get_array_memory_size())?;
        shrink_to_fit(RecordBatch::try_new(self.job.plain.schema(), columns)?)
    }
}
