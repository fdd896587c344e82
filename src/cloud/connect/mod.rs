//! Clients for each kind of address, set up from the user's environment.

mod amazon;
mod google;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use self::transport::Transport;
use super::address::{Address, Cloud};
use super::{cause, shown};

/// Unless this is set, no request goes to a metadata address: off the cloud it hangs, and on it lends a machine's rights.
const INSTANCE_CREDENTIALS: &str = "LOGQUET_INSTANCE_CREDENTIALS";

/// Looks up a variable of the environment. An empty one counts as unset.
type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn connect(address: &Address) -> Result<Arc<dyn ObjectStore>> {
    let environment = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let store: object_store::Result<Arc<dyn ObjectStore>> = match address {
        Address::Bucket { cloud: Cloud::Amazon, bucket, .. } => {
            let builder = amazon::builder(&environment)?.with_bucket_name(bucket).with_retry(retries());
            builder.with_http_connector(Transport::Amazon).build().map(|store| Arc::new(store) as _)
        }
        Address::Bucket { cloud: Cloud::Google, bucket, .. } => {
            let builder = google::builder(&environment)?.with_bucket_name(bucket).with_retry(retries());
            builder.with_http_connector(Transport::Google).build().map(|store| Arc::new(store) as _)
        }
        Address::Web(url) => {
            let builder = HttpBuilder::new().with_url(address.place()).with_retry(retries());
            builder.with_http_connector(Transport::Web(url.clone())).build().map(|store| Arc::new(store) as _)
        }
    };
    // Only the innermost cause: the outer ones quote settings, which may be secrets put in the wrong variable.
    store.map_err(|error| anyhow!("cannot use the credentials and settings in the environment: {}", cause(&error)))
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
