//! Walks a statement's tree.
//!
//! sqlparser compiles its whole walk, about a megabyte, again for each type of visitor. Here all visitors share one.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, ObjectName, Query, Select, Statement, TableFactor, Visit, VisitMut, Visitor, VisitorMut,
};

/// Shows the tree to the visitor. True if the visitor broke off.
pub(in crate::engine) fn walk(tree: &impl Visit, visitor: &mut dyn Visitor<Break = ()>) -> bool {
    tree.visit(&mut Shared(visitor)).is_break()
}

/// Lets the visitor change the tree. True if it broke off.
pub(in crate::engine) fn walk_mut(tree: &mut impl VisitMut, visitor: &mut dyn VisitorMut<Break = ()>) -> bool {
    tree.visit(&mut Shared(visitor)).is_break()
}

pub(in crate::engine) fn any_expr(tree: &impl Visit, is_wanted: impl FnMut(&Expr) -> bool) -> bool {
    struct Any<F>(F);
    impl<F: FnMut(&Expr) -> bool> Visitor for Any<F> {
        type Break = ();
        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            if (self.0)(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
    walk(tree, &mut Any(is_wanted))
}

/// Inner expressions come before those around them.
pub(in crate::engine) fn each_expr(tree: &mut impl VisitMut, change: impl FnMut(&mut Expr)) {
    struct Each<F>(F);
    impl<F: FnMut(&mut Expr)> VisitorMut for Each<F> {
        type Break = ();
        fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
            (self.0)(expr);
            ControlFlow::Continue(())
        }
    }
    walk_mut(tree, &mut Each(change));
}

/// Changes nothing after the first error.
pub(super) fn try_each_expr<E>(
    tree: &mut impl VisitMut,
    mut change: impl FnMut(&mut Expr) -> Result<(), E>,
) -> Result<(), E> {
    let mut outcome = Ok(());
    each_expr(tree, |expr| {
        if outcome.is_ok() {
            outcome = change(expr);
        }
    });
    outcome
}

struct Shared<V>(V);

macro_rules! forward {
    ($($node:ty: $before:ident $after:ident,)*) => {
        impl Visitor for Shared<&mut dyn Visitor<Break = ()>> {
            type Break = ();
            $(forward!(&$node, $before $after);)*
        }
        impl VisitorMut for Shared<&mut dyn VisitorMut<Break = ()>> {
            type Break = ();
            $(forward!(&mut $node, $before $after);)*
        }
    };
    ($node:ty, $($method:ident)*) => {
        $(fn $method(&mut self, node: $node) -> ControlFlow<()> {
            self.0.$method(node)
        })*
    };
}

forward! {
    Statement: pre_visit_statement post_visit_statement,
    Query: pre_visit_query post_visit_query,
    Select: pre_visit_select post_visit_select,
    TableFactor: pre_visit_table_factor post_visit_table_factor,
    ObjectName: pre_visit_relation post_visit_relation,
    Expr: pre_visit_expr post_visit_expr,
}
