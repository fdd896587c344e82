//! A struct for each table, such as `EventsRow`, with a field for each column. `build.rs` makes them of `schemas/`.

use super::parquet::Row;
use crate::model::Attrs;
use crate::schema::Table;

pub(crate) trait TableRow {
    const TABLE: Table;

    /// Gives each column its value, in the table's order.
    fn fill(&self, row: &mut Row<'_>);
}

include!(concat!(env!("OUT_DIR"), "/rows.rs"));
