//! Ballista's scheduler and executor, carrying logquet's functions and steps.

use std::fmt;
use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::config::{BallistaConfig, TaskSchedulingPolicy};
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::serde::protobuf::ShuffleWritePartition;
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use datafusion::error::DataFusionError;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::prelude::SessionConfig;

use super::codec::Codec;
use super::{client, shipped};
use crate::engine::plan::{self, Plan};
use crate::engine::{Settings, SqlError, session};

const HEARTBEAT_SECONDS: u64 = 2;
/// After this long without a heartbeat, an executor's work is given to the others.
const SILENCE_SECONDS: u64 = 15;
/// How long an executor waits for its scheduler to start.
const STARTUP: Duration = Duration::from_secs(10);
/// Stands before an error in hexadecimal, which no layer of quoting on the way to the client changes.
const FAILURE_MARK: &str = "logquet-failure:";

/// Serves until the process is ended.
pub(crate) fn run_scheduler(bind: &str) -> Result<()> {
    let address = resolve(bind).with_context(|| format!("cannot listen on {bind}"))?;
    let session = node_session(&Settings::default())?;
    let config = SchedulerConfig {
        bind_host: address.ip().to_string(),
        bind_port: address.port(),
        external_host: url_host(address.ip()),
        scheduling_policy: TaskSchedulingPolicy::PushStaged,
        executor_timeout_seconds: SILENCE_SECONDS,
        no_executors_grace_period_seconds: SILENCE_SECONDS,
        expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
        override_config_producer: Some(config_producer(&session)),
        override_session_builder: Some(Arc::new(move |config| {
            Ok(SessionStateBuilder::new_from_existing(session.clone()).with_config(config).build())
        })),
        override_physical_codec: Some(Arc::new(Codec::default())),
        ..SchedulerConfig::default()
    };
    let serve =
        async { start_server(BallistaCluster::new_from_config(&config).await?, address, Arc::new(config)).await };
    let served = session::worker_threads(&Settings::default())?.block_on(serve);
    served.map_err(|error| anyhow!("cannot serve on {bind}: {error}"))
}

/// Serves until the process is ended. `bind_host` is the address at which the other nodes and the clients reach it.
pub(crate) fn run_executor(scheduler: &str, bind_host: Option<&str>, settings: &Settings) -> Result<()> {
    let host = bind_host.unwrap_or("127.0.0.1");
    let cannot_listen = || format!("cannot listen on {host}");
    let ip = (host.trim_matches(['[', ']']), 0)
        .to_socket_addrs()
        .with_context(cannot_listen)?
        .next()
        .with_context(cannot_listen)?
        .ip();
    let (scheduler_host, scheduler_port) = scheduler.rsplit_once(':').context("the scheduler is given as HOST:PORT")?;
    await_scheduler(scheduler)?;
    let session = node_session(settings)?;
    let work_folder = match &settings.spill_folder {
        Some(folder) => tempfile::tempdir_in(folder),
        None => tempfile::Builder::new().prefix("logquet-executor-").tempdir(),
    }?;
    let [port, grpc_port] = free_ports(ip).with_context(cannot_listen)?;
    let config = ExecutorProcessConfig {
        bind_host: url_host(ip),
        // Without one, the scheduler uses the address that the executor connects from.
        external_host: (!ip.is_unspecified()).then(|| url_host(ip)),
        port,
        grpc_port,
        scheduler_host: scheduler_host.to_owned(),
        scheduler_port: scheduler_port.parse()?,
        vcores: session::thread_count(settings),
        task_scheduling_policy: TaskSchedulingPolicy::PushStaged,
        work_dir: Some(work_folder.path().to_string_lossy().into_owned()),
        executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
        memory_pool_size: Some(session::memory_limit(settings) as u64),
        override_execution_engine: Some(Arc::new(Refining(DefaultExecutionEngine::new()))),
        override_function_registry: Some(Arc::new(BallistaFunctionRegistry::from(&session))),
        override_config_producer: Some(config_producer(&session)),
        override_physical_codec: Some(Arc::new(Codec::default())),
        ..ExecutorProcessConfig::default()
    };
    let served = session::worker_threads(settings)?.block_on(start_executor_process(Arc::new(config)));
    served.map_err(|error| anyhow!("the executor for {scheduler} failed: {error}"))
}

fn node_session(settings: &Settings) -> Result<SessionState> {
    Ok(session::build(settings, session::Placement::Cluster)?)
}

fn config_producer(session: &SessionState) -> ballista_core::ConfigProducer {
    let config = session.config().clone().with_option_extension(BallistaConfig::default());
    Arc::new(move || config.clone())
}

fn resolve(address: &str) -> Result<SocketAddr> {
    address.to_socket_addrs().context("it is given as HOST:PORT")?.next().context("the host has no address")
}

fn url_host(ip: IpAddr) -> String {
    if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() }
}

/// Ballista must be told its ports before it opens them.
fn free_ports(ip: IpAddr) -> Result<[u16; 2]> {
    let listeners = [TcpListener::bind((ip, 0))?, TcpListener::bind((ip, 0))?];
    Ok([listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port()])
}

fn await_scheduler(scheduler: &str) -> Result<()> {
    let began = Instant::now();
    loop {
        match client::has_executors(scheduler) {
            Err(_) if began.elapsed() < STARTUP => std::thread::sleep(Duration::from_millis(200)),
            answered => return answered.map(drop),
        }
    }
}

/// Gives each stage the steps that a local query has.
struct Refining(DefaultExecutionEngine);

impl ExecutionEngine for Refining {
    fn create_query_stage_exec(
        &self,
        job: JobId,
        stage: usize,
        task: usize,
        partitions: Vec<usize>,
        writer: Plan,
        work_folder: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>, DataFusionError> {
        let body = shipped::unpack(writer.children()[0].clone())?;
        let writer = plan::with_children(writer, vec![body])?;
        Ok(Arc::new(Explaining(self.0.create_query_stage_exec(
            job,
            stage,
            task,
            partitions,
            writer,
            work_folder,
            config,
        )?)))
    }
}

/// Words a task's error as a local query would, while its parts are still at hand.
#[derive(Debug)]
struct Explaining(Arc<dyn QueryStageExecutor>);

#[async_trait]
impl QueryStageExecutor for Explaining {
    async fn execute_query_stage(
        &self,
        task: usize,
        context: Arc<TaskContext>,
    ) -> Result<Vec<ShuffleWritePartition>, DataFusionError> {
        self.0.execute_query_stage(task, context).await.map_err(|error| {
            // The scheduler must recognise rows that went with an executor, to have them made again.
            if format!("{error:?}").contains("FetchFailed") {
                return error;
            }
            let SqlError { message, help, .. } = SqlError::explain(error, "", &SessionStateBuilder::new().build());
            let text = format!("{message}\0{}", help.unwrap_or_default());
            DataFusionError::Execution(format!(
                "{FAILURE_MARK}{}",
                text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>()
            ))
        })
    }

    /// None: the tasks of one stage are refined into different steps, and the scheduler never ends a job whose
    /// tasks differ in their number of metrics.
    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        Vec::new()
    }
}

impl fmt::Display for Explaining {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, formatter)
    }
}

/// The error that an executor put into `report`.
pub(super) fn task_failure(report: &str) -> Option<SqlError> {
    let digits = report.split_once(FAILURE_MARK)?.1.as_bytes().chunks_exact(2);
    let bytes: Vec<u8> = digits.map_while(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect();
    let (message, help) = str::from_utf8(&bytes).ok()?.rsplit_once('\0')?;
    let failure = SqlError::new(message);
    Some(if help.is_empty() { failure } else { failure.with_help(help) })
}
