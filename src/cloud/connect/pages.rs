//! Checks each page of a listing. object_store tries a page again only if it fails before its body, and reads any
//! XML that lacks objects as an empty folder.

use object_store::client::{HttpError, HttpErrorKind, HttpRequest, HttpResponse};

/// A request for one page of a listing.
pub(super) struct PageRequest {
    token: Option<String>,
}

impl PageRequest {
    pub(super) fn of(request: &HttpRequest) -> Option<PageRequest> {
        let query = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
        let value = |name: &str| query.into_iter().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        value("list-type").map(|_| PageRequest { token: value("continuation-token") })
    }

    /// The response with all of its body, or an error that makes object_store ask again.
    pub(super) async fn whole(&self, response: HttpResponse) -> Result<HttpResponse, HttpError> {
        let again = |cause: &str| HttpError::new(HttpErrorKind::Interrupted, std::io::Error::other(cause.to_owned()));
        let (parts, body) = response.into_parts();
        let bytes = body.bytes().await.map_err(|_| again("a page of the listing was cut off"))?;
        match self.fault(&String::from_utf8_lossy(&bytes)) {
            Some(fault) => Err(again(fault)),
            None => Ok(HttpResponse::from_parts(parts, bytes.into())),
        }
    }

    fn fault(&self, page: &str) -> Option<&'static str> {
        let Some((_, inside)) = page.split_once("<ListBucketResult") else { return Some("the reply is no listing") };
        let is_empty_element = inside.split('>').next().is_some_and(|tag| tag.ends_with('/'));
        if !is_empty_element && !inside.contains("</ListBucketResult>") {
            return Some("a page of the listing was cut off");
        }
        let next = element(page, "NextContinuationToken").filter(|token| !token.is_empty());
        if element(page, "IsTruncated") == Some("true") && next.is_none() {
            return Some("the listing has more pages, but does not name the next");
        }
        (next.is_some() && next == self.token.as_deref()).then_some("the listing repeats a page")
    }
}

/// The text of the first element of this name.
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    rest.split_once(&format!("</{name}>")).map(|(text, _)| text.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_whole_and_leads_on() {
        let request = PageRequest { token: Some("a".to_owned()) };
        let page = |inside: &str| format!("<ListBucketResult>{inside}</ListBucketResult>");
        for (text, is_sound) in [
            (page(""), true),
            ("<ListBucketResult xmlns='x'/>".to_owned(), true),
            (page("<IsTruncated>true</IsTruncated><NextContinuationToken>b</NextContinuationToken>"), true),
            (page("<IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken>"), false),
            (page("<IsTruncated>true</IsTruncated><NextMarker>b</NextMarker>"), false),
            ("<ListBucketResult><Contents><Key/>".to_owned(), false),
            ("<Error><Code>InternalError</Code></Error>".to_owned(), false),
        ] {
            assert_eq!(request.fault(&text).is_none(), is_sound, "{text}");
        }
    }
}
