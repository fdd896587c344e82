//! Stores the example logs, and asks which tests failed: `cargo run --example embed`.

use logquet::{IngestOptions, Store};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(folder.path());
    let ingested = store.ingest([concat!(env!("CARGO_MANIFEST_DIR"), "/examples/jobs")], &IngestOptions::default())?;
    println!("Stored {}", ingested.runs.join(", "));

    let context = store.session_context().await?;
    context
        .sql("SELECT run, name FROM test_outcomes WHERE outcome = 'failed' ORDER BY run, name")
        .await?
        .show()
        .await?;
    Ok(())
}
