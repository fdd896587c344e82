//! Finds the two comparisons that make a join one on time.
//!
//! With intervals `i` on the left, `ON e.run = i.run AND e.ts BETWEEN i.start_ts AND i.end_ts AND e.pod <> i.name` is:
//!
//! ```text
//! keys            i.run = e.run
//! starts_before   i.start_ts <= e.ts
//! ends_after      e.ts <= i.end_ts
//! rest            e.pod <> i.name
//! ```

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, IsNullExpr};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExprRef, conjunction_opt, split_conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};

use crate::engine::plan::{Plan, ends_with_build_rows};

#[derive(Debug)]
pub(super) struct Join {
    pub(super) join_type: JoinType,
    /// Pairs of left and right expressions that must be equal.
    pub(super) keys: Vec<(PhysicalExprRef, PhysicalExprRef)>,
    pub(super) nulls_match: bool,
    /// The left row starts no later than the right one ends. A point starts and ends at once.
    pub(super) starts_before: Comparison,
    /// The right row starts no later than the left one ends.
    pub(super) ends_after: Comparison,
    /// The rest of the condition.
    pub(super) rest: Option<JoinFilter>,
    pub(super) columns: Vec<ColumnIndex>,
    /// The plan counts on the matches of a right row coming in the order of the left side.
    pub(super) keeps_left_order: bool,
}

/// `low <= high`, or `low < high`, with each on its own side of the join.
#[derive(Debug)]
pub(super) struct Comparison {
    pub(super) low: Operand,
    pub(super) high: Operand,
    is_strict: bool,
    is_on_time: bool,
}

#[derive(Debug)]
pub(super) struct Operand {
    side: JoinSide,
    /// About the columns of its side.
    value: PhysicalExprRef,
    /// NULL passes, as in `end_ts IS NULL OR ts <= end_ts`.
    is_open: bool,
}

impl Join {
    pub(super) fn of(step: &Plan) -> Result<Option<Join>> {
        let (join_type, filter, projection, keys, nulls) = if let Some(join) = step.downcast_ref::<HashJoinExec>() {
            (
                join.join_type,
                join.filter().filter(|_| !join.null_aware),
                &join.projection,
                join.on(),
                join.null_equality,
            )
        } else if let Some(join) = step.downcast_ref::<NestedLoopJoinExec>() {
            (*join.join_type(), join.filter(), join.projection(), &[][..], NullEquality::NullEqualsNothing)
        } else {
            return Ok(None);
        };
        let [left, right] = [0, 1].map(|side| step.children()[side].clone());
        let is_single = |side: &Plan| side.output_partitioning().partition_count() == 1;
        let is_gathered = is_single(&left) && (is_single(&right) || !ends_with_build_rows(join_type));
        let Some(filter) = filter.filter(|_| is_gathered) else { return Ok(None) };
        let mut terms = split_conjunction(filter.expression());
        let Some(starts_before) = take_comparison(&mut terms, filter, JoinSide::Left) else { return Ok(None) };
        let Some(ends_after) = take_comparison(&mut terms, filter, JoinSide::Right) else { return Ok(None) };
        let rest = conjunction_opt(terms.into_iter().cloned())
            .map(|rest| JoinFilter::new(rest, filter.column_indices().to_vec(), filter.schema().clone()));
        let (_, mut columns) = build_join_schema(&left.schema(), &right.schema(), &join_type);
        if let Some(projection) = projection {
            columns = projection.iter().map(|&at| columns[at].clone()).collect();
        }
        Ok(Some(Join {
            join_type,
            keys: keys.to_vec(),
            nulls_match: nulls == NullEquality::NullEqualsNull,
            starts_before,
            ends_after,
            rest,
            columns,
            keeps_left_order: left.output_ordering().is_some(),
        }))
    }
}

/// Takes out of `terms` a comparison whose lower operand is on the side `low`; one of times if there is one.
fn take_comparison(terms: &mut Vec<&PhysicalExprRef>, filter: &JoinFilter, low: JoinSide) -> Option<Comparison> {
    let found = terms.iter().enumerate().filter_map(|(at, term)| Some((at, Comparison::of(term, filter)?)));
    let (at, comparison) = found.filter(|(_, it)| it.low.side == low).min_by_key(|(_, it)| !it.is_on_time)?;
    terms.remove(at);
    Some(comparison)
}

impl Comparison {
    fn of(term: &PhysicalExprRef, filter: &JoinFilter) -> Option<Comparison> {
        let mut binary = term.downcast_ref::<BinaryExpr>().filter(|_| !is_volatile(term))?;
        let mut open = None;
        if *binary.op() == Operator::Or {
            let (test, other) = match binary.left().downcast_ref::<IsNullExpr>() {
                Some(test) => (test, binary.right()),
                None => (binary.right().downcast_ref::<IsNullExpr>()?, binary.left()),
            };
            binary = other.downcast_ref::<BinaryExpr>()?;
            open = Some([binary.left(), binary.right()].into_iter().find(|operand| operand.eq(&test.arg()))?);
        }
        let (low, high) = match binary.op() {
            Operator::Lt | Operator::LtEq => (binary.left(), binary.right()),
            Operator::Gt | Operator::GtEq => (binary.right(), binary.left()),
            _ => return None,
        };
        let data_type = low.data_type(filter.schema()).ok()?;
        let is_on_time = matches!(data_type, DataType::Timestamp(..));
        if !(is_on_time || data_type.is_signed_integer()) || high.data_type(filter.schema()).ok()? != data_type {
            return None;
        }
        let [low, high] = [low, high].map(|value| Operand::of(value, filter, open == Some(value)));
        let is_strict = matches!(binary.op(), Operator::Lt | Operator::Gt);
        Some(Comparison { low: low?, high: high?, is_strict, is_on_time }).filter(|it| it.low.side != it.high.side)
    }

    /// The lower operand for each row, such that the comparison is `lows <= highs`.
    pub(super) fn lows(&self, batch: &RecordBatch) -> Result<Vec<i128>> {
        self.low.evaluate(batch, self.is_strict.into(), -1)
    }

    pub(super) fn highs(&self, batch: &RecordBatch) -> Result<Vec<i128>> {
        self.high.evaluate(batch, 0, 1)
    }
}

/// Beyond every value: where a NULL stands that fails against any but an open one.
const BEYOND: i128 = 1 << 64;
/// Further still: where an open NULL stands, which passes against anything.
const OPEN: i128 = 1 << 65;

impl Operand {
    fn of(value: &PhysicalExprRef, filter: &JoinFilter, is_open: bool) -> Option<Operand> {
        let origin = |column: &Column| &filter.column_indices()[column.index()];
        let sides: Vec<JoinSide> = collect_columns(value).iter().map(|column| origin(column).side).collect();
        let side = *sides.first().filter(|first| sides.iter().all(|side| side == *first))?;
        let moved = value.clone().transform_up(|expr| match expr.downcast_ref::<Column>() {
            Some(column) => Ok(Transformed::yes(Arc::new(Column::new(column.name(), origin(column).index)) as _)),
            None => Ok(Transformed::no(expr)),
        });
        Some(Operand { side, value: moved.ok()?.data, is_open })
    }

    /// `easy` is the direction in which a value passes more often.
    fn evaluate(&self, batch: &RecordBatch, shift: i128, easy: i128) -> Result<Vec<i128>> {
        let values = cast(&self.value.evaluate(batch)?.into_array(batch.num_rows())?, &DataType::Int64)?;
        let values = values.as_primitive::<Int64Type>();
        let null = if self.is_open { easy * OPEN } else { -easy * BEYOND };
        let number = |row| if values.is_valid(row) { i128::from(values.value(row)) + shift } else { null };
        Ok((0..values.len()).map(number).collect())
    }
}

impl fmt::Display for Join {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "join_type={}", self.join_type)?;
        self.keys.iter().try_for_each(|(left, right)| write!(formatter, ", {left} = {right}"))?;
        for Comparison { low, high, is_strict, .. } in [&self.starts_before, &self.ends_after] {
            write!(formatter, ", {} {} {}", low.value, if *is_strict { "<" } else { "<=" }, high.value)?;
        }
        self.rest.iter().try_for_each(|rest| write!(formatter, ", filter={}", rest.expression()))
    }
}
