//! Turns DataFusion's errors into ours.

use std::error::Error;

use datafusion::common::{Column, SchemaError};
use datafusion::error::DataFusionError;
use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::parser::ParserError;

use super::{SqlError, nearest, wording};
use crate::engine::sql::{self, text::Position};

/// What other tools call our columns.
const SYNONYMS: [(&str, &str); 10] = [
    ("time", "ts"),
    ("timestamp", "ts"),
    ("date", "ts"),
    ("msg", "message"),
    ("text", "message"),
    ("severity", "level"),
    ("file", "source"),
    ("filename", "source"),
    ("path", "source"),
    ("host", "node"),
];

impl SqlError {
    /// Explains an error that came of planning or running `sql`.
    pub(crate) fn explain(error: DataFusionError, sql: &str, session: &SessionState) -> SqlError {
        let first = error.iter().next().unwrap_or(&error);
        let mut explained = ours(first).unwrap_or_else(|| translate(first.find_root(), sql, session));
        let marked = || first.diagnostic()?.span.and_then(|span| sql::text::bytes(sql, span.start, span.end));
        let named = || sql::text::find(sql, explained.subject.as_deref()?);
        explained.span = explained.span.clone().or_else(marked).or_else(named);
        explained
    }
}

fn ours(error: &DataFusionError) -> Option<SqlError> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |&error| error.source())
        .find_map(|error| error.downcast_ref::<SqlError>().cloned())
}

fn translate(error: &DataFusionError, sql: &str, session: &SessionState) -> SqlError {
    match error {
        DataFusionError::SQL(error, _) => syntax(error, sql),
        DataFusionError::SchemaError(error, _) => schema(error, sql),
        DataFusionError::ResourcesExhausted(text) if text.contains("disk") => {
            SqlError::new("the query needs more temporary disk space than it may use")
        }
        DataFusionError::ResourcesExhausted(_) => SqlError::new("the query needs more memory than it may use")
            .with_help("raise --memory-limit, or filter the rows and columns that it joins or sorts"),
        other => wording::reword(&other.message(), session),
    }
}

fn syntax(error: &ParserError, sql: &str) -> SqlError {
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return SqlError::new("the statement is nested too deeply");
    };
    let (complaint, place) = text.rsplit_once(" at Line: ").unwrap_or((text, ""));
    let position = place.split_once(", Column: ").and_then(|(line, column)| {
        Some(Position { line: line.parse().ok()?, column: column.trim_end_matches('.').parse().ok()? })
    });
    let message = match complaint.strip_prefix("Expected: ").and_then(|rest| rest.rsplit_once(", found: ")) {
        Some((wanted, "EOF")) => format!("syntax error: the statement ends where {wanted} should follow"),
        Some(("end of statement" | "an SQL statement", found)) => format!("syntax error at {found}"),
        Some((wanted, found)) => format!("syntax error at {found}: expected {wanted}"),
        None => format!("syntax error: {}", wording::uncapitalised(complaint)),
    };
    SqlError::new(message).at(sql::text::token_at(sql, position))
}

fn schema(error: &SchemaError, sql: &str) -> SqlError {
    match error {
        SchemaError::FieldNotFound { field, valid_fields } => {
            SqlError::new(format!("there is no column '{}'", field.flat_name()))
                .with_help(column_advice(field, valid_fields, sql))
                .about(&field.name)
        }
        SchemaError::AmbiguousReference { field } => {
            SqlError::new(format!("the column '{}' could be that of more than one table", field.name))
                .with_help(format!("put its table before it, as in e.{}", field.name))
                .about(&field.name)
        }
        SchemaError::DuplicateQualifiedField { qualifier, name } => {
            SqlError::new(format!("the column '{qualifier}.{name}' appears twice"))
                .with_help("give each use of a table its own name with AS")
                .about(qualifier.table())
        }
        SchemaError::DuplicateUnqualifiedField { name } => {
            SqlError::new(format!("the column '{name}' appears twice")).with_help("rename one with AS").about(name)
        }
    }
}

fn column_advice(wanted: &Column, columns: &[Column], sql: &str) -> String {
    let name = wanted.name.as_str();
    if let Some(elsewhere) = columns.iter().find(|column| column.name == name) {
        return format!("did you mean '{}'?", elsewhere.flat_name());
    }
    let mut names: Vec<&str> = Vec::new();
    for column in columns {
        if !names.contains(&column.name.as_str()) {
            names.push(&column.name);
        }
    }
    let synonym = SYNONYMS.iter().find(|(theirs, ours)| *theirs == name && names.contains(ours)).map(|(_, ours)| *ours);
    match synonym.or_else(|| nearest(name, names.iter().copied())) {
        Some(near) => format!("did you mean '{near}'?"),
        None if sql.contains(&format!("\"{name}\"")) => format!("text goes in single quotes: '{name}'"),
        None if names.is_empty() => "the query has no FROM, and text goes in single quotes".to_owned(),
        None if names.contains(&"attrs") => {
            format!("a field of the log is attrs['{name}']; the columns are {}", names.join(", "))
        }
        None => format!("the columns are {}", names.join(", ")),
    }
}
