//! The names of a query's columns: readable, never twice the same, and usable in the query itself.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::common::{SchemaError, Span};
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, Select, SelectItem, Statement, VisitMut, VisitorMut, visit_expressions_mut,
};

use super::normalised;

/// Hands out names, numbering those that are taken: `run`, `run_1`.
#[derive(Default)]
pub(in crate::engine) struct UniqueNames(HashSet<String>);

impl UniqueNames {
    pub(in crate::engine) fn claim(&mut self, name: &str) -> String {
        let mut claimed = name.to_owned();
        for number in 1.. {
            if self.0.insert(claimed.clone()) {
                break;
            }
            claimed = format!("{name}_{number}");
        }
        claimed
    }
}

/// Calls each computed column by its SQL, where DataFusion would say `max(events.ts) + Int64(1)`.
pub(super) fn name_columns(statement: &mut Statement) {
    each_select(statement, |select| {
        let mut names = UniqueNames::default();
        for item in &mut select.projection {
            match item {
                SelectItem::ExprWithAlias { alias, .. } => {
                    let name = names.claim(&normalised(alias));
                    if name != normalised(alias) {
                        *alias = Ident::with_quote('"', name);
                    }
                }
                SelectItem::UnnamedExpr(expr) => {
                    let (name, is_column) = match &*expr {
                        Expr::Identifier(column) => (normalised(column), true),
                        Expr::CompoundIdentifier(parts) if parts.len() == 2 && normalised(&parts[0]) != "attrs" => {
                            (normalised(&parts[1]), true)
                        }
                        computed => (computed.to_string(), false),
                    };
                    let unique = names.claim(&name);
                    if !is_column || unique != name {
                        *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', unique) };
                    }
                }
                _ => {}
            }
        }
    });
}

/// Changes the statement so that `error` will not come again, if it is one that DuckDB would not raise.
pub(in crate::engine) fn repair(statement: &mut Statement, error: &DataFusionError) -> bool {
    let first = error.iter().next().unwrap_or(error);
    let mut repaired = false;
    match first.find_root() {
        DataFusionError::SchemaError(error, _) => {
            if let SchemaError::FieldNotFound { field, .. } = &**error
                && field.relation.is_none()
                && let Some(place) = field.spans.first().or_else(|| first.diagnostic()?.span)
            {
                each_select(statement, |select| repaired = repaired || expand_alias(select, &field.name, place));
            }
        }
        DataFusionError::Plan(message) if message.starts_with("Projections require unique") => {
            each_select(statement, |select| repaired |= rename_beside_wildcard(select, message));
        }
        _ => {}
    }
    repaired
}

/// Replaces the name at `place`, which no table has, by the expression that an earlier column gives that name to.
fn expand_alias(select: &mut Select, name: &str, place: Span) -> bool {
    let defined = select.projection.iter().enumerate().find_map(|(at, item)| match item {
        SelectItem::ExprWithAlias { expr, alias } if normalised(alias) == name => Some((at, expr.clone())),
        _ => None,
    });
    let Some((at, meaning)) = defined else { return false };
    let mut expand = |expr: &mut Expr| match expr {
        Expr::Identifier(used)
            if normalised(used) == name && Span::try_from_sqlparser_span(used.span) == Some(place) =>
        {
            *expr = Expr::Nested(Box::new(meaning.clone()));
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    select.projection[at + 1..].iter_mut().any(|item| visit_expressions_mut(item, &mut expand).is_break())
        || visit_expressions_mut(&mut select.selection, &mut expand).is_break()
}

/// In `SELECT message, *` the column comes twice.
fn rename_beside_wildcard(select: &mut Select, complaint: &str) -> bool {
    let is_wildcard = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
    if !select.projection.iter().any(is_wildcard) {
        return false;
    }
    select.projection.iter_mut().any(|item| {
        let SelectItem::UnnamedExpr(expr) = item else { return false };
        let name = match &*expr {
            Expr::Identifier(column) => normalised(column),
            Expr::CompoundIdentifier(parts) => parts.last().map(normalised).unwrap_or_default(),
            _ => return false,
        };
        let is_repeated = complaint.contains(&format!(".{name}\""));
        if is_repeated {
            *item =
                SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', format!("{name}_1")) };
        }
        is_repeated
    })
}

/// Inner queries come before those around them.
fn each_select(statement: &mut Statement, change: impl FnMut(&mut Select)) {
    struct Each<F>(F);
    impl<F: FnMut(&mut Select)> VisitorMut for Each<F> {
        type Break = ();
        fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
            (self.0)(select);
            ControlFlow::Continue(())
        }
    }
    let _ = statement.visit(&mut Each(change));
}
