//! Turns Kubernetes and OpenShift CI logs into Parquet, and answers SQL about them.
//!
//! Most people want the `logquet` command. A program that embeds it opens a [`Store`], adds logs, and asks
//! DataFusion about them:
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let store = logquet::Store::open("logquet-data");
//! store.ingest(["job-folder"], &logquet::IngestOptions::default())?;
//! let context = store.session_context().await?;
//! context.sql("SELECT name FROM test_outcomes WHERE outcome = 'failed'").await?.show().await?;
//! # Ok(())
//! # }
//! ```

mod api;
mod app;
mod cli;
mod cloud;
mod cluster;
mod display;
mod engine;
mod error;
mod failures;
mod folders;
mod ingest;
mod interrupt;
mod merge;
mod model;
mod parallel;
mod parse;
mod queries;
mod render;
mod repl;
mod report;
mod schema;
mod source;
mod store;
mod text;

pub use api::{Error, IngestOptions, Ingested, Store};
#[doc(hidden)]
pub use cli::run_command_line;
pub use datafusion;
pub use error::ErrorKind;
