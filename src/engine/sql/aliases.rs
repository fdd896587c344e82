//! Lets a query use the names that it gives: `SELECT line - 2 AS x, -x FROM events WHERE x > 0`.
//!
//! A table's column of the same name wins. So the query is planned as written, and only a name that is then not found
//! is replaced by what it stands for.

use std::ops::ControlFlow;

use datafusion::common::Span;
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, SelectItem, Statement, Value, VisitorMut};

use super::scope::{Planner, each_select};
use super::syntax::call;
use super::walk::{any_expr, walk_mut};
use super::{limits, normalised, table_name};
use crate::engine::SqlError;
use crate::engine::workarounds::Marker;

/// The functions that give another value each time.
const VOLATILE: [&str; 3] = ["random", "rand", "uuid"];

/// Marks each named column that is made by chance, so that all uses of its name get one value.
pub(super) fn mark_volatile(statement: &mut Statement) {
    let mut marked = 0;
    super::names::each_select(statement, |select| {
        for item in &mut select.projection {
            if let SelectItem::ExprWithAlias { expr, .. } = item
                && any_expr(
                    expr,
                    |part| matches!(part, Expr::Function(it) if VOLATILE.contains(&table_name(&it.name).as_str())),
                )
            {
                marked += 1;
                *expr = call(
                    Marker::Once.name(),
                    vec![expr.clone(), Expr::value(Value::Number(marked.to_string(), false))],
                );
            }
        }
    });
}

/// Replaces `name`, which was not found at `place`. False if no earlier column is called so.
pub(super) fn expand(
    statement: &mut Statement,
    name: &str,
    place: Option<Span>,
    planner: Planner,
) -> Result<bool, SqlError> {
    let mut has_replaced = false;
    let mut largest = 0;
    each_select(statement, planner, |select, _, scope| {
        let Some((at, meaning)) = definition(select, name) else { return };
        let mut uses = Uses { name, place, meaning, is_everywhere: false, depth: 0, has_replaced: false };
        uses.replace(select, at);
        // Some errors do not say where they are.
        if !uses.has_replaced && !has_replaced && scope.has_column(select, name) == Some(false) {
            uses.is_everywhere = true;
            uses.replace(select, at);
        }
        if uses.has_replaced {
            has_replaced = true;
            largest = largest.max(limits::terms(&uses.meaning));
        }
    });
    limits::check_expansion(largest)?;
    Ok(has_replaced)
}

/// The place and the value of the column that is called `name`, unless that value needs the name itself.
fn definition(select: &Select, name: &str) -> Option<(usize, Expr)> {
    let (at, value) = select.projection.iter().enumerate().find_map(|(at, item)| match item {
        SelectItem::ExprWithAlias { expr, alias } if normalised(alias) == name => Some((at, expr)),
        _ => None,
    })?;
    let mut own_uses =
        Uses { name, place: None, meaning: value.clone(), is_everywhere: true, depth: 0, has_replaced: false };
    walk_mut(&mut value.clone(), &mut own_uses);
    (!own_uses.has_replaced).then(|| (at, value.clone()))
}

struct Uses<'a> {
    name: &'a str,
    place: Option<Span>,
    meaning: Expr,
    /// Whether the name is replaced wherever it stands outside subqueries, and not only at `place`.
    is_everywhere: bool,
    /// Of the subquery that is being visited.
    depth: usize,
    has_replaced: bool,
}

impl Uses<'_> {
    /// In all that comes after the column `at`.
    fn replace(&mut self, select: &mut Select, at: usize) {
        for item in &mut select.projection[at + 1..] {
            walk_mut(item, self);
        }
        walk_mut(&mut select.selection, self);
    }
}

impl VisitorMut for Uses<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        let Expr::Identifier(used) = expr else { return ControlFlow::Continue(()) };
        let is_at = |span| self.place.is_some() && Span::try_from_sqlparser_span(span) == self.place;
        // A subquery in the meaning may be what lacks the name, and to copy it would never end.
        let is_copy = || any_expr(&self.meaning, |part| matches!(part, Expr::Identifier(it) if is_at(it.span)));
        if normalised(used) == self.name && (self.is_everywhere && self.depth == 0 || is_at(used.span)) && !is_copy() {
            *expr = Expr::Nested(Box::new(self.meaning.clone()));
            self.has_replaced = true;
        }
        ControlFlow::Continue(())
    }
}
