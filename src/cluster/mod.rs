//! Queries on a Ballista cluster, and the cluster's nodes.

mod absent;

pub(crate) use absent::{execute, run_executor, run_scheduler};
