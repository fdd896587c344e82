//! Keys under which parsers tell the merging of a run what no column holds. They never reach a table.

use super::Attrs;

pub(crate) const PREFIX: &str = "logquet.";
/// A monitor span of which one end is unknown.
pub(crate) const OPEN: &str = "logquet.open";
/// A monitor record whose times were cut to whole seconds.
pub(crate) const WHOLE_SECONDS: &str = "logquet.whole_seconds";
/// A test from the monitor's span for it.
pub(crate) const MONITOR: &str = "logquet.monitor";
/// A test from `go test -json`.
pub(crate) const STRUCTURED: &str = "logquet.structured";
/// A test from a summary, or another place that may repeat an attempt.
pub(crate) const MENTION: &str = "logquet.mention";
/// Which of the logs that its source quotes a test comes from.
pub(crate) const PART: &str = "logquet.part";
/// Text that is the same in every copy of one runner's output, and differs between two runs of it.
pub(crate) const EXECUTION: &str = "logquet.execution";
/// `from..to`, in seconds since 1970: when a test's suite ran.
pub(crate) const WINDOW: &str = "logquet.window";
/// A test whose package is too large to be held back until Go names it.
pub(crate) const AWAITS_SUITE: &str = "logquet.awaits_suite";
/// No test: it only carries the suite of those that await one.
pub(crate) const NAMES_SUITE: &str = "logquet.names_suite";
/// What junit_operator.xml calls the step, where that is not its name.
pub(crate) const DESCRIPTION: &str = "logquet.description";

pub(crate) fn is_hint(key: &str) -> bool {
    key.starts_with(PREFIX)
}

pub(crate) fn remove(attrs: &mut Attrs) {
    if attrs.iter().any(|(key, _)| is_hint(key)) {
        *attrs = attrs.iter().filter(|(key, _)| !is_hint(key)).collect();
    }
}
