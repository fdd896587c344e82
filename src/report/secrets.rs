//! Masks what looks like a credential. Public CI logs hold some, and a report is made to be passed on.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[masked]";

/// Each alternative is either all secret, or has one group: the `password`, the `login`, or a `value`
/// that is masked only if it has a digit, which tells a token from the next word of a sentence.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
          eyJ[\w-]{12,}(?:\.[\w-]+){0,2}
        | sha256~[\w-]{16,}
        | (?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|ya29\.|AIza|sk-|hvs\.)[\w.-]{20,}
        | (?-u:\b)(?:AKIA|ASIA)[A-Z0-9]{16}
        | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----(?s:.*?)(?:-----END[A-Z\x20]*-----|$)
        | ://[^\s/:@]+:(?<login>[^\s/@]+)@
        | (?i:passw(?:or)?d\\?["']?\s?[=:]|authorization\\?["']?:\s?\\?["']?(?:basic|bearer))
          \s?\\?["']?(?<password>[^\s"'\\&,]{4,})
        | (?i:bearer|token|[_-]secret|clientsecret|(?:api|access|secret|account)[_-]?key|key-data|signature|[?&]sig|"auth)
          (?:\\?["']?\s?[=:]\s?|\s)\\?["']?(?<value>[\w.~+/%=-]{16,})
    "#;
    Regex::new(&pattern.replace(r"\w", "A-Za-z0-9_")).expect("a valid regex")
});

pub(super) fn mask(text: &str) -> Cow<'_, str> {
    SECRET.replace_all(text, |found: &Captures| {
        let whole = found.get_match();
        let secret = match found.name("value") {
            Some(value) if !value.as_str().contains(|c: char| c.is_ascii_digit()) => {
                return mask_within(whole.as_str());
            }
            value => value.or(found.name("password")).or(found.name("login")).unwrap_or(whole),
        };
        format!("{}{MASK}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
    })
}

/// A value without a digit may still have the shape of a token.
fn mask_within(text: &str) -> String {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    format!("{first}{}", mask(rest))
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
