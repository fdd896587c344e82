//! Listings and downloads for callers that are not async.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::{Builder, Runtime};

use super::address::Address;
use super::{cause, explain, reach, shown};
use crate::model::Micros;

/// The size that stands for a reply without a `Content-Length`, which object_store would refuse.
pub(super) const UNKNOWN_SIZE: u64 = u64::MAX;
/// How much of a download is handed from one thread to the other at once.
const BATCH_BYTES: usize = 512 << 10;
const CANCEL_CHECK: Duration = Duration::from_millis(100);

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).thread_name("download").enable_all().build());

fn wait<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static, cancelled: &AtomicBool) -> Result<T> {
    let runtime = RUNTIME.as_ref().map_err(|error| anyhow!("cannot start the downloads: {error}"))?;
    let (sender, result) = mpsc::sync_channel(1);
    let task = runtime.spawn(async move { sender.send(work.await).is_ok() });
    while !cancelled.load(Ordering::Relaxed) {
        match result.recv_timeout(CANCEL_CHECK) {
            Err(RecvTimeoutError::Timeout) => {}
            received => return Ok(received?),
        }
    }
    task.abort();
    bail!("interrupted")
}

#[derive(Clone)]
pub(crate) struct Object {
    store: Arc<dyn ObjectStore>,
    meta: ObjectMeta,
    /// For messages.
    url: String,
}

/// The canonical spelling of `url`, and the objects below it by their paths. If it is one object, that path is empty.
pub(crate) fn list(url: &str, cancelled: &AtomicBool) -> Result<(String, Vec<(String, Object)>)> {
    let (store, address) = reach(url)?;
    let place = address.place();
    let (listed, prefix) = match address {
        Address::Bucket { prefix, .. } => (wait(list_bucket(Arc::clone(&store), prefix.clone()), cancelled)?, prefix),
        Address::Web(_) => (wait(describe_file(Arc::clone(&store)), cancelled)?, Path::default()),
    };
    let named = if shown(url) == place { place.clone() } else { format!("{} ({place})", shown(url)) };
    let metas = listed.map_err(|error| anyhow!("{named}: {}", cause(&error)))?;
    if metas.is_empty() {
        bail!("{named}: there are no objects under this prefix");
    }
    let objects = metas.into_iter().map(|meta| {
        let path = meta.location.as_ref().get(prefix.as_ref().len()..).unwrap_or_default().trim_start_matches('/');
        let url = if path.is_empty() { place.clone() } else { format!("{place}/{path}") };
        (path.to_owned(), Object { store: Arc::clone(&store), meta, url })
    });
    let objects = objects.collect();
    Ok((place, objects))
}

async fn list_bucket(store: Arc<dyn ObjectStore>, prefix: Path) -> object_store::Result<Vec<ObjectMeta>> {
    let listed = store.list(Some(&prefix)).try_collect().await.map(|metas| without_folders(metas, &prefix));
    let may_be_an_object = match &listed {
        Ok(metas) => metas.is_empty(),
        // An object may be open to those who cannot list its bucket.
        Err(error) => cause(error).starts_with("access was refused"),
    };
    if may_be_an_object
        && !prefix.as_ref().is_empty()
        && let Ok(meta) = store.head(&prefix).await
    {
        return Ok(vec![meta]);
    }
    listed
}

/// Consoles and some sync tools store an empty object for each folder.
fn without_folders(mut metas: Vec<ObjectMeta>, prefix: &Path) -> Vec<ObjectMeta> {
    let mut folders = BTreeSet::from([prefix.to_string()]);
    for meta in &metas {
        let mut path = meta.location.as_ref();
        while let Some((folder, _)) = path.rsplit_once('/').filter(|(folder, _)| !folders.contains(*folder)) {
            folders.insert(folder.to_owned());
            path = folder;
        }
    }
    metas.retain(|meta| meta.size > 0 || !folders.contains(meta.location.as_ref()));
    metas
}

async fn describe_file(store: Arc<dyn ObjectStore>) -> object_store::Result<Vec<ObjectMeta>> {
    let path = Path::default();
    match store.head(&path).await {
        Ok(meta) => Ok(vec![meta]),
        // A signature covers GET alone, and not every server knows HEAD.
        Err(error) if !cause(&error).starts_with("the connection failed") => Ok(vec![store.get(&path).await?.meta]),
        Err(error) => Err(error),
    }
}

impl Object {
    /// As it is stored, if the server says.
    pub(crate) fn size(&self) -> Option<u64> {
        Some(self.meta.size).filter(|size| *size != UNKNOWN_SIZE)
    }

    pub(crate) fn modified(&self) -> Option<Micros> {
        Some(self.meta.last_modified.timestamp_micros()).filter(|modified| *modified > 0)
    }

    /// Changes when the content does.
    pub(crate) fn version(&self) -> Option<String> {
        self.meta.e_tag.as_ref().map(|tag| format!("{tag} {} {:?}", self.meta.size, self.modified()))
    }

    /// Sends its request at the first read. Its errors name the URL.
    pub(crate) fn reader<'a>(&self, cancelled: &'a AtomicBool) -> impl Read + Send + use<'a> {
        let (store, location) = (Arc::clone(&self.store), self.meta.location.clone());
        let body = futures::stream::once(async move { store.get(&location).await.map(|reply| reply.into_stream()) });
        let body = (self.meta.size > 0).then(|| body.try_flatten().boxed());
        Download { body, batch: io::Cursor::default(), url: self.url.clone(), failure: None, cancelled }
    }
}

type Body = BoxStream<'static, object_store::Result<Bytes>>;

struct Download<'a> {
    body: Option<Body>,
    batch: io::Cursor<Vec<u8>>,
    url: String,
    failure: Option<String>,
    cancelled: &'a AtomicBool,
}

/// Some bytes, and the body unless they were its last.
async fn next_batch(mut body: Body) -> object_store::Result<(Vec<u8>, Option<Body>)> {
    let mut batch = Vec::new();
    while let Some(chunk) = body.try_next().await? {
        batch.extend_from_slice(&chunk);
        if batch.len() >= BATCH_BYTES {
            return Ok((batch, Some(body)));
        }
    }
    Ok((batch, None))
}

impl Read for Download<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let is_used_up = self.batch.position() == self.batch.get_ref().len() as u64;
        if let Some(body) = self.body.take_if(|_| is_used_up) {
            let fetched = wait(next_batch(body), self.cancelled);
            match fetched.and_then(|fetched| fetched.map_err(|error| explain(&self.url, &error))) {
                Ok((batch, body)) => (self.batch, self.body) = (io::Cursor::new(batch), body),
                Err(error) => self.failure = Some(error.to_string()),
            }
        }
        match &self.failure {
            Some(failure) => Err(io::Error::other(failure.clone())),
            None => self.batch.read(out),
        }
    }
}
