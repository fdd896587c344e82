//! Rows that any thread can buffer and encode, and that a [`PartWriter`](super::PartWriter) takes later.

use anyhow::Result;

use super::parquet::{EncodedGroup, Rows};
use super::pool::Buffers;
use super::rows::TableRow;
use crate::schema::Table;

/// Its row groups end where those of the writer would have.
pub(crate) struct DetachedRows {
    table: Table,
    buffers: Buffers,
    pub(super) groups: Vec<Result<EncodedGroup>>,
    /// The rows after those. A buffer is held only while it has rows.
    pub(super) rows: Option<Rows>,
}

impl DetachedRows {
    pub(super) fn new(table: Table, buffers: Buffers) -> DetachedRows {
        DetachedRows { table, buffers, groups: Vec::new(), rows: None }
    }

    #[inline(always)]
    pub(crate) fn write<R: TableRow>(&mut self, values: &R) {
        debug_assert_eq!(R::TABLE, self.table);
        let rows = self.rows.get_or_insert_with(|| self.buffers.take(self.table));
        rows.push(|row| values.fill(row));
        if rows.is_full() {
            self.end_group();
        }
    }

    pub(crate) fn end_group(&mut self) {
        self.groups.extend(self.rows.take().map(|rows| self.buffers.encode(rows)));
    }
}
