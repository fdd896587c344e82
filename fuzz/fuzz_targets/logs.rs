//! Any bytes as a log: no panic, no hang, and no lost text.

#![no_main]
#![allow(dead_code, unused_imports, reason = "a target calls only part of what it includes")]

#[path = "../../src/merge/mod.rs"]
mod merge;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/parse/mod.rs"]
mod parse;
mod reading;
#[path = "../../src/text/mod.rs"]
mod text;

use merge::Report;
use model::SourceStatus;

/// Stands for text that no header explains. `words.dict` has it.
const MARK: &str = "zqzqz";
/// Of these objects only the fields that mean something are kept.
const CHOSEN_FROM: [&str; 8] =
    ["involvedObject", "regarding", "locator", "\"Action\"", "__REALTIME", "auditID", "\"items\"", "metadata"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (reports, outcome) = reading::read("a.log", bytes);
    let decoded = text::decode::decode_text(bytes).replace(['\0', '\u{fffd}'], " ");
    let input = text::lines::without_colour(&decoded);
    let is_plain_log = outcome.status == SourceStatus::Ok
        && outcome.note.is_none()
        && !input.contains('<')
        && !CHOSEN_FROM.iter().any(|key| input.contains(key));
    if is_plain_log && input.contains(MARK) {
        let has_mark = |report: &Report| {
            matches!(report, Report::Event(..) | Report::Monitor { .. }) && format!("{report:?}").contains(MARK)
        };
        assert!(reports.iter().any(has_mark), "text was lost");
    }
});
