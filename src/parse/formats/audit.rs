//! The apiserver's audit log: a JSON object for each stage of each request.

use chrono_tz::Tz;

use super::json::{self, Fields, add_field};
use crate::model::to_seconds;
use crate::parse::record::{Record, set};

/// Small objects whose members become fields, such as `user.username`.
const FLATTENED: [&str; 5] = ["user", "impersonatedUser", "objectRef", "responseStatus", "annotations"];

pub(super) fn read(fields: &Fields<'_>, record: &mut Record) -> bool {
    if !fields.has("auditID") || !fields.has("stage") {
        return false;
    }
    record.format = "audit".into();
    let received = fields.stamp("requestReceivedTimestamp");
    let staged = fields.stamp("stageTimestamp");
    record.stamp = staged.or(received).or_else(|| fields.stamp("timestamp"));
    if let (Some(from), Some(to)) = (received, staged)
        && fields.text("stage") != "RequestReceived"
    {
        record.duration_s = to.in_zone(Tz::UTC).zip(from.in_zone(Tz::UTC)).map(|(to, from)| to_seconds(to - from));
    }
    let (verb, uri) = (fields.text("verb"), fields.text("requestURI"));
    record.message.extend([&*verb, " ", &*uri]);
    record.attrs.extend([("verb", verb), ("requestURI", uri)]);
    let mut path = String::new();
    for (key, value) in fields {
        if FLATTENED.contains(&key)
            && let Some(members) = json::fields(value)
        {
            for (member, value) in &members {
                path.clear();
                path.extend([key, ".", member]);
                add_field(&path, &json::text(value), record);
            }
        } else if !matches!(key, "verb" | "requestURI" | "stageTimestamp") {
            add_field(key, &json::text(value), record);
        }
    }
    let field = |key| record.attrs.get(key).unwrap_or_default();
    let kind = match field("objectRef.resource") {
        "pods" => "Pod",
        "nodes" => "Node",
        _ => "",
    };
    record.about.set_object(kind, field("objectRef.namespace"), field("objectRef.name"), "");
    set(&mut record.reason, field("responseStatus.reason"));
    true
}

#[cfg(test)]
mod tests {
    use super::super::{json, read_line};

    #[test]
    fn a_finished_request() {
        let line = r#"{"level":"Metadata","auditID":"a","stage":"ResponseComplete","requestURI":"/p","verb":"get","user":{"username":"ops"},"objectRef":{"resource":"pods","namespace":"shop","name":"till"},"requestReceivedTimestamp":"2024-03-09T10:00:00.000000Z","stageTimestamp":"2024-03-09T10:00:01.250000Z"}"#;
        let record = read_line(&json::FORMAT, line).unwrap();
        assert_eq!(
            (record.duration_s, record.level, record.attrs.get("user.username")),
            (Some(1.25), None, Some("ops"))
        );
        assert_eq!((record.about.namespace.as_str(), record.about.pod.as_str()), ("shop", "till"));
        assert!(record.message.starts_with("get /p level=Metadata"));
    }
}
