//! What a scalar function declares, and the glue that makes DataFusion call it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, IntervalUnit};
use datafusion::common::{ScalarValue, plan_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, DocSection, Documentation, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::{is_span, is_text, timestamp_type};

pub(super) const SECTION: DocSection = DocSection { include: true, label: "logquet", description: None };

#[derive(Debug)]
pub(in crate::engine) struct Scalar {
    /// Starts with its name.
    pub(in crate::engine) syntax: &'static str,
    pub(in crate::engine) description: &'static str,
    /// The lists of arguments that it takes. The first that fits is used.
    pub(in crate::engine) takes: &'static [&'static [SqlType]],
    pub(in crate::engine) gives: SqlType,
    /// Gets arrays of one length, each of the type of its kind.
    pub(in crate::engine) invoke: fn(&[ArrayRef]) -> Result<ArrayRef>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::engine) enum SqlType {
    Text,
    TextList,
    Integer,
    /// A whole number of 38 digits.
    Huge,
    Double,
    Bytes,
    Boolean,
    Timestamp,
    /// An interval, or a difference of times.
    Span,
    /// Stays of the type that it has. As a result, it has that of the first argument.
    Any,
    /// The result of a function that is called for its effect, and so never ahead of time.
    Never,
}

impl SqlType {
    fn data_type(self) -> DataType {
        match self {
            SqlType::Text => DataType::Utf8View,
            SqlType::TextList => DataType::new_list(DataType::Utf8View, true),
            SqlType::Integer => DataType::Int64,
            SqlType::Huge => DataType::Decimal128(38, 0),
            SqlType::Double => DataType::Float64,
            SqlType::Bytes => DataType::Binary,
            SqlType::Boolean => DataType::Boolean,
            SqlType::Timestamp => timestamp_type(),
            SqlType::Span => DataType::Interval(IntervalUnit::MonthDayNano),
            SqlType::Any | SqlType::Never => DataType::Null,
        }
    }

    /// The type in which an argument of type `given` is passed. With `read_text`, text may stand for a time.
    fn accept(self, given: &DataType, read_text: bool) -> Option<DataType> {
        let fits = match self {
            SqlType::Any => return Some(given.clone()),
            SqlType::Span if matches!(given, DataType::Duration(_)) => return Some(given.clone()),
            SqlType::Text => is_text(given),
            SqlType::Integer => given.is_integer(),
            SqlType::Double => given.is_numeric(),
            SqlType::Timestamp => {
                matches!(given, DataType::Timestamp(..) | DataType::Date32) || read_text && is_text(given)
            }
            SqlType::Span => is_span(given) || read_text && is_text(given),
            _ => *given == self.data_type(),
        };
        (fits || given.is_null()).then(|| self.data_type())
    }
}

impl Scalar {
    pub(in crate::engine) fn udf(&'static self) -> ScalarUDF {
        let volatility = if self.gives == SqlType::Never { Volatility::Volatile } else { Volatility::Immutable };
        let documentation = Documentation::builder(SECTION, self.description, self.syntax).build();
        ScalarUDF::new_from_impl(Adapter {
            scalar: self,
            signature: Signature::user_defined(volatility),
            documentation,
        })
    }

    pub(in crate::engine) fn call(&'static self, arguments: Vec<Expr>) -> Expr {
        self.udf().call(arguments)
    }
}

#[derive(Debug)]
struct Adapter {
    scalar: &'static Scalar,
    signature: Signature,
    documentation: Documentation,
}

impl ScalarUDFImpl for Adapter {
    fn name(&self) -> &str {
        self.scalar.syntax.split('(').next().unwrap_or_default()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.documentation)
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let fit = |read_text| {
            let mut lists = self.scalar.takes.iter().filter(|kinds| kinds.len() == given.len());
            lists.find_map(|kinds| kinds.iter().zip(given).map(|(kind, given)| kind.accept(given, read_text)).collect())
        };
        fit(false).or_else(|| fit(true)).ok_or_else(|| plan_datafusion_err!("it is called as {}", self.scalar.syntax))
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(if self.scalar.gives == SqlType::Any { given[0].clone() } else { self.scalar.gives.data_type() })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        let rows = if is_constant && self.scalar.gives != SqlType::Never { 1 } else { call.number_rows };
        let arguments = call.args.iter().map(|argument| argument.to_array(rows)).collect::<Result<Vec<_>>>()?;
        let values = (self.scalar.invoke)(&arguments)?;
        Ok(match rows == call.number_rows {
            true => ColumnarValue::Array(Arc::clone(&values)),
            false => ColumnarValue::Scalar(ScalarValue::try_from_array(&values, 0)?),
        })
    }
}

impl PartialEq for Adapter {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Adapter {}

impl Hash for Adapter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
