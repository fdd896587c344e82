//! Masks what looks like a credential. Public CI logs hold some, and a report is made to be passed on.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(super) const MASK: &str = "[masked]";
/// A shorter value is no token.
const TOKEN_BYTES: usize = 16;

/// Each alternative is either all secret, or has one group that is.
static BY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x)
          eyJ[\w-]{12,}(?:\.[\w-]+){0,2}
        | sha256~[\w-]{16,}
        | (?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|ya29\.|AIza|sk-|hvs\.)[\w.-]{20,}
        | (?-u:\b)(?:AKIA|ASIA)[A-Z0-9]{16}
        | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----(?s:.*?)(?:-----END[A-Z\x20]*-----|$)
        | ^(?:\s*[A-Za-z0-9+/=]+\n)+\s*-----END[A-Z\x20]*PRIVATE\x20KEY-----
        | ://[^\s/:@]+:([^\s/@]+)@
        | (?i:passw(?:or)?d\\?["']?\s?[=:]|authorization\\?["']?:\s?\\?["']?(?:basic|bearer))
          \s?\\?["']?([^\s"'\\&,]{4,})
        "#,
    )
});

/// The value of a key that names a secret. Its digit tells a token from the next word of a sentence.
static BY_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x)
        (?i:bearer|token|[_-]secret|clientsecret|(?:api|access|secret|account)[_-]?key|key-data|signature|[?&]sig|"auth)
        (?:\\?["']?\s?[=:]\s?|\s)\\?["']?([\w.~+/%=-]*[0-9][\w.~+/%=-]*)
        "#,
    )
});

fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\w", "A-Za-z0-9_")).expect("a valid regex")
}

/// Two passes, each of which reads the text once.
pub(super) fn mask(text: &str) -> Cow<'_, str> {
    match replace(&BY_SHAPE, text, 0) {
        Cow::Borrowed(text) => replace(&BY_NAME, text, TOKEN_BYTES),
        Cow::Owned(text) => Cow::Owned(replace(&BY_NAME, &text, TOKEN_BYTES).into_owned()),
    }
}

fn replace<'a>(secrets: &Regex, text: &'a str, least_bytes: usize) -> Cow<'a, str> {
    secrets.replace_all(text, |found: &Captures| {
        let whole = found.get_match();
        let secret = found.iter().skip(1).flatten().next().unwrap_or(whole);
        let shown = if secret.len() < least_bytes { secret.as_str() } else { MASK };
        format!("{}{shown}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        let filler = "aB3".repeat(12);
        for (text, expected) in [
            (format!("got eyJ{filler}.{filler}.{filler} back"), "got [masked] back"),
            (format!("oc login --token=sha256~{filler}"), "oc login --token=[masked]"),
            (format!("token sha~ sha256~{filler}."), "token sha~ [masked]."),
            (format!("token: eyJ{}", "ab".repeat(12)), "token: [masked]"),
            (format!("Authorization: Bearer {filler}"), "Authorization: Bearer [masked]"),
            (format!("clone with ghp_{filler} failed"), "clone with [masked] failed"),
            (format!("AKIA{}", "Q".repeat(16)), "[masked]"),
            (format!(r#"{{\"access_token\":\"{filler}\"}}"#), r#"{\"access_token\":\"[masked]\"}"#),
            (format!("/a?X-Amz-Signature={filler}&b=1"), "/a?X-Amz-Signature=[masked]&b=1"),
            (format!("-----BEGIN RSA PRIVATE KEY-----\n{filler}\ncut off"), "[masked]"),
            (format!("{filler}\n{filler}\n-----END PRIVATE KEY-----\nafter"), "[masked]\nafter"),
            (format!("{}{filler}", "token=".repeat(200_000)), "token=[masked]"),
            ("https://ci:hunter2@example.test/x".to_owned(), "https://ci:[masked]@example.test/x"),
            ("PASSWORD=hunter2 user=ci".to_owned(), "PASSWORD=[masked] user=ci"),
        ] {
            assert_eq!(mask(&text), expected);
        }
    }

    #[test]
    fn names_and_prose_are_kept() {
        for text in [
            "invalid bearer token, service account token has been invalidated",
            "failed to fetch token: serviceaccounts-are-missing",
            r#"secret="openshift-etcd/etcd-serving-master-0" not found"#,
            "image@sha256:9e71afa828f820ece9d26153a3ba52ea",
            "disk-pressure-on-a-node-with-a-long-name",
            "https://api.example.test:6443/users/ci@example.test",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
