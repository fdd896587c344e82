//! Comparisons of rows, such as `(run, line) IN (SELECT ...)`, as comparisons of their values.
//!
//! DataFusion takes a row for a struct, whose NULLs equal each other, and refuses a subquery of several columns.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Ident, Query, SetExpr, TableFactor, UnaryOperator, Value};

use super::parse_query;
use super::syntax::{binary, call};

pub(super) fn rewrite(expr: &Expr) -> Option<Expr> {
    let (test, is_negated) = match expr {
        Expr::BinaryOp { left, op: op @ (BinaryOperator::Eq | BinaryOperator::NotEq), right } => {
            (equal(values(left)?, values(right)?)?, *op == BinaryOperator::NotEq)
        }
        Expr::InList { expr, list, negated } => {
            let row = values(expr)?;
            let tests = list.iter().map(|other| equal(row, values(other)?)).collect::<Option<Vec<_>>>()?;
            (super::limits::tree(tests, &BinaryOperator::Or), *negated)
        }
        Expr::InSubquery { expr, subquery, negated } => (in_subquery(values(expr)?, subquery)?, *negated),
        _ => return None,
    };
    let test = Expr::Nested(Box::new(test));
    Some(if is_negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(test) } } else { test })
}

fn values(row: &Expr) -> Option<&[Expr]> {
    if let Expr::Tuple(values) = row { Some(values) } else { None }
}

fn equal(left: &[Expr], right: &[Expr]) -> Option<Expr> {
    let pairs = left.iter().zip(right).map(|(left, right)| binary(left.clone(), BinaryOperator::Eq, right.clone()));
    pairs.reduce(|all, next| binary(all, BinaryOperator::And, next)).filter(|_| left.len() == right.len())
}

/// True if some row is equal; else NULL if some row might be, but for a NULL in it or in ours.
fn in_subquery(row: &[Expr], subquery: &Query) -> Option<Expr> {
    let names: Vec<String> = (1..=row.len()).map(|at| format!("__value_{at}")).collect();
    let theirs: Vec<Expr> = names.iter().map(|name| Expr::Identifier(Ident::new(name))).collect();
    let exists = |condition: Expr| {
        let mut query = parse_query(&format!("SELECT 1 FROM (SELECT 1) AS __rows({})", names.join(", "))).ok()?;
        let SetExpr::Select(select) = &mut *query.body else { return None };
        let TableFactor::Derived { subquery: rows, .. } = &mut select.from[0].relation else { return None };
        **rows = subquery.clone();
        select.selection = Some(condition);
        Some(Expr::Exists { subquery: query, negated: false })
    };
    let is_equal = equal(row, &theirs)?;
    let might_be_equal = |side: &[Expr]| {
        let nulls = side.iter().map(|value| Expr::IsNull(Box::new(value.clone()))).collect();
        let has_null = super::limits::tree(nulls, &BinaryOperator::Or);
        exists(binary(has_null, BinaryOperator::And, Expr::IsNull(Box::new(is_equal.clone()))))
    };
    let is_unknown = binary(might_be_equal(row)?, BinaryOperator::Or, might_be_equal(&theirs)?);
    let unknown_or_false = call("nullif", vec![is_unknown, Expr::value(Value::Boolean(true))]);
    Some(binary(exists(is_equal)?, BinaryOperator::Or, unknown_or_false))
}
