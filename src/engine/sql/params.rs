//! Binds `$name` parameters: each use becomes a value of the type that its place needs, never SQL text.
//!
//! In `WHERE duration_s > $least AND name = $least` with `least=5m`, each use gets a placeholder of its own. A trial
//! plan tells that the first stands beside a number and the second beside text, so they become `300.0` and `'5m'`.

use std::collections::HashMap;
use std::ops::Range;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr as PlannedExpr, LogicalPlan, Operator};
use datafusion::sql::sqlparser::ast::{self, Expr, Statement, TimezoneInfo, Value};

use super::syntax::cast;
use super::walk::{each_expr, try_each_expr};
use super::{literals, text};
use crate::engine::catalog::Catalog;
use crate::engine::functions::is_span;
use crate::engine::{Params, SqlError, nearest};

#[derive(Clone, Copy, Debug, PartialEq)]
enum ParameterType {
    Text,
    /// A number of rows.
    Count,
    /// A number, or a duration for its seconds.
    Number,
    Boolean,
    Timestamp,
    Duration,
    /// What is added to a time or taken from it: a duration, or another time.
    Shift,
}

/// One place where a parameter is used.
struct Use<'a> {
    name: String,
    value: Option<&'a str>,
    span: Option<Range<usize>>,
    /// `None` where the place does not tell.
    kind: Option<ParameterType>,
}

pub(in crate::engine) async fn bind(
    mut statement: Statement,
    params: &Params,
    sql: &str,
    catalog: &mut Catalog,
) -> Result<Statement> {
    let mut uses = number_uses(&mut statement, params, sql)?;
    if uses.is_empty() {
        return Ok(statement);
    }
    // Some places take no placeholder at all. They are found by trying, like those that do not tell their type.
    let kinds = catalog.plan(statement.clone()).await.and_then(|plan| infer(&plan)).unwrap_or_default();
    for (number, place) in uses.iter_mut().enumerate() {
        place.kind = kinds.get(&placeholder(number)).copied();
    }
    let open: Vec<usize> =
        (0..uses.len()).filter(|&at| uses[at].kind.is_none() && uses[at].guess() != ParameterType::Text).collect();
    let as_text = substitute(&statement, &uses, &[])?;
    if open.is_empty() {
        return Ok(as_text);
    }
    // Text where that works; else as few as possible are what they look like.
    let choices = [&[][..]].into_iter().chain(open.chunks(1)).chain([open.as_slice()]);
    for guessed in choices.collect::<Vec<_>>() {
        let candidate = substitute(&statement, &uses, guessed)?;
        if catalog.plan(candidate.clone()).await.is_ok_and(|plan| catalog.session.optimize(&plan).is_ok()) {
            return Ok(candidate);
        }
    }
    Ok(substitute(&statement, &uses, &open)?)
}

fn placeholder(number: usize) -> String {
    format!("$use{number}")
}

/// Gives each use a placeholder of its own, since two uses of a parameter may need two types.
fn number_uses<'a>(statement: &mut Statement, params: &'a Params, sql: &str) -> Result<Vec<Use<'a>>, SqlError> {
    let mut uses = Vec::new();
    try_each_expr(statement, |expr| {
        if let Expr::Value(ast::ValueWithSpan { value: Value::Placeholder(written), span }) = expr {
            let (name, span) = (written.trim_start_matches('$').to_owned(), text::span(sql, *span));
            let Some(value) = params.get(&name) else { return Err(missing(written, params).at(span)) };
            *written = placeholder(uses.len());
            uses.push(Use { name, value: value.as_deref(), span, kind: None });
        }
        Ok(())
    })?;
    Ok(uses)
}

fn missing(written: &str, params: &Params) -> SqlError {
    let Some(name) = written.strip_prefix('$') else {
        return SqlError::new(format!("{written} is not a parameter")).with_help("a parameter is written $name");
    };
    let mut help = format!("give it one with -p {name}=VALUE");
    if let Some(near) = nearest(name, params.keys().map(String::as_str)) {
        help += &format!(", or did you mean ${near}?");
    }
    SqlError { is_usage: true, ..SqlError::new(format!("the parameter ${name} has no value")).with_help(help) }
}

fn infer(plan: &LogicalPlan) -> Result<HashMap<String, ParameterType>> {
    let mut kinds = HashMap::new();
    let mut note = |expr: &PlannedExpr, kind: Option<ParameterType>| {
        if let (PlannedExpr::Placeholder(placeholder), Some(kind)) = (expr, kind) {
            kinds.entry(placeholder.id.clone()).or_insert(kind);
        }
    };
    plan.apply_with_subqueries(|node| {
        node.apply_expressions(|root| {
            note(root, matches!(node, LogicalPlan::Limit(_)).then_some(ParameterType::Count));
            root.apply(|expr| {
                match expr {
                    PlannedExpr::Cast(cast) => note(&cast.expr, ParameterType::of(cast.field.data_type())),
                    PlannedExpr::BinaryExpr(binary) => {
                        for operand in [&binary.left, &binary.right] {
                            note(operand, inferred(operand).map(|kind| kind.as_operand_of(binary.op)));
                        }
                    }
                    other => note(other, inferred(other)),
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(kinds)
}

/// The kind that DataFusion has given a placeholder: that of the value beside it.
fn inferred(expr: &PlannedExpr) -> Option<ParameterType> {
    let PlannedExpr::Placeholder(placeholder) = expr else { return None };
    ParameterType::of(placeholder.field.as_ref()?.data_type())
}

impl ParameterType {
    fn of(data_type: &DataType) -> Option<ParameterType> {
        match data_type {
            DataType::Null => None,
            DataType::Boolean => Some(ParameterType::Boolean),
            DataType::Timestamp(..) => Some(ParameterType::Timestamp),
            span if is_span(span) => Some(ParameterType::Duration),
            number if number.is_numeric() => Some(ParameterType::Number),
            _ => Some(ParameterType::Text),
        }
    }

    fn as_operand_of(self, operator: Operator) -> ParameterType {
        match (self, operator) {
            (_, Operator::StringConcat) => ParameterType::Text,
            (_, Operator::Multiply | Operator::Divide) => ParameterType::Number,
            (ParameterType::Timestamp, Operator::Plus | Operator::Minus) => ParameterType::Shift,
            _ => self,
        }
    }

    fn read(self, text: &str) -> Option<Expr> {
        let quoted = |text: &str| Expr::value(Value::SingleQuotedString(text.to_owned()));
        let number = |digits: String| Expr::value(Value::Number(digits, false));
        match self {
            ParameterType::Text => Some(quoted(text)),
            ParameterType::Count => {
                text.trim().parse::<i64>().ok().filter(|count| *count >= 0).map(|it| number(it.to_string()))
            }
            ParameterType::Number => {
                text.trim().parse::<i64>().map(|whole| number(whole.to_string())).ok().or_else(|| {
                    let value = text.trim().parse().ok().or_else(|| literals::duration_seconds(text));
                    value.filter(|value: &f64| value.is_finite()).map(|value| number(format!("{value:?}")))
                })
            }
            ParameterType::Boolean => match text.trim().to_lowercase().as_str() {
                "true" | "t" | "yes" | "y" | "on" | "1" => Some(Expr::value(Value::Boolean(true))),
                "false" | "f" | "no" | "n" | "off" | "0" => Some(Expr::value(Value::Boolean(false))),
                _ => None,
            },
            ParameterType::Timestamp => literals::timestamp(text)
                .map(|text| cast(quoted(&text), ast::DataType::Timestamp(None, TimezoneInfo::Tz))),
            ParameterType::Duration => literals::interval(text)
                .map(|_| cast(quoted(text), ast::DataType::Interval { fields: None, precision: None })),
            ParameterType::Shift => ParameterType::Timestamp.read(text).or_else(|| ParameterType::Duration.read(text)),
        }
    }

    fn described(self) -> &'static str {
        match self {
            ParameterType::Text => "text",
            ParameterType::Count => "a whole number, 0 or more",
            ParameterType::Number => "a number",
            ParameterType::Boolean => "true or false",
            ParameterType::Timestamp => "a time such as '2025-06-11 10:30'",
            ParameterType::Duration | ParameterType::Shift => "a duration such as 90s or 5m",
        }
    }
}

impl Use<'_> {
    /// What the value looks like.
    fn guess(&self) -> ParameterType {
        let Some(text) = self.value else { return ParameterType::Text };
        let is_number = text.trim().parse::<f64>().is_ok_and(f64::is_finite);
        let kinds = if is_number {
            &[ParameterType::Number][..]
        } else {
            &[ParameterType::Timestamp, ParameterType::Duration, ParameterType::Boolean]
        };
        kinds.iter().copied().find(|kind| kind.read(text).is_some()).unwrap_or(ParameterType::Text)
    }

    fn literal(&self, is_guessed: bool) -> Result<Expr, SqlError> {
        let Some(text) = self.value else { return Ok(Expr::value(Value::Null)) };
        let kind = self.kind.unwrap_or_else(|| if is_guessed { self.guess() } else { ParameterType::Text });
        kind.read(text).ok_or_else(|| {
            let message = format!("the parameter ${} must be {}, not '{text}'", self.name, kind.described());
            SqlError { is_usage: true, ..SqlError::new(message).at(self.span.clone()) }
        })
    }
}

/// The statement with values for its placeholders. Those in `guessed` are of the type that they look like.
fn substitute(statement: &Statement, uses: &[Use], guessed: &[usize]) -> Result<Statement, SqlError> {
    let mut values = HashMap::new();
    for (number, place) in uses.iter().enumerate() {
        values.insert(placeholder(number), place.literal(guessed.contains(&number))?);
    }
    let mut statement = statement.clone();
    each_expr(&mut statement, |expr| {
        if let Expr::Value(ast::ValueWithSpan { value: Value::Placeholder(id), .. }) = expr
            && let Some(value) = values.get(id)
        {
            *expr = value.clone();
        }
    });
    Ok(statement)
}
