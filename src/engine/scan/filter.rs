//! A scan's conditions: tried on a row group's statistics, then on its dictionaries, and only then on its rows.
//!
//! For `level = 'error'`, a row group whose levels range from `info` to `warning` is not read at all. In another, the
//! condition is computed for the five entries of the dictionary, and each row looks up the answer by its code.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, RecordBatch, RecordBatchOptions, StringViewArray,
    new_null_array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int32Type, Schema, SchemaRef};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{self, ScalarValue};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::{CastExpr, Column, Literal};
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;

use super::needle::Needle;
use super::row_group::{Input, Layout};

/// Columns that take far longer to decode than the rest.
const BULKY_COLUMNS: [&str; 4] = ["message", "attrs", "output", "failure_message"];

#[derive(Debug)]
pub(super) struct Filter {
    pub(super) inputs: Vec<Input>,
    /// What it looks for in the table's searched column, if that is its only use of it.
    pub(super) needle: Option<Needle>,
    /// Whether a row without the needle fails, whatever else it has.
    pub(super) needs_its_needle: bool,
    /// About a batch of `schema`, which has a column for each input.
    condition: PhysicalExprRef,
    schema: SchemaRef,
}

impl Filter {
    /// `condition` is about the columns of `table`.
    pub(super) fn try_new(condition: PhysicalExprRef, table: &Schema, searched: Option<usize>) -> Result<Filter> {
        let needle = searched.and_then(|place| Needle::of(&condition, place));
        let columns: Vec<Input> = (0..table.fields().len()).map(Input::Column).collect();
        let mut inputs = Vec::new();
        let condition = extract_inputs(condition, &columns, table, &mut inputs)?;
        let fields = inputs.iter().map(|(name, input)| input.field(table, name).with_nullable(true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let inputs = inputs.into_iter().map(|(_, input)| input).collect();
        let mut filter = Filter { inputs, needle, needs_its_needle: false, condition, schema };
        if filter.needle.is_some() && filter.inputs.len() == 1 {
            let without_needle = Arc::new(StringViewArray::from(vec![Some(""), None]));
            filter.needs_its_needle = filter.passes(without_needle).is_ok_and(|passes| !passes.contains(&true));
        }
        Ok(filter)
    }

    /// Whether it is cheap and cannot fail, so that it may go before conditions written earlier.
    pub(super) fn is_simple(&self, table: &Schema) -> bool {
        let is_bulky = |input: &Input| BULKY_COLUMNS.contains(&table.field(input.column()).name().as_str());
        let may_fail = |expr: &PhysicalExprRef| Ok(expr.is::<CastExpr>() || expr.is::<ScalarFunctionExpr>());
        self.inputs.len() == 1 && !self.inputs.iter().any(is_bulky) && !self.condition.exists(may_fail).unwrap_or(true)
    }

    pub(super) fn test(&self, values: &[ArrayRef], rows: usize) -> Result<BooleanArray> {
        // An entry that no wanted row has may be one that the condition fails on. Then the rows decide.
        if let [only] = values
            && let Some(dictionary) = only.as_dictionary_opt::<Int32Type>().filter(|it| it.values().len() <= rows)
            && let Ok(passes) = self.passes(dictionary.values().clone())
            && let Ok(null_passes) = self.passes(new_null_array(dictionary.values().data_type(), 1))
        {
            return Ok(look_up(&passes, null_passes[0], dictionary.keys()));
        }
        self.evaluate(values, rows)
    }

    pub(super) fn passes(&self, entries: ArrayRef) -> Result<Vec<bool>> {
        let count = entries.len();
        Ok(self.evaluate(&[entries], count)?.iter().map(|verdict| verdict == Some(true)).collect())
    }

    fn evaluate(&self, values: &[ArrayRef], rows: usize) -> Result<BooleanArray> {
        let verdicts = self.condition.evaluate(&conform(values, &self.schema, rows)?)?.into_array(rows)?;
        Ok(as_boolean_array(&cast(&verdicts, &DataType::Boolean)?)?.clone())
    }
}

/// Each row's verdict, from that of its entry in a dictionary.
pub(super) fn look_up(passes: &[bool], null_passes: bool, keys: &Int32Array) -> BooleanArray {
    let codes: &[i32] = keys.values();
    let verdicts = BooleanBuffer::collect_bool(codes.len(), |row| passes.get(codes[row] as usize) == Some(&true));
    let verdicts = match keys.nulls() {
        Some(valid) if null_passes => &verdicts | &!valid.inner(),
        Some(valid) => &verdicts & valid.inner(),
        None => verdicts,
    };
    BooleanArray::new(verdicts, None)
}

/// A batch of `schema`, from values in whatever type was cheapest to read.
pub(super) fn conform(values: &[ArrayRef], schema: &SchemaRef, rows: usize) -> Result<RecordBatch> {
    let columns = values.iter().zip(schema.fields()).map(|(array, field)| cast(array, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_, _>>()?, &options)?)
}

/// Rewrites `expr`, whose columns are `available`, to be about `inputs`, adding to those what it reads.
/// `attrs['key']` becomes an input of its own, since a scan finds it faster than it builds the map.
pub(super) fn extract_inputs(
    expr: PhysicalExprRef,
    available: &[Input],
    table: &Schema,
    inputs: &mut Vec<(String, Input)>,
) -> Result<PhysicalExprRef> {
    let rewritten = expr.transform_down(|expr| {
        let Some(input) = as_input(&expr, available, table) else { return Ok(Transformed::no(expr)) };
        let column = table.field(input.column()).name();
        let name = if let Input::Entry(_, key) = &input { format!("{column}['{key}']") } else { column.clone() };
        let place = inputs.iter().position(|(_, known)| *known == input).unwrap_or(inputs.len());
        if place == inputs.len() {
            inputs.push((name.clone(), input));
        }
        Ok(Transformed::new(Arc::new(Column::new(&name, place)) as _, true, TreeNodeRecursion::Jump))
    })?;
    Ok(rewritten.data)
}

pub(super) fn as_input(expr: &PhysicalExprRef, available: &[Input], table: &Schema) -> Option<Input> {
    if let Some(column) = expr.downcast_ref::<Column>() {
        return available.get(column.index()).cloned();
    }
    let call = expr.downcast_ref::<ScalarFunctionExpr>().filter(|call| call.name() == "get_field")?;
    let [map, key] = call.args() else { return None };
    let Input::Column(column) = as_input(map, available, table)? else { return None };
    let key = key.downcast_ref::<Literal>()?.value().try_as_str()??;
    matches!(table.field(column).data_type(), DataType::Map(..)).then(|| Input::Entry(column, key.to_owned()))
}

/// What a part's footer says of some of its row groups.
pub(super) struct GroupStatistics<'a> {
    pub(super) layout: &'a Layout,
    pub(super) groups: &'a [usize],
}

impl GroupStatistics<'_> {
    fn converter(&self, column: &common::Column) -> Option<StatisticsConverter<'_>> {
        let stored = self.layout.footer.file_metadata().schema_descr();
        // Parquet leaves NaN out of a range, while SQL sorts it last.
        self.layout.schema.field_with_name(&column.name).ok().filter(|field| !field.data_type().is_floating())?;
        Some(
            StatisticsConverter::try_new(&column.name, &self.layout.schema, stored)
                .ok()?
                .with_missing_null_counts_as_zero(false),
        )
    }

    fn footers(&self) -> impl Iterator<Item = &parquet::file::metadata::RowGroupMetaData> {
        self.groups.iter().map(|&index| self.layout.footer.row_group(index))
    }
}

impl PruningStatistics for GroupStatistics<'_> {
    fn min_values(&self, column: &common::Column) -> Option<ArrayRef> {
        self.converter(column)?.row_group_mins(self.footers()).ok()
    }

    fn max_values(&self, column: &common::Column) -> Option<ArrayRef> {
        self.converter(column)?.row_group_maxes(self.footers()).ok()
    }

    fn num_containers(&self) -> usize {
        self.groups.len()
    }

    fn null_counts(&self, column: &common::Column) -> Option<ArrayRef> {
        Some(Arc::new(self.converter(column)?.row_group_null_counts(self.footers()).ok()?))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(self.footers().map(|group| group.num_rows() as u64).collect::<arrow::array::UInt64Array>()))
    }

    fn contained(&self, _: &common::Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
