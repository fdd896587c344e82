//! `generate_series` and `range` of times as tables. DataFusion takes only times in nanoseconds there.

use std::sync::Arc;

use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, cast, col, lit};

use crate::engine::functions::timestamp_type;
use crate::engine::sql::literals;

pub(in crate::engine) const NAMES: [&str; 2] = ["generate_series", "range"];

#[derive(Debug)]
pub(in crate::engine) struct Series(pub(in crate::engine) Arc<dyn TableFunctionImpl>);

impl TableFunctionImpl for Series {
    fn call_with_args(&self, call: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let [Expr::Literal(start, _), Expr::Literal(end, _), Expr::Literal(step, _)] = call.exprs() else {
            return self.0.call_with_args(call);
        };
        if !matches!(start.data_type(), DataType::Timestamp(..)) {
            return self.0.call_with_args(call);
        }
        let end = end.try_as_str().flatten().and_then(literals::timestamp).map_or_else(|| end.clone(), Into::into);
        let in_nanoseconds = DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()));
        let step = step.cast_to(&DataType::Interval(IntervalUnit::MonthDayNano))?;
        let arguments = [start.cast_to(&in_nanoseconds)?, end.cast_to(&in_nanoseconds)?, step].map(lit);
        let series = self.0.call_with_args(TableFunctionArgs::new(&arguments, call.session()))?;
        let rows = LogicalPlanBuilder::scan("series", provider_as_source(series), None)?;
        Ok(Arc::new(ViewTable::new(
            rows.project([cast(col("value"), timestamp_type()).alias("value")])?.build()?,
            None,
        )))
    }
}
