//! The rows of one row group, waiting to be encoded.

use super::columns::Column;
use crate::schema::Table;

const MAX_ROWS: usize = 131_072;
const MAX_TEXT_BYTES: usize = 16 << 20;
/// The private tables are read a run at a time, which small groups make cheap.
const MAX_PRIVATE_TEXT_BYTES: usize = 2 << 20;
/// What a map's pair takes in memory beside its text.
const PAIR_OVERHEAD: usize = 24;

pub(crate) struct Rows {
    pub(super) table: Table,
    pub(super) columns: Vec<Column>,
    pub(super) count: usize,
    text_bytes: usize,
    max_text_bytes: usize,
}

impl Rows {
    pub(crate) fn new(table: Table) -> Rows {
        let columns = table.definition().columns.iter().filter_map(|column| column.kind).map(Column::new).collect();
        let max_text_bytes = if Table::PUBLIC.contains(&table) { MAX_TEXT_BYTES } else { MAX_PRIVATE_TEXT_BYTES };
        Rows { table, columns, count: 0, text_bytes: 0, max_text_bytes }
    }

    /// Adds a row. `fill` must give each column its value, in the table's order.
    #[inline(always)]
    pub(crate) fn push(&mut self, fill: impl FnOnce(&mut Row<'_>)) {
        let mut row = Row { columns: self.columns.iter_mut(), text_bytes: 0 };
        fill(&mut row);
        assert_eq!(row.columns.len(), 0, "a row lacks columns");
        self.text_bytes += row.text_bytes;
        self.count += 1;
    }

    pub(crate) fn table(&self) -> Table {
        self.table
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn is_full(&self) -> bool {
        self.count >= MAX_ROWS || self.text_bytes >= self.max_text_bytes
    }

    pub(super) fn clear(&mut self) {
        self.columns.iter_mut().for_each(Column::clear);
        (self.count, self.text_bytes) = (0, 0);
    }
}

/// Takes the values of one row, column by column.
pub(crate) struct Row<'a> {
    columns: std::slice::IterMut<'a, Column>,
    text_bytes: usize,
}

impl Row<'_> {
    #[inline(always)]
    pub(crate) fn text<'t>(&mut self, text: impl Into<Option<&'t str>>) -> &mut Self {
        let Some(Column::Text(column)) = self.columns.next() else { wrong_column() };
        let text = text.into();
        self.text_bytes += text.map_or(0, str::len);
        column.push(text);
        self
    }

    /// For timestamps too.
    #[inline(always)]
    pub(crate) fn integer(&mut self, value: impl Into<Option<i64>>) -> &mut Self {
        let Some(Column::Integer(column)) = self.columns.next() else { wrong_column() };
        column.push(value.into());
        self
    }

    #[inline(always)]
    pub(crate) fn double(&mut self, value: impl Into<Option<f64>>) -> &mut Self {
        let Some(Column::Double(column)) = self.columns.next() else { wrong_column() };
        column.push(value.into());
        self
    }

    #[inline(always)]
    pub(crate) fn boolean(&mut self, value: impl Into<Option<bool>>) -> &mut Self {
        let Some(Column::Boolean(column)) = self.columns.next() else { wrong_column() };
        column.push(value.into());
        self
    }

    #[inline(always)]
    pub(crate) fn map<'t>(&mut self, pairs: impl ExactSizeIterator<Item = (&'t str, &'t str)>) -> &mut Self {
        let Some(Column::Map(column)) = self.columns.next() else { wrong_column() };
        column.sizes.push(pairs.len() as u32);
        for (key, value) in pairs {
            self.text_bytes += key.len() + value.len() + PAIR_OVERHEAD;
            column.keys.push(Some(key));
            column.values.push(Some(value));
        }
        self
    }
}

#[cold]
fn wrong_column() -> ! {
    unreachable!("a row does not follow its table's definition")
}
