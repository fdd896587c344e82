//! The tables and views, read from their only definition: `schemas/*.sql`.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use serde::{Deserialize, Serialize};

/// A table of the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Table {
    Events,
    Intervals,
    TestResults,
    TestSuites,
    Runs,
    Sources,
    /// Private: what is known of each run and source, to tell later what has changed.
    Ledger,
    /// Private: facts as each source reported them, to merge again when a run changes.
    Reports,
}

/// A table or view as users see it.
#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) columns: Vec<Column>,
    /// The whole `CREATE` statement.
    pub(crate) sql: &'static str,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub(crate) name: &'static str,
    /// `None` in a view, where the query decides.
    pub(crate) kind: Option<ColumnKind>,
    pub(crate) nullable: bool,
    pub(crate) description: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnKind {
    Text,
    Integer,
    Double,
    Boolean,
    Timestamp,
    Map,
}

const PRIVATE_SQL: &str = "-- Records that only logquet reads.
CREATE TABLE private (
    run     VARCHAR NOT NULL COMMENT 'The run'
    source  VARCHAR          COMMENT 'The source; NULL for the run itself'
    payload VARCHAR NOT NULL COMMENT 'JSON, one value a line'
);";

/// In the order of [`Table`]'s variants.
static TABLES: LazyLock<[Definition; 8]> = LazyLock::new(|| {
    [
        include_str!("../schemas/events.sql"),
        include_str!("../schemas/intervals.sql"),
        include_str!("../schemas/test_results.sql"),
        include_str!("../schemas/test_suites.sql"),
        include_str!("../schemas/runs.sql"),
        include_str!("../schemas/sources.sql"),
        PRIVATE_SQL,
        PRIVATE_SQL,
    ]
    .map(|sql| Definition::parse(sql, table_column))
});

pub(crate) static VIEWS: LazyLock<[Definition; 2]> = LazyLock::new(|| {
    [include_str!("../schemas/test_outcomes.sql"), include_str!("../schemas/patterns.sql")]
        .map(|sql| Definition::parse(sql, view_column))
});

impl Table {
    /// The tables that users see.
    pub(crate) const PUBLIC: [Table; 6] =
        [Table::Events, Table::Intervals, Table::TestResults, Table::TestSuites, Table::Runs, Table::Sources];

    pub(crate) const ALL: [Table; 8] = [
        Table::Events,
        Table::Intervals,
        Table::TestResults,
        Table::TestSuites,
        Table::Runs,
        Table::Sources,
        Table::Ledger,
        Table::Reports,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Table::Ledger => "ledger",
            Table::Reports => "reports",
            public => public.definition().name,
        }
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
    const ALL: [ColumnKind; 6] = [Self::Text, Self::Integer, Self::Double, Self::Boolean, Self::Timestamp, Self::Map];

    pub(crate) fn sql_name(self) -> &'static str {
        match self {
            Self::Text => "VARCHAR",
            Self::Integer => "BIGINT",
            Self::Double => "DOUBLE",
            Self::Boolean => "BOOLEAN",
            Self::Timestamp => "TIMESTAMPTZ",
            Self::Map => "MAP(VARCHAR, VARCHAR)",
        }
    }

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

impl Definition {
    /// Reads a file of `schemas/`: a comment, the `CREATE` line, then a column a line.
    fn parse(sql: &'static str, column: fn(&'static str) -> Option<Column>) -> Definition {
        let mut lines = sql.lines();
        let description = lines.next().unwrap_or_default().trim_start_matches("-- ");
        let name = lines.next().and_then(|create| create.split(' ').nth(2)).unwrap_or_default();
        Definition { name, description, columns: lines.filter_map(column).collect(), sql }
    }
}

fn table_column(line: &'static str) -> Option<Column> {
    let (declaration, comment) = line.split_once(" COMMENT '")?;
    let (name, declared_type) = declaration.trim().split_once(' ')?;
    let kind = ColumnKind::ALL.into_iter().find(|kind| declared_type.trim().starts_with(kind.sql_name()))?;
    let description = comment.trim_end_matches([',', '\'']);
    Some(Column { name, kind: Some(kind), nullable: !declared_type.contains("NOT NULL"), description })
}

fn view_column(line: &'static str) -> Option<Column> {
    let (expression, description) = line.split_once(" -- ")?;
    let name = expression.trim().trim_end_matches(',').rsplit(' ').next()?;
    Some(Column { name, kind: None, nullable: true, description })
}

#[cfg(test)]
mod tests {
    use datafusion::sql::sqlparser::{ast::Statement, dialect::GenericDialect, parser::Parser};

    use super::*;

    #[test]
    fn the_line_reader_agrees_with_a_sql_parser() {
        for table in Table::PUBLIC {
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
