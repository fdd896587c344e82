//! `logquet cluster`

use anyhow::Result;
use clap::{Args, Subcommand};

use super::options::Resources;
use crate::cluster;

const DEFAULT_SCHEDULER: &str = "127.0.0.1:50050";

const EXAMPLES: &str = "\
Ballista has no authentication: whoever reaches a node can read what it can. These commands need a build with the \
cargo feature `cluster`.

Examples:
  logquet cluster scheduler --bind 127.0.0.1:50050
  logquet cluster executor --scheduler 127.0.0.1:50050
  logquet saved flaky-tests --cluster 127.0.0.1:50050 --store /shared/ci-logs";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Cluster {
    #[command(subcommand)]
    node: Node,
}

#[derive(Subcommand)]
enum Node {
    /// Take queries and deal them out to the executors
    #[command(after_help = EXAMPLES)]
    Scheduler {
        /// Where to listen
        #[arg(long, value_name = "HOST:PORT", default_value = DEFAULT_SCHEDULER)]
        bind: String,
    },
    /// Work for a scheduler, on ports that are free
    #[command(after_help = EXAMPLES)]
    Executor {
        /// Where the scheduler listens
        #[arg(long, value_name = "HOST:PORT", default_value = DEFAULT_SCHEDULER)]
        scheduler: String,
        /// The address at which the other nodes reach this one [default: 127.0.0.1]
        #[arg(long, value_name = "HOST")]
        bind: Option<String>,
        #[command(flatten)]
        resources: Resources,
    },
}

impl Cluster {
    pub(super) fn run(self) -> Result<()> {
        #[cfg(feature = "cluster")]
        super::node_log::start();
        match self.node {
            Node::Scheduler { bind } => cluster::run_scheduler(&bind),
            Node::Executor { scheduler, bind, resources } => {
                cluster::run_executor(&scheduler, bind.as_deref(), &resources.settings())
            }
        }
    }
}
