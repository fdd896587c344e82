//! The rules on single lines. `tests/it/failures.rs` follows whole runs.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::evidence::{Line, lines_of};
use super::excerpt::{MAX_LINES, telling_part};
use super::reason::reasons;
use super::signature::signature;

fn best(text: &str) -> Option<String> {
    let lines: Vec<Line<'_>> =
        (1..).zip(text.lines()).map(|(number, text)| Line { number, text, ..Line::default() }).collect();
    reasons("a.log", &lines).into_iter().next().filter(|reason| reason.has_cause())?.message
}

#[test]
fn the_cause_beats_its_wrappers_and_its_neighbours() {
    for (text, expected) in [
        (
            "oven.c:3:1: error: no gas\noven.c:9:1: error: no heat\nmake: *** [all] Error 1",
            Some("oven.c:3:1: error: no gas"),
        ),
        ("ERROR: tray is missing\nBakery build FAILED\n2 tests failed\nexit status 1", Some("ERROR: tray is missing")),
        ("Failure:\nthe loaf was flat\n1 failures", Some("the loaf was flat")),
        ("warning: cannot find the lid\n+ echo error\n✓ reports an error\ncopied errors.txt", None),
        ("Not risen yet, 2 tries left\nNot risen yet, 1 tries left\n+ exit 1", Some("Not risen yet, 2 tries left")),
        ("error: cannot bake\nBuild timed out (after 9 minutes).", Some("Build timed out (after 9 minutes).")),
        ("kneading\nbaking\nexit status 1", None),
    ] {
        assert_eq!(best(text).as_deref(), expected, "{text}");
    }
}

#[test]
fn of_equal_errors_the_rare_and_the_late_win() {
    let quiet = "kneading\n".repeat(100);
    assert_eq!(best(&format!("error: early\n{quiet}error: late\n")).unwrap(), "error: late");
    let polls = "error: shelf busy\n".repeat(25);
    assert_eq!(best(&format!("error: door stuck\n{polls}")).unwrap(), "error: door stuck");
}

#[test]
fn a_guess_needs_a_clear_error_nearby() {
    let guess = |message: &str| super::guess("a.log", &[Line { number: 1, text: message, ..Line::default() }])?.message;
    assert_eq!(guess("Oven Error at bake.cfg (step):\nCould not find flour\ndone").unwrap(), "Could not find flour");
    assert_eq!(guess("Could not find flour\ndone"), None);
}

#[test]
fn a_long_line_is_cut_to_what_it_tells() {
    let wrapped =
        format!("{}the tray could not be lifted: permission denied", "while baking the morning batch: ".repeat(20));
    assert!(telling_part(&wrapped).ends_with("permission denied") && telling_part(&wrapped).len() <= 300);
    for (line, expected) in [
        (
            r#"  * could not run steps: step e2e failed: failed to acquire lease: none left"#,
            "failed to acquire lease: none left",
        ),
        (r#"<*errors.errorString | 0xc000a1>{s: "the oven never lit"}"#, "the oven never lit"),
        (
            r#"cut{"component":"entrypoint","msg":"Process did not finish before 2h0m0s timeout"}"#,
            "Process did not finish before 2h0m0s timeout",
        ),
        ("[ERROR] no gas", "[ERROR] no gas"),
    ] {
        assert_eq!(telling_part(line), expected);
    }
}

#[test]
fn a_signature_leaves_out_particulars_and_no_more() {
    let of = |message, test| signature(Some(message), test, Some("bake"));
    let refused = of("dial tcp 10.0.3.17:6443: connection refused", Some("TestRye"));
    assert_eq!(refused, of("dial tcp [fd00::2]:443: connection refused", Some("TestSpelt")));
    assert_ne!(refused, of("dial tcp 10.0.3.17:6443: no route to host", Some("TestRye")));
    let vague = "timed out waiting for the condition";
    assert_ne!(of(vague, Some("TestRye")), of(vague, Some("TestSpelt")));
    assert_ne!(of("exit status 1", None), signature(Some("exit status 1"), None, Some("sweep")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_message_is_in_its_log_and_in_an_excerpt_of_bounded_length(
        blocks in vec((r#"(error: |FAIL|cannot é|a\.c:1: |exit status 1|\r|é{150}|: |&a\.B\{s:"éééééééé|\+ |no|Error:){0,6}"#, 1..25_usize), 0..12),
    ) {
        let text: String = blocks.iter().map(|(line, count)| format!("{line}\n").repeat(*count)).collect();
        for reason in reasons("a.log", &lines_of(&text, 1, None)) {
            let (message, excerpt) = (reason.message.unwrap_or_default(), reason.excerpt.unwrap());
            prop_assert!(text.contains(&message) && excerpt.contains(&message) && excerpt.lines().count() <= MAX_LINES);
        }
    }
}
