//! DuckDB's aggregates that DataFusion lacks.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, make_comparator};
use arrow::compute::{SortOptions, sum};
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, Signature, Volatility};

use super::scalar::SECTION;

pub(super) fn all() -> [AggregateUDF; 3] {
    [
        arg_extreme(true).with_aliases(["max_by", "argmax"]),
        arg_extreme(false).with_aliases(["min_by", "argmin"]),
        AggregateUDF::from(CountIf(Signature::exact(vec![DataType::Boolean], Volatility::Immutable)))
            .with_aliases(["countif"]),
    ]
}

/// `arg_max`, or else `arg_min`.
pub(in crate::engine) fn arg_extreme(is_max: bool) -> AggregateUDF {
    let wanted = if is_max { Ordering::Greater } else { Ordering::Less };
    AggregateUDF::from(ArgExtreme { wanted, signature: Signature::any(2, Volatility::Immutable) })
}

fn document(syntax: &str, description: &str) -> Documentation {
    Documentation::builder(SECTION, description, syntax).build()
}

static ARG_MAX: LazyLock<Documentation> = LazyLock::new(|| {
    document(
        "arg_max(value, by)",
        "The value of the first row with the greatest `by`, among rows where neither is NULL.",
    )
});
static ARG_MIN: LazyLock<Documentation> = LazyLock::new(|| {
    document("arg_min(value, by)", "The value of the first row with the least `by`, among rows where neither is NULL.")
});
static COUNT_IF: LazyLock<Documentation> =
    LazyLock::new(|| document("count_if(condition)", "The number of rows for which the condition is true."));

#[derive(Debug, PartialEq, Eq, Hash)]
struct ArgExtreme {
    /// How a better row's `by` compares with a worse one's.
    wanted: Ordering,
    signature: Signature,
}

impl AggregateUDFImpl for ArgExtreme {
    fn name(&self) -> &str {
        if self.wanted.is_gt() { "arg_max" } else { "arg_min" }
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(if self.wanted.is_gt() { &ARG_MAX } else { &ARG_MIN })
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let state = |(input, part): (&FieldRef, _)| {
            Field::new(format!("{}[{part}]", call.name), input.data_type().clone(), true)
        };
        Ok(call.input_fields.iter().zip(["value", "by"]).map(state).map(Arc::new).collect())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let null = |at: usize| ScalarValue::try_from(call.expr_fields[at].data_type());
        Ok(Box::new(Best { wanted: self.wanted, value: null(0)?, by: null(1)? }))
    }
}

#[derive(Debug)]
struct Best {
    wanted: Ordering,
    value: ScalarValue,
    by: ScalarValue,
}

impl Accumulator for Best {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (values, by) = (&columns[0], &columns[1]);
        let nulls = [values.logical_nulls(), by.logical_nulls()];
        let known = (0..by.len()).filter(|&row| nulls.iter().flatten().all(|nulls| nulls.is_valid(row)));
        let compare = make_comparator(by, by, SortOptions::default())?;
        let Some(row) = known.reduce(|best, row| if compare(row, best) == self.wanted { row } else { best }) else {
            return Ok(());
        };
        let candidate = ScalarValue::try_from_array(by, row)?;
        if self.by.is_null() || candidate.partial_cmp(&self.by) == Some(self.wanted) {
            self.value = ScalarValue::try_from_array(values, row)?.compacted();
            self.by = candidate.compacted();
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.value.clone(), self.by.clone()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.value.clone())
    }

    fn size(&self) -> usize {
        size_of::<Ordering>() + self.value.size() + self.by.size()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CountIf(Signature);

impl AggregateUDFImpl for CountIf {
    fn name(&self) -> &str {
        "count_if"
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&COUNT_IF)
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn default_value(&self, _: &DataType) -> Result<ScalarValue> {
        Ok(0_i64.into())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if call.is_distinct {
            return Err(crate::engine::SqlError::new("count_if does not take DISTINCT").about("count_if").into());
        }
        Ok(Box::new(Count(0)))
    }
}

#[derive(Debug)]
struct Count(i64);

impl Accumulator for Count {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.0 += columns[0].as_boolean().true_count() as i64;
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.0 -= columns[0].as_boolean().true_count() as i64;
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0 += sum(states[0].as_primitive::<Int64Type>()).unwrap_or(0);
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.0.into()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.0.into())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
