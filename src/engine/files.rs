//! Files as tables: `FROM 'result.parquet'`.

use std::path::Path;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::datasource::file_format::{
    FileFormat, arrow::ArrowFormat, csv::CsvFormat, json::JsonFormat, parquet::ParquetFormat,
};
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use futures::StreamExt;
use url::Url;

use super::SqlError;

/// The table of the local file at `path`, or of all that a pattern such as `out/*.parquet` matches.
pub(super) async fn table(session: &SessionState, path: &str) -> Result<Arc<dyn TableProvider>> {
    let unreadable = |cause: &str| SqlError::new(format!("cannot read '{path}': {cause}")).about(path);
    if path.contains("://") {
        return Err(unreadable("only local files can be tables").with_help("`--store URL` reads a store").into());
    }
    let Some(format) = format(session, path) else {
        let error = unreadable("a table's file ends in .parquet, .csv, .tsv, .json, .jsonl or .arrow");
        return Err(error.with_help("to ask about a log, name it after the query and select from events").into());
    };
    let url = locate(path)?;
    let files = session.runtime_env().object_store(&url)?;
    if !matches!(url.list_all_files(session, files.as_ref(), "").await?.next().await, Some(Ok(_))) {
        return Err(unreadable("there is no such file").into());
    }
    let config = ListingTableConfig::new(url).with_listing_options(ListingOptions::new(format).with_file_extension(""));
    let explain = |error| unreadable(&SqlError::explain(error, "", session).message);
    Ok(Arc::new(ListingTable::try_new(config.infer_schema(session).await.map_err(explain)?)?))
}

/// A file that exists is meant as it stands, though its name looks like a pattern.
fn locate(path: &str) -> Result<ListingTableUrl, DataFusionError> {
    match Path::new(path).canonicalize().ok().and_then(|file| Url::from_file_path(file).ok()) {
        Some(url) => ListingTableUrl::try_new(url, None),
        None => ListingTableUrl::parse(path),
    }
}

fn format(session: &SessionState, path: &str) -> Option<Arc<dyn FileFormat>> {
    let separated = |by| CsvFormat::default().with_has_header(true).with_newlines_in_values(true).with_delimiter(by);
    Some(match Path::new(path).extension()?.to_str()?.to_lowercase().as_str() {
        "parquet" => Arc::new(ParquetFormat::new().with_options(session.default_table_options().parquet)),
        "csv" => Arc::new(separated(b',')),
        "tsv" => Arc::new(separated(b'\t')),
        "json" | "jsonl" | "ndjson" => Arc::new(JsonFormat::default().with_newline_delimited(!is_json_array(path))),
        "arrow" => Arc::new(ArrowFormat),
        _ => return None,
    })
}

fn is_json_array(path: &str) -> bool {
    use std::io::{BufReader, Read};
    let Ok(file) = std::fs::File::open(path) else { return false };
    BufReader::new(file).bytes().map_while(Result::ok).find(|byte| !byte.is_ascii_whitespace()) == Some(b'[')
}
