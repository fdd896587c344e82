//! Reads a file of `schemas/`. The build script uses this too, so it imports nothing.

/// A table or view as users see it.
#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    #[allow(dead_code, reason = "only the build script asks")]
    pub(crate) is_view: bool,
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
}

impl Definition {
    /// A file is a comment, the `CREATE` line, and then a column a line.
    pub(crate) fn parse(sql: &'static str) -> Definition {
        let mut lines = sql.lines();
        let description = lines.next().unwrap_or_default().trim_start_matches("-- ");
        let create = lines.next().unwrap_or_default();
        let name = create.split(' ').nth(2).unwrap_or_default();
        let is_view = create.starts_with("CREATE VIEW ");
        let columns = lines.filter_map(if is_view { view_column } else { table_column }).collect();
        Definition { name, description, is_view, columns, sql }
    }
}

/// `line BIGINT NOT NULL COMMENT 'The line, from 1',`
fn table_column(line: &'static str) -> Option<Column> {
    let (declaration, comment) = line.split_once(" COMMENT '")?;
    let (name, declared_type) = declaration.trim().split_once(' ')?;
    let kind = ColumnKind::ALL.into_iter().find(|kind| declared_type.trim().starts_with(kind.sql_name()))?;
    let description = comment.trim_end_matches([',', '\'']);
    Some(Column { name, kind: Some(kind), nullable: !declared_type.contains("NOT NULL"), description })
}

/// `count(*) AS attempts, -- How often it was tried`
fn view_column(line: &'static str) -> Option<Column> {
    let (expression, description) = line.split_once(" -- ")?;
    let name = expression.trim().trim_end_matches(',').rsplit(' ').next()?;
    Some(Column { name, kind: None, nullable: true, description })
}
