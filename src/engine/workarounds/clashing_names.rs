//! Valid SQL in which DataFusion gives two columns one name, and then refuses it.
//!
//! It names a value without its casts and brackets, so `sum(line)` clashes with `sum(line::DOUBLE)`. And it cannot have
//! a column `level` beside `e.level`, as `SELECT lower(level) AS level FROM events e ORDER BY e.level` needs.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/4478>

use std::ops::ControlFlow;

use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::ast::{Expr, Ident, OrderByKind, Query, SelectItem, SetExpr, Statement, VisitorMut};

use super::Marker;
use crate::engine::sql::scope::output_name;
use crate::engine::sql::syntax::{call, select_from};
use crate::engine::sql::walk::{any_expr, each_expr, walk_mut};
use crate::engine::sql::{normalised, table_name};

/// Changes the statement so that `error` will not come again. False if it is not one of these.
pub(in crate::engine) fn repair(statement: &mut Statement, error: &DataFusionError) -> bool {
    match error {
        DataFusionError::Plan(message) => message.starts_with("Projections require unique") && name_in_full(statement),
        DataFusionError::SchemaError(error, _) => match &**error {
            SchemaError::DuplicateUnqualifiedField { .. } | SchemaError::DuplicateQualifiedField { .. } => {
                name_in_full(statement)
            }
            SchemaError::AmbiguousReference { field } if field.relation.is_some() => {
                walk_mut(statement, &mut Rename { name: &field.name })
            }
            _ => false,
        },
        _ => false,
    }
}

/// Marks each cast, and each operation that is the operand of another.
fn name_in_full(statement: &mut Statement) -> bool {
    let is_marked =
        |expr: &Expr| matches!(expr, Expr::Function(call) if table_name(&call.name) == Marker::Named.name());
    if any_expr(statement, is_marked) {
        return false;
    }
    let mut has_marked = false;
    let mut mark = |expr: &mut Expr| {
        *expr = call(Marker::Named.name(), vec![expr.clone()]);
        has_marked = true;
    };
    each_expr(statement, |expr| match expr {
        Expr::Cast { .. } => mark(expr),
        Expr::BinaryOp { left, right, .. } => {
            [left, right].into_iter().filter(|it| is_operation(it)).for_each(|it| mark(it))
        }
        Expr::UnaryOp { expr: operand, .. } | Expr::IsNull(operand) | Expr::IsNotNull(operand)
            if is_operation(operand) =>
        {
            mark(operand)
        }
        _ => {}
    });
    has_marked
}

fn is_operation(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(inner) => is_operation(inner),
        other => matches!(other, Expr::BinaryOp { .. }),
    }
}

/// Gives another name to the first output column called `name` that a column of the input may clash with.
struct Rename<'a> {
    name: &'a str,
}

impl Rename<'_> {
    fn in_query(&self, query: &mut Query) -> Option<()> {
        let SetExpr::Select(select) = &mut *query.body else { return None };
        let names: Option<Vec<String>> = select.projection.iter().map(output_name).collect();
        let is_namesake = |expr: &Expr| match expr {
            Expr::CompoundIdentifier(parts) => parts.iter().any(|part| normalised(part) == self.name),
            _ => false,
        };
        if names.is_some() && !any_expr(&query.order_by, is_namesake) {
            return None;
        }
        let alias = select.projection.iter_mut().find_map(|item| match item {
            SelectItem::ExprWithAlias { alias, .. } if normalised(alias) == self.name => Some(alias),
            _ => None,
        })?;
        // Beside a wildcard the name is taken, and the column is numbered like any other whose name is.
        let new = Ident::with_quote('"', format!("{}{}", self.name, if names.is_some() { " sorted" } else { "_1" }));
        *alias = new.clone();
        if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_mut().map(|order| &mut order.kind) {
            for key in
                keys.iter_mut().filter(|key| matches!(&key.expr, Expr::Identifier(it) if normalised(it) == self.name))
            {
                key.expr = Expr::Identifier(new.clone());
            }
        }
        if let Some(names) = names {
            let item = |name: String| {
                let alias = Ident::with_quote('"', &name);
                SelectItem::ExprWithAlias {
                    expr: Expr::Identifier(if name == self.name { new.clone() } else { alias.clone() }),
                    alias,
                }
            };
            *query = *select_from(names.into_iter().map(item).collect(), query.clone())?;
        }
        Some(())
    }
}

impl VisitorMut for Rename<'_> {
    type Break = ();

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.in_query(query).map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }
}
