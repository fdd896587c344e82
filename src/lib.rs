//! Turns Kubernetes and OpenShift CI logs into Parquet, and answers SQL about them.

mod cloud;

mod cluster;

mod engine;

mod ingest;

mod merge;

mod model;

mod parse;

mod schema;

mod source;

mod store;

mod text;
