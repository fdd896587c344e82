//! Sends a query to a scheduler.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ballista_core::config::BallistaConfig;
use ballista_core::execution_plans::execute_physical_plan;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::{TryStreamExt, stream};

use super::codec::Codec;
use super::shipped;
use crate::engine::SqlError;
use crate::engine::plan::Plan;

const TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) async fn execute(
    scheduler: &str,
    plan: Plan,
    session: &SessionState,
) -> Result<SendableRecordBatchStream, SqlError> {
    let address = scheduler.to_owned();
    if !tokio::task::spawn_blocking(move || has_executors(&address)).await?? {
        let help = format!("start one with `logquet cluster executor --scheduler {scheduler}`");
        return Err(SqlError::new(format!("the scheduler at {scheduler} has no executors")).with_help(help));
    }
    let (url, schema, session_id) = (format!("http://{scheduler}"), plan.schema(), session.session_id().to_owned());
    let config = session.config().clone().with_option_extension(BallistaConfig::default());
    let submit = async move {
        let (ballista, codec) = (BallistaConfig::default(), Arc::new(Codec::default()));
        execute_physical_plan::<PhysicalPlanNode>(url, &ballista, shipped::pack(plan)?, &*codec, session_id, config)
            .await
    };
    let scheduler = scheduler.to_owned();
    let batches = stream::once(submit).try_flatten().map_err(move |error| explain(&error, &scheduler));
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
}

/// Asks the scheduler's health check. A job sent to a scheduler without executors would wait for ever.
pub(super) fn has_executors(scheduler: &str) -> Result<bool> {
    let status = readiness(scheduler).with_context(|| format!("cannot reach the scheduler at {scheduler}"))?;
    match status.split(' ').nth(1) {
        Some("200") => Ok(true),
        Some("503") => Ok(false),
        _ => bail!("what listens at {scheduler} is not a logquet scheduler"),
    }
}

/// The first line of the answer.
fn readiness(scheduler: &str) -> Result<String> {
    let attempts = scheduler
        .to_socket_addrs()
        .context("it is given as HOST:PORT")?
        .map(|it| TcpStream::connect_timeout(&it, TIMEOUT));
    let mut failure = None;
    let connected = attempts.into_iter().find_map(|attempt| attempt.map_err(|error| failure = Some(error)).ok());
    let mut connection = connected.ok_or_else(|| failure.unwrap_or(std::io::ErrorKind::NotFound.into()))?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    connection
        .write_all(format!("GET /readyz HTTP/1.1\r\nHost: {scheduler}\r\nConnection: close\r\n\r\n").as_bytes())?;
    let mut line = Vec::new();
    BufReader::new(std::io::Read::take(connection, 256)).read_until(b'\n', &mut line).context("it does not answer")?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}

/// An executor's error comes as the debug text of all that it passed through.
fn explain(error: &DataFusionError, scheduler: &str) -> DataFusionError {
    let text = error.to_string();
    if text.contains("failed to serialize physical plan") {
        return SqlError::new("this query cannot run on a cluster").with_help("run it without --cluster").into();
    }
    match super::nodes::task_failure(&text) {
        Some(failure) => failure.into(),
        None => SqlError::new(format!("the cluster at {scheduler} failed the query: {}", error.message())).into(),
    }
}
