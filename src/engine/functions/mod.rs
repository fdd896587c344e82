//! The functions that logquet adds to DataFusion's, each with its documentation.

mod aggregates;
mod choice;
mod fisher;
mod json;
mod pattern;
pub(super) mod scalar;
mod text;
mod time;
mod zone;

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::{AggregateUDF, Documentation, ScalarUDF};

use super::workarounds::series;
pub(super) use aggregates::arg_extreme;
pub(super) use json::TO_JSON;
use scalar::Scalar;
pub(super) use time::{SECONDS, TO_INTERVAL, TO_SECONDS, interval_seconds, seconds_interval};

static SCALARS: [&Scalar; 17] = [
    &fisher::FISHER_EXACT,
    &json::TO_JSON,
    &pattern::LOG_PATTERN,
    &text::ERROR,
    &text::REGEXP_EXTRACT,
    &text::REGEXP_EXTRACT_ALL,
    &text::REGEXP_FULL_MATCH,
    &text::TYPEOF,
    &time::DATE_DIFF,
    &time::EPOCH,
    &time::EPOCH_MS,
    &time::SECONDS,
    &time::STRFTIME,
    &time::STRPTIME,
    &time::TIME_BUCKET,
    &time::TO_INTERVAL,
    &time::TO_SECONDS,
];

/// DuckDB's names for functions that DataFusion has under another.
const SCALAR_ALIASES: [(&str, &[&str]); 9] = [
    ("array_length", &["list_length"]),
    ("character_length", &["len"]),
    ("coalesce", &["ifnull"]),
    ("lower", &["lcase"]),
    ("octet_length", &["strlen"]),
    ("regexp_like", &["regexp_matches"]),
    ("signum", &["sign"]),
    ("string_to_array", &["string_split", "str_split", "split"]),
    ("upper", &["ucase"]),
];
const AGGREGATE_ALIASES: [(&str, &[&str]); 6] = [
    ("approx_distinct", &["approx_count_distinct"]),
    ("approx_percentile_cont", &["approx_quantile"]),
    ("array_agg", &["list"]),
    ("first_value", &["first"]),
    ("last_value", &["last"]),
    ("string_agg", &["listagg"]),
];

pub(super) fn register(session: &mut SessionState) -> Result<()> {
    datafusion_functions_json::register_all(session)?;
    for scalar in SCALARS {
        session.register_udf(scalar.udf().into())?;
    }
    let inner = [&super::sql::rounding::ROUND_EVEN, &super::sql::operators::NUMBER].map(Scalar::udf);
    for function in inner.into_iter().chain([zone::udf()]) {
        session.register_udf(function.into())?;
    }
    for aggregate in aggregates::all() {
        session.register_udaf(aggregate.into())?;
    }
    for name in series::NAMES {
        let plain = session.table_functions()[name].function().clone();
        session.register_udtf(name, Arc::new(series::Series(plain)));
    }
    for name in choice::NAMES {
        session.register_udf(ScalarUDF::from(choice::Choice(session.udf(name)?)).into())?;
    }
    for (name, aliases) in SCALAR_ALIASES {
        session.register_udf(ScalarUDF::clone(&*session.udf(name)?).with_aliases(aliases.iter().copied()).into())?;
    }
    for (name, aliases) in AGGREGATE_ALIASES {
        session
            .register_udaf(AggregateUDF::clone(&*session.udaf(name)?).with_aliases(aliases.iter().copied()).into())?;
    }
    super::workarounds::register_functions(session)
}

#[derive(Clone, Debug)]
pub(crate) struct FunctionDoc {
    pub(crate) name: String,
    /// How it is called, such as `seconds(x)`.
    pub(crate) syntax: String,
    /// One line.
    pub(crate) description: String,
    /// Whether logquet adds it to DataFusion's.
    pub(crate) is_ours: bool,
}

/// Every function under each of its names, in their order.
pub(super) fn docs(session: &SessionState) -> Vec<FunctionDoc> {
    let scalars = session.scalar_functions().iter().map(|(name, it)| (name, it.name(), it.documentation()));
    let aggregates = session.aggregate_functions().iter().map(|(name, it)| (name, it.name(), it.documentation()));
    let windows = session.window_functions().iter().map(|(name, it)| (name, it.name(), it.documentation()));
    let lambdas = session.higher_order_functions().iter().map(|(name, it)| (name, it.name(), it.documentation()));
    let all = scalars.chain(aggregates).chain(windows).chain(lambdas);
    let mut docs: Vec<FunctionDoc> = all.map(|(name, main_name, doc)| describe(name, main_name, doc)).collect();
    // Such a function is called only by rewritten plans.
    docs.retain(|doc| !doc.name.starts_with("__"));
    docs.sort_by(|a, b| a.name.cmp(&b.name));
    docs.dedup_by(|a, b| a.name == b.name);
    docs
}

fn describe(name: &str, main_name: &str, doc: Option<&Documentation>) -> FunctionDoc {
    let first_paragraph = |text: &str| {
        text.trim().split("\n\n").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (syntax, description) = match (doc, json::doc(main_name)) {
        (_, Some((arguments, description))) => (format!("{name}({arguments})"), description.to_owned()),
        (Some(doc), None) => {
            (first_paragraph(&doc.syntax_example).replacen(main_name, name, 1), first_paragraph(&doc.description))
        }
        (None, None) => (format!("{name}(...)"), String::new()),
    };
    let is_ours = doc.is_some_and(|doc| doc.doc_section.label == scalar::SECTION.label) || json::doc(name).is_some();
    FunctionDoc { name: name.to_owned(), syntax, description, is_ours: is_ours && name == main_name }
}

/// The type of the tables' timestamps.
pub(super) fn timestamp_type() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

pub(super) fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        other => other.is_string(),
    }
}

/// Whether it is an interval, or a difference of times.
pub(super) fn is_span(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Interval(_) | DataType::Duration(_))
}
