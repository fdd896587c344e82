//! Who wrote a log, told by where cluster dumps put it.

use crate::model::{Subject, known};

/// Files that gather-extra and must-gather put in `nodes/<node>/`, by how their names start.
const NODE_FILES: [&str; 6] = ["journal", "audit", "dmesg", "kubelet", "crio", "heap"];

/// The container that wrote the file at `path` and the node it ran on, as far as the path says.
pub(super) fn writer(path: &str) -> (Subject<'_>, Option<&str>) {
    let parts: Vec<&str> = path.split('/').collect();
    let writer = container(&parts).filter(|names| names.iter().all(|name| is_object_name(name)));
    let [namespace, pod, container] = writer.unwrap_or_default().map(known);
    (Subject { namespace, pod, container }, node(&parts).filter(|node| is_object_name(node)))
}

/// Namespace, pod and container.
fn container<'a>(parts: &[&'a str]) -> Option<[&'a str; 3]> {
    match *parts {
        // must-gather and `oc adm inspect`
        [.., "namespaces", namespace, "pods", pod, container, _, "logs", _]
        | [.., "namespaces", namespace, "pods", pod, container, _, "logs", "rotated", _] => {
            Some([namespace, pod, container])
        }
        // A troubleshoot.sh support bundle
        [.., "cluster-resources", "pods", "logs", namespace, pod, file] => {
            let stem = file.rsplit_once(".log")?.0;
            // It says why a log could not be had.
            let is_log = !stem.ends_with("-logs-errors");
            is_log.then_some([namespace, pod, stem.strip_suffix("-previous").unwrap_or(stem)])
        }
        // Sonobuoy
        [.., "podlogs", namespace, pod, "logs", file] => Some([namespace, pod, file.split_once(".txt")?.0]),
        // gather-extra
        [.., "pods", file] => {
            let stem = file.rsplit_once(".log")?.0;
            three(stem).or_else(|| three(stem.strip_suffix("_previous")?))
        }
        // /var/log/containers, also in `kind export logs`
        [.., "containers", file] => {
            let (names, id) = file.rsplit_once(".log")?.0.rsplit_once('-')?;
            let [pod, namespace, container] = three(names)?;
            is_id(id).then_some([namespace, pod, container])
        }
        // /var/log/pods, also in `kind export logs`
        [.., folder, container, file] if file.contains(".log") => {
            let [namespace, pod, id] = three(folder)?;
            is_id(id).then_some([namespace, pod, container])
        }
        _ => None,
    }
}

fn node<'a>(parts: &[&'a str]) -> Option<&'a str> {
    match *parts {
        // gather-extra and must-gather
        [.., "nodes", node, file] if NODE_FILES.iter().chain([&node]).any(|start| file.starts_with(start)) => {
            Some(node)
        }
        [.., "static-pods", _, file] | [.., "audit_logs", _, file] => {
            file.rsplit_once("-termination.log").or(file.rsplit_once("-audit")).map(|(node, _)| node)
        }
        // Sonobuoy
        [.., "plugins", "systemd-logs" | "systemd_logs", "results", node, _] => Some(node),
        // `kind export logs`
        [.., node, "kubelet.log" | "containerd.log" | "journal.log" | "serial.log"]
        | [.., node, "containers", _]
        | [.., node, "pods", _, _, _] => {
            let role = node.trim_end_matches(|character: char| character.is_ascii_digit());
            (role.ends_with("-control-plane") || role.ends_with("-worker")).then_some(node)
        }
        _ => None,
    }
}

/// Kubernetes names have no underscore, so it can stand between them.
fn three(joined: &str) -> Option<[&str; 3]> {
    joined.split('_').collect::<Vec<_>>().try_into().ok()
}

fn is_id(text: &str) -> bool {
    text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn is_object_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_name_their_writer() {
        let id = "0f3c9a1e-77b2-4c55-9d10-5a6b7c8d9e0f";
        for (path, expected) in [
            ("/d/namespaces/shop/pods/cart-0/app/app/logs/current.log", "shop cart-0 app -"),
            ("d.tar/namespaces/shop/pods/cart-0/app/app/logs/rotated/0.log.20250101-000000.gz", "shop cart-0 app -"),
            ("d/namespaces/shop/pods/cart-0/cart-0.yaml", "- - - -"),
            ("gather-extra/artifacts/pods/shop_cart-0_app.log", "shop cart-0 app -"),
            ("pods/shop_cart.example.log-0_app_previous.log.gz", "shop cart.example.log-0 app -"),
            ("pods/shop_cart-0_previous.log", "shop cart-0 previous -"),
            ("pods/My_Old_Notes.log", "- - - -"),
            ("other/shop_cart-0_app.log", "- - - -"),
            ("b/cluster-resources/pods/logs/shop/cart-0/side-car.log", "shop cart-0 side-car -"),
            ("b/cluster-resources/pods/logs/shop/cart-0/app-previous.log", "shop cart-0 app -"),
            ("b/cluster-resources/pods/logs/shop/cart-0/app-logs-errors.log", "- - - -"),
            ("podlogs/shop/cart-0/logs/app.txt", "shop cart-0 app -"),
            ("plugins/systemd-logs/results/n1/systemd_logs", "- - - n1"),
            ("/var/log/pods/shop_cart-0_ID/app/0.log", "shop cart-0 app -"),
            ("/var/log/pods/shop_cart-0_old/app/0.log", "- - - -"),
            ("out/kind-worker2/pods/shop_cart-0_ID/app/1.log.20250101-000000", "shop cart-0 app kind-worker2"),
            ("out/ci-control-plane/containers/cart-0_shop_side-car-HEX.log", "shop cart-0 side-car ci-control-plane"),
            ("out/kind-control-plane/kubelet.log", "- - - kind-control-plane"),
            ("downloads/kubelet.log", "- - - -"),
            ("artifacts/nodes/master-0/journal.gz", "- - - master-0"),
            ("nodes/master-0/master-0_logs_kubelet.gz", "- - - master-0"),
            ("nodes/old/notes.txt", "- - - -"),
            ("static-pods/kube-apiserver/master-1-termination.log.gz", "- - - master-1"),
            ("audit_logs/kube-apiserver/master-2-audit-2025-01-01T00-00-00.000.log.gz", "- - - master-2"),
        ] {
            let path = path.replace("ID", id).replace("HEX", &"ab".repeat(32));
            let (Subject { namespace, pod, container }, node) = writer(&path);
            let found = [namespace.as_deref(), pod.as_deref(), container.as_deref(), node];
            assert_eq!(found.map(|name| name.unwrap_or("-")).join(" "), expected, "{path}");
        }
    }
}
