//! The kind of the items of a list, which the API server does not repeat in each.

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::parse) struct ObjectType {
    pub(in crate::parse) api_version: Option<String>,
    pub(in crate::parse) kind: Option<String>,
}

/// What dumps call the files and folders of the kinds that a cluster's health depends on.
const PLURALS: [(&str, &str); 14] = [
    ("pods", "Pod"),
    ("nodes", "Node"),
    ("namespaces", "Namespace"),
    ("services", "Service"),
    ("deployments", "Deployment"),
    ("statefulsets", "StatefulSet"),
    ("daemonsets", "DaemonSet"),
    ("replicasets", "ReplicaSet"),
    ("replication-controllers", "ReplicationController"),
    ("jobs", "Job"),
    ("cronjobs", "CronJob"),
    ("pvs", "PersistentVolume"),
    ("pvcs", "PersistentVolumeClaim"),
    ("clusteroperators", "ClusterOperator"),
];

impl ObjectType {
    /// A `PodList` holds pods. A plain `List` says nothing of its items, nor does its version.
    pub(in crate::parse) fn of_list(list_kind: &str, api_version: &str) -> ObjectType {
        let Some(kind) = list_kind.strip_suffix("List").filter(|kind| !kind.is_empty()) else {
            return ObjectType::default();
        };
        ObjectType {
            api_version: (!api_version.is_empty()).then(|| api_version.to_owned()),
            kind: Some(kind.to_owned()),
        }
    }

    /// For a list that states no kind, as in older support bundles, or that was cut off before it.
    pub(in crate::parse) fn of_path(path: &str) -> ObjectType {
        let parts: Vec<&str> = path.split('/').collect();
        let plural = match parts[..] {
            [.., "cluster-resources", folder, _] => folder,
            [.., file] => file.split('.').next().unwrap_or_default(),
            [] => "",
        };
        let kind = PLURALS.iter().find(|(known, _)| *known == plural).map(|(_, kind)| (*kind).to_owned());
        ObjectType { api_version: None, kind }
    }
}
