//! Logs into a store.

mod api;

pub(crate) use api::{Options, Progress, Summary};
