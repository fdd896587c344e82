//! Logs and stores in S3 and Google Cloud Storage, and files on web servers.

mod address;
#[cfg(feature = "cloud")]
mod connect;
mod download;
mod listing;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow, bail};
use object_store::ObjectStore;
use object_store::path::Path;

use self::address::Address;
pub(crate) use self::address::{is_url, shown};
#[cfg(feature = "cloud")]
use self::connect::connect;
pub(crate) use self::download::Object;
pub(crate) use self::listing::{Folder, children, list};

/// What the user should know of how a server was reached. It is learnt deep in a request, where nothing prints.
static NOTES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A client for one bucket or one file.
struct Connection {
    store: Arc<dyn ObjectStore>,
    /// How many downloads in a row found the server down.
    outages: AtomicUsize,
}

/// The notes since the last call.
pub(crate) fn take_notes() -> Vec<String> {
    std::mem::take(&mut NOTES.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The `gs://` or `s3://` spelling of a URL that leads into a bucket.
pub(crate) fn place_in_bucket(url: &str) -> Option<String> {
    match Address::parse(url).ok()? {
        bucket @ Address::Bucket { .. } => Some(bucket.place()),
        Address::Web(_) => None,
    }
}

#[cfg(not(feature = "cloud"))]
fn connect(_: &Address) -> Result<Arc<Connection>> {
    bail!("this logquet was built without URLs: add `--features cloud` to the `cargo install` that made it")
}

/// The bucket that an `s3://` or `gs://` URL names, and the prefix in it. Sends no request.
pub(crate) fn open(url: &str) -> Result<(Arc<dyn ObjectStore>, Path)> {
    match reach(url)? {
        (connection, Address::Bucket { prefix, .. }) => Ok((Arc::clone(&connection.store), prefix)),
        (_, Address::Web(_)) => bail!("{}: a store is a folder, or an s3:// or gs:// URL", shown(url)),
    }
}

fn reach(url: &str) -> Result<(Arc<Connection>, Address)> {
    let reached = Address::parse(url).and_then(|address| Ok((connect(&address)?, address)));
    reached.map_err(|error| anyhow!("{}: {error:#}", shown(url)))
}

/// Names the URL and the cause of a failed request, in one line.
pub(crate) fn explain(url: &str, error: &object_store::Error) -> anyhow::Error {
    anyhow!("{}: {}", shown(url), cause(error))
}

fn cause(error: &object_store::Error) -> String {
    let chain: Vec<String> = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    let innermost = chain.last().map_or("", String::as_str);
    // object_store keeps the type that holds the status to itself.
    let Some((_, reply)) = innermost.split_once("status code: ") else {
        let is_transport = chain.iter().any(|text| text.starts_with("HTTP error"));
        return if is_transport { format!("the connection failed: {innermost}") } else { innermost.to_owned() };
    };
    let reply = reply.trim_end_matches([':', ' ']);
    match reply.get(..3) {
        _ if reply.contains("NoSuchBucket") => format!("there is no such bucket ({reply})"),
        Some("404") => format!("not found ({reply})"),
        Some("401" | "403") => format!("access was refused ({reply}); check the address and your credentials"),
        _ => format!("the server answered {reply}"),
    }
}
