//! The report as one JSON object, for programs. `docs/report.md` lists its members.

use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use super::outline::Entry;
use super::reason::{Failure, Finding};
use super::text::{Time, safe};

#[derive(Serialize)]
struct Object {
    run: String,
    result: Option<String>,
    baseline: Vec<String>,
    failures: Vec<Failure>,
    #[serde(flatten)]
    others: Value,
}

impl Report {
    /// `command_suffix` is what the user gave to name the logs, quoted for a shell.
    pub(crate) fn json(&self, command_suffix: &str) -> String {
        let mut others = json!({
            "url": self.heading.url,
            "counts": self.summary,
            "history": self.findings.shown.iter().map(history).collect::<Vec<_>>(),
            "left_out": {},
            "notes": self.caveats,
        });
        for name in &self.empty_sections {
            others[member(name)] = json!([]);
        }
        for section in &self.sections {
            others[member(section.name)] = section.entries.iter().map(|it| entry(it, command_suffix)).collect();
            if section.total > section.entries.len() {
                others["left_out"][section.name] = json!(section.total - section.entries.len());
            }
        }
        make_safe(&mut others);
        let object = Object {
            run: safe(&self.heading.run),
            result: self.heading.result.as_deref().map(safe),
            baseline: self.baseline.iter().map(|run| safe(run)).collect(),
            failures: self.findings.shown.iter().map(|finding| finding.failure.made_safe()).collect(),
            others,
        };
        serde_json::to_string_pretty(&object).expect("every key is text") + "\n"
    }
}

/// `failures` holds the rows of the table as they are, so their wording stands under another name.
fn member(section: &str) -> &str {
    if section == "failures" { "findings" } else { section }
}

fn history(finding: &Finding) -> Value {
    json!({
        "rank": finding.failure.rank,
        "other_runs": finding.elsewhere.runs,
        "jobs": finding.elsewhere.jobs,
        "since_ts": finding.elsewhere.since.map(Time::rfc_3339),
        "in_baseline": finding.is_in_baseline,
    })
}

fn entry(entry: &Entry, command_suffix: &str) -> Value {
    json!({
        "label": entry.tag,
        "text": entry.text,
        "message": entry.quote,
        "at": entry.place,
        "lines": entry.excerpt.as_ref().map(|excerpt| &excerpt.lines),
        "remark": Some(&entry.remark).filter(|remark| !remark.is_empty()),
        "start_ts": entry.span.map(|(start, _)| start.rfc_3339()),
        "end_ts": entry.span.map(|(_, end)| end.rfc_3339()),
        "during": entry.during.iter().map(|it| self::entry(it, command_suffix)).collect::<Vec<_>>(),
        "command": entry.follow_up.as_ref().map(|follow_up| follow_up.command(command_suffix)),
    })
}

fn make_safe(value: &mut Value) {
    match value {
        Value::String(text) => *text = safe(text),
        Value::Array(values) => values.iter_mut().for_each(make_safe),
        Value::Object(members) => members.values_mut().for_each(make_safe),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
