//! A chain of operators as one call: `a + b - c` is `__chain('+-', a, b, c)`, computed from the left.
//!
//! DataFusion works out the type and the name of each part of an expression anew for every part above it, which takes
//! seconds for a chain of a thousand terms. And its own operators let whole numbers wrap around.

use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use datafusion::common::{ScalarValue, internal_datafusion_err, internal_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::binary::BinaryTypeCoercer;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, lit,
};
use datafusion::physical_expr::expressions::{BinaryExpr, Column, Literal};
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};

use crate::engine::SqlError;

pub(in crate::engine) const NAME: &str = "__chain";
const SIGNS: [(char, Operator); 4] =
    [('+', Operator::Plus), ('-', Operator::Minus), ('*', Operator::Multiply), ('|', Operator::StringConcat)];

pub(super) static CHAIN: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| Arc::new(Chain(Signature::variadic_any(Volatility::Immutable)).into()));

/// `left op right`. If `left` is a chain, that is made longer.
pub(super) fn extend(left: &Expr, op: Operator, right: &Expr) -> Option<Expr> {
    let (sign, _) = SIGNS.iter().find(|(_, known)| *known == op)?;
    let (signs, terms) = match left {
        Expr::ScalarFunction(call) if call.name() == NAME => {
            (call.args[0].as_literal()?.try_as_str()??, &call.args[1..])
        }
        other => ("", std::slice::from_ref(other)),
    };
    let arguments = std::iter::once(lit(format!("{signs}{sign}"))).chain(terms.iter().chain([right]).cloned());
    Some(CHAIN.call(arguments.collect()))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Chain(Signature);

fn operators(signs: Option<&ScalarValue>) -> Result<Vec<Operator>> {
    let operator = |sign| Some(SIGNS.iter().find(|(known, _)| *known == sign)?.1);
    let operators = signs.and_then(|signs| signs.try_as_str()??.chars().map(operator).collect());
    operators.ok_or_else(|| internal_datafusion_err!("a chain starts with its operators"))
}

impl ScalarUDFImpl for Chain {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of a chain depends on its operators")
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        let [_, first, rest @ ..] = call.arg_fields else { return internal_err!("a chain has terms") };
        let mut data_type = first.data_type().clone();
        for (op, term) in operators(call.scalar_arguments[0])?.iter().zip(rest) {
            data_type = BinaryTypeCoercer::new(&data_type, op, term.data_type()).get_result_type()?;
        }
        Ok(Arc::new(Field::new(NAME, data_type, call.arg_fields.iter().any(|term| term.is_nullable()))))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [ColumnarValue::Scalar(signs), first, rest @ ..] = &call.args[..] else {
            return internal_err!("a chain has operators and terms");
        };
        operators(Some(signs))?
            .into_iter()
            .zip(rest)
            .try_fold(first.clone(), |left, (op, right)| apply(&left, op, right))
    }
}

fn apply(left: &ColumnarValue, op: Operator, right: &ColumnarValue) -> Result<ColumnarValue> {
    let (left_type, right_type) =
        BinaryTypeCoercer::new(&left.data_type(), &op, &right.data_type()).get_input_types()?;
    let mut columns = Vec::new();
    let mut operand = |value: ColumnarValue| -> PhysicalExprRef {
        match value {
            ColumnarValue::Scalar(constant) => Arc::new(Literal::new(constant)),
            ColumnarValue::Array(values) => {
                columns.push(("", values));
                Arc::new(Column::new("", columns.len() - 1))
            }
        }
    };
    let (left, right) = (operand(left.cast_to(&left_type, None)?), operand(right.cast_to(&right_type, None)?));
    if columns.is_empty() {
        columns.push(("", ScalarValue::Null.to_array()?));
    }
    let result =
        BinaryExpr::new(left, op, right).with_fail_on_overflow(true).evaluate(&RecordBatch::try_from_iter(columns)?);
    result.map_err(|error| match &error {
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::ArithmeticOverflow(_)) => {
            SqlError::new("a whole number overflows").with_help("compute it as a DOUBLE").into()
        }
        _ => error,
    })
}
