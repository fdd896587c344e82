//! Clients for each kind of address, set up from the user's environment.

mod amazon;
mod google;
mod login;
mod pages;
mod transport;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use self::login::Login;
use self::transport::Transport;
use super::address::{Address, Cloud};
use super::{Connection, cause, shown};

/// Unless this is set, no request goes to a metadata address: off the cloud it hangs, and on it lends a machine's rights.
const INSTANCE_CREDENTIALS: &str = "LOGQUET_INSTANCE_CREDENTIALS";

/// Looks up a variable of the environment. An empty one counts as unset.
type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The buckets in use, each with the region that it was found in. Their requests share a token.
type InUse = BTreeMap<(String, Option<String>), Weak<Connection>>;
static IN_USE: Mutex<InUse> = Mutex::new(BTreeMap::new());

pub(super) fn connect(address: &Address) -> Result<Arc<Connection>> {
    let Address::Bucket { cloud, bucket, .. } = address else { return new_connection(address) };
    let key = (format!("{cloud:?} {bucket}"), amazon::found_region(bucket));
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(connection) = in_use.get(&key).and_then(Weak::upgrade) {
        return Ok(connection);
    }
    let connection = new_connection(address)?;
    in_use.insert(key, Arc::downgrade(&connection));
    Ok(connection)
}

fn new_connection(address: &Address) -> Result<Arc<Connection>> {
    let environment = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let store: object_store::Result<Arc<dyn ObjectStore>> = match address {
        Address::Bucket { cloud: Cloud::Amazon, bucket, .. } => {
            let mut builder = amazon::builder(&environment)?.with_bucket_name(bucket).with_retry(retries());
            if let Some(region) = amazon::found_region(bucket) {
                builder = builder.with_region(region);
            }
            let transport = Transport::Amazon { bucket: bucket.clone() };
            builder.with_http_connector(transport).build().map(|store| Arc::new(store) as _)
        }
        Address::Bucket { cloud: Cloud::Google, bucket, .. } => {
            let login = Arc::new(Login::new(bucket, google::token_url(&environment)));
            let builder = google::builder(&environment)?.with_bucket_name(bucket).with_retry(retries());
            let builder = builder.with_http_connector(Transport::Google(Arc::clone(&login)));
            google::build(builder, login).map(|store| Arc::new(store) as _)
        }
        Address::Web(url) => {
            let builder = HttpBuilder::new().with_url(address.place()).with_retry(retries());
            builder.with_http_connector(Transport::Web(url.clone())).build().map(|store| Arc::new(store) as _)
        }
    };
    // Only the innermost cause: the outer ones quote settings, which may be secrets put in the wrong variable.
    let store = store
        .map_err(|error| anyhow!("cannot use the credentials and settings in the environment: {}", cause(&error)))?;
    Ok(Arc::new(Connection { store, outages: Default::default() }))
}

fn retries() -> RetryConfig {
    RetryConfig {
        backoff: BackoffConfig {
            init_backoff: Duration::from_millis(200),
            max_backoff: Duration::from_secs(3),
            base: 3.,
        },
        max_retries: 4,
        // Counted from the first byte, and a long download should be resumed like a short one.
        retry_timeout: Duration::MAX,
    }
}

/// An endpoint as a URL that object_store can add to. It panics at any other.
fn endpoint(given: &str, usual_scheme: &str) -> Result<String> {
    let given = if given.contains("://") { given.to_owned() } else { format!("{usual_scheme}://{given}") };
    let url = url::Url::parse(&given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    Ok(shown(url.with_context(|| format!("the endpoint {} is no valid URL", shown(&given)))?.as_str()))
}

fn is_set(environment: Environment<'_>, name: &str) -> bool {
    environment(name).is_some_and(|value| !["0", "false", "no", "off"].contains(&value.to_ascii_lowercase().as_str()))
}

#[cfg(test)]
fn environment_of<'a>(variables: &'a [(&str, &str)]) -> impl Fn(&str) -> Option<String> + 'a {
    |wanted| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).to_owned())
}
