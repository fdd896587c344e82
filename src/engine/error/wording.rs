//! Rewords the messages that DataFusion gives only as text, and names types as SQL does.

use std::sync::LazyLock;

use arrow::datatypes::DataType;
use datafusion::execution::SessionState;
use regex::{Captures, Regex};

use super::{SqlError, nearest};
use crate::engine::functions;

/// A pattern, then the message, the help and the subject to make of it. The first that matches is used.
const REWORDINGS: [[&str; 4]; 18] = [
    [
        r"Cannot cast string '(?s)(.*)' to value of (.+) type",
        "cannot read '$1' as $2",
        "try_cast(value AS $2) gives NULL where the text is something else",
        "$1",
    ],
    [
        r"Error parsing timestamp from '(?s)(.*)':",
        "cannot read '$1' as a timestamp",
        "write it as '2025-06-11 10:30' or '2025-06-11T10:30:00Z'",
        "$1",
    ],
    [
        r#"Invalid input syntax for type interval: "(.*)""#,
        "cannot read '$1' as a duration",
        "write it as '90s', '1h30m' or '5 minutes'",
        "$1",
    ],
    [
        r#"column "(?:[^".]*\.)?([^"]+)" must appear in the GROUP BY"#,
        "the column '$1' is neither grouped nor aggregated",
        "add it to GROUP BY, write GROUP BY ALL, or pick one with any_value($1)",
        "$1",
    ],
    [r"Divide by zero", "division by zero", "nullif(divisor, 0) makes the result NULL", ""],
    [r"(?s)regex parse error:.*error: ([^\n\x22\\]*)", "the regular expression is not valid: $1", "", ""],
    [r"Cannot infer common argument type for comparison operation (.*)", "cannot compare $1", "", ""],
    [r"Cannot coerce arithmetic expression (.*) to valid types", "cannot compute $1", "CAST changes a type", ""],
    [r"Cannot get result type for temporal operation (.*?):", "cannot compute $1", "", ""],
    [r"There isn't a common type to coerce (.*) and (.*) in (\w+) expression", "$3 takes text, not $1 and $2", "", ""],
    [r"non-boolean predicate .* returning (.*)", "a condition must be true or false, not $1", "", ""],
    [r"Aggregate functions are not allowed in the WHERE", "an aggregate cannot be in WHERE", "use HAVING", ""],
    [r"Substring without for/from", "substr needs a position", "it is called as substr(text, start[, length])", ""],
    [
        r"Failed to coerce then \((.*)\) and else \((.*)\) to common",
        "a CASE cannot give both $1 and $2",
        "CAST changes a type",
        "",
    ],
    [r"Unsupported JOIN operator", "this kind of join is not supported", "", ""],
    [
        r"(?i)window functions? .*not allowed in .*WHERE|logical expression WindowF",
        "a window function cannot be here",
        "use QUALIFY to filter on one",
        "",
    ],
    [
        r"logical expression (?:ScalarSubquery|InSubquery|Exists|OuterReferenceColumn)|Correlated scalar subquery",
        "a subquery cannot refer to the outer query in this way",
        "write it as a join, with GROUP BY or QUALIFY to keep one row",
        "",
    ],
    [r"Unsupported (?:ast node in sqltorel|SQL statement|SQL type)", "this form of SQL is not supported", "", ""],
];

/// Arrow's names of types, and DataFusion's own words, with what to say instead.
const REPLACEMENTS: [(&str, &str); 17] = [
    (r"\b(?:Large)?Utf8(?:View)?\(\x22(.*?)\x22\)", "'$1'"),
    (r"\b(?:U?Int|Float)\d+\((-?[\d.]+)\)", "$1"),
    (r"Map\(\x22\w+\x22: .*?sorted\)", "MAP"),
    (r"\b(?:Large)?Utf8(?:View)?\b|\bString\b", "VARCHAR"),
    (r"\bU?Int64\b", "BIGINT"),
    (r"\bU?Int(?:8|16|32)\b", "INTEGER"),
    (r"\bFloat\d\d\b", "DOUBLE"),
    (r"\bBoolean\b", "BOOLEAN"),
    (r"\bDate\d\d\b", "DATE"),
    (r"\bNull\b", "NULL"),
    (r"\bTimestamp\([^()]*(?:\([^()]*\))?\)", "TIMESTAMP"),
    (r"\b(?:Interval|Duration)\([^()]*\)", "INTERVAL"),
    (r"\bTime\d\d\([^()]*\)", "TIME"),
    (r"\bdatafusion\.public\.|\?table\?\.", ""),
    (r"(?s)\.?\s*This (?:issue )?was likely caused by a bug in DataFusion.*", ""),
    (r"^(?:(?:Arrow|Cast|Compute|Parser|Execution|Internal|External|Invalid argument|Parquet) error: )+", ""),
    (r"DataFusion", "logquet"),
];

static UNKNOWN_FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"Invalid function '([^']+)'|table function '([^']+)' not found"));
static WRONG_ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"No function matches the given name and argument types '(\w+)\((.*)\)'"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

pub(super) fn reword(message: &str, session: &SessionState) -> SqlError {
    if let Some(found) = UNKNOWN_FUNCTION.captures(message) {
        return unknown_function(&fill(&found, "$1$2"), session);
    }
    if let Some(found) = WRONG_ARGUMENTS.captures(message) {
        return wrong_arguments(&found[1], &found[2], session);
    }
    for [pattern, text, help, subject] in REWORDINGS {
        if let Some(found) = regex(pattern).captures(message) {
            let subject = fill(&found, subject);
            // The subject is the user's or the log's, and stays as it is.
            let keep = |text: String| match text.split_once(&subject).filter(|_| subject.len() > 2) {
                Some((before, after)) => format!("{}{subject}{}", plain(before), plain(after)),
                None => plain(&text),
            };
            let help = (!help.is_empty()).then(|| keep(fill(&found, help)));
            return SqlError { help, ..SqlError::new(keep(fill(&found, text))).about(&subject) };
        }
    }
    SqlError::new(uncapitalised(plain(message).trim()))
}

fn fill(found: &Captures, template: &str) -> String {
    let mut text = String::new();
    found.expand(template, &mut text);
    text
}

fn plain(text: &str) -> String {
    REPLACEMENTS.iter().fold(text.to_owned(), |text, (from, to)| regex(from).replace_all(&text, *to).into_owned())
}

/// A sentence without its capital, unless it starts with a word in capitals.
pub(super) fn uncapitalised(text: &str) -> String {
    match text.as_bytes() {
        [first, second, ..] if first.is_ascii_uppercase() && second.is_ascii_lowercase() => {
            format!("{}{}", char::from(first.to_ascii_lowercase()), &text[1..])
        }
        _ => text.to_owned(),
    }
}

fn unknown_function(name: &str, session: &SessionState) -> SqlError {
    let docs = functions::docs(session);
    let help = match nearest(name, docs.iter().map(|doc| doc.name.as_str())) {
        Some(near) => format!("did you mean '{near}'?"),
        None => "`.functions` in the shell lists them".to_owned(),
    };
    SqlError::new(format!("there is no function '{name}'")).with_help(help).about(name)
}

fn wrong_arguments(name: &str, types: &str, session: &SessionState) -> SqlError {
    let advice = match functions::docs(session).into_iter().find(|doc| doc.name == name) {
        _ if types.contains("Duration") => Some("seconds(x) makes a number of a difference of times".to_owned()),
        _ if types.starts_with("Utf8") && ["sum", "avg", "median", "round"].contains(&name) => {
            Some("try_cast(x AS DOUBLE) makes a number of text".to_owned())
        }
        doc => doc.map(|doc| format!("it is called as {}", doc.syntax)),
    };
    SqlError { help: advice, ..SqlError::new(format!("{name} cannot take ({})", plain(types))).about(name) }
}

/// The type as SQL spells it.
pub(crate) fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Timestamp(_, Some(_)) => "TIMESTAMPTZ".to_owned(),
        DataType::Dictionary(_, values) => type_name(values),
        DataType::List(item) | DataType::LargeList(item) => format!("{}[]", type_name(item.data_type())),
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) => {
                let types: Vec<String> = pair.iter().map(|field| type_name(field.data_type())).collect();
                format!("MAP({})", types.join(", "))
            }
            _ => "MAP".to_owned(),
        },
        other => plain(&other.to_string()),
    }
}
