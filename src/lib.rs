//! Turns Kubernetes and OpenShift CI logs into Parquet, and answers SQL about them.

mod ingest;

mod merge;

mod model;

mod parse;

mod schema;

mod store;

mod text;
