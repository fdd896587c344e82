//! Keeps the values of Secrets out of the store. In doubt, a value is withheld.
//!
//! ```text
//! {"kind":"Secret","data":{"key":"aHVzaA=="},"metadata":{"annotations":{"owner":"shop","copy":"hush"}}}
//! {"kind":"Secret","data":{"key":null},      "metadata":{"annotations":{"owner":"shop","copy":null}}}
//! ```

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde_json::{Map, Value};

use crate::parse::formats::json::Fields;

const VALUE_KEYS: [&str; 2] = ["data", "stringData"];
/// All else that a Secret has.
const PUBLIC_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];
const PUBLIC_METADATA: [&str; 9] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "selfLink",
];
/// A longer annotation may be a token, or a packed copy of the Secret.
const LONGEST_ANNOTATION: usize = 63;
/// With more, the annotations are withheld rather than compared with each.
const MOST_VALUES: usize = 1_000;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// In JSON or YAML, also inside a string.
static SECRET_KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"kind[\\"']*\s*:[\s\\"']*[Ss]ecret(List)?(?-u:\b)"#));
static VALUE_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|[\s{,"']|\\n)(data|stringData)[\\"']*\s*:"#));
/// Keys that no Secret has.
static OTHER_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[\s{,]"?(spec|status|involvedObject|regarding|auditID|locator)"?\s*:"#));

/// Whether a text has the kind of a Secret, or a key that its values stand under.
pub(in crate::parse) fn shows_in(text: &str) -> bool {
    SECRET_KIND.is_match(text) || VALUE_KEY.is_match(text)
}

/// Whether an object that does not parse could be a Secret. Its kind may be the part that is lost.
pub(in crate::parse) fn may_be_in(damaged: &str) -> bool {
    shows_in(damaged) || !OTHER_KEY.is_match(damaged)
}

/// The JSON without the values of Secrets; `None` if it has none.
pub(super) fn redact(json: &str, fields: &Fields<'_>, kind: Option<&str>) -> Result<Option<String>, &'static str> {
    let kind = kind.unwrap_or_default().to_ascii_lowercase();
    // A kind that is unknown, cut off or garbled may be that of a Secret.
    let is_doubtful = "secret".starts_with(&kind) || !kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_secret = kind == "secret" || fields.has("stringData") || is_doubtful && fields.has("data");
    if !is_secret && !SECRET_KIND.is_match(json) {
        return Ok(None);
    }
    let mut object: Value = serde_json::from_str(json).map_err(|_| "its Secret cannot be told from the rest")?;
    let is_changed = match &mut object {
        Value::Object(secret) if is_secret => {
            redact_secret(secret);
            true
        }
        other => redact_within(other),
    };
    Ok(is_changed.then(|| object.to_string()))
}

/// Templates and policies hold whole Secrets, as objects or as text. Returns whether there was one.
fn redact_within(value: &mut Value) -> bool {
    match value {
        Value::Object(members) if is_secret_with_values(members) => {
            redact_secret(members);
            true
        }
        Value::Object(members) => members.values_mut().map(redact_within).filter(|changed| *changed).count() > 0,
        Value::Array(items) => items.iter_mut().map(redact_within).filter(|changed| *changed).count() > 0,
        Value::String(text) if SECRET_KIND.is_match(text) && VALUE_KEY.is_match(text) => {
            *value = Value::Null;
            true
        }
        _ => false,
    }
}

/// A reference to a Secret has its kind too, but no values.
fn is_secret_with_values(members: &Map<String, Value>) -> bool {
    let kind = members.get("kind").and_then(Value::as_str);
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case("secret"))
        && VALUE_KEYS.iter().any(|key| members.contains_key(*key))
}

fn redact_secret(secret: &mut Map<String, Value>) {
    let mut spellings = Vec::new();
    for (key, member) in secret.iter_mut().filter(|(key, _)| !PUBLIC_KEYS.contains(&key.as_str())) {
        match member {
            Value::Object(values) if VALUE_KEYS.contains(&key.as_str()) => {
                spellings.extend(values.values_mut().map(Value::take).flat_map(spellings_of));
            }
            other => *other = Value::Null,
        }
    }
    let Some(Value::Object(metadata)) = secret.get_mut("metadata") else { return };
    for (key, member) in metadata {
        match (key.as_str(), member) {
            ("annotations", Value::Object(annotations)) => {
                for (key, value) in annotations {
                    if value.as_str().is_none_or(|text| may_repeat_a_value(key, text, &spellings)) {
                        *value = Value::Null;
                    }
                }
            }
            ("labels" | "ownerReferences" | "finalizers", _) => {}
            (key, Value::String(_) | Value::Number(_)) if PUBLIC_METADATA.contains(&key) => {}
            // Such as a value that has lost the key above it.
            (_, member) => *member = Value::Null,
        }
    }
}

/// A value as it is written, and with one layer of Base64 more and less.
fn spellings_of(value: Value) -> Vec<String> {
    let written = match value {
        Value::String(text) => text,
        other => other.to_string(),
    };
    let decoded = STANDARD.decode(written.trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let spellings = [Some(STANDARD.encode(&written)), decoded, Some(written)].into_iter().flatten();
    spellings.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect()
}

/// It may repeat an earlier value, or one that the dump blanked, so to compare is not enough.
fn may_repeat_a_value(key: &str, text: &str, spellings: &[String]) -> bool {
    let key = key.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    text.len() > LONGEST_ANNOTATION
        || text.contains(['{', '\n'])
        || ["value", "token", "password", "applied"].iter().any(|word| key.contains(word))
        || spellings.len() > 3 * MOST_VALUES
        || spellings.iter().any(|value| text.contains(value))
}
