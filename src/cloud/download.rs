//! Downloads for callers that are not async.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectMeta, ObjectStoreExt};
use tokio::runtime::{Builder, Runtime};

use super::{Connection, cause, explain};
use crate::model::Micros;

/// The size that stands for a reply without a `Content-Length`, which object_store would refuse.
pub(super) const UNKNOWN_SIZE: u64 = u64::MAX;
/// How much of a download is handed from one thread to the other at once.
const BATCH_BYTES: usize = 512 << 10;
/// After so many downloads in a row that found the server down, the rest are not tried: each would take seconds.
const MOST_OUTAGES: usize = 32;
const CANCEL_CHECK: Duration = Duration::from_millis(100);

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).thread_name("download").enable_all().build());

pub(super) fn wait<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
    cancelled: &AtomicBool,
) -> Result<T> {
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
    pub(super) connection: Arc<Connection>,
    pub(super) meta: ObjectMeta,
    /// For messages.
    pub(super) url: String,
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
        let (store, location) = (Arc::clone(&self.connection.store), self.meta.location.clone());
        let body = futures::stream::once(async move { store.get(&location).await.map(|reply| reply.into_stream()) });
        let body = (self.meta.size > 0).then(|| body.try_flatten().boxed());
        let is_down = body.is_some() && self.connection.outages.load(Ordering::Relaxed) >= MOST_OUTAGES;
        Download {
            body: if is_down { None } else { body },
            batch: io::Cursor::default(),
            object: self.clone(),
            failure: is_down.then(|| format!("{}: not tried, since the server is down", self.url)),
            cancelled,
        }
    }
}

type Body = BoxStream<'static, object_store::Result<Bytes>>;

struct Download<'a> {
    body: Option<Body>,
    batch: io::Cursor<Vec<u8>>,
    object: Object,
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

fn is_outage(error: &object_store::Error) -> bool {
    let cause = cause(error);
    cause.starts_with("the connection failed") || cause.starts_with("the server answered 5")
}

impl Read for Download<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let is_used_up = self.batch.position() == self.batch.get_ref().len() as u64;
        if let Some(body) = self.body.take_if(|_| is_used_up) {
            let outages = &self.object.connection.outages;
            match wait(next_batch(body), self.cancelled) {
                Ok(Ok((batch, body))) => {
                    outages.store(0, Ordering::Relaxed);
                    (self.batch, self.body) = (io::Cursor::new(batch), body);
                }
                Ok(Err(error)) => {
                    outages.fetch_add(usize::from(is_outage(&error)), Ordering::Relaxed);
                    self.failure = Some(explain(&self.object.url, &error).to_string());
                }
                Err(error) => self.failure = Some(error.to_string()),
            }
        }
        match &self.failure {
            Some(failure) => Err(io::Error::other(failure.clone())),
            None => self.batch.read(out),
        }
    }
}
