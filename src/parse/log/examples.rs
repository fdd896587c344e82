//! Whole logs and the rows that they must give.

use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Event, Limit};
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
