//! Every test that needs the whole program. They share one binary, since each binary links DataFusion again.

mod cluster;
#[cfg(feature = "cloud")]
mod cloud;
mod commands;
mod docs;
mod ingest;
mod output;
mod sandbox;
mod shell;
mod signals;
mod store;
mod sources;
