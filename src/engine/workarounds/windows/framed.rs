//! Aggregates over a frame, in forms that any step can run.
//!
//! DataFusion refuses a frame whose start moves for an aggregate that cannot take rows back. It also does not tell which
//! columns a window's `FILTER` reads, and leaves the `FILTER` out of a plan that is sent to a cluster.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::filter;
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, Signature, Volatility, WindowFunctionDefinition, lit, when,
};

/// The aggregates for which a row whose first argument is NULL counts.
const KEEP_NULLS: [&str; 4] = ["array_agg", "first_value", "last_value", "nth_value"];
/// Those that cannot take rows back.
const ONLY_GROW: [&str; 6] = ["string_agg", "arg_min", "arg_max", "first_value", "last_value", "nth_value"];

/// A cluster's nodes find the functions by name.
pub(in crate::engine::workarounds) fn register(session: &mut SessionState) -> Result<()> {
    for name in KEEP_NULLS.into_iter().chain(ONLY_GROW) {
        session.register_udaf(Framed::around(session.udaf(name)?))?;
    }
    Ok(())
}

pub(in crate::engine::workarounds) fn simplify_call(expr: &Expr) -> Option<Expr> {
    let Expr::WindowFunction(call) = expr else { return None };
    let WindowFunctionDefinition::AggregateUDF(function) = &call.fun else { return None };
    let (mut call, name) = (call.clone(), function.name());
    // These mean the same, and can follow a sliding frame.
    match name {
        "bool_and" => call.fun = min_udaf().into(),
        "bool_or" => call.fun = max_udaf().into(),
        _ => {}
    }
    let params = &mut call.params;
    let slides = !params.window_frame.start_bound.is_unbounded();
    if slides && ONLY_GROW.contains(&name) || params.filter.is_some() && KEEP_NULLS.contains(&name) {
        params.args.push(params.filter.take().map_or(lit(true), |condition| *condition));
        call.fun = Framed::around(function.clone()).into();
    } else if let Some(value) = params.args.first_mut()
        && let Some(condition) = params.filter.take()
    {
        *value = when(*condition, value.clone()).end().ok()?;
    }
    Some(Expr::WindowFunction(call)).filter(|new| new != expr)
}

/// The aggregate with one more argument, which says whether a row counts.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Framed {
    plain: Arc<AggregateUDF>,
    name: String,
    signature: Signature,
}

impl Framed {
    fn around(plain: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
        let (name, signature) = (format!("__framed_{}", plain.name()), Signature::variadic_any(Volatility::Immutable));
        Arc::new(Framed { plain, name, signature }.into())
    }

    fn frame(&self, call: AccumulatorArgs, slides: bool) -> Result<Box<dyn Accumulator>> {
        let (plain, return_field, schema) = (self.plain.clone(), call.return_field, call.schema.clone());
        let (exprs, fields) = (all_but_last(call.exprs).to_vec(), all_but_last(call.expr_fields).to_vec());
        let (ignore_nulls, is_reversed, is_distinct) = (call.ignore_nulls, call.is_reversed, call.is_distinct);
        let start = move || {
            plain.accumulator(AccumulatorArgs {
                return_field: return_field.clone(),
                schema: &schema,
                ignore_nulls,
                order_bys: &[],
                is_reversed,
                name: plain.name(),
                is_distinct,
                exprs: &exprs,
                expr_fields: &fields,
            })
        };
        Ok(Box::new(Frame { total: start()?, start: Box::new(start), rows: slides.then(VecDeque::new) }))
    }
}

fn all_but_last<T>(items: &[T]) -> &[T] {
    &items[..items.len() - 1]
}

impl AggregateUDFImpl for Framed {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.plain.return_type(all_but_last(arguments))
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        self.plain.return_field(all_but_last(arguments))
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.frame(call, false)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.frame(call, true)
    }
}

struct Frame {
    total: Box<dyn Accumulator>,
    start: Box<dyn Fn() -> Result<Box<dyn Accumulator>> + Send + Sync>,
    /// The arguments of the frame's rows, if it slides: it is added up anew whenever some leave.
    rows: Option<VecDeque<Vec<ArrayRef>>>,
}

fn add(total: &mut dyn Accumulator, columns: &[ArrayRef]) -> Result<()> {
    let counts = columns[columns.len() - 1].as_boolean();
    let counted = all_but_last(columns).iter().map(|column| filter(column, counts));
    total.update_batch(&counted.collect::<Result<Vec<_>, _>>()?)
}

impl Accumulator for Frame {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if let Some(rows) = &mut self.rows {
            rows.push_back(columns.to_vec());
        }
        add(&mut *self.total, columns)
    }

    fn supports_retract_batch(&self) -> bool {
        self.rows.is_some()
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (rows, mut leaving) = (self.rows.get_or_insert_default(), columns[0].len());
        while leaving > 0
            && let Some(oldest) = rows.pop_front()
        {
            let staying = oldest[0].len().saturating_sub(leaving);
            if staying > 0 {
                rows.push_front(oldest.iter().map(|column| column.slice(leaving, staying)).collect());
            }
            leaving = leaving.saturating_sub(oldest[0].len());
        }
        self.total = (self.start)()?;
        rows.iter().try_for_each(|columns| add(&mut *self.total, columns))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.total.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.total.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.total.merge_batch(states)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.total.size()
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.total.fmt(formatter)
    }
}
