//! A stand-in for Google Cloud Storage's XML API, S3 and a plain web server, on loopback. Its buckets all hold
//! the same objects: `ci` is open to all, `abroad` wants its own region, and `private` and `moved` refuse.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

const PAGE_SIZE: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quirk {
    /// Stored with `Content-Encoding: gzip`: unpacked for a client that does not accept that.
    GzipEncoded,
    /// Sent without a length or an entity tag, and only in answer to GET.
    Bare,
    Forbidden,
    BusyOnce,
    BusyAlways,
    BreaksOnce,
    BreaksAlways,
    /// Breaks once, and then answers a request for the rest with all of it.
    BreaksAndIgnoresRanges,
}

/// What a request for a later page of a listing gets, in place of the page.
#[derive(Clone, Copy, Debug)]
pub(super) enum PageFault {
    Busy,
    CutOff,
    /// With status 200, as S3 may once it has begun to answer.
    ErrorInBody,
    /// No keys, and a token for the same keys.
    Empty,
}

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) method: String,
    /// Decoded, without the leading slash.
    pub(super) path: String,
    pub(super) query: BTreeMap<String, String>,
    pub(super) headers: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) objects: BTreeMap<String, Vec<u8>>,
    pub(super) quirks: BTreeMap<String, Quirk>,
    /// Used up from the end.
    pub(super) page_faults: Vec<PageFault>,
    /// The status with which a request that has a bearer token is refused.
    pub(super) refuses_tokens: Option<&'static str>,
    /// Where every request is sent on to.
    pub(super) redirect: Option<String>,
    pub(super) requests: Vec<Request>,
    pub(super) bytes_sent: usize,
}

/// Its thread ends with the tests.
pub(super) struct Server {
    pub(super) url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub(super) fn start(objects: impl IntoIterator<Item = (String, Vec<u8>)>) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { objects: objects.into_iter().collect(), ..State::default() }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                std::thread::spawn(move || serve(connection, &state));
            }
        });
        Server { url, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn quirk(&self, key: &str, quirk: Quirk) {
        self.state().quirks.insert(key.into(), quirk);
    }

    /// The names of the objects that were fetched since the last call, sorted.
    pub(super) fn fetched(&self) -> Vec<String> {
        let requests = std::mem::take(&mut self.state().requests).into_iter();
        let gets = requests.filter(|request| request.method == "GET" && request.path.contains('/'));
        let mut names: Vec<String> = gets.map(|request| request.path.rsplit('/').next().unwrap().into()).collect();
        names.sort();
        names
    }
}

fn serve(mut connection: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&connection);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let mut words = first.split(' ');
    let (method, target) = (words.next()?.to_owned(), words.next()?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let request = Request {
        method,
        path: object_store::path::Path::from_url_path(path).ok()?.to_string(),
        query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        headers: lines.filter_map(header).collect(),
    };
    let length = request.headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    reader.read_exact(&mut vec![0; length]).ok()?;
    let mut state = state.lock().unwrap();
    let (head, mut body) = state.answer(&request);
    if request.method == "HEAD" {
        body.clear();
    }
    state.bytes_sent += body.len();
    state.requests.push(request);
    drop(state);
    connection.write_all(&[format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), &body].concat()).ok()
}

/// The status with the headers, and the body.
type Reply = (String, Vec<u8>);

fn xml(status: &str, body: String) -> Reply {
    (format!("{status}\r\nContent-Length: {}", body.len()), body.into_bytes())
}

/// Like the real ones, it repeats the request.
fn error(status: &str, code: &str, request: &Request) -> Reply {
    xml(status, format!("<Error><Code>{code}</Code><CanonicalRequest>{request:?}</CanonicalRequest></Error>"))
}

fn tag(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        if let Some(url) = &self.redirect {
            return xml(&format!("307 Temporary Redirect\r\nLocation: {url}/{}", request.path), String::new());
        }
        let signature = request.headers.get("authorization").map_or("", String::as_str);
        if let Some(status) = self.refuses_tokens.filter(|_| signature.starts_with("Bearer")) {
            return error(status, "AuthenticationRequired", request);
        }
        match request.path.split_once('/').unwrap_or((&request.path, "")) {
            ("token", "expired") => xml("400 Bad Request", r#"{"error": "invalid_grant"}"#.into()),
            ("token", _) => xml("200 OK", r#"{"access_token": "fresh", "expires_in": 3600}"#.into()),
            ("abroad", _) if !signature.contains("/eu-north-1/") => xml(
                "400 Bad Request",
                "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-north-1</Region></Error>".into(),
            ),
            ("ci" | "abroad", "") => self.list(request),
            ("ci" | "abroad", key) => self.get(key, request),
            ("renamed", "") => xml("200 OK", "<ListBucketResult/>".into()),
            ("private", _) => error("403 Forbidden", "AccessDenied", request),
            ("moved", _) => xml("301 Moved Permanently\r\nx-amz-bucket-region: eu-west-3", String::new()),
            _ => error("404 Not Found", "NoSuchBucket", request),
        }
    }

    fn list(&mut self, request: &Request) -> Reply {
        let [prefix, delimiter, token] = ["prefix", "delimiter", "continuation-token"]
            .map(|name| request.query.get(name).cloned().unwrap_or_default());
        let fault = if token.is_empty() { None } else { self.page_faults.pop() };
        // A folder stands for all the keys in it.
        let entry = |key: &'_ String| match key[prefix.len()..].find('/') {
            Some(end) if delimiter == "/" => key[..=prefix.len() + end].to_owned(),
            _ => key.clone(),
        };
        let mut entries: Vec<String> = self.objects.keys().filter(|key| key.starts_with(&prefix)).map(entry).collect();
        entries.dedup();
        entries.retain(|entry| entry.as_str() > token.trim_start_matches('+'));
        let page = &entries[..entries.len().min(PAGE_SIZE)];
        let mut body = String::new();
        for key in page {
            body += &match self.objects.get(key).filter(|_| delimiter.is_empty() || !key[prefix.len()..].contains('/'))
            {
                Some(bytes) => format!(
                    "<Contents><Key>{key}</Key><LastModified>2021-03-09T12:00:00.000Z</LastModified>\
                     <ETag>{}</ETag><Size>{}</Size></Contents>",
                    tag(bytes),
                    bytes.len()
                ),
                None => format!("<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>"),
            };
        }
        let goes_on = |token: &str| {
            format!("<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>")
        };
        if entries.len() > page.len() {
            body += &goes_on(&page[PAGE_SIZE - 1]);
        }
        let listing = |inside: String| xml("200 OK", format!("<ListBucketResult>{inside}</ListBucketResult>"));
        match fault {
            None => listing(body),
            Some(PageFault::Busy) => error("503 Service Unavailable", "SlowDown", request),
            Some(PageFault::ErrorInBody) => error("200 OK", "InternalError", request),
            Some(PageFault::Empty) => listing(goes_on(&format!("+{token}"))),
            Some(PageFault::CutOff) => {
                let (head, whole) = listing(body);
                (head, whole[..whole.len() / 2].to_vec())
            }
        }
    }

    fn get(&self, key: &str, request: &Request) -> Reply {
        let Some(bytes) = self.objects.get(key) else { return error("404 Not Found", "NoSuchKey", request) };
        let is_first = !self.requests.iter().any(|earlier| earlier.path == request.path && earlier.method == "GET");
        let quirk = self.quirks.get(key).copied();
        let mut head = format!("ETag: {}\r\nLast-Modified: Tue, 09 Mar 2021 12:00:00 GMT", tag(bytes));
        match quirk {
            Some(Quirk::Forbidden) => return error("403 Forbidden", "AccessDenied", request),
            Some(Quirk::BusyOnce) if is_first => return error("503 Service Unavailable", "SlowDown", request),
            Some(Quirk::BusyAlways) => return error("503 Service Unavailable", "SlowDown", request),
            Some(Quirk::Bare) if request.method == "GET" => return ("200 OK".into(), bytes.clone()),
            Some(Quirk::Bare) => return xml("405 Method Not Allowed", String::new()),
            Some(Quirk::GzipEncoded) if request.headers.contains_key("accept-encoding") => {
                head += "\r\nContent-Encoding: gzip";
            }
            Some(Quirk::GzipEncoded) => {
                let mut unpacked = Vec::new();
                flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).unwrap();
                return (format!("200 OK\r\n{head}"), unpacked);
            }
            _ => {}
        }
        let range = request.headers.get("range").filter(|_| quirk != Some(Quirk::BreaksAndIgnoresRanges));
        let (status, mut body) = match range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-')) {
            Some((first, last)) => {
                let (first, last) = (first.parse().unwrap(), last.parse().unwrap_or(usize::MAX).min(bytes.len() - 1));
                head += &format!("\r\nContent-Range: bytes {first}-{last}/{}", bytes.len());
                ("206 Partial Content", bytes[first..=last].to_vec())
            }
            None => ("200 OK", bytes.clone()),
        };
        let head = format!("{status}\r\n{head}\r\nContent-Length: {}", body.len());
        let breaks_once = matches!(quirk, Some(Quirk::BreaksOnce | Quirk::BreaksAndIgnoresRanges));
        if quirk == Some(Quirk::BreaksAlways) || breaks_once && is_first {
            body.truncate(body.len() / 2);
        }
        (head, body)
    }
}
