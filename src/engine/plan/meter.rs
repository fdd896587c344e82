//! The rows and the time of one of our steps, for `EXPLAIN ANALYZE`. The time that its inputs take is not its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{Stream, StreamExt, stream};

#[derive(Clone)]
pub(in crate::engine) struct Meter(Arc<Readings>);

struct Readings {
    metrics: BaselineMetrics,
    /// How much of the poll that is under way went to the inputs.
    input_nanos: AtomicU64,
}

impl Meter {
    pub(super) fn new(metrics: &ExecutionPlanMetricsSet, partition: usize) -> Meter {
        Meter(Arc::new(Readings { metrics: BaselineMetrics::new(metrics, partition), input_nanos: AtomicU64::new(0) }))
    }

    pub(super) fn input(&self, mut batches: SendableRecordBatchStream) -> SendableRecordBatchStream {
        let (readings, schema) = (self.0.clone(), batches.schema());
        let timed = stream::poll_fn(move |context| {
            let start = Instant::now();
            let polled = batches.poll_next_unpin(context);
            readings.input_nanos.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
            polled
        });
        Box::pin(RecordBatchStreamAdapter::new(schema, timed))
    }

    pub(super) fn output(
        &self,
        schema: SchemaRef,
        batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
    ) -> SendableRecordBatchStream {
        let (readings, mut batches) = (self.0.clone(), batches.boxed());
        let timed = stream::poll_fn(move |context| {
            let start = Instant::now();
            let polled = batches.poll_next_unpin(context);
            let of_inputs = Duration::from_nanos(readings.input_nanos.swap(0, Ordering::Relaxed));
            readings.metrics.elapsed_compute().add_duration(start.elapsed().saturating_sub(of_inputs));
            readings.metrics.record_poll(polled)
        });
        Box::pin(RecordBatchStreamAdapter::new(schema, timed))
    }

    /// Starts work of the step on whichever thread is free. Dropping the future stops it.
    pub(in crate::engine) fn spawn<T, Work>(&self, work: Work) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        let (time, mut work) = (self.0.metrics.elapsed_compute().clone(), Box::pin(work));
        let task = SpawnedTask::spawn(std::future::poll_fn(move |context| {
            let _timer = time.timer();
            work.as_mut().poll(context)
        }));
        async { task.await.map_err(|panic| DataFusionError::ExecutionJoin(Box::new(panic)))? }
    }
}
