//! Lets the functions that choose one of their arguments take text for a time: `coalesce(end_ts, '2200-01-01')`.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::error::Result;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

use super::is_text;

pub(super) const NAMES: [&str; 3] = ["coalesce", "greatest", "least"];

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Choice(pub(super) Arc<ScalarUDF>);

impl ScalarUDFImpl for Choice {
    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let time = given.iter().find(|given| matches!(given, DataType::Timestamp(..)));
        let read = given.iter().map(|given| time.filter(|_| is_text(given)).unwrap_or(given).clone());
        self.0.coerce_types(&read.collect::<Vec<_>>())
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.0.documentation()
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        self.0.return_field_from_args(call)
    }

    fn simplify(&self, arguments: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        self.0.simplify(arguments, context)
    }

    fn short_circuits(&self) -> bool {
        self.0.short_circuits()
    }

    fn conditional_arguments<'a>(&self, arguments: &'a [Expr]) -> Option<(Vec<&'a Expr>, Vec<&'a Expr>)> {
        self.0.conditional_arguments(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.0.invoke_with_args(call)
    }
}
