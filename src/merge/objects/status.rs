//! The conditions and containers in an object's status. A custom resource may have anything there.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{Condition, Container, ContainerState, Micros, Object};
use crate::text::time::utc;

#[derive(Deserialize)]
struct Parts<'a> {
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: Option<String>,
    init_containers: Option<Vec<ContainerSpec>>,
    containers: Option<Vec<ContainerSpec>>,
    ephemeral_containers: Option<Vec<ContainerSpec>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerSpec {
    name: String,
    image: Option<String>,
}

pub(super) fn read(object: &Object) -> (Vec<Condition>, Vec<Container>) {
    let Ok(Parts { spec, status }) = serde_json::from_str(&object.json) else { return Default::default() };
    let conditions = items(&status["conditions"]).filter_map(condition).collect();
    let is_pod = object.kind.as_deref().map_or(status["containerStatuses"].is_array(), |kind| kind == "Pod");
    if !is_pod {
        return (conditions, Vec::new());
    }
    let spec: PodSpec = spec.and_then(|spec| serde_json::from_str(spec.get()).ok()).unwrap_or_default();
    let lists = [
        (spec.init_containers, "initContainerStatuses"),
        (spec.containers, "containerStatuses"),
        (spec.ephemeral_containers, "ephemeralContainerStatuses"),
    ];
    let mut found = Vec::new();
    for (specs, key) in lists {
        let like = Container { node: spec.node_name.clone(), is_init: key.starts_with("init"), ..Container::default() };
        found.extend(containers(specs.unwrap_or_default(), &status[key], &like));
    }
    (conditions, found)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// Go's zero time and 1970 stand for "never".
fn time(value: &Value) -> Option<Micros> {
    utc(value.as_str()?).filter(|ts| *ts > 0)
}

fn condition(condition: &Value) -> Option<Condition> {
    let status = match &condition["status"] {
        // Typed by hand, `True` has no quotes.
        Value::Bool(is_true) => Some(if *is_true { "True" } else { "False" }.to_owned()),
        other => text(other),
    };
    Some(Condition {
        name: text(&condition["type"])?,
        status,
        reason: text(&condition["reason"]),
        message: text(&condition["message"]),
        since_ts: time(&condition["lastTransitionTime"]),
    })
}

/// A container has a status once its pod has reached a node.
fn containers(specs: Vec<ContainerSpec>, statuses: &Value, like: &Container) -> Vec<Container> {
    let mut images: HashMap<String, Option<String>> = specs.into_iter().map(|spec| (spec.name, spec.image)).collect();
    let read = |status: &Value| {
        let name = text(&status["name"])?;
        let image = images.remove(&name).flatten();
        Some(container(name, image, status, like))
    };
    items(statuses).filter_map(read).collect()
}

fn container(name: String, image: Option<String>, status: &Value, like: &Container) -> Container {
    Container {
        name,
        image: image.or_else(|| text(&status["image"])),
        is_ready: status["ready"].as_bool(),
        restarts: status["restartCount"].as_i64(),
        state: state(&status["state"]),
        last_state: state(&status["lastState"]),
        ..like.clone()
    }
}

fn state(states: &Value) -> ContainerState {
    let name = ["terminated", "waiting", "running"].into_iter().find(|name| states[name].is_object());
    let state = name.map_or(&Value::Null, |name| &states[name]);
    ContainerState {
        name,
        reason: text(&state["reason"]),
        message: text(&state["message"]),
        exit_code: state["exitCode"].as_i64(),
        start_ts: time(&state["startedAt"]),
        end_ts: time(&state["finishedAt"]),
    }
}
