//! What a scan is to read, and how that is divided into partitions.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::row_group::{Input, Layout};
use crate::schema::Table;
use crate::store::manifest::Part;

/// The rows of a partition. It has nothing to do with the machine, so that results do not either.
const PARTITION_ROWS: u64 = if cfg!(test) { 64 } else { 128 << 10 };
/// Opening a part takes about as long as reading this many rows.
const PART_COST_ROWS: u64 = PARTITION_ROWS / 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(super) table: Table,
    pub(super) parts: Vec<Part>,
    /// In file order; at least one.
    pub(super) partitions: Vec<Vec<Piece>>,
    pub(super) outputs: Vec<(String, Input)>,
    /// No more rows than this are needed.
    pub(super) limit: Option<usize>,
}

/// The row groups of a part that start among some of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) part: usize,
    rows: Range<u64>,
}

impl Request {
    pub(super) fn new(table: Table, parts: Vec<Part>, outputs: Vec<(String, Input)>, limit: Option<usize>) -> Request {
        Request { table, partitions: divide(&parts), parts, outputs, limit }
    }

    /// A request for each partition, which names only the parts that it reads.
    #[cfg(feature = "cluster")]
    pub(crate) fn split(&self) -> impl Iterator<Item = Request> {
        self.partitions.iter().map(|pieces| Request {
            table: self.table,
            parts: pieces.iter().map(|piece| Part { runs: Vec::new(), ..self.parts[piece.part].clone() }).collect(),
            partitions: vec![pieces.iter().zip(0..).map(|(piece, part)| Piece { part, ..piece.clone() }).collect()],
            outputs: self.outputs.clone(),
            limit: self.limit,
        })
    }
}

/// Partitions of about equal work.
fn divide(parts: &[Part]) -> Vec<Vec<Piece>> {
    let (mut partitions, mut pieces, mut work) = (Vec::new(), Vec::new(), 0);
    for (index, part) in parts.iter().enumerate() {
        for start in (0..part.rows).step_by(PARTITION_ROWS as usize) {
            let rows = start..(start + PARTITION_ROWS).min(part.rows);
            let cost = (rows.end - rows.start).max(PART_COST_ROWS);
            if work + cost > PARTITION_ROWS {
                partitions.push(std::mem::take(&mut pieces));
                work = 0;
            }
            work += cost;
            pieces.push(Piece { part: index, rows });
        }
    }
    partitions.push(pieces);
    partitions
}

impl Piece {
    pub(super) fn row_groups(&self, layout: &Layout) -> Vec<usize> {
        let mut start = 0;
        let mut groups = Vec::new();
        for (index, group) in layout.footer.row_groups().iter().enumerate().filter(|(_, it)| it.num_rows() > 0) {
            groups.extend(self.rows.contains(&start).then_some(index));
            start += group.num_rows() as u64;
        }
        groups
    }
}
