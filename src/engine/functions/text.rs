//! Functions of text.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanBuilder, ListBuilder, NullArray, StringViewArray, StringViewBuilder,
};
use arrow::datatypes::Int64Type;
use datafusion::error::Result;
use regex::Regex;

use super::scalar::Scalar;
use super::scalar::SqlType::*;
use crate::engine::SqlError;
use crate::engine::error::type_name;

pub(super) static REGEXP_EXTRACT: Scalar = Scalar {
    syntax: "regexp_extract(text, pattern[, group])",
    description: "The first match of the pattern, or that group of it. NULL where nothing matches.",
    takes: &[&[Text, Text], &[Text, Text, Integer]],
    gives: Text,
    invoke: |arguments| {
        let mut found = StringViewBuilder::new();
        each_search(arguments, str::to_owned, |search| {
            found.append_option(search.and_then(|Search { text, regex, group }| match group {
                0 => regex.find(text).map(|found| found.as_str()),
                _ => regex.captures(text)?.get(group).map(|found| found.as_str()),
            }));
        })?;
        Ok(Arc::new(found.finish()))
    },
};

pub(super) static REGEXP_EXTRACT_ALL: Scalar = Scalar {
    syntax: "regexp_extract_all(text, pattern[, group])",
    description: "A list of every match of the pattern, or of that group of it.",
    takes: &[&[Text, Text], &[Text, Text, Integer]],
    gives: TextList,
    invoke: |arguments| {
        let mut lists = ListBuilder::new(StringViewBuilder::new());
        each_search(arguments, str::to_owned, |search| {
            lists.append_option(search.map(|Search { text, regex, group }| {
                regex.captures_iter(text).map(move |found| found.get(group).map(|found| found.as_str()))
            }));
        })?;
        Ok(Arc::new(lists.finish()))
    },
};

pub(super) static REGEXP_FULL_MATCH: Scalar = Scalar {
    syntax: "regexp_full_match(text, pattern)",
    description: "Whether the pattern matches the whole text.",
    takes: &[&[Text, Text]],
    gives: Boolean,
    invoke: |arguments| {
        let mut verdicts = BooleanBuilder::new();
        let anchored = |pattern: &str| format!(r"\A(?:{pattern})\z");
        each_search(arguments, anchored, |search| verdicts.append_option(search.map(|it| it.regex.is_match(it.text))))?;
        Ok(Arc::new(verdicts.finish()))
    },
};

pub(super) static ERROR: Scalar = Scalar {
    syntax: "error(message)",
    description: "Fails the query with this message, unless that is NULL.",
    takes: &[&[Text]],
    gives: Never,
    invoke: |arguments| match arguments[0].as_string_view().iter().flatten().next() {
        Some(message) => Err(SqlError::new(message).into()),
        None => Ok(Arc::new(NullArray::new(arguments[0].len()))),
    },
};

pub(super) static TYPEOF: Scalar = Scalar {
    syntax: "typeof(value)",
    description: "The name of the value's type.",
    takes: &[&[Any]],
    gives: Text,
    invoke: |arguments| {
        let name = type_name(arguments[0].data_type());
        Ok(Arc::new(StringViewArray::from_iter_values(std::iter::repeat_n(name, arguments[0].len()))))
    },
};

struct Search<'a> {
    text: &'a str,
    regex: &'a Regex,
    group: usize,
}

/// Calls `visit` for each row of (text, pattern[, group]); with `None` where one of them is NULL.
fn each_search(arguments: &[ArrayRef], spell: fn(&str) -> String, mut visit: impl FnMut(Option<Search>)) -> Result<()> {
    let groups = arguments.get(2).map(|groups| groups.as_primitive::<Int64Type>());
    let mut compiled: Option<(&str, Regex)> = None;
    for (row, pair) in arguments[0].as_string_view().iter().zip(arguments[1].as_string_view()).enumerate() {
        let group = groups.map_or(Some(0), |groups| groups.is_valid(row).then(|| groups.value(row)));
        let ((Some(text), Some(pattern)), Some(group)) = (pair, group) else {
            visit(None);
            continue;
        };
        let (_, regex) = match compiled.take().filter(|(known, _)| std::ptr::eq(*known, pattern) || *known == pattern) {
            Some(known) => compiled.insert(known),
            None => compiled.insert((pattern, compile(&spell(pattern)).map_err(|error| error.about(pattern))?)),
        };
        let missing = || SqlError::new(format!("the pattern has no group {group}")).about(pattern);
        let group = usize::try_from(group).ok().filter(|group| *group < regex.captures_len()).ok_or_else(missing)?;
        visit(Some(Search { text, regex, group }));
    }
    Ok(())
}

fn compile(pattern: &str) -> Result<Regex, SqlError> {
    Regex::new(pattern).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.rsplit("error: ").next().unwrap_or_default();
        SqlError::new(format!("the regular expression is not valid: {cause}"))
    })
}
