//! The store: folders of Parquet parts, and a manifest that says which of them are live. See `docs/store.md`.

mod check;
mod crew;
pub(crate) mod disk;
mod journal;
mod layout;
mod lock;
pub(crate) mod manifest;
mod parquet;
mod part_writer;
mod rewrite;
mod salvage;
mod snapshot;
mod transaction;

pub(crate) use check::check;
pub(crate) use crew::{Crew, Interrupted, Worker};
pub(crate) use layout::Layer;
pub(crate) use lock::Patience;
#[cfg(test)]
pub(crate) use parquet::PartReader;
pub(crate) use parquet::Row;
pub(crate) use part_writer::{PartWriter, StagedPart};
pub(crate) use rewrite::Keep;
pub(crate) use salvage::Salvage;
pub(crate) use snapshot::Snapshot;
pub(crate) use transaction::{Durability, Transaction};
