//! Makes joins stop soon after their query is dropped. On their own they work through a whole batch first,
//! and a batch against a large table can take hours.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_plan::ColumnarValue;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder};

use super::Plan;
use crate::engine::SqlError;

#[derive(Default)]
pub(in crate::engine) struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl StopOnDrop {
    /// A join that gives rows is made to yield between them, and one that rejects them to look at the flag.
    pub(in crate::engine) fn watch(&self, plan: Plan) -> Result<Plan> {
        let watched = plan.transform_up(|step| {
            let join: Plan = if let Some(join) = step.downcast_ref::<HashJoinExec>() {
                join.builder().with_filter(self.guard(join.filter())).build_exec()?
            } else if let Some(join) = step.downcast_ref::<NestedLoopJoinExec>() {
                Arc::new(NestedLoopJoinExecBuilder::from(join).with_filter(self.guard(join.filter())).build()?)
            } else if step.is::<CrossJoinExec>() {
                step
            } else {
                return Ok(Transformed::no(step));
            };
            Ok(Transformed::yes(Arc::new(CooperativeExec::new(join))))
        })?;
        Ok(watched.data)
    }

    fn guard(&self, filter: Option<&JoinFilter>) -> Option<JoinFilter> {
        let filter = filter?;
        let guarded = Guarded { inner: filter.expression().clone(), stopped: self.0.clone() };
        Some(JoinFilter::new(Arc::new(guarded), filter.column_indices().to_vec(), filter.schema().clone()))
    }
}

/// An expression that fails once its query has been dropped.
#[derive(Debug)]
struct Guarded {
    inner: PhysicalExprRef,
    stopped: Arc<AtomicBool>,
}

impl PhysicalExpr for Guarded {
    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        if self.stopped.load(Ordering::Relaxed) {
            return Err(SqlError::new("the query was stopped").into());
        }
        self.inner.evaluate(batch)
    }

    fn return_field(&self, schema: &Schema) -> Result<FieldRef> {
        self.inner.return_field(schema)
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        vec![&self.inner]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<PhysicalExprRef>) -> Result<PhysicalExprRef> {
        Ok(Arc::new(Guarded { inner: children.swap_remove(0), stopped: self.stopped.clone() }))
    }

    fn fmt_sql(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt_sql(formatter)
    }
}

impl fmt::Display for Guarded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.inner, formatter)
    }
}

impl PartialEq for Guarded {
    fn eq(&self, other: &Self) -> bool {
        self.inner.eq(&other.inner)
    }
}

impl Eq for Guarded {}

impl Hash for Guarded {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.inner.hash(state);
    }
}
