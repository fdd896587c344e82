//! JSON paths: `doc ->> '$.items[0].name'` is `doc -> 'items' -> 0 ->> 'name'`.

use std::sync::LazyLock;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Statement, Value,
};
use regex::Regex;

use super::syntax::call;
use super::table_name;
use super::walk::try_each_expr;
use crate::engine::SqlError;

/// `.key`, `."any key"` or `[3]`.
static STEP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:\.([^.\["*][^.\[]*)|\."([^"]*)"|\[(\d+)\])"#).expect("a valid regex"));

pub(super) fn expand(statement: &mut Statement) -> Result<(), SqlError> {
    try_each_expr(statement, in_expression)
}

fn in_expression(expr: &mut Expr) -> Result<(), SqlError> {
    match expr {
        Expr::BinaryOp { left, op: op @ (BinaryOperator::Arrow | BinaryOperator::LongArrow), right } => {
            let Some(mut keys) = keys(right)? else { return Ok(()) };
            let step = |document, op, key| Expr::BinaryOp { left: Box::new(document), op, right: Box::new(key) };
            *expr = match keys.pop() {
                Some(last) => {
                    let parent = keys
                        .into_iter()
                        .fold(Expr::clone(left), |document, key| step(document, BinaryOperator::Arrow, key));
                    step(parent, op.clone(), last)
                }
                None => call("json_as_text", vec![Expr::clone(left)]),
            };
        }
        Expr::Function(function) if table_name(&function.name).starts_with("json_") => {
            if let FunctionArguments::List(list) = &mut function.args
                && let [_, FunctionArg::Unnamed(FunctionArgExpr::Expr(path))] = list.args.as_slice()
                && let Some(keys) = keys(path)?
            {
                list.args.splice(1.., keys.into_iter().map(|key| FunctionArg::Unnamed(FunctionArgExpr::Expr(key))));
            }
        }
        _ => {}
    }
    Ok(())
}

/// `None` for what is no path, such as the key `'$ref'`.
fn keys(path: &Expr) -> Result<Option<Vec<Expr>>, SqlError> {
    let Expr::Value(value) = path else { return Ok(None) };
    let Value::SingleQuotedString(path) = &value.value else { return Ok(None) };
    let Some(mut rest) = path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '['])) else {
        return Ok(None);
    };
    let mut keys = Vec::new();
    while !rest.is_empty() {
        let Some(step) = STEP.captures(rest) else {
            let error = SqlError::new(format!("cannot follow the JSON path '{path}'")).about(path);
            return Err(error.with_help(
                "a path has keys and places from 0, as in '$.items[0].name'; json_get_array gives all items",
            ));
        };
        keys.push(Expr::value(match step.get(1).or(step.get(2)) {
            Some(key) => Value::SingleQuotedString(key.as_str().to_owned()),
            None => Value::Number(step[3].to_owned(), false),
        }));
        rest = &rest[step[0].len()..];
    }
    Ok(Some(keys))
}
