//! Ginkgo's labels at the end of a spec's name.

use super::split_last;

/// Splits off a last `[a, b]` that repeats a tag of the name. Kubernetes makes labels of its tags, and its console
/// lists them where its JUnit report does not.
pub(crate) fn without_labels(name: &str) -> Option<(&str, &str)> {
    let (rest, labels) = split_last(name.strip_suffix(']')?, " [")?;
    let is_tag = |label: &str| {
        let mut starts = memchr::memchr_iter(b'[', rest.as_bytes());
        starts.any(|at| rest[at + 1..].strip_prefix(label).is_some_and(|after| after.starts_with(']')))
    };
    let has_tag = if labels.contains(',') { labels.split(", ").take(20).any(is_tag) } else { is_tag(labels) };
    has_tag.then_some((rest, labels))
}
