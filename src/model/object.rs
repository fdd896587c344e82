//! Kubernetes objects, and the rows that their status gives.

use serde::{Deserialize, Serialize};

use super::{Attrs, Micros, Position};

/// A row of `resources`, less its run and source. Stores keep these as JSON, so fields may be added but never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Object {
    pub(crate) position: Position,
    pub(crate) api_version: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) uid: Option<String>,
    /// It rises with each change, so it tells which of two copies is newer.
    pub(crate) resource_version: Option<u64>,
    pub(crate) created_ts: Option<Micros>,
    pub(crate) labels: Attrs,
    /// Without `managedFields` and the values of Secrets.
    pub(crate) json: String,
}

/// The copy of an object that counts, with the rows that it has in other tables.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Resource {
    pub(crate) object: Object,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) containers: Vec<Container>,
}

/// A row of `conditions`, less what its object gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Condition {
    pub(crate) name: String,
    pub(crate) status: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) since_ts: Option<Micros>,
}

/// A row of `containers`, less what its pod gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Container {
    pub(crate) name: String,
    pub(crate) node: Option<String>,
    pub(crate) image: Option<String>,
    pub(crate) is_init: bool,
    pub(crate) is_ready: Option<bool>,
    pub(crate) restarts: Option<i64>,
    pub(crate) state: ContainerState,
    /// How it ended the time before.
    pub(crate) last_state: ContainerState,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ContainerState {
    /// `running`, `waiting` or `terminated`.
    pub(crate) name: Option<&'static str>,
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) exit_code: Option<i64>,
    pub(crate) start_ts: Option<Micros>,
    pub(crate) end_ts: Option<Micros>,
}
