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

#[cfg(not(feature = "cluster"))]
pub(crate) use absent::{execute, run_executor, run_scheduler};
#[cfg(feature = "cluster")]
pub(crate) use {
    client::execute,
    nodes::{run_executor, run_scheduler},
};
