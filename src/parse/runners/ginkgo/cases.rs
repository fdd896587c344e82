use crate::merge::merge_texts;
use crate::parse::read_text;
use crate::parse::runners::cases::{attempts, check, check_log, statuses};

pub(super) const VERBOSE_2: &str = "Running Suite: Tea - /w/tea
===========================
Random Seed: 7

Will run 3 of 4 specs
------------------------------
[BeforeSuite] 
/w/suite.go:3
[BeforeSuite] PASSED [0.100 seconds]
------------------------------
[sig-tea] Kettle boils [Slow] [sig-tea, Slow]
/w/kettle.go:3
  STEP: filling @ 03/09/24 10:00:00.5
  I0309 10:00:04.000000 7 kettle.go:5] hot
• [4.000 seconds]
------------------------------
S
------------------------------
Cup holds tea [china]
/w/cup.go:3
  [FAILED] in [BeforeEach] - /w/cup.go:9 @ 03/09/24 10:00:06
• [FAILED] [2.000 seconds]
Cup [BeforeEach] holds tea [china]
  [BeforeEach] /w/cup.go:8
  [It] /w/cup.go:3

  [FAILED] cracked
  In [BeforeEach] at: /w/cup.go:9 @ 03/09/24 10:00:06
------------------------------
Pot pours
/w/pot.go:3
  STEP: tilting @ 03/09/24 10:00:07";

pub(super) const TERSE_2: &str = "Running Suite: Tea - /w/tea
S••
------------------------------
• [FAILED] [2.000 seconds]
Cup [BeforeEach] holds tea
  [BeforeEach] /w/cup.go:8
  [It] /w/cup.go:3

  Timeline >>
  STEP: lifting @ 03/09/24 10:00:06
  << Timeline

  [FAILED] cracked
  In [BeforeEach] at: /w/cup.go:9 @ 03/09/24 10:00:07
------------------------------
↺ [FLAKEY TEST - TOOK 2 ATTEMPTS TO PASS] [1.000 seconds]
Pot pours
/w/pot.go:3
------------------------------
P [PENDING]
Pot whistles
/w/pot.go:9
------------------------------

Summarizing 1 Failure:
  [FAIL] Cup [BeforeEach] holds tea
  /w/cup.go:9

Ran 4 of 6 Specs in 9.500 seconds
FAIL! -- 3 Passed | 1 Failed | 1 Flaked | 1 Pending | 1 Skipped";

pub(super) const VERBOSE_1: &str = "Running Suite: Tea
==================
SS
------------------------------
Kettle when full 
  boils
  /w/kettle.go:3
[It] boils
  /w/kettle.go:3
STEP: filling
•
------------------------------
Cup 
  holds tea
  /w/cup.go:3

• Failure in Spec Setup (BeforeEach) [2.000 seconds]
Cup
/w/cup.go:1
  holds tea [BeforeEach]
  /w/cup.go:3

  cracked

  /w/cup.go:9
------------------------------
Ran 2 of 4 Specs in 3.000 seconds
FAIL! -- 1 Passed | 1 Failed | 0 Pending | 2 Skipped";

#[test]
fn verdicts() {
    check(&[
        (
            VERBOSE_2,
            &[
                "Tea/[sig-tea] Kettle boils [Slow] passed 4s",
                "Tea/Cup holds tea [china] failed 2s: cracked @cup.go:9",
                "Tea/Pot pours incomplete",
                "= Tea incomplete",
            ],
        ),
        (
            VERBOSE_1,
            &["Tea/Kettle when full boils passed", "Tea/Cup holds tea failed 2s: cracked @cup.go:9", "= Tea failed 3s"],
        ),
        (
            "[BeforeSuite] [FAILED] [1.000 seconds]\n[BeforeSuite] \n/w/s.go:3\n\n  [FAILED] no water\n  In [BeforeSuite] at: /w/s.go:4",
            &["[BeforeSuite] failed 1s: no water @s.go:4"],
        ),
        (
            "• [0.500 seconds]\nKettle\n/w/k.go:1\n  when full\n  /w/k.go:2\n    boils\n    /w/k.go:3\n------------------------------",
            &["Kettle when full boils passed 0.5s"],
        ),
        (
            "the end of a line\n------------------------------\nPot pours\n/w/pot.go:3\n• [1.000 seconds]",
            &["Pot pours passed 1s"],
        ),
        (
            "[7] Tea - 2/2 specs •• SUCCESS! 1.5s PASS\n[7] Cake - 1/1 specs •",
            &["= Tea passed 1.5s", "= Cake incomplete"],
        ),
        ("Summarizing 1 Failure:\n\n[Fail] Cup [It] holds tea \n/w/cup.go:9", &["Cup holds tea failed @cup.go:9"]),
    ]);
}

#[test]
fn a_terse_run_names_only_what_went_wrong() {
    let rows = merge_texts(&[TERSE_2]);
    let expected = [
        "Tea/Cup holds tea failed 2s: cracked @cup.go:9",
        "Tea/Pot pours failed",
        "Tea/Pot pours passed 1s",
        "Tea/Pot whistles skipped",
        "= Tea failed 9.5s",
    ];
    assert_eq!((rows.told(), rows.times()[0].as_str()), (expected.map(String::from).to_vec(), "~10:00:05-10:00:07"));
}

#[test]
fn times_labels_and_the_spec_that_logged() {
    let found = read_text(VERBOSE_2);
    assert_eq!(found.times(), ["~10:00:00-10:00:04", "~10:00:04-10:00:06", "~10:00:07-"]);
    assert_eq!(found.tests[0].attrs.get("labels"), Some("sig-tea, Slow"));
    let (_, attrs) = found.events.iter().find(|(event, _)| event.format == "klog").unwrap();
    assert_eq!(attrs.get("test"), Some("[sig-tea] Kettle boils [Slow]"));
}

const TEA: [&str; 11] = [
    "Kettle boils [hot, slow] failed",
    "(Kettle dries [hot] failed)",
    "Kettle dries [hot] skipped",
    "Kettle fills [hot] passed",
    "Kettle pours [hot] failed",
    "Kettle shines [hot] failed",
    "Kettle shines [hot] failed",
    "Kettle warms [hot] failed",
    "Kettle warms [hot] passed",
    "Kettle whistles [hot] skipped",
    "Kettle with a lid shuts [hot] failed",
];

#[test]
fn every_form_tells_of_the_same_attempts_alone_or_together() {
    let forms = [
        fixture!("ginkgo/verbose.log"),
        fixture!("ginkgo/very-verbose.log"),
        fixture!("ginkgo/go-test.json"),
        fixture!("ginkgo/report.json"),
        fixture!("ginkgo/report.xml"),
    ];
    let specs = |sources: &[&str]| -> Vec<String> {
        statuses(sources).into_iter().filter(|row| !row.starts_with("TestTea")).collect()
    };
    for form in forms {
        assert_eq!(specs(&[form]), TEA, "{form}");
    }
    for form in [forms[0], forms[1], forms[3], fixture!("ginkgo/terse.log")] {
        assert_eq!(specs(&[form, forms[4]]), TEA, "{form}");
    }
    for form in [forms[1], forms[3], forms[4]] {
        assert_eq!(attempts(&[form])[7], "Kettle warms [hot] failed: still cold @tea_test.go:20");
    }
}

#[test]
fn a_tag_that_looks_like_a_label_still_finds_its_case() {
    let console = "Running Suite: Tea - /w\n------------------------------\nPot [old]\n/w/p.go:1\n  pours\n  /w/p.go:2\n• [1.000 seconds]";
    let report = r#"<testsuite name="Tea"><testcase name="[It] Pot [old] pours" time="1"/></testsuite>"#;
    assert_eq!(attempts(&[console, report]), ["Pot [old] pours passed"]);
}

#[test]
fn a_verdict_may_follow_output_that_lacks_its_newline() {
    check_log(
        "Running Suite: Tea\n------------------------------\nPot pours\n/w/p.go:1\ndrip• [1.000 seconds]",
        &["Pot pours passed"],
    );
}

#[test]
fn ginkgo_1_gives_each_attempt_a_verdict() {
    let block =
        |verdict: &str| format!("{verdict} [1.000 seconds]\nPot pours\n/w/p.go:1\n------------------------------\n");
    let totals = "SUCCESS! -- 0 Passed | 0 Failed | 0 Pending | 1 Skipped";
    let console = format!("Running Suite: Tea\n{}{}{totals}", block("• Failure"), block("S [SKIPPING]"));
    let case = |child: &str| format!(r#"<testcase name="Pot pours" classname="Tea" time="1"><{child}/></testcase>"#);
    let report = format!(r#"<testsuite name="Tea">{}{}</testsuite>"#, case("failure"), case("skipped"));
    for source in [&console, &report] {
        assert_eq!(statuses(&[source]), ["(Pot pours failed)", "Pot pours skipped"]);
    }
    assert_eq!(
        read_text(&console.replace("0 Failed", "2 Failed")).notes,
        ["Ginkgo counts 2 failed at line 10, but this file shows 0"]
    );
}

#[test]
fn a_spec_may_skip_itself_without_a_verdict() {
    let log = "Running Suite: Tea - /w\n------------------------------\nPot pours\n/w/p.go:1\n  [SKIPPED] in [It] - /w/p.go:2";
    check_log(log, &["Pot pours skipped"]);
}
