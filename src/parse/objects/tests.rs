//! Documents of objects as their producers write them, and as they arrive: pasted, cut off and broken.

use serde_json::{Value, json};

use crate::model::SourceStatus::{self, Ok, Partial, Skipped};
use crate::model::{Collected, Object};
use crate::parse::read_named;

/// `hush-hush` in Base64.
const ENCODED: &str = "aHVzaC1odXNo";

const SECRET_YAML: &str = r#"apiVersion: v1
data:
  key: aHVzaC1odXNo
kind: Secret
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","data":{"key":"aHVzaC1odXNo"},"kind":"Secret"}
    owner: shop
    reminder: it is hush-hush
  name: door
stringData:
  pem: |
    hush-hush
"#;

fn pod_yaml(name: &str) -> String {
    format!("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\n  namespace: shop\nspec:\n  nodeName: n1\n")
}

fn pod(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"}, "spec": {"nodeName": "n1"}})
}

fn secret() -> Value {
    let annotations = json!({"copy": format!(r#"{{"data":{{"key":"{ENCODED}"}}}}"#)});
    json!({"apiVersion": "v1", "data": {"key": ENCODED, "spec": ENCODED}, "kind": "Secret",
           "metadata": {"annotations": annotations, "name": "door"}, "stringData": {"pem": "hush-hush"}})
}

fn without_type(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    object
}

fn json_list(kind: &str, items: &[Value]) -> String {
    format!("{:#}\n", json!({"apiVersion": "v1", "items": items, "kind": kind}))
}

fn yaml_list(kind: &str, items: &[&str]) -> String {
    let item = |text: &&str| format!("- {}\n", text.trim_end().replace('\n', "\n  "));
    format!("apiVersion: v1\nitems:\n{}kind: {kind}\nmetadata: {{}}\n", items.iter().map(item).collect::<String>())
}

fn untyped_yaml(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with("kind:") && !line.starts_with("apiVersion:")).collect()
}

fn names(found: &Collected) -> String {
    let name = |object: &Object| {
        format!("{}/{}", object.kind.as_deref().unwrap_or("?"), object.name.as_deref().unwrap_or("?"))
    };
    found.objects.iter().map(name).collect::<Vec<_>>().join(" ")
}

fn read(name: &str, text: &str) -> (SourceStatus, String) {
    let (found, outcome) = read_named(name, text.as_bytes());
    (outcome.status, names(&found))
}

fn only_object(yaml: &str) -> Value {
    let (found, outcome) = read_named("a.yaml", yaml.as_bytes());
    let [object] = &found.objects[..] else { panic!("{found:?} {outcome:?}") };
    serde_json::from_str(&object.json).unwrap()
}

#[test]
fn every_way_to_print_two_pods() {
    let (a, b) = (pod_yaml("a"), pod_yaml("b"));
    let (pods, bare) = ([pod("a"), pod("b")], [without_type(pod("a")), without_type(pod("b"))]);
    let list = yaml_list("List", &[&a, &b]);
    let texts = [
        json_list("List", &pods),
        json_list("List", &pods).replace('\n', ""),
        json_list("PodList", &bare),
        format!(r#"{{"kind":"PodList","apiVersion":"v1","metadata":{{}},"items":{}}}"#, json!(bare)),
        json_list("List", &[json!({"kind": "PodList", "items": bare})]),
        format!("{:#}", json!(pods)),
        format!("{:#}\n{:#}\n", pods[0], pods[1]),
        format!("{}\n{}\n", pods[0], pods[1]),
        format!("{:#}\nNo resources found\n[2/2] the other\n{:#}\n", pods[0], pods[1]),
        format!("$ kubectl get pods -o json\n{}", json_list("List", &pods)),
        list.clone(),
        list.replace('\n', "\r\n"),
        list.trim_end().to_owned(),
        list.lines().map(|line| format!("    {line}\n")).collect(),
        list.lines().map(|line| format!("> {line}\n")).collect(),
        format!("Here they are:\n```yaml\n{list}```\nNote: both run\n"),
        format!("Warning: this version is old\n{list}Error from server (NotFound): pods \"c\" not found\n"),
        list.replace("\n- ", "\n  - ").replace("\n  kind: Pod", "\n    kind: Pod").replace("\n  meta", "\n    meta")
            .replace("\n    name", "\n      name").replace("\n  spec:\n  ", "\n    spec:\n    "),
        yaml_list("PodList", &[&untyped_yaml(&a), &untyped_yaml(&b)]),
        format!("{a}---\n{b}"),
        format!("{a}{b}"),
        format!("{}---\n# Source: b.yaml\n{a}...\n--- # next\n{b}---\n", "# a licence\n".repeat(12)),
        list["apiVersion: v1\nitems:\n".len()..list.find("kind: List").unwrap()].to_owned(),
        "---\n{\n  apiVersion: \"v1\",\n  items: [{\n    metadata: {name: \"a\"},\n  }, {\n    metadata: {name: \"b\"},\n  }],\n  kind: \"PodList\",\n}\n".into(),
    ];
    for text in texts {
        assert_eq!(read("stdin", &text), (Ok, "Pod/a Pod/b".into()), "{text}");
    }
}

#[test]
fn a_list_without_a_kind_has_that_of_its_path_or_none() {
    let list = format!("{:#}", json!([without_type(pod("a"))]));
    assert_eq!(read("bundle/cluster-resources/pods/nodes.json", &list), (Ok, "Pod/a".into()));
    assert_eq!(read("bundle/cluster-resources/nodes.json", &list), (Ok, "Node/a".into()));
    assert_eq!(read("things.json", &list), (Ok, "?/a".into()));
}

#[test]
fn what_is_no_object_of_the_cluster() {
    let job = json!({"apiVersion": "prow.k8s.io/v1", "kind": "ProwJob", "metadata": {"name": "a"}}).to_string();
    for (name, text) in [
        ("prowjob.json", job.as_str()),
        ("kubeconfig", "apiVersion: v1\nkind: Config\nusers:\n- name: me\n"),
        ("install-config.yaml", "apiVersion: v1\nmetadata:\n  name: a\npullSecret: b\n"),
        ("playbook.yml", "- hosts: all\n  tasks: [{{ broken\n"),
    ] {
        assert_eq!(read(name, text), (Skipped, String::new()), "{name}");
    }
}

#[test]
fn yaml_has_the_types_that_kubernetes_gives_it() {
    let spec = "  a: [no, 'no', !!str 5, 0644, 1.0, 2025-06-12, ~, !!int '7']\n  on: 1\n  \
                base: &base {cpu: 1, debug: off}\n  mine: {<<: *base, cpu: 2}\n  twice: 1\n  twice: 2\n  \
                text: |\n    managedFields:\n    - kept\n";
    let metadata = "metadata:\n  managedFields:\n  - manager: me\n    time: now\n  name: a\n";
    let expected = json!({
        "a": [false, "no", "5", 420, 1, "2025-06-12", null, 7], "true": 1, "twice": 2, "text": "managedFields:\n- kept\n",
        "base": {"cpu": 1, "debug": false}, "mine": {"cpu": 2, "debug": false},
    });
    let object = only_object(&format!("kind: Widget\n{metadata}spec:\n{spec}"));
    assert_eq!(object, json!({"kind": "Widget", "metadata": {"name": "a"}, "spec": expected}));
}

#[test]
fn an_item_may_use_the_anchor_of_an_earlier_one() {
    let first =
        "kind: Pod\nmetadata:\n  annotations: {é: a & b}\n  labels: &id001\n    app: till\n  name: a\nspec: &s {a: 1}";
    let list = yaml_list("List", &[first, "kind: Pod\nmetadata:\n  labels: *id001\n  name: b\nspec: *s"]);
    let (found, _) = read_named("a.yaml", list.as_bytes());
    assert_eq!(
        found.objects[1].json,
        r#"{"kind":"Pod","metadata":{"labels":{"app":"till"},"name":"b"},"spec":{"a":1}}"#
    );
}

#[test]
fn aliases_cannot_make_a_small_file_huge() {
    let levels = (1..30).map(|level| format!("  l{level}: &l{level} [*l{0}, *l{0}, *l{0}]\n", level - 1));
    let yaml = format!("kind: Pod\nmetadata: {{name: a}}\nspec:\n  l0: &l0 x\n{}", levels.collect::<String>());
    let (found, outcome) = read_named("a.yaml", yaml.as_bytes());
    assert!(found.objects.is_empty() && outcome.note.unwrap().contains("its aliases"));
}

#[test]
fn a_damaged_object_is_named_and_the_others_are_read() {
    let yaml = yaml_list("List", &[&pod_yaml("a"), &pod_yaml("b").replace("n1", "[n1"), &pod_yaml("c")]);
    let mut b = pod("b");
    b["spec"]["nodeName"] = json!("HERE");
    let json = json_list("List", &[pod("a"), b, pod("c")]);
    let broken = ["\"n1", "n1\"", "{\"x\": 1", "[1", "1}", "1}}", "1 2,,", "\"a\nb\""];
    for text in broken.map(|damage| json.replace("\"HERE\"", damage)).into_iter().chain([yaml]) {
        let (found, outcome) = read_named("stdin", text.as_bytes());
        let names = names(&found).replace(" Pod/b", "");
        assert_eq!((outcome.status, names.as_str()), (Partial, "Pod/a Pod/c"), "{text}");
        assert!(found.objects.len() == 3 || outcome.note.unwrap().contains("the object b in line"), "{text}");
    }
}

#[test]
fn a_list_that_is_cut_off_gives_the_items_before_the_cut() {
    let yaml = yaml_list("List", &[&pod_yaml("a"), &pod_yaml("b")]);
    for text in [yaml, json_list("List", &[pod("a"), pod("b")])] {
        assert_eq!(read("stdin", &text[..text.rfind("n1").unwrap() + 1]), (Partial, "Pod/a".into()), "{text}");
    }
}

#[test]
fn a_secret_keeps_its_keys_and_its_harmless_annotations() {
    let annotations =
        json!({"kubectl.kubernetes.io/last-applied-configuration": null, "owner": "shop", "reminder": null});
    let expected = json!({"apiVersion": "v1", "data": {"key": null}, "kind": "Secret", "stringData": {"pem": null},
                          "metadata": {"annotations": annotations, "name": "door"}});
    assert_eq!(only_object(SECRET_YAML), expected);
    let note = read_named("a.yaml", SECRET_YAML.as_bytes()).1.note;
    assert_eq!(note.as_deref(), Some("the values of 1 Secret were withheld"));
}

#[test]
fn a_config_map_keeps_its_values_though_only_its_list_says_what_it_is() {
    let list = yaml_list("ConfigMapList", &["data:\n  colour: red\nmetadata:\n  name: a"]);
    assert_eq!(only_object(&list)["data"]["colour"], "red");
}

fn documents_with_a_secret() -> Vec<String> {
    let template = json!({"apiVersion": "v1", "kind": "Template", "metadata": {"name": "t"}, "objects": [secret()]});
    vec![
        SECRET_YAML.to_owned(),
        format!("{}---\n{SECRET_YAML}---\n{}", pod_yaml("a"), pod_yaml("b")),
        yaml_list("List", &[&pod_yaml("a"), SECRET_YAML, &pod_yaml("b")]),
        yaml_list("SecretList", &[&untyped_yaml(SECRET_YAML), &untyped_yaml(SECRET_YAML)]),
        format!("{:#}\n", secret()),
        secret().to_string(),
        format!("{:#}\n{:#}\n{:#}\n", pod("a"), secret(), pod("b")),
        json_list("List", &[pod("a"), secret(), pod("b")]),
        json_list("List", &[pod("a"), secret(), pod("b")]).replace(['\n', ' '], ""),
        json_list("SecretList", &[without_type(secret()), without_type(secret())]),
        format!("{template:#}"),
    ]
}

fn leaks(text: &str) -> bool {
    ["stdin", "dump.yaml"].into_iter().any(|name| {
        let everything = format!("{:?}", read_named(name, text.as_bytes()));
        everything.contains(&ENCODED[..6]) || everything.contains("hush")
    })
}

fn assert_no_leak(texts: impl Iterator<Item = String>) {
    let leaking: Vec<String> = texts.filter(|text| leaks(text)).collect();
    assert!(leaking.is_empty(), "{} leak:\n{}", leaking.len(), leaking[..leaking.len().min(12)].join("\n========\n"));
}

#[test]
fn no_value_of_a_secret_is_stored_wherever_its_document_is_cut_off() {
    let cuts = |text: String| (1..=text.len()).map(move |length| text[..length].to_owned());
    assert_no_leak(documents_with_a_secret().into_iter().flat_map(cuts));
}

#[test]
fn nor_whichever_line_is_damaged() {
    let damages: [fn(&str) -> String; 8] = [
        |_| String::new(),
        |line| line.trim_start().to_owned(),
        |line| format!("\t{line}"),
        |line| format!("what a mess\n{line}"),
        |line| format!("{}{line}", "what a mess\n".repeat(10)),
        |line| line.replacen('"', "", 1),
        |line| line.replace('\n', "}\n"),
        |line| line.replacen(':', "", 1),
    ];
    let mut texts = Vec::new();
    for text in documents_with_a_secret().into_iter().filter(|text| !text.contains("Template")) {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        // Without its first line, nothing tells a document from a log.
        for at in 1..lines.len() {
            texts.extend(damages.map(|damage| lines[..at].concat() + &damage(lines[at]) + &lines[at + 1..].concat()));
        }
    }
    assert_no_leak(texts.into_iter());
}

#[test]
fn nor_if_it_starts_among_the_values() {
    let from_value = |text: String| {
        let line = text[..text.find(ENCODED)?].rfind('\n')?;
        text[line..].contains("kind").then(|| text[line + 1..].to_owned())
    };
    let texts =
        documents_with_a_secret().into_iter().filter(|text| !text.contains("SecretList") && !text.contains("Template"));
    assert_no_leak(texts.filter_map(from_value));
}

#[test]
fn a_console_that_prints_a_secret_is_stored_as_it_is() {
    let record = "I0612 09:00:00.000000 1 main.go:1] here it comes\n";
    for (name, before) in [("stdin", record), ("stdin", "+ oc get secret -o yaml\n"), ("build-log.txt", "The secret\n")]
    {
        let (found, _) = read_named(name, format!("{before}{SECRET_YAML}done\n").as_bytes());
        assert!(found.objects.is_empty() && format!("{found:?}").contains(ENCODED), "{before}");
    }
}

#[test]
fn cluster_info_has_lists_and_the_logs_of_containers() {
    let log = |pod: &str, text: &str| {
        let names = format!("logs for container app of pod shop/{pod} ====\n");
        format!("==== START {names}{text}==== END {names}")
    };
    let logs = log("a", "E0612 09:00:00.000000 1 main.go:1] down\n") + &log("b", "{\n  \"kind\": \"no line break\"\n}");
    let mut first = without_type(pod("a"));
    first["metadata"]["creationTimestamp"] = json!("2021-06-12T08:00:00Z");
    let first_yaml = "metadata:\n  creationTimestamp: \"2021-06-12T08:00:00Z\"\n  name: a";
    let json = [
        json_list("NodeList", &[]),
        json_list("PodList", &[first]),
        json_list("ServiceList", &[without_type(pod("s"))]),
    ];
    let yaml = [
        "apiVersion: v1\nitems: []\nkind: NodeList\n---\n".to_owned(),
        yaml_list("PodList", &[first_yaml]),
        format!("---\n{}", yaml_list("ServiceList", &["metadata:\n  name: s"])),
    ];
    for [nodes, pods, services] in [json, yaml] {
        let text = format!("{nodes}{pods}{logs}{services}");
        let (found, outcome) = read_named("stdin", text.as_bytes());
        assert_eq!((outcome.status, names(&found).as_str()), (Ok, "Pod/a Service/s"), "{text}");
        let (down, _) = &found.events[1];
        assert_eq!((down.writer.pod.as_deref(), down.subject.container.as_deref()), (Some("a"), Some("app")));
        assert_eq!(down.ts, crate::text::time::utc("2021-06-12T09:00:00Z"));
        let at = text.find("E0612").unwrap();
        assert_eq!((down.position.byte_offset, down.position.line), (at as u64, text[..at].lines().count() as u64 + 1));
        let last_of_b = found.events.iter().rfind(|(event, _)| event.writer.pod.as_deref() == Some("b")).unwrap();
        assert!(last_of_b.0.message.as_deref().unwrap().ends_with('}'));
    }
    let (found, _) = read_named("shop/a/logs.txt", logs.as_bytes());
    assert_eq!(found.events[1].0.writer.namespace.as_deref(), Some("shop"));
}
