//! `go test`: its text, its JSON, and gotestsum's summary of them.

mod builds;
#[cfg(test)]
mod cases;
pub(super) mod json;
mod lines;
mod package;
mod recap;
mod specs;
pub(super) mod text;
