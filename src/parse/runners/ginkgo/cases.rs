use crate::merge::merge_texts;
use crate::parse::read_text;
use crate::parse::runners::cases::check;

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
