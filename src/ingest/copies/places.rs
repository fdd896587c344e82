//! Which sources may hold the same log, told by where dumps put them.

use std::borrow::Cow;

use crate::source::writer_of;

/// The log that a file holds all or part of.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Log<'a> {
    Container {
        namespace: Cow<'a, str>,
        pod: Cow<'a, str>,
        container: Cow<'a, str>,
    },
    /// That of any node.
    Journal,
}

/// Of two copies of a record, the one in the earlier layout counts, since it says more or has more around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Layout {
    VarLogPods,
    VarLogContainers,
    MustGather,
    Sonobuoy,
    GatherExtra,
    WholeJournal,
    UnitOfOneNode,
    UnitOfAllNodes,
}

#[derive(Debug)]
pub(super) struct Place<'a> {
    layout: Layout,
    /// For a journal whose path names none, its folder.
    node: Option<&'a str>,
    /// It is of a container that has since been restarted.
    is_previous: bool,
}

impl<'a> Place<'a> {
    pub(super) fn of(source: &'a str) -> Option<(Log<'a>, Place<'a>)> {
        let (folder, file) = source.rsplit_once('/').unwrap_or(("", source));
        let folders: Vec<&str> = folder.split('/').collect();
        let (writer, node) = writer_of(source);
        let is_previous = file.starts_with("previous") || file.contains("_previous.log");
        if let (Some(namespace), Some(pod), Some(container)) = (writer.namespace, writer.pod, writer.container) {
            let layout = match folders[..] {
                [.., "podlogs", _, _, "logs"] => Layout::Sonobuoy,
                [.., "pods", _, _, _, "logs"] | [.., "logs", "rotated"] => Layout::MustGather,
                [.., "pods"] => Layout::GatherExtra,
                [.., "containers"] => Layout::VarLogContainers,
                _ => Layout::VarLogPods,
            };
            return Some((Log::Container { namespace, pod, container }, Place { layout, node, is_previous }));
        }
        let name = file.trim_end_matches(".gz");
        let (layout, node) = match name {
            "journal" | "journal.log" | "journal-previous" | "systemd_logs" => {
                (Layout::WholeJournal, node.or(Some(folder)))
            }
            "kubelet.log" | "containerd.log" | "crio.log" => (Layout::UnitOfOneNode, node.or(Some(folder))),
            _ if name.ends_with("_logs_kubelet") => (Layout::UnitOfOneNode, node),
            _ if name.ends_with("_service.log") && folders.contains(&"host_service_logs") => {
                (Layout::UnitOfAllNodes, None)
            }
            _ => return None,
        };
        Some((Log::Journal, Place { layout, node, is_previous }))
    }

    /// Whether this may repeat records of `original`. Two dumps of one layout may be of two clusters, and do not.
    pub(super) fn may_repeat(&self, original: &Place<'_>) -> bool {
        let is_other_node = self.node.zip(original.node).is_some_and(|(one, other)| one != other);
        original.layout < self.layout && !is_other_node
    }

    /// Whether their names say that the two start with the same record.
    pub(super) fn starts_like(&self, other: &Place<'_>) -> bool {
        self.is_previous == other.is_previous
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn which_may_repeat_which() {
        let must_gather = "m/namespaces/shop/pods/till-0/app/app/logs/current.log";
        for (copy, original, expected) in [
            ("g/pods/shop_till-0_app.log", must_gather, true),
            ("g/pods/shop_till-1_app.log", must_gather, false),
            (must_gather, "g/pods/shop_till-0_app.log", false),
            ("g/pods/shop_till-0_app_previous.log", "g/pods/shop_till-0_app.log", false),
            ("k-worker/containers/till-0_shop_app-ID.log", "k-worker/pods/shop_till-0_ID/app/0.log", true),
            ("k-worker2/containers/till-0_shop_app-ID.log", "k-worker/pods/shop_till-0_ID/app/0.log", false),
            ("k-worker/kubelet.log", "k-worker/journal.log", true),
            ("kubelet.log", "journal.log", true),
            ("a/kubelet.log", "b/journal.log", false),
            ("m/nodes/n1/n1_logs_kubelet.gz", "g/nodes/n1/journal", true),
            ("m/host_service_logs/masters/crio_service.log", "g/nodes/n1/journal.gz", true),
        ] {
            let [copy, original] = [copy, original].map(|path| path.replace("ID", &"ab".repeat(16)));
            let ((log, place), (other_log, other)) = (Place::of(&copy).unwrap(), Place::of(&original).unwrap());
            assert_eq!(log == other_log && place.may_repeat(&other), expected, "{copy}");
        }
    }
}
