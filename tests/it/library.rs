//! The public Rust API.

use logquet::{ErrorKind, IngestOptions, Store};

use crate::sandbox::{Sandbox, klog};

#[test]
fn an_error_tells_its_kind() {
    let sandbox = Sandbox::new();
    let store = Store::open(sandbox.path("store"));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let opening = || runtime.block_on(store.session_context()).err().unwrap().kind();
    let ingesting = |name, options: &IngestOptions| store.ingest([sandbox.path(name)], options).unwrap_err().kind();
    let mut options = IngestOptions::default();

    assert_eq!(opening(), ErrorKind::NoStore);
    assert_eq!(ingesting("a.log", &options), ErrorKind::NotFound);

    store.ingest([sandbox.write("a.log", klog(3, "tick"))], &options).unwrap();
    sandbox.write("a.log", klog(3, "tock"));
    assert_eq!(ingesting("a.log", &options), ErrorKind::Conflict);

    sandbox.write("b.log.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xff\xff\xff");
    options.strict = true;
    assert_eq!(ingesting("b.log.gz", &options), ErrorKind::DamagedInput);

    options.zone = Some("Atlantis".to_owned());
    assert_eq!(ingesting("a.log", &options), ErrorKind::InvalidOption);

    sandbox.write("store/manifest.json", r#"{"format_version": 1000}"#);
    assert_eq!(opening(), ErrorKind::NewerStore);
    sandbox.write("store/manifest.json", "{");
    assert_eq!(opening(), ErrorKind::DamagedStore);
}
