//! Every test that needs the whole program. They share one binary, since each binary links DataFusion again.

mod architecture;
mod browser;
mod choosing;
#[cfg(feature = "cloud")]
mod cloud;
mod cluster;
mod commands;
mod docs;
mod failures;
mod ingest;
mod library;
mod output;
mod page;
mod peers;
mod released;
mod report;
mod sandbox;
mod shell;
mod signals;
mod slt;
mod sources;
mod state;
mod store;
