//! The names of a query's columns: readable, and never twice the same.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Select, SelectItem, Statement, VisitorMut};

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

/// Changes the statement so that `error` will not come again, if it is about a column that is selected twice.
pub(super) fn repair(statement: &mut Statement, error: &DataFusionError) -> bool {
    let mut repaired = false;
    if let DataFusionError::Plan(message) = error
        && message.starts_with("Projections require unique")
    {
        each_select(statement, |select| repaired |= rename_beside_wildcard(select, message));
    }
    repaired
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
pub(super) fn each_select(statement: &mut Statement, change: impl FnMut(&mut Select)) {
    struct Each<F>(F);
    impl<F: FnMut(&mut Select)> VisitorMut for Each<F> {
        type Break = ();
        fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
            (self.0)(select);
            ControlFlow::Continue(())
        }
    }
    super::walk::walk_mut(statement, &mut Each(change));
}
