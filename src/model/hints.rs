//! Keys under which parsers tell the merging of a run what no column holds. They never reach a table.

pub(crate) const PREFIX: &str = "logquet.";
/// A monitor span of which one end is unknown.
pub(crate) const OPEN: &str = "logquet.open";
/// A monitor record whose times were cut to whole seconds.
pub(crate) const WHOLE_SECONDS: &str = "logquet.whole_seconds";
