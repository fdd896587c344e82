//! What lies at a URL.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow, bail, ensure};
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{Attribute, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::address::Address;
use super::download::{Object, wait};
use super::{Connection, cause, reach, shown};

const FORMS_THAT_WORK: &str = "\
    a Prow job's page (https://HOST/view/gs/BUCKET/logs/JOB/BUILD), its history (https://HOST/job-history/gs/BUCKET/...), \
    gs://BUCKET/PREFIX, s3://BUCKET/PREFIX, or the address of one raw log or archive";
/// How much of a reply tells a web page from a log.
const START_BYTES: usize = 1024;

/// What is directly in a folder of a bucket. Later requests share its connection for as long as it is kept.
pub(crate) struct Folder {
    pub(crate) folders: Vec<String>,
    pub(crate) objects: BTreeMap<String, Object>,
    _connection: Arc<Connection>,
}

impl Folder {
    pub(crate) fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.objects.is_empty()
    }
}

/// Where a request went.
struct Reached {
    connection: Arc<Connection>,
    /// The canonical spelling of the URL.
    place: String,
    prefix: Path,
    /// For messages.
    named: String,
}

impl Reached {
    /// The object, with its path below the URL.
    fn object(&self, meta: ObjectMeta) -> (String, Object) {
        let path = meta.location.as_ref().get(self.prefix.as_ref().len()..).unwrap_or_default();
        let path = path.trim_start_matches('/').to_owned();
        let url = if path.is_empty() { self.place.clone() } else { format!("{}/{path}", self.place) };
        (path, Object { connection: Arc::clone(&self.connection), meta, url })
    }
}

/// Sends a request, and once more if the refusal told of the bucket's region.
fn request<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
    url: &str,
    cancelled: &AtomicBool,
    send: impl Fn(Arc<dyn ObjectStore>, Path) -> F,
) -> Result<(Reached, T)> {
    let (mut connection, address) = reach(url)?;
    let place = address.place();
    let named = if shown(url) == place { place.clone() } else { format!("{} ({place})", shown(url)) };
    let prefix = match &address {
        Address::Bucket { prefix, .. } => prefix.clone(),
        Address::Web(_) => Path::default(),
    };
    let mut answer = wait(send(Arc::clone(&connection.store), prefix.clone()), cancelled)?;
    if answer.is_err() && matches!(address, Address::Bucket { .. }) {
        let (newest, _) = reach(url)?;
        if !Arc::ptr_eq(&newest, &connection) {
            connection = newest;
            answer = wait(send(Arc::clone(&connection.store), prefix.clone()), cancelled)?;
        }
    }
    let answer = answer.map_err(|error| anyhow!("{named}: {}", cause(&error)))?;
    Ok((Reached { connection, place, prefix, named }, answer))
}

/// The canonical spelling of `url`, and the objects below it by their paths. If it is one object, that path is empty.
pub(crate) fn list(url: &str, cancelled: &AtomicBool) -> Result<(String, Vec<(String, Object)>)> {
    let (reached, metas) = if super::place_in_bucket(url).is_some() {
        request(url, cancelled, list_bucket)?
    } else {
        let (reached, (meta, is_page)) = request(url, cancelled, describe_file)?;
        ensure!(!is_page, "{} answers with a web page, not a log. Give {FORMS_THAT_WORK}", reached.named);
        (reached, vec![meta])
    };
    if metas.is_empty() {
        bail!("{}: there are no objects under this prefix", reached.named);
    }
    let objects = metas.into_iter().map(|meta| reached.object(meta)).collect();
    Ok((reached.place, objects))
}

/// Lists one level of a bucket.
pub(crate) fn children(url: &str, cancelled: &AtomicBool) -> Result<Folder> {
    let (reached, listed) =
        request(url, cancelled, |store, prefix| async move { store.list_with_delimiter(Some(&prefix)).await })?;
    let objects = without_folders(listed.objects, &reached.prefix).into_iter().map(|meta| reached.object(meta));
    Ok(Folder {
        folders: listed.common_prefixes.iter().filter_map(Path::filename).map(str::to_owned).collect(),
        objects: objects.collect(),
        _connection: reached.connection,
    })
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

/// Also tells whether the file is a web page.
async fn describe_file(store: Arc<dyn ObjectStore>, path: Path) -> object_store::Result<(ObjectMeta, bool)> {
    let may_be_page = |attributes: &object_store::Attributes| {
        attributes.get(&Attribute::ContentType).is_none_or(|kind| kind.to_ascii_lowercase().contains("html"))
    };
    let reply = match store.get_opts(&path, GetOptions { head: true, ..GetOptions::default() }).await {
        Ok(head) if !may_be_page(&head.attributes) => return Ok((head.meta, false)),
        Err(error) if cause(&error).starts_with("the connection failed") => return Err(error),
        // A signature covers GET alone, and not every server knows HEAD.
        Ok(_) | Err(_) => store.get(&path).await?,
    };
    let meta = reply.meta.clone();
    // Some servers call every file HTML, so the content decides.
    let mut body = reply.into_stream();
    let mut start = Vec::new();
    while start.len() < START_BYTES
        && let Some(chunk) = body.try_next().await?
    {
        start.extend(chunk.iter().take(START_BYTES));
    }
    Ok((meta, is_web_page(&String::from_utf8_lossy(&start))))
}

fn is_web_page(start: &str) -> bool {
    let start = start.trim_start_matches('\u{feff}').trim_start().to_ascii_lowercase();
    let opens_with_comment = start.starts_with("<!--") || start.starts_with("<?xml");
    ["<!doctype html", "<html", "<head", "<body", "<meta"]
        .iter()
        .any(|tag| start.starts_with(tag) || opens_with_comment && start.contains(tag) && !start.contains("<testsuite"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_told_by_its_start() {
        for (start, is_page) in [
            ("\n\n<!DOCTYPE html>\n<html>", true),
            ("<!-- built today -->\n<html lang=en>", true),
            ("<?xml version='1.0'?><testsuite><testcase><failure><![CDATA[<html>", false),
            ("curl said: <html>", false),
            ("<6>kernel: up", false),
        ] {
            assert_eq!(is_web_page(start), is_page, "{start}");
        }
    }
}
