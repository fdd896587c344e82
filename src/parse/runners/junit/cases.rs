use std::io::BufReader;

use chrono_tz::Tz;

use super::{is_junit, read_junit};
use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Collected, Limit};
use crate::parse::runners::cases::{check, statuses};

/// The rows, the outcome, and the texts that were passed on.
fn read(xml: &str, buffer: usize) -> (Collected, Result<(), String>, String) {
    let (mut found, mut texts) = (Collected::default(), String::new());
    let input = &mut BufReader::with_capacity(buffer, xml.as_bytes());
    let outcome = read_junit(input, 1, "a.xml", Tz::Europe__Berlin, &mut found, &mut |text, _, _| texts.push_str(text));
    (found, outcome, texts)
}

#[test]
fn dialects() {
    check(&[
        (
            r#"<?xml version="1.0"?><!-- tea --><testsuites><testsuite name="all" time="1,200.5"><testsuite name="cups">
            <testcase name="a" classname="cups" time="2e-1"/><testcase name="b" classname="China" status="disabled"/>
            <testcase name="c"><skipped/><error message="cracked">at China.hold(China.java:7)</error></testcase>
            </testsuite><testsuite name="none"/></testsuite></testsuites>"#,
            &[
                "cups/a passed 0.2s",
                "cups/China/b skipped",
                "cups/c failed: cracked @China.java:7",
                "= cups failed",
                "= none skipped",
                "= all failed 1200.5s",
            ],
        ),
        (
            r#"<testsuite name="s"><testcase name="a" time="1"><flakyError message="x"><system-out>o</system-out></flakyError></testcase></testsuite>"#,
            &["s/a failed: x", "s/a passed 1s", "= s passed"],
        ),
        (
            r#"<testsuite name="s"><testcase name="a" time="1"><failure message="x"/><rerunFailure><stackTrace>y</stackTrace></rerunFailure></testcase></testsuite>"#,
            &["s/a failed 1s: x", "s/a failed: y", "= s failed"],
        ),
        (
            r#"<testsuite name="s"><testcase name="[BeforeSuite]"/><testcase name="[It] a"><failure>[FAILED] cold&#xA;In [It] at: /w/a.go:3 @ now</failure></testcase>
            <testcase name="[AfterSuite]"><failure>/w/s.go:1&#xA;untidy&#xA;/w/s.go:2</failure></testcase></testsuite>"#,
            &["s/a failed: cold @a.go:3", "s/[AfterSuite] failed: untidy @s.go:2", "= s failed"],
        ),
        (
            r#"<testsuite name="s"><testcase name="a" lifecycle="informing"><failure message="">fail [x/a.go:3]: cold</failure></testcase></testsuite>"#,
            &["s/a failed: cold @a.go:3", "= s passed"],
        ),
        (
            r#"<testsuite name="x/a"><testcase name="[build failed]"><error message="Build error">a.go:1: bad</error></testcase></testsuite>"#,
            &["= x/a failed: a.go:1: bad"],
        ),
        (
            "<testsuite name='s'><testcase name='a &amp; b & c'><failure>got <nil> &lt; &#27;[31m1&nbsp;\u{1}<![CDATA[<&>]]></failure></testcase></testsuite>",
            &["s/a & b & c failed: got <nil> < 1&nbsp;\u{1}<&>", "= s failed"],
        ),
        (
            "<testsuite name='s'><testcase name='a'><failure>\u{fffd}[1;31mred\u{fffd}[0m \u{fffd}[x]</failure></testcase></testsuite>",
            &["s/a failed: red \u{fffd}[x]", "= s failed"],
        ),
        ("<testsuite><testcase/><testcase><failure/></testcase></testsuite>", &[" passed", " failed", "=  failed"]),
    ]);
}

#[test]
fn only_reports_are_taken_for_reports() {
    let heads = [
        "\u{feff}<testsuite name=\"cut",
        "Report:\n```xml\n<testsuites>",
        "<suites><testsuite>",
        "wrote <testsuite>",
        "",
    ];
    assert_eq!(heads.map(is_junit), [true, true, false, false, false]);
}

const TIMED: &str = r#"<testsuite name="s">
<testcase name="a" start-time="2024-03-09T10:00:00Z" end-time="2024-03-09T10:00:03Z" time="2.5"/>
<testcase name="b" timestamp="2024-03-09T11:00:00" time="2"><properties><property name="owner" value="tea"/></properties>
<system-out>é &amp; <![CDATA[a]]b]]></system-out></testcase>
</testsuite>"#;

#[test]
fn times_properties_and_texts_at_any_buffer_size() {
    for buffer in [1, 2, 3, 7, 1 << 10] {
        let (found, outcome, texts) = read(TIMED, buffer);
        assert_eq!((outcome, texts.as_str()), (Ok(()), "é & a]]b"));
        assert_eq!(found.times(), ["10:00:00-10:00:03", "10:00:00-10:00:02"]);
        let test = &found.tests[1];
        assert_eq!(
            (test.position.line, test.attrs.get("owner"), test.output.as_deref()),
            (3, Some("tea"), Some("é & a]]b"))
        );
    }
}

#[test]
fn a_report_cut_anywhere_says_so_and_passes_no_unfinished_case() {
    for cut in (1..TIMED.len()).filter(|cut| TIMED.is_char_boundary(*cut)) {
        let (found, outcome, _) = read(&TIMED[..cut], 64);
        let whole_cases = TIMED[..cut].matches("2.5\"/>").count() + TIMED[..cut].matches("</testcase>").count();
        assert!(outcome.is_err_and(|why| why.contains("cut off")), "{cut}");
        assert_eq!(found.told().iter().filter(|told| told.contains(" passed")).count(), whole_cases, "{cut}");
    }
}

#[test]
fn limits() {
    let output = "a line\n".repeat(MAX_RECORD_BYTES / 5);
    let xml = format!(
        "<testsuite><testcase name='a'><system-out>{output}</system-out></testcase><testcase name='b'/></testsuite>"
    );
    let (found, outcome, texts) = read(&xml, 1 << 16);
    assert!(texts == output && found.tests[0].output.as_ref().unwrap().len() < MAX_RECORD_BYTES);
    assert_eq!((outcome, found.tests.len(), found.limits), (Ok(()), 2, vec![Limit::TestOutput]));
    assert_eq!(read(&"<testsuite>".repeat(200), 64).1, Err(Limit::Nesting.to_string()));
}

#[test]
fn cases_of_one_name_that_are_no_flake() {
    let cases = |class: &str| {
        format!("<testcase name='a' classname='{class}'><failure/></testcase><testcase name='a' classname='{class}'/>")
    };
    let jest = format!("<testsuites name='jest tests'><testsuite name='s'>{}</testsuite></testsuites>", cases("c"));
    assert_eq!(statuses(&[&jest]), ["a failed", "(a passed)"]);
    let nested = |outer: &str, child: &str| {
        format!(
            "<testsuite name='{outer}'><testsuite name='s'><testcase name='a'>{child}</testcase></testsuite></testsuite>"
        )
    };
    check(&[
        (&jest, &["s/c/a failed", "s/c/a passed", "= s failed"]),
        (&format!("<testsuites>{}</testsuites>", cases("test")), &["test/a failed", "test (2)/a passed"]),
        (
            &format!("<testsuites>{}{}</testsuites>", nested("pot", "<failure/>"), nested("cup", "")),
            &["s/a failed", "s/cup/a passed", "= s failed", "= pot failed", "= s passed", "= cup passed"],
        ),
        ("<testsuites><testcase name='a'><skipped type='todo'/><failure/></testcase></testsuites>", &["a skipped"]),
    ]);
}

#[test]
fn openshifts_long_informing_and_aggregated_failures() {
    check(&[
        (
            "<testsuite name='s'><testcase name='a'><failure>its end</failure><system-out>fail [x/a.go:3]: cold</system-out></testcase></testsuite>",
            &["s/a failed: cold @a.go:3", "= s failed"],
        ),
        (
            "<testsuite name='s'><testcase name='a'><failure>*** NON-BLOCKING FAILURE: no harm&#xA;&#xA;cold</failure></testcase></testsuite>",
            &["s/a failed: cold", "= s passed"],
        ),
        (
            "<testsuite name='jobs'><testsuite name='step graph'><testcase name='a'><failure/></testcase></testsuite></testsuite>",
            &["step graph/a failed", "= step graph failed", "= jobs failed"],
        ),
    ]);
}
