//! What must hold for any mixture of lines.

use std::io::{self, Read};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{read_named, read_text};
use crate::model::{Collected, SourceStatus};

/// `@` stands for a word that occurs once in the log.
pub(super) const LINES: [&str; 37] = [
    "I0309 10:00:01.000000       7 oven.go:1] @ is \"warm\"",
    "E0309 10:00:02.000000 7 oven.go:2] \"@\" err=<",
    "\t@",
    " > shelf=\"@\"",
    "I0309 10:00:03.000000 7 trace.go:3] Trace[5]: \"@\" (09-Mar-2024 10:00:02.000) (total time: 1000ms):",
    "Trace[5]: ---\"@\" 900ms (10:00:02.900)",
    "Mar 09 10:00:04.000 - 3s W ns/shop pod/@ reason/Slow late",
    "Mar 09 10:00:05 n1 oven[7]: @",
    "2024-03-09T10:00:06.000000000Z stdout P @",
    "2024-03-09T10:00:06.000000000Z stdout F @ é",
    "2024/03/09 10:00:07 @:",
    "{\"level\":\"info\",\"msg\":\"a\",\"b\":\"@\"}",
    "time=\"2024-03-09T10:00:08Z\" level=info msg=\"@\"",
    "INFO[2024-03-09T10:00:09Z] Running step @.",
    "INFO[2024-03-09T10:00:09 @] cut off",
    "2024-03-09T10:00:09.000Z@\tinfo\tcut off",
    "{\"time\":\"2024-03-09T10:00:09Z @\",\"msg\":\"a\"}",
    "=== RUN   Test@",
    "--- FAIL: Test@ (0.10s)",
    "passed: (1s) 2024-03-09T10:00:10 \"@\"",
    "panic: @",
    "... 2 lines not shown",
    "\x1b[31m@\x1b[0m \"",
    "> @",
    "2024-03-09 10:00:11 CST [7] ERROR:  @",
    "java.io.IOException: @",
    "\tat a.B.@(B.java:1)",
    "Traceback (most recent call last): @",
    "  File \"@\", line 1",
    "KeyError: @",
    "thread '@' panicked at a.rs:1:1:",
    "note: run @ with RUST_BACKTRACE=1",
    "oven-7d9f8b6c5-x2k4p app INFO @",
    "#8 1.704 @",
    "2024-03-09T10:00:12.000000Z 01O+@",
    "1%\r@\r3%",
    "",
];

fn word(index: usize) -> String {
    format!("w{index}w")
}

/// A log, and the words that it holds.
fn logs() -> impl Strategy<Value = (String, Vec<String>)> {
    let line = (prop::sample::select(&LINES[..]), prop::sample::select(&["\n", "\n", "\r\n", " ", "\n\n"][..]));
    prop::collection::vec(line, 0..40).prop_map(|lines| {
        let words = lines
            .iter()
            .enumerate()
            .filter(|(_, (line, _))| line.contains('@'))
            .map(|(index, _)| word(index))
            .collect();
        (lines.iter().enumerate().map(|(index, (line, end))| line.replace('@', &word(index)) + end).collect(), words)
    })
}

fn all_text(found: &Collected) -> String {
    found
        .events
        .iter()
        .flat_map(|(event, _)| [&event.message, &event.locator, &event.writer.namespace])
        .flatten()
        .map(|text| &**text)
        .collect()
}

/// Gives a few bytes at a time, and then perhaps an error.
struct Trickle<'a>(&'a [u8], usize, bool);

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() && self.2 {
            return Err(io::Error::other("cut off"));
        }
        let length = out.len().min(self.1);
        self.0.read(&mut out[..length])
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_is_lost_or_doubled((log, words) in logs()) {
        let kept = all_text(&read_text(&log));
        for word in words {
            prop_assert_eq!(kept.matches(&word).count(), 1, "{}", word);
        }
    }

    #[test]
    fn rows_do_not_depend_on_how_the_bytes_arrive((log, _) in logs(), step in 1..50_usize, fails: bool) {
        let (found, outcome) = read_named("a.log", Trickle(log.as_bytes(), step, fails));
        prop_assert_eq!(found, read_text(&log));
        prop_assert_eq!(outcome.status != SourceStatus::Ok, fails);
    }

    #[test]
    fn rows_do_not_depend_on_where_a_block_ends((log, _) in logs(), shift in 0..2000_usize) {
        let read = |padding: usize| {
            let mut found = read_text(&format!("{}.\n{log}", "p".repeat(padding))).events;
            found.iter_mut().skip(1).for_each(|(event, _)| event.position.byte_offset -= padding as u64);
            found.split_off(1)
        };
        prop_assert_eq!(read(crate::text::lines::BLOCK_BYTES - shift), read(1));
    }

    #[test]
    fn utf_16_reads_like_utf_8((log, _) in logs()) {
        let bytes: Vec<u8> = "\u{feff}".encode_utf16().chain(log.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        prop_assert_eq!(all_text(&read_named("a.log", &bytes[..]).0), all_text(&read_text(&log)));
    }
}
