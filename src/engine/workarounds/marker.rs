//! Functions that give their argument back, and are there only for what the planner makes of them.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::engine) enum Marker {
    /// Hides its argument from the rules that look at what stands around it.
    Opaque,
    /// The same, for the time of one rule.
    Shield,
    /// Gives its argument a name that shows its casts and brackets.
    Named,
    /// Has its argument computed once for a row. A second argument tells one such value from another.
    Once,
}

impl Marker {
    pub(super) const ALL: [Marker; 4] = [Marker::Opaque, Marker::Shield, Marker::Named, Marker::Once];

    pub(in crate::engine) fn name(self) -> &'static str {
        match self {
            Marker::Opaque => "__opaque",
            Marker::Shield => "__shield",
            Marker::Named => "__named",
            Marker::Once => "__once",
        }
    }

    pub(super) fn udf(self) -> ScalarUDF {
        ScalarUDF::from(Identity { marker: self, signature: Signature::variadic_any(Volatility::Immutable) })
    }

    pub(super) fn around(self, value: Expr) -> Expr {
        self.udf().call(vec![value])
    }

    pub(super) fn is_on(self, expr: &Expr) -> bool {
        matches!(expr, Expr::ScalarFunction(call) if call.name() == self.name())
    }

    pub(super) fn remove_from(self, expr: Expr) -> Result<Transformed<Expr>> {
        expr.transform_up(|expr| match expr {
            Expr::ScalarFunction(mut call) if call.name() == self.name() => {
                Ok(Transformed::yes(call.args.swap_remove(0)))
            }
            other => Ok(Transformed::no(other)),
        })
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Identity {
    marker: Marker,
    signature: Signature,
}

impl ScalarUDFImpl for Identity {
    fn name(&self) -> &str {
        self.marker.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        Ok(format!("({})", arguments.iter().map(Expr::to_string).collect::<Vec<_>>().join(", ")))
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::clone(&call.arg_fields[0]))
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(call.args.swap_remove(0))
    }
}
