//! Bounds that keep time and memory small on any input. `docs/limits.md` explains each.

use std::fmt;

const MIB: usize = 1 << 20;

pub(crate) const MAX_RECORD_BYTES: usize = 4 * MIB;
/// One object in a JSON or YAML list.
pub(crate) const MAX_ITEM_BYTES: usize = 32 * MIB;
/// The items that wait for the kind of their list, compressed.
pub(crate) const MAX_UNTYPED_BYTES: usize = 128 * MIB;
pub(crate) const MAX_FIELDS: usize = 1_000;
pub(crate) const MAX_NESTING: usize = 100;
pub(crate) const MAX_ARCHIVE_DEPTH: usize = 8;
pub(crate) const MAX_OPEN_STARTS: usize = 100_000;
/// Of one console of a CI system.
pub(crate) const MAX_STEPS: usize = 100_000;
/// A packed file may grow to this many times its size, or to [`FREE_EXPANSION_BYTES`] if that is more.
pub(crate) const MAX_EXPANSION: u64 = 1_000;
pub(crate) const FREE_EXPANSION_BYTES: u64 = 256 * MIB as u64;
/// How much of a source is searched for a date that gives the year.
pub(crate) const YEAR_SEARCH_BYTES: usize = 4 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Limit {
    RecordSize,
    TestOutput,
    ItemSize,
    Fields,
    Nesting,
    OpenStarts,
    Steps,
    ArchiveDepth,
    Expansion,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let record_mib = MAX_RECORD_BYTES / MIB;
        match self {
            Limit::RecordSize => {
                write!(formatter, "a record passed the size limit of {record_mib} MiB and goes on in further rows")
            }
            Limit::TestOutput => {
                write!(formatter, "a test's text passed the size limit of {record_mib} MiB and was cut")
            }
            Limit::ItemSize => write!(formatter, "an item passed the size limit of {} MiB", MAX_ITEM_BYTES / MIB),
            Limit::Fields => {
                write!(formatter, "a record passed the limit of {MAX_FIELDS} fields; the rest are only in its message")
            }
            Limit::Nesting => write!(formatter, "passed the nesting limit of {MAX_NESTING} levels"),
            Limit::OpenStarts => write!(
                formatter,
                "passed the limit of {MAX_OPEN_STARTS} starts without an end; the oldest were left open"
            ),
            Limit::Steps => write!(formatter, "passed the limit of {MAX_STEPS} steps; later ones are only in events"),
            Limit::ArchiveDepth => write!(formatter, "passed the limit of {MAX_ARCHIVE_DEPTH} layers of packing"),
            Limit::Expansion => write!(
                formatter,
                "passed the expansion limit of {MAX_EXPANSION} times the packed size; unpack it to read it all"
            ),
        }
    }
}

impl std::error::Error for Limit {}
