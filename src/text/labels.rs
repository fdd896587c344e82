//! Ginkgo's labels at the end of a spec's name.

/// Splits off a last `[a, b]` that repeats a tag of the name. Kubernetes makes labels of its tags, and its console
/// lists them where its JUnit report does not.
pub(crate) fn without_labels(name: &str) -> Option<(&str, &str)> {
    let (rest, labels) = name.strip_suffix(']')?.rsplit_once(" [")?;
    labels.split(", ").take(20).any(|label| rest.contains(&format!("[{label}]"))).then_some((rest, labels))
}
