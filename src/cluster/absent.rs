//! What a build without the feature `cluster` does instead.

use anyhow::{Result, anyhow};
use datafusion::execution::{SendableRecordBatchStream, SessionState};

use crate::engine::plan::Plan;
use crate::engine::{Settings, SqlError};

fn absent() -> anyhow::Error {
    anyhow!("this logquet was built without the cluster: add `--features cluster` to the `cargo install` that made it")
}

pub(crate) fn run_scheduler(_bind: &str) -> Result<()> {
    Err(absent())
}

pub(crate) fn run_executor(_scheduler: &str, _bind_host: Option<&str>, _: &Settings) -> Result<()> {
    Err(absent())
}

pub(crate) async fn execute(
    _scheduler: &str,
    _: Plan,
    _: &SessionState,
) -> Result<SendableRecordBatchStream, SqlError> {
    Err(absent().into())
}
