//! Any bytes inside a JSON, YAML or XML document: no panic and no hang.

#![no_main]
#![allow(dead_code, unused_imports, reason = "a target calls only part of what it includes")]

#[path = "../../src/merge/mod.rs"]
mod merge;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/parse/mod.rs"]
mod parse;
mod reading;
#[path = "../../src/text/mod.rs"]
mod text;

const OPENINGS: [(&str, &str); 7] = [
    ("events.json", "{\n\"items\": [{\"locator\": 1},"),
    ("graph.json", "[\n{\"dependencies\": []},"),
    ("events.yaml", "apiVersion: v1\nitems:\n- involvedObject:\n"),
    ("pods.json", "{\n  \"apiVersion\": \"v1\",\n  \"items\": [\n    {\n      \"metadata\": {\"name\": \"a\"},"),
    ("pods.yaml", "apiVersion: v1\nitems:\n- metadata: &a {name: a}\n"),
    ("junit.xml", "<testsuites>"),
    ("junit_operator.xml", "<testsuites><testsuite name=\"step graph\">"),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (name, opening) in OPENINGS {
        reading::read(name, &[opening.as_bytes(), bytes].concat());
    }
});
