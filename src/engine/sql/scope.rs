//! Which columns the tables of a `FROM` have, for the rewrites of SQL that must know.

use std::ops::ControlFlow;

use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    Cte, Expr, OrderBy, Query, Select, SelectItem, SetExpr, Statement, TableFactor, VisitorMut, With,
};

use super::walk::walk_mut;
use super::{normalised, parse_query};

/// Plans a statement whose tables are loaded.
pub(in crate::engine) type Planner<'a> = &'a dyn Fn(Statement) -> Result<LogicalPlan>;

/// What is known at one place of a statement.
pub(in crate::engine) struct Scope<'a> {
    planner: Planner<'a>,
    /// The `WITH` queries that can be named there.
    ctes: Vec<Cte>,
}

impl Scope<'_> {
    /// `None` if the table cannot be planned alone.
    pub(in crate::engine) fn columns_of(&self, table: &TableFactor) -> Option<Vec<String>> {
        if let Some(names) = written_names(table) {
            return Some(names);
        }
        let mut query = parse_query("SELECT * FROM t").ok()?;
        let SetExpr::Select(select) = &mut *query.body else { return None };
        select.from[0].relation = table.clone();
        if !self.ctes.is_empty() {
            query.with =
                Some(With { with_token: AttachedToken::empty(), recursive: false, cte_tables: self.ctes.clone() });
        }
        let plan = (self.planner)(Statement::Query(query)).ok()?;
        Some(plan.schema().fields().iter().map(|field| field.name().clone()).collect())
    }

    /// Whether a table of the `FROM` has this column; `None` if that cannot be told.
    pub(in crate::engine) fn has_column(&self, select: &Select, name: &str) -> Option<bool> {
        let tables =
            select.from.iter().flat_map(|from| from.joins.iter().map(|join| &join.relation).chain([&from.relation]));
        let columns: Vec<Vec<String>> = tables.map(|table| self.columns_of(table)).collect::<Option<_>>()?;
        Some(columns.iter().flatten().any(|column| column == name))
    }
}

/// The columns of a subquery that names them all.
fn written_names(table: &TableFactor) -> Option<Vec<String>> {
    let TableFactor::Derived { subquery, alias, .. } = table else { return None };
    if alias.as_ref().is_some_and(|alias| !alias.columns.is_empty()) {
        return None;
    }
    subquery.body.as_select()?.projection.iter().map(output_name).collect()
}

/// `None` for a wildcard.
pub(in crate::engine) fn output_name(item: &SelectItem) -> Option<String> {
    match item {
        SelectItem::ExprWithAlias { alias: name, .. } | SelectItem::UnnamedExpr(Expr::Identifier(name)) => {
            Some(normalised(name))
        }
        SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts)) => parts.last().map(normalised),
        _ => None,
    }
}

/// Calls `change` for each `SELECT`, inner ones first, with the `ORDER BY` that is its alone.
pub(in crate::engine) fn each_select(
    statement: &mut Statement,
    planner: Planner,
    change: impl FnMut(&mut Select, Option<&mut OrderBy>, &Scope),
) {
    walk_mut(statement, &mut Walk { scope: Scope { planner, ctes: Vec::new() }, open: Vec::new(), change });
}

struct Walk<'a, F> {
    scope: Scope<'a>,
    /// The `WITH` of each query that is being visited. It is taken out meanwhile, as its parts are visited first.
    open: Vec<Option<With>>,
    change: F,
}

impl<F: FnMut(&mut Select, Option<&mut OrderBy>, &Scope)> Walk<'_, F> {
    fn in_body(&mut self, body: &mut SetExpr, order: Option<&mut OrderBy>) {
        match body {
            SetExpr::Select(select) => (self.change)(select, order, &self.scope),
            SetExpr::SetOperation { left, right, .. } => {
                self.in_body(left, None);
                self.in_body(right, None);
            }
            _ => {}
        }
    }
}

impl<F: FnMut(&mut Select, Option<&mut OrderBy>, &Scope)> VisitorMut for Walk<'_, F> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        let mut with = query.with.take();
        let is_recursive = with.as_ref().is_some_and(|with| with.recursive);
        for cte in with.iter_mut().flat_map(|with| &mut with.cte_tables) {
            let known = self.scope.ctes.len();
            if is_recursive {
                self.scope.ctes.push(first_term(cte));
            }
            walk_mut(&mut cte.query, self);
            self.scope.ctes.truncate(known);
            self.scope.ctes.push(first_term(cte));
        }
        self.open.push(with);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.in_body(&mut query.body, query.order_by.as_mut());
        query.with = self.open.pop().flatten();
        let own = query.with.as_ref().map_or(0, |with| with.cte_tables.len());
        self.scope.ctes.truncate(self.scope.ctes.len() - own);
        ControlFlow::Continue(())
    }
}

/// The query with only the first term of a union, which names its columns and does not refer to itself.
fn first_term(cte: &Cte) -> Cte {
    let mut cte = cte.clone();
    while let SetExpr::SetOperation { left, set_quantifier, .. } = &*cte.query.body
        && !set_quantifier.to_string().contains("BY NAME")
    {
        cte.query.body = left.clone();
        cte.query.order_by = None;
    }
    cte
}
