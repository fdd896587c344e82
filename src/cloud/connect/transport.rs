//! The HTTP client under object_store, which mends what that crate cannot take and hides what it would print.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, HeaderMap, HeaderValue};
use reqwest::StatusCode;
use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, ETAG, LAST_MODIFIED, RANGE};
use reqwest::redirect::Policy;
use url::Url;

use super::amazon;
use super::login::Login;
use super::pages::{PageRequest, element};
use crate::cloud::download::UNKNOWN_SIZE;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A download may take any time, so long as it does not fall silent.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) enum Transport {
    Amazon {
        bucket: String,
    },
    Google(Arc<Login>),
    /// Every request goes to this URL, whose secrets object_store so never sees.
    Web(Url),
}

impl std::fmt::Debug for Transport {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Transport")
    }
}

type Client = LazyLock<Result<reqwest::Client, String>>;

/// They last for the process: to load the system's certificates takes a while.
static CLIENT: Client = LazyLock::new(|| client(Policy::default()));
/// A redirect to another host loses the header `Authorization`, but would take an AWS session token along.
static CLIENT_FOR_SESSIONS: Client = LazyLock::new(|| client(Policy::none()));

fn client(redirects: Policy) -> Result<reqwest::Client, String> {
    let builder = reqwest::Client::builder().user_agent(concat!("logquet/", env!("CARGO_PKG_VERSION")));
    let builder = builder.connect_timeout(CONNECT_TIMEOUT).read_timeout(SILENCE_TIMEOUT).referer(false).http1_only();
    let builder = builder.redirect(redirects).no_gzip().no_brotli().no_zstd().no_deflate();
    builder.build().map_err(|error| error.to_string())
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

fn failure(cause: impl ToString) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, std::io::Error::other(cause.to_string()))
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let has_session = request.headers().contains_key("x-amz-security-token");
        let client = if has_session { &CLIENT_FOR_SESSIONS } else { &CLIENT }.as_ref().map_err(failure)?;
        let wants_range = request.headers().contains_key(RANGE);
        let page = if matches!(self, Transport::Web(_)) { None } else { PageRequest::of(&request) };
        let mut response = match self {
            Transport::Amazon { .. } => HttpService::call(client, request).await?,
            Transport::Google(login) => call_google(client, request, login).await?,
            Transport::Web(url) => {
                // This moves a user and password from the URL into a header.
                let real = client.get(url.clone()).build().map_err(|error| failure(error.without_url()))?;
                *request.uri_mut() = real.url().as_str().parse().map_err(failure)?;
                request.headers_mut().extend(real.headers().clone());
                HttpService::call(client, request).await?
            }
        };
        if !response.status().is_success() {
            return Ok(self.without_echoes(response).await);
        }
        if let Some(page) = page {
            return page.whole(response).await;
        }
        // object_store would append the whole object to the part that it has.
        if wants_range && response.status() != StatusCode::PARTIAL_CONTENT {
            return Err(failure("the server cannot send a part of a file, as is needed to resume a download"));
        }
        complete(response.headers_mut());
        Ok(response)
    }
}

async fn call_google(
    client: &reqwest::Client,
    mut request: HttpRequest,
    login: &Login,
) -> Result<HttpResponse, HttpError> {
    // Nothing is written to a bucket, so this asks for a token.
    if !request.method().is_safe() {
        if let Some(url) = &login.token_url {
            *request.uri_mut() = url.parse().map_err(failure)?;
        }
        return HttpService::call(client, request).await;
    }
    // Or Google would unpack an object stored with gzip encoding, and such a download cannot be resumed.
    if request.uri().query().is_none() {
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let mut unsigned = request.clone();
    if unsigned.headers_mut().remove(AUTHORIZATION).is_none() || login.is_given_up() {
        return HttpService::call(client, unsigned).await;
    }
    let is_refusal = |response: &HttpResponse| matches!(response.status().as_u16(), 401 | 403);
    let signed = HttpService::call(client, request).await?;
    if !is_refusal(&signed) {
        return Ok(signed);
    }
    let response = HttpService::call(client, unsigned).await?;
    if response.status().is_success() {
        login.give_up(&format!("were refused ({})", signed.status()));
    }
    Ok(if is_refusal(&response) { signed } else { response })
}

/// Adds a size and drops a date where object_store would refuse the reply for them.
fn complete(headers: &mut HeaderMap) {
    if !headers.contains_key(CONTENT_LENGTH) {
        let stored = headers.get("x-goog-stored-content-length").cloned();
        headers.insert(CONTENT_LENGTH, stored.unwrap_or(UNKNOWN_SIZE.into()));
    }
    let is_date =
        |value: &HeaderValue| value.to_str().is_ok_and(|text| chrono::DateTime::parse_from_rfc2822(text).is_ok());
    if !headers.get(LAST_MODIFIED).is_some_and(is_date) {
        headers.insert(LAST_MODIFIED, HeaderValue::from_static("Thu, 01 Jan 1970 00:00:00 GMT"));
    }
    if headers.get(ETAG).is_some_and(|tag| tag.to_str().is_err()) {
        headers.remove(ETAG);
    }
}

impl Transport {
    /// Cuts a refusal down to its code. The rest repeats the request, with its key, token and signature.
    async fn without_echoes(&self, response: HttpResponse) -> HttpResponse {
        let (mut parts, body) = response.into_parts();
        let start = body.bytes_stream().try_next().await.ok().flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(&start);
        let code = element(&text, "Code").filter(|code| is_word(code));
        let in_header = parts.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        // It becomes part of a host's name.
        let region = in_header.or(element(&text, "Region")).filter(|region| is_word(region));
        let is_elsewhere = parts.status.is_redirection()
            || matches!(code, Some("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException"));
        let summary = match (self, region) {
            (Transport::Amazon { bucket }, Some(region)) if is_elsewhere => {
                amazon::remember_region(bucket, region);
                parts.status = StatusCode::BAD_REQUEST;
                format!("the bucket is in another region; set AWS_REGION={region}")
            }
            _ => code.unwrap_or_default().to_owned(),
        };
        HttpResponse::from_parts(parts, summary.into())
    }
}

fn is_word(text: &str) -> bool {
    (1..64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
