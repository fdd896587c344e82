//! Errors as users read them: what is wrong, where in the SQL, and what to try.

mod translate;
mod wording;

use std::fmt;
use std::ops::Range;

use datafusion::error::DataFusionError;
use tokio::task::JoinError;

pub(crate) use wording::type_name;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SqlError {
    pub(crate) message: String,
    /// The bytes of the statement that it is about.
    pub(crate) span: Option<Range<usize>>,
    pub(crate) help: Option<String>,
    /// The fault is in a parameter, not in the SQL or the data.
    pub(crate) is_usage: bool,
    /// There is no store where one was looked for.
    pub(crate) is_missing_store: bool,
    /// A name or text to point at, for an error made far from the statement.
    pub(super) subject: Option<Box<str>>,
}

impl SqlError {
    pub(crate) fn new(message: impl Into<String>) -> SqlError {
        SqlError { message: message.into(), ..SqlError::default() }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> SqlError {
        SqlError { help: Some(help.into()), ..self }
    }

    pub(super) fn at(self, span: Option<Range<usize>>) -> SqlError {
        SqlError { span, ..self }
    }

    pub(super) fn about(self, subject: &str) -> SqlError {
        SqlError { subject: Some(subject.into()), ..self }
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(formatter, "; {help}"))
    }
}

impl std::error::Error for SqlError {}

impl From<SqlError> for DataFusionError {
    fn from(error: SqlError) -> Self {
        DataFusionError::External(Box::new(error))
    }
}

impl From<anyhow::Error> for SqlError {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error| SqlError::new(format!("{error:#}")))
    }
}

impl From<JoinError> for SqlError {
    fn from(error: JoinError) -> Self {
        SqlError::new(format!("the query ended early: {error}")).with_help("this is a fault in logquet")
    }
}

/// The candidate that `name` is most likely a slip for, if any is close.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let rank = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::damerau_levenshtein(&name, &candidate);
        let (shorter, longer) = if name.len() < candidate.len() { (&name, &candidate) } else { (&candidate, &name) };
        let is_slip = edits <= (longer.chars().count() / 3).min(3);
        let is_part = shorter.len() >= 3 && (longer.starts_with(shorter) || longer.ends_with(&format!("_{shorter}")));
        (is_slip || is_part).then_some((!is_slip, edits))
    };
    candidates.into_iter().filter_map(|candidate| Some((rank(candidate)?, candidate))).min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let names = ["message", "duration_s", "test_results", "run", "pow", "intervals"];
        for (typed, expected) in [
            ("mesage", Some("message")),
            ("MESSAGE", Some("message")),
            ("intervls", Some("intervals")),
            ("duration", Some("duration_s")),
            ("results", Some("test_results")),
            ("rnu", Some("run")),
            ("epoch", None),
            ("", None),
        ] {
            assert_eq!(nearest(typed, names), expected, "{typed}");
        }
    }
}
