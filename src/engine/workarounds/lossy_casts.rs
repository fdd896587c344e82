//! Hides the casts that lose values or their order, which DataFusion takes to keep both.
//!
//! It makes `line > 3` of `try_cast(line AS TINYINT) > 3`. For `ts::TIME > '23:30'` it casts a row group's least and
//! greatest times, and skips one that runs from noon to one in the morning.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/24702>

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, TryCast};

use super::Marker;
use crate::engine::functions::is_text;

pub(super) fn hide(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let (Expr::Cast(Cast { expr: value, field }) | Expr::TryCast(TryCast { expr: value, field })) = expr else {
        return None;
    };
    let (from, to) = (value.get_type(schema).ok()?, field.data_type());
    let is_safe = match expr {
        Expr::Cast(_) => is_understood(&from, to),
        _ => from == *to,
    };
    let is_variable = |part: &Expr| Ok(matches!(part, Expr::Column(_) | Expr::ScalarSubquery(_)));
    (!is_safe && value.exists(is_variable).ok()?).then(|| Marker::Opaque.around(expr.clone()))
}

/// Whether DataFusion reasons rightly about this cast, or not at all.
fn is_understood(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        _ if from == to || from.is_null() || from.is_nested() || to.is_nested() => true,
        _ if is_text(from) => is_text(to),
        _ if from.is_integer() => to.is_numeric(),
        (Float32 | Float64, Float64) => true,
        (Timestamp(..), Timestamp(..) | Date32) | (Date32, Timestamp(..)) => true,
        _ => false,
    }
}
