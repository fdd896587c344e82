//! Whole logs and the rows that they must give.

use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Event, Level, Limit};
use crate::parse::{read_named, read_text};

const INFO: &str = "I0309 10:00:01.000000       7 oven.go:1]";
const ERROR: &str = "E0309 10:00:02.000000       7 oven.go:2]";

fn spelt(text: &str) -> String {
    text.replace("{I}", INFO).replace("{E}", ERROR)
}

fn events(text: &str) -> Vec<Event<'static>> {
    read_text(&spelt(text)).events.into_iter().map(|(event, _)| event).collect()
}

/// Each case is a log, and its rows as `format: message`.
fn check(cases: &[(&str, &[&str])]) {
    for (log, expected) in cases {
        let row = |event: Event| format!("{}: {}", event.format, event.message.unwrap_or_default());
        assert_eq!(
            events(log).into_iter().map(row).collect::<Vec<_>>(),
            expected.iter().map(|row| spelt(row)).collect::<Vec<_>>(),
            "{log}"
        );
    }
}

#[test]
fn colours_that_the_github_cli_spells_out_go() {
    check(&[(
        "2024-03-09T10:00:00.0000000Z ^[[1;31mburnt^[[0m, grep ^[[:alpha:]]",
        &["text: burnt, grep ^[[:alpha:]]"],
    )]);
}

#[test]
fn further_lines() {
    check(&[
        (
            "{E} \"a\" err=<\n\tb\n\t{I} quoted\n > c=1\n{I} d",
            &["klog: \"a\" err=<\n\tb\n\t{I} quoted\n > c=1", "klog: d"],
        ),
        ("{E} \"a\" err=<\n\tcut off\n{I} d", &["klog: \"a\" err=<\n\tcut off", "klog: d"]),
        (
            "{I} trays: {\n  one\n}\nFlag --old has been deprecated",
            &["klog: trays: {\n  one\n}", "text: Flag --old has been deprecated"],
        ),
        ("{E} \"a\" err=<  \n\tb \n > \n", &["klog: \"a\" err=<\n\tb\n >"]),
        ("{I} done\nthat was all", &["klog: done", "text: that was all"]),
        ("    {I} a\n    b\n      c", &["klog: a", "text:     b", "text:       c"]),
        (
            "panic: no cups\n\ngoroutine 1 [running]:\nmain.pour()\n\tcup.go:3\nbye",
            &["go_panic: panic: no cups\ngoroutine 1 [running]:\nmain.pour()\n\tcup.go:3", "text: bye"],
        ),
        ("a-1  | {I} list:\nb-1  |   other", &["klog: list:", "text:   other"]),
    ]);
}

#[test]
fn lost_newlines() {
    check(&[
        ("see: {I} a {E} b", &["text: see:", "klog: a", "klog: b"]),
        ("{I} a{E} b", &["klog: a", "klog: b"]),
        ("{I} said \"oh {E} b\" twice {E} c", &["klog: said \"oh {E} b\" twice", "klog: c"]),
        ("{I} \"cut of {E} \"b\" c=\"d\"", &["klog: \"cut of", "klog: \"b\" c=\"d\""]),
        ("{E} last words: {I} earlier", &["klog: last words: {I} earlier"]),
        (r"{I} log was\n{E} b", &[r"klog: log was\n{E} b"]),
        ("{E} a {I} b {I} c", &["klog: a", "klog: b", "klog: c"]),
        (
            "etcd: 2024-03-09 10:00:00.1 I | a 2024-03-09 10:00:01.1 I | b 2024-03-09 10:00:02.1 I | c 2024-03-09 10:00:03.1 I | d",
            &["text: etcd:", "capnslog: a", "capnslog: b", "capnslog: c", "capnslog: d"],
        ),
        (
            "Mar 09 10:00:00.000 E node/a b Mar 09 10:00:01.000 – 2s I node/a c 2024/03/09 10:05:00 d",
            &["monitor: b", "monitor: c", "go_log: d"],
        ),
        ("SS•{I} a", &["text: SS•", "klog: a"]),
        (
            "{I} a {E} b 2024/03/09 10:00:03 c {\"level\":\"info\",\"msg\":\"d\"}",
            &["klog: a", "klog: b", "go_log: c", "json: d"],
        ),
        ("{I} since 2024/03/09 10:00:00 or so", &["klog: since 2024/03/09 10:00:00 or so"]),
        (
            "Mar 09 10:00:05.000 E node/a said {I} b Mar 09 10:00:06.000 - 2s I node/a c",
            &["monitor: said {I} b", "monitor: c"],
        ),
        (
            "2024/03/09 10:00:00 back at 2024/03/09 11:00:00 sharp 2024/03/09 10:00:01 b",
            &["go_log: back at 2024/03/09 11:00:00 sharp", "go_log: b"],
        ),
        ("2024-03-09T10:00:01.100000000Z {I} a 2024-03-09T10:00:02.100000000Z b", &["klog: a", "text: b"]),
        ("time=2024-03-09T10:00:00Z level=INFO msg=a time=12ms level=3 op=b", &["logfmt: a time=12ms level=3 op=b"]),
        (
            "time=2024-03-09T10:00:00Z msg=a time=2020-01-01T00:00:00Z file=b",
            &["logfmt: a time=2020-01-01T00:00:00Z file=b"],
        ),
        ("[2024-03-09T10:00:01.100Z] {I} a [2024-03-09T10:00:02.100Z] b", &["klog: a", "text: b"]),
        ("level=info msg=\"a level=b\" level=warn msg=c", &["logfmt: a level=b", "logfmt: c"]),
        ("{\"level\":\"info\",\"msg\":\"a {I} b\"} {\"level\":\"info\",\"msg\":\"c\"}", &["json: a {I} b", "json: c"]),
        ("INFO[2024-03-09T10:00:00Z] a WARN[2024-03-09T10:00:01Z] b", &["ci_operator: a", "ci_operator: b"]),
    ]);
}

#[test]
fn what_only_looks_like_a_wrapper_stays() {
    check(&[
        ("a\n> b", &["text: a", "text: > b"]),
        ("10:00 sharp", &["text: 10:00 sharp"]),
        ("name  | value", &["text: name  | value"]),
        ("oven-0 is 2024-03-09T10:00:00Z old", &["text: oven-0 is 2024-03-09T10:00:00Z old"]),
        ("kube-apiserver logs {I} a", &["text: kube-apiserver logs", "klog: a"]),
        ("#8 DONE 1.2s\n#1 0.5s left", &["text: #8 DONE 1.2s", "text: #1 0.5s left"]),
        ("10:00:00 INFO up", &["text: 10:00:00 INFO up"]),
        ("a\tb\tc", &["text: a\tb\tc"]),
        ("oven.go:12: too hot", &["text: oven.go:12: too hot"]),
        ("Mar 09 10:00:00 ERROR pump: stalled", &["text: Mar 09 10:00:00 ERROR pump: stalled"]),
    ]);
}

#[test]
fn wrappers_come_off_before_lines_are_joined() {
    let log = spelt("{E} \"a\" err=<\n\tb\n > c=1\n{I} d");
    let docker = |line: &str| {
        format!("{{\"log\":{:?},\"stream\":\"stderr\",\"time\":\"2024-03-09T10:00:05Z\"}}", format!("{line}\n"))
    };
    let journal = |line: &str| {
        format!(
            "{{\"__REALTIME_TIMESTAMP\":\"1709978405000000\",\"_HOSTNAME\":\"n1\",\"_COMM\":\"oven\",\"MESSAGE\":{line:?}}}"
        )
    };
    let mut forms: Vec<(String, [Option<&str>; 3])> = vec![
        (log.lines().map(docker).collect::<Vec<_>>().join("\n"), [None; 3]),
        (log.lines().map(journal).collect::<Vec<_>>().join("\n"), [None, Some("oven"), Some("n1")]),
    ];
    for (prefix, writer) in [
        ("2024-03-09T10:00:05.1234567Z ", [None; 3]),
        ("2024-03-09T10:00:05.123456789+00:00 stderr F ", [None; 3]),
        ("[pod/p/oven] 2024-03-09T10:00:05Z ", [Some("p"), Some("oven"), None]),
        ("Mar 09 10:00:05.000001 n1 oven[7]: ", [None, Some("oven"), Some("n1")]),
        ("2024-03-09T10:00:05+0000 n1 oven[7]: ", [None, Some("oven"), Some("n1")]),
        ("Sat 2024-03-09 10:00:05 UTC n1 oven[7]: ", [None, Some("oven"), Some("n1")]),
        ("1709978405.000000 n1 oven[7]: ", [None, Some("oven"), Some("n1")]),
        ("oven-7d9f8b6c5-x2k4p app ", [Some("oven-7d9f8b6c5-x2k4p"), Some("app"), None]),
        ("bakery oven-0 app 2024-03-09T10:00:05.000000000Z ", [Some("oven-0"), Some("app"), None]),
        ("etcd-kind-control-plane etcd 03-09 10:00:05 ", [Some("etcd-kind-control-plane"), Some("etcd"), None]),
        ("unit (linux)\tRun tests\t2024-03-09T10:00:05.1234567Z ", [None; 3]),
        ("2024-03-09T10:00:05.123456Z 01O ", [None; 3]),
        ("[2024-03-09T10:00:05.123Z] ", [None; 3]),
        ("10:00:05  ", [None; 3]),
        ("[2024-03-09 10:00:05] ", [None; 3]),
        ("#8 1.704 ", [None; 3]),
        ("2024-03-09T10:00:05.1234567Z #12 130.2 ", [None; 3]),
        ("oven-1  | ", [None, Some("oven-1"), None]),
        ("W0309 10:00:05.100] ", [None; 3]),
        ("> ", [None; 3]),
        ("> > ", [None; 3]),
        ("    ", [None; 3]),
        ("12:", [None; 3]),
        ("logs/oven.log:12:", [None; 3]),
    ] {
        forms.push((log.lines().map(|line| format!("{prefix}{line}\n")).collect(), writer));
    }
    let plain = events(&log);
    for (text, writer) in forms {
        let found = events(&text);
        let core =
            |event: &Event| (event.position.line, event.ts, event.level, event.message.as_deref().map(str::to_owned));
        assert_eq!(found.iter().map(core).collect::<Vec<_>>(), plain.iter().map(core).collect::<Vec<_>>(), "{text}");
        assert_eq!(
            [&found[0].writer.pod, &found[0].writer.container, &found[0].node].map(|name| name.as_deref()),
            writer,
            "{text}"
        );
    }
}

#[test]
fn chunks_join_per_stream() {
    let chunks =
        ["stdout P a", "stderr P x", "stdout F b", "stderr P y"].map(|chunk| format!("2024-03-09T10:00:00Z {chunk}\n"));
    check(&[(&chunks.concat(), &["text: ab", "text: xy"])]);
}

#[test]
fn gitlab_joins_only_the_chunks_of_a_long_line() {
    let long = "x".repeat(9000);
    let chunks = [format!("01O {long}"), "01O+end".into(), format!("01O {long}"), "00O a\r".into(), "00O+b".into()];
    let log: String = chunks.iter().map(|chunk| format!("2024-03-09T10:00:00.000000Z {chunk}\n")).collect();
    let rows: Vec<_> =
        events(&log).iter().map(|event| (event.position.line, event.message.as_ref().unwrap().len())).collect();
    assert_eq!(rows, [(1, 9003), (3, 9000), (4, 1), (5, 1)]);
}

#[test]
fn gh_run_view_names_the_job_and_the_step() {
    let log = "unit\tTest\t\u{feff}2024-03-09T10:00:00.0000000Z a\nunit\tTest\tb\nlint\tUNKNOWN STEP\t2024-03-09T10:00:00.0000000Z c";
    let found = read_text(log).events;
    let rows: Vec<_> = found
        .iter()
        .map(|(event, attrs)| (attrs.get("ci.job"), attrs.get("ci.step"), event.message.as_deref()))
        .collect();
    let test = Some("Test");
    assert_eq!(
        rows,
        [(Some("unit"), test, Some("a")), (Some("unit"), test, Some("b")), (Some("lint"), None, Some("c"))]
    );
}

#[test]
fn stern_is_known_by_its_announcement_and_its_json() {
    let json = r#"{"message":"warm","nodeName":"n1","namespace":"bakery","podName":"oven","containerName":"app"}"#;
    for log in ["+ bakery oven › app\nbakery oven app warm", &[json, json].join("\n")] {
        let event = events(log).pop().unwrap();
        let row = [event.writer.namespace, event.writer.pod, event.writer.container, event.message];
        assert_eq!(row.map(Option::unwrap_or_default), ["bakery", "oven", "app", "warm"]);
    }
}

#[test]
fn any_pod_may_follow_one_that_stern_has_shown() {
    let log = "oven-0 app {I} a\nfan-controller fan spinning\nall done now\ngo-build ran twice";
    check(&[(log, &["klog: a", "text: spinning", "text: all done now", "text: go-build ran twice"])]);
}

#[test]
fn tests_that_buildkit_quotes_again_count_once() {
    let test = |prefix: &str| format!("{prefix}0.100 === RUN   TestOven\n{prefix}0.200 --- FAIL: TestOven (0.10s)\n");
    for prefix in ["", "#0 "] {
        let log =
            format!("{}#8 ERROR: exit code: 1\n------\n > [4/4] RUN go test:\n{}------\n", test("#8 "), test(prefix));
        assert_eq!(read_text(&log).tests.len(), 1, "{log}");
    }
}

#[test]
fn a_redrawn_line_is_one_row_unless_a_record_is_drawn_over_it() {
    check(&[("1%\r2%\r3%\r4%\n", &["text: 1%\r2%\r3%\r4%"]), ("1%\r2%\r{E} a\n", &["text: 1%\r2%", "klog: a"])]);
}

#[test]
fn a_stamp_without_a_zone_takes_the_offset_from_its_runtime() {
    let minutes = |wrapper: &str, stamps: &[&str]| {
        let log: String = stamps.iter().map(|stamp| format!("{wrapper} {stamp} a\n")).collect();
        events(&log).iter().map(|event| event.ts.unwrap() / 60_000_000 % 1440 - 600).collect::<Vec<_>>()
    };
    let runtime = "2024-03-09T10:00:01.000000000Z stderr F";
    assert_eq!(minutes(runtime, &["2024-03-09 15:30:00", "2024/03/09 05:00:00", "2024-03-09 18:00:00 CST"]), [0, 0, 0]);
    // An older log that is printed again keeps its times.
    assert_eq!(minutes(runtime, &["2024-03-09 12:00:00", "2024-03-09 11:03:00"]), [0, -57]);
    assert_eq!(minutes("2024-03-09T10:00:01.0000000Z", &["2024-03-09 09:00:00"]), [-60]);
}

#[test]
fn a_guessed_zone_is_noted() {
    let note = |zone: &str| read_named("a.log", format!("2024-03-09 10:00:00 {zone} up").as_bytes()).1.note;
    assert!(note("IST").is_some_and(|note| note.contains("IST") && note.contains("+05:30")));
    assert_eq!(note("CET"), None);
}

/// The files are what small programs printed.
#[test]
fn a_stack_belongs_to_its_record() {
    use Level::{Error, Fatal, Info, Warning};
    type Rows<'a> = &'a [(u64, Option<Level>)];
    let cases: [(&str, Rows); 4] = [
        (
            include_str!("../../../tests/fixtures/stacks/python.log"),
            &[(1, Some(Error)), (19, Some(Warning)), (30, Some(Info)), (34, Some(Info)), (35, Some(Error))],
        ),
        (
            include_str!("../../../tests/fixtures/stacks/java.log"),
            &[(1, Some(Error)), (19, Some(Info)), (21, Some(Error))],
        ),
        (include_str!("../../../tests/fixtures/stacks/node.log"), &[(1, Some(Error)), (16, None), (17, Some(Error))]),
        (
            include_str!("../../../tests/fixtures/stacks/rust.log"),
            &[(2, Some(Error)), (8, None), (10, Some(Fatal)), (13, Some(Fatal))],
        ),
    ];
    for (log, expected) in cases {
        for prefix in ["", "2024-03-09T10:00:00.000000000Z stderr F ", "oven-1  | ", "    "] {
            let found = events(&log.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>());
            let rows: Vec<_> = found.iter().map(|event| (event.position.line, event.level)).collect();
            assert_eq!(rows, expected, "{prefix}{log}");
        }
        for event in events(log) {
            let message = event.message.unwrap();
            let last_line = log.lines().nth(event.position.line as usize + message.lines().count() - 2).unwrap();
            assert!(last_line.ends_with(message.lines().last().unwrap()), "{message}");
        }
    }
}

#[test]
fn what_only_looks_like_an_exception_swallows_nothing() {
    check(&[
        (
            "ERROR a\njava.io.IOException: b\nc\n{I} d",
            &["text: ERROR a", "text: java.io.IOException: b", "text: c", "klog: d"],
        ),
        ("app.js:3\nb\nc", &["text: app.js:3", "text: b", "text: c"]),
        ("meet\n  at noon", &["text: meet", "text:   at noon"]),
    ]);
}

#[test]
fn a_time_is_inferred_up_to_a_gap() {
    let times: Vec<_> = events("a\n{I} b.\nc\n... 3 lines not shown\nd")
        .iter()
        .map(|event| (event.ts.is_some(), event.ts_inferred))
        .collect();
    assert_eq!(times, [(false, false), (true, false), (true, true), (false, false), (false, false)]);
}

#[test]
fn a_record_past_the_size_limit_goes_on_in_further_rows() {
    let filler = "x".repeat(MAX_RECORD_BYTES / 4);
    for log in
        [format!("{ERROR} {}", filler.repeat(9)), format!("{ERROR} \"a\" b=<\n{}", format!("\t{filler}\n").repeat(9))]
    {
        let found = read_text(&log);
        let kept: usize =
            found.events.iter().map(|(event, _)| event.message.as_deref().unwrap().matches('x').count()).sum();
        assert_eq!((found.events.len(), kept, found.limits[0]), (3, filler.len() * 9, Limit::RecordSize));
        assert!(found.events.iter().all(|(event, _)| event.level == found.events[0].0.level && event.ts.is_some()));
    }
}

#[test]
fn a_line_of_records_may_be_longer_than_the_size_limit() {
    let record = format!("{INFO} {} ", "y".repeat(10_000));
    let found = read_text(&record.repeat(1000));
    let offsets: Vec<_> = found.events.iter().map(|(event, _)| event.position.byte_offset as usize).collect();
    assert_eq!((offsets, found.limits), ((0..1000).map(|index| index * record.len()).collect(), vec![]));
}

#[test]
fn one_linked_job_names_the_run() {
    let link = |build: u32| format!("see https://prow.example/view/gs/ci/logs/nightly/{build}\n");
    let job = |text: String| read_named("bug.txt", text.as_bytes()).1.job.and_then(|job| job.build_id);
    assert_eq!((job(link(7).repeat(2)), job(link(7) + &link(8))), (Some("7".into()), None));
}

#[test]
fn a_date_gives_the_year_if_it_agrees_with_a_stamp_beside_it() {
    let later = "I0309 12:00:00.000000 7 oven.go:1]";
    for (log, year) in [
        ("{I} a\n{I} b\nLATER at 2021-03-09T12:00:01Z", 2021),
        ("{I} since 2020-01-01 10:00:00\nLATER a\nLATER b\n2021/03/09\u{a0}12:00:03 c", 2021),
        ("{I} built on 2021-03-09", 2021),
        ("{I} the certificate expires 2022-03-09 10:00:01", 2024),
    ] {
        assert_eq!(events(&log.replace("LATER", later))[0].ts.map(crate::text::time::year_of), Some(year), "{log}");
    }
}
