//! The tables and views, read from their only definition: `schemas/*.sql`.

mod definition;

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use serde::{Deserialize, Serialize};

pub(crate) use definition::{Column, ColumnKind, Definition};

// `Table`, with a variant for each table of `schemas/order.txt`, and the text of the files.
include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// In the order of [`Table`]'s variants.
static TABLES: LazyLock<[Definition; TABLE_SQL.len()]> = LazyLock::new(|| TABLE_SQL.map(Definition::parse));

pub(crate) static VIEWS: LazyLock<[Definition; VIEW_SQL.len()]> = LazyLock::new(|| VIEW_SQL.map(Definition::parse));

impl Table {
    pub(crate) fn name(self) -> &'static str {
        self.definition().name
    }

    pub(crate) fn definition(self) -> &'static Definition {
        &TABLES[self as usize]
    }

    /// The Arrow schema, with top-level text columns of the type `text` (`Utf8` or `Utf8View`).
    pub(crate) fn arrow_schema(self, text: &DataType) -> SchemaRef {
        let fields = self
            .definition()
            .columns
            .iter()
            .filter_map(|column| Some(Field::new(column.name, column.kind?.arrow_type(text), column.nullable)));
        Arc::new(Schema::new(fields.collect::<Fields>()))
    }
}

impl ColumnKind {
    fn arrow_type(self, text: &DataType) -> DataType {
        match self {
            Self::Text => text.clone(),
            Self::Integer => DataType::Int64,
            Self::Double => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Map => {
                let pair = vec![Field::new("key", DataType::Utf8, false), Field::new("value", DataType::Utf8, true)];
                DataType::Map(Arc::new(Field::new("key_value", DataType::Struct(pair.into()), false)), false)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use datafusion::sql::sqlparser::{ast::Statement, dialect::GenericDialect, parser::Parser};

    use super::*;

    #[test]
    fn the_line_reader_agrees_with_a_sql_parser() {
        for table in Table::ALL {
            let definition = table.definition();
            let statements = Parser::parse_sql(&GenericDialect, definition.sql).unwrap();
            let [Statement::CreateTable(create)] = statements.as_slice() else { panic!("{statements:?}") };
            assert_eq!(create.name.to_string(), definition.name);
            let parsed = create
                .columns
                .iter()
                .map(|column| (column.name.to_string(), column.data_type.to_string().to_uppercase()));
            let read = definition
                .columns
                .iter()
                .map(|column| (column.name.to_string(), column.kind.unwrap().sql_name().to_string()));
            assert_eq!(parsed.collect::<Vec<_>>(), read.collect::<Vec<_>>());
        }
    }
}
