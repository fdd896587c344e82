//! Queries on a Ballista cluster, and the cluster's nodes.
//!
//! The client plans a query as it would for itself, and sends the finished plan. Ballista cuts it into stages
//! where partitions come together, and each executor refines its stage as a local engine refines a whole plan.

#[cfg(not(feature = "cluster"))]
mod absent;
#[cfg(feature = "cluster")]
mod client;
#[cfg(feature = "cluster")]
mod codec;
#[cfg(feature = "cluster")]
mod nodes;
#[cfg(feature = "cluster")]
mod shipped;

use async_trait::async_trait;
use datafusion::execution::{SendableRecordBatchStream, SessionState};

use crate::engine::plan::Plan;
use crate::engine::{Cluster, SqlError};
#[cfg(not(feature = "cluster"))]
use absent::execute;
#[cfg(not(feature = "cluster"))]
pub(crate) use absent::{run_executor, run_scheduler};
#[cfg(feature = "cluster")]
use client::execute;
#[cfg(feature = "cluster")]
pub(crate) use nodes::{run_executor, run_scheduler};

/// The cluster whose scheduler listens at this `HOST:PORT`.
#[derive(Debug)]
pub(crate) struct Scheduler(pub(crate) String);

#[async_trait]
impl Cluster for Scheduler {
    async fn execute(&self, plan: Plan, session: &SessionState) -> Result<SendableRecordBatchStream, SqlError> {
        execute(&self.0, plan, session).await
    }
}
