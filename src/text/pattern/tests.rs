use proptest::test_runner::TestRunner;

use super::*;

#[test]
fn variable_parts_are_masked() {
    let cases = [
        ("retry 3 of 10, 99.5% of 128Mi, -1, 3/4, 1e+06.", "retry <n> of <n> of <n>."),
        ("took 1m3.5s, then 250ms (105.3µs)", "took <duration>, then <duration> (<duration>)"),
        ("at 2025-03-01T10:00:00.5Z or Sat Mar 1 10:00:00 2025", "at <time> or <time>"),
        ("since 2025-03-01 10:00:00.5 +0000 UTC", "since <time> UTC"),
        ("read tcp 10.0.0.1:5512->10.0.0.2:443: i/o timeout", "read tcp <addr>-><addr>: i/o timeout"),
        ("to [fd00::4]:443 via fe80::1 or 0a:58:0a:80:00:01", "to <addr> via <addr> or <addr>"),
        ("peers [10.0.0.1 10.0.0.2 10.128.0.0/14] left", "peers [<addr>] left"),
        ("uid=3f2a1c9e-0b7d-4e55-9a10-77c2d1e0aa42 at 0xc000a2, sha256:9f86d081", "uid=<id> at <id>, sha256:<id>"),
        (
            "pod web-7d9f8b6c5-x2k4p and dns-default-bqwzt on ip-10-0-1-7.ec2.internal",
            "pod <name> and <name> on <name>",
        ),
        ("reason/ContainerExit code/137 after/5s", "reason/ContainerExit code/<n> after/<duration>"),
        ("cache.go:/ovens: watch of bake.test/v1, SqlType=Oven ended", "cache.go:<path>: watch of <type> ended"),
        (r#"full: &v1.Tray{size:resource.Quantity{s:"10Mi"}}"#, "full: &v1.Tray{...}"),
        ("sync shop-42/cart and kube-system/coredns", "sync <name> and <name>"),
        (r#"pods "cart" not found in namespace "shop""#, r#"pods "<name>" not found in namespace "<name>""#),
        (r#"err="secrets \"token\" is forbidden""#, r#"err="secrets \"<name>\" is forbidden""#),
        (r#"Get "https://oven.test:6443/a?b=1&c": EOF"#, r#"Get "<url>": EOF"#),
        ("GET /api/v1/pods?limit=5: gone, see /var/log/oven", "GET <path>: gone, see <path>"),
        ("Failed to watch *v1.Pod: no leader", "Failed to watch <type>: no leader"),
        (r#"bad &v1.Pod{Name:"a}", Spec:v1.Spec{N:1}}: gone"#, "bad &v1.Pod{...}: gone"),
        (r#"&errors.errorString{s:"tray 7 \"is\" stuck"}"#, r#"&errors.errorString{s:"tray <n> \"is\" stuck" ...}"#),
        ("boom\n\tagain\n\ngoroutine 7 [running]:\nmain.go:1", "boom again <stack>"),
    ];
    let wrong: Vec<_> =
        cases.iter().map(|(text, wanted)| (pattern(text), wanted)).filter(|(found, wanted)| found != *wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_words_that_tell_errors_apart_stay() {
    for text in [
        "x509: certificate signed by unknown authority",
        "http2: client connection lost, net/http: TLS handshake timeout",
        r#"failed calling webhook "guard.example.com""#,
        r#""Unhandled Error" err="timeout" reason="Evicted""#,
        "metrics.k8s.io/v1beta1: read-only file system, --feature-gates, kube-apiserver, probe-https",
        "Größe überschritten: 容量",
        "",
    ] {
        assert_eq!(pattern(text), text);
    }
}

#[test]
fn any_text_has_a_pattern() {
    let pieces = r#"([-/:.*&{}\[\]"\\ \n?=é1a]|://|v1\.Pod\{|s:|\\n|Mar |10:00:00|pods "|::1|goroutine 1){0,40}"#;
    let run =
        TestRunner::new_with_rng(proptest::test_runner::Config::with_cases(400), TestRunner::deterministic().new_rng())
            .run(&pieces, |text| {
                assert_eq!(pattern(&text).is_empty(), text.trim().is_empty());
                Ok(())
            });
    run.unwrap();
}
