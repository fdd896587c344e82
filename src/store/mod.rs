//! The store: folders of Parquet parts, and a manifest that says which of them are live. See `docs/store.md`.

mod check;
mod detached;
pub(crate) mod disk;
pub(crate) mod index;
mod journal;
mod layout;
mod lock;
pub(crate) mod manifest;
mod parquet;
mod part_writer;
mod pool;
mod rewrite;
pub(crate) mod rows;
mod run_rows;
mod salvage;
mod snapshot;
mod transaction;

pub(crate) use check::check;
pub(crate) use detached::DetachedRows;
pub(crate) use layout::Layer;
pub(crate) use lock::LockWait;
pub(crate) use parquet::{
    BatchWriter, Excerpt, Frame, FramedChunk, GramFilter, Grams, ODD_LETTERS, PartReader, Wanted, searched_column,
};
pub(crate) use part_writer::{PartWriter, StagedPart};
pub(crate) use pool::{Pool, Worker};
pub(crate) use rewrite::Keep;
pub(crate) use run_rows::{Location, Parts, RunRows, StoredColumn};
pub(crate) use salvage::Salvage;
pub(crate) use snapshot::Snapshot;
pub(crate) use transaction::{Durability, Transaction};
