//! Spells out joins with `USING` or `NATURAL`. DataFusion takes the merged column from either side, even one that had
//! no row, and finds it ambiguous in a second join.
//!
//! ```text
//! SELECT * FROM a FULL JOIN b USING (run) WHERE run > 'x'
//!
//! SELECT coalesce(a.run, b.run) AS run, a.x, b.y FROM a FULL JOIN b ON a.run = b.run WHERE coalesce(a.run, b.run) > 'x'
//! ```
//!
//! A join that is not valid is left as it is, for DataFusion to say why.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/22881>

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, ExcludeSelectItem, Expr, Ident, JoinConstraint, JoinOperator, OrderBy, OrderByKind, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, Statement, TableAlias, TableFactor, TableWithJoins, VisitorMut,
    WildcardAdditionalOptions,
};

use crate::engine::sql::scope::{Planner, Scope, each_select, output_name};
use crate::engine::sql::syntax::{binary, call};
use crate::engine::sql::walk::walk_mut;
use crate::engine::sql::{UniqueNames, normalised, table_name};

#[derive(Clone)]
struct Column {
    name: String,
    value: Expr,
    is_merged: bool,
}

pub(in crate::engine) fn spell_out(statement: &mut Statement, planner: Planner) {
    each_select(statement, planner, |select, order, scope| {
        if select.from.iter_mut().any(has_using) {
            rewrite(select, order, scope);
        }
    });
}

fn constraint(join: &mut JoinOperator) -> Option<&mut JoinConstraint> {
    use JoinOperator::*;
    match join {
        Join(it) | Inner(it) | Left(it) | LeftOuter(it) | Right(it) | RightOuter(it) | FullOuter(it)
        | CrossJoin(it) | LeftSemi(it) | LeftAnti(it) | RightSemi(it) | RightAnti(it) => Some(it),
        _ => None,
    }
}

fn has_using(from: &mut TableWithJoins) -> bool {
    let is_within = |table: &mut TableFactor| {
        matches!(table, TableFactor::NestedJoin { .. }) && nested(table).is_some_and(has_using)
    };
    is_within(&mut from.relation)
        || from.joins.iter_mut().any(|join| {
            is_within(&mut join.relation)
                || matches!(
                    constraint(&mut join.join_operator),
                    Some(JoinConstraint::Using(_) | JoinConstraint::Natural)
                )
        })
}

/// Joins in brackets whose tables keep their names.
fn nested(table: &mut TableFactor) -> Option<&mut TableWithJoins> {
    match table {
        TableFactor::NestedJoin { table_with_joins, alias: None } => Some(table_with_joins),
        _ => None,
    }
}

fn rewrite(select: &mut Select, order: Option<&mut OrderBy>, scope: &Scope) -> Option<()> {
    let mut from = select.from.clone();
    let mut joins = Joins { scope, tables: Vec::new() };
    let columns = from.iter_mut().map(|from| joins.columns(from)).collect::<Option<Vec<_>>>()?.concat();
    let mut merged = Merged::among(&columns, scope);

    let mut items = Vec::new();
    for mut item in select.projection.clone() {
        let name = output_name(&item);
        walk_mut(&mut item, &mut merged);
        match item {
            SelectItem::Wildcard(options) => items.extend(expand(&columns, &options)?),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                items.extend(expand(&joins.tables.iter().find(|it| it.name == table_name(&table))?.columns, &options)?);
            }
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => items.push((name?, expr)),
            _ => return None,
        }
    }
    let mut names = UniqueNames::default();
    select.projection = items.into_iter().map(|(name, value)| select_item(names.claim(&name), value)).collect();
    select.from = from;

    let Select { distinct, selection, group_by, having, named_window, qualify, .. } = select;
    walk_mut(distinct, &mut merged);
    walk_mut(selection, &mut merged);
    walk_mut(group_by, &mut merged);
    walk_mut(having, &mut merged);
    walk_mut(named_window, &mut merged);
    walk_mut(qualify, &mut merged);
    if let Some(OrderBy { kind: OrderByKind::Expressions(keys), .. }) = order {
        let outputs: Vec<String> = select.projection.iter().filter_map(output_name).collect();
        for key in keys {
            if !matches!(&key.expr, Expr::Identifier(name) if outputs.contains(&normalised(name))) {
                walk_mut(&mut key.expr, &mut merged);
            }
        }
    }
    Some(())
}

fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

fn select_item(name: String, value: Expr) -> SelectItem {
    let plain = SelectItem::UnnamedExpr(value.clone());
    if output_name(&plain).as_ref() == Some(&name) {
        plain
    } else {
        SelectItem::ExprWithAlias { expr: value, alias: quoted(&name) }
    }
}

/// The names and values of a `*`.
fn expand(columns: &[Column], options: &WildcardAdditionalOptions) -> Option<Vec<(String, Expr)>> {
    let excluded: Vec<String> = match &options.opt_exclude {
        None => Vec::new(),
        Some(ExcludeSelectItem::Single(name)) => vec![table_name(name)],
        Some(ExcludeSelectItem::Multiple(names)) => names.iter().map(table_name).collect(),
    };
    let replacements = options.opt_replace.as_ref().map_or(&[][..], |replace| &replace.items);
    let mut mentioned = excluded.iter().cloned().chain(replacements.iter().map(|it| normalised(&it.column_name)));
    if !mentioned.all(|name| columns.iter().any(|column| column.name == name)) {
        return None;
    }
    let item = |column: &Column| {
        let replacement = replacements.iter().find(|it| normalised(&it.column_name) == column.name);
        (column.name.clone(), replacement.map_or(&column.value, |it| &it.expr).clone())
    };
    Some(columns.iter().filter(|column| !excluded.contains(&column.name)).map(item).collect())
}

struct Table {
    name: String,
    columns: Vec<Column>,
}

struct Joins<'a> {
    scope: &'a Scope<'a>,
    tables: Vec<Table>,
}

impl Joins<'_> {
    /// The columns of the joined tables, whose conditions are then all written with `ON`.
    fn columns(&mut self, from: &mut TableWithJoins) -> Option<Vec<Column>> {
        use JoinOperator::*;
        let mut left = self.table(&mut from.relation)?;
        for join in &mut from.joins {
            if matches!(join.relation, TableFactor::Derived { lateral: true, .. }) {
                walk_mut(&mut join.relation, &mut Merged::among(&left, self.scope));
            }
            let mut right = self.table(&mut join.relation)?;
            let kind = join.join_operator.clone();
            let condition = constraint(&mut join.join_operator)?;
            let keys: Vec<String> = match condition {
                JoinConstraint::Using(names) => names.iter().map(table_name).collect(),
                JoinConstraint::Natural => left
                    .iter()
                    .map(|it| it.name.clone())
                    .filter(|name| right.iter().any(|it| it.name == *name))
                    .collect(),
                _ => Vec::new(),
            };
            walk_mut(condition, &mut Merged::among(&[left.clone(), right.clone()].concat(), self.scope));
            let mut equalities = Vec::new();
            let whole_right = right.clone();
            for key in keys {
                let theirs = right.remove(only_place(&right, &key)?).value;
                let place = only_place(&left, &key)?;
                let ours = &mut left[place];
                equalities.push(binary(ours.value.clone(), BinaryOperator::Eq, theirs.clone()));
                ours.is_merged = true;
                match kind {
                    Right(_) | RightOuter(_) => ours.value = theirs,
                    FullOuter(_) => ours.value = call("coalesce", vec![ours.value.clone(), theirs]),
                    _ => {}
                }
            }
            if let Some(all) = equalities.into_iter().reduce(|all, next| binary(all, BinaryOperator::And, next)) {
                *condition = JoinConstraint::On(all);
            }
            match kind {
                LeftSemi(_) | LeftAnti(_) => {}
                RightSemi(_) | RightAnti(_) => left = whole_right,
                _ => left.extend(right),
            }
        }
        Some(left)
    }

    fn table(&mut self, table: &mut TableFactor) -> Option<Vec<Column>> {
        if let Some(joins) = nested(table) {
            return self.columns(joins);
        }
        let names = self.scope.columns_of(table)?;
        let name = match table {
            TableFactor::Table { name, alias: None, args: None, .. } => table_name(name),
            TableFactor::Table { alias, .. }
            | TableFactor::Derived { alias, .. }
            | TableFactor::UNNEST { alias, .. }
            | TableFactor::NestedJoin { alias, .. } => {
                let name = quoted(&format!("table {}", self.tables.len() + 1));
                normalised(
                    &alias.get_or_insert(TableAlias { explicit: true, name, columns: Vec::new(), at: None }).name,
                )
            }
            _ => return None,
        };
        let column = |column: String| Column {
            value: Expr::CompoundIdentifier(vec![quoted(&name), quoted(&column)]),
            name: column,
            is_merged: false,
        };
        let columns: Vec<Column> = names.into_iter().map(column).collect();
        self.tables.push(Table { name, columns: columns.clone() });
        Some(columns)
    }
}

/// `None` unless exactly one column has the name.
fn only_place(columns: &[Column], name: &str) -> Option<usize> {
    let first = columns.iter().position(|column| column.name == name)?;
    columns[first + 1..].iter().all(|column| column.name != name).then_some(first)
}

/// Puts the value of a merged column in the place of its name.
struct Merged<'a> {
    scope: &'a Scope<'a>,
    /// What is in sight in the query itself, and in each subquery that is being visited.
    in_sight: Vec<Vec<Column>>,
}

impl<'a> Merged<'a> {
    fn among(columns: &[Column], scope: &'a Scope<'a>) -> Merged<'a> {
        let merged = columns.iter().filter(|column| column.is_merged && only_place(columns, &column.name).is_some());
        Merged { scope, in_sight: vec![merged.cloned().collect()] }
    }

    fn hide(&mut self, select: Option<&Select>) {
        let mut columns = self.in_sight.last().cloned().unwrap_or_default();
        if let Some(select) = select {
            columns.retain(|column| self.scope.has_column(select, &column.name) == Some(false));
        }
        self.in_sight.push(columns);
    }
}

impl VisitorMut for Merged<'_> {
    type Break = ();

    /// A subquery's own columns hide those outside it, in its `ORDER BY` too.
    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.hide(query.body.as_select());
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.in_sight.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        self.hide(Some(select));
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &mut Select) -> ControlFlow<()> {
        self.in_sight.pop();
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::Identifier(name) = expr
            && let Some(column) = self.in_sight.last().into_iter().flatten().find(|it| it.name == normalised(name))
        {
            *expr = column.value.clone();
        }
        ControlFlow::Continue(())
    }
}
