//! Keeps DataFusion from merging two `IN` lists, which it does as if they were sets of known values.
//!
//! It makes `false` of `level IN ('a', 'b') AND level IN ('c', 'd')`, although that is NULL for a NULL level, and so
//! `NOT (...)` lets such a row through. It also makes lists of `level = 'a' OR level = 'b'`. So each list is hidden
//! from its neighbours while expressions are simplified.
//!
//! Upstream: <https://github.com/apache/datafusion/pull/24258>

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::Marker;

#[derive(Debug, Default)]
pub(super) struct Simplifier(SimplifyExpressions);

impl OptimizerRule for Simplifier {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let names = NamePreserver::new(&plan);
        let shield_named = |expr: Expr| {
            let name = names.save(&expr);
            Ok(shield(expr, None)?.update_data(|expr| name.restore(expr)))
        };
        let shielded = plan.map_expressions(|expr| match expr {
            Expr::GroupingSet(_) => expr.map_children(shield_named),
            other => shield_named(other),
        })?;
        let simplified = self.0.rewrite(shielded.data, config)?;
        if !shielded.transformed {
            return Ok(simplified);
        }
        // Simplifying an aggregate may put a projection on top of it.
        simplified.map_data(|plan| {
            unshield(plan)?.map_children(|input| unshield(input).map(Transformed::yes)).map(|it| it.data)
        })
    }
}

fn unshield(plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(plan.map_expressions(|expr| Marker::Shield.remove_from(expr))?.data)
}

/// `parent` is the `AND` or `OR` of which `expr` is an operand.
fn shield(expr: Expr, parent: Option<Operator>) -> Result<Transformed<Expr>> {
    let own = connective(&expr);
    let is_hidden = matches!(expr, Expr::InList(_)) || own.is_some() && own != parent && may_become_a_list(&expr);
    let shielded = expr.map_children(|child| shield(child, own))?;
    Ok(if is_hidden { Transformed::yes(Marker::Shield.around(shielded.data)) } else { shielded })
}

fn connective(expr: &Expr) -> Option<Operator> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => Some(*op),
        _ => None,
    }
}

fn may_become_a_list(expr: &Expr) -> bool {
    fn only_tests_equality(expr: &Expr) -> bool {
        match expr {
            Expr::Not(inner) => only_tests_equality(inner),
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right }) => {
                only_tests_equality(left) && only_tests_equality(right)
            }
            Expr::BinaryExpr(BinaryExpr { op: Operator::Eq | Operator::NotEq, .. }) => true,
            // A constant may vanish, and leave a list.
            other => !other.any_column_refs(),
        }
    }
    expr.column_refs().len() == 1 && only_tests_equality(expr)
}
