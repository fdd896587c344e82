//! The formats of log lines. A new one is a file here and a line in [`FORMATS`].

mod audit;
mod capnslog;
mod ci_operator;
mod dialects;
pub(super) mod go_json;
mod go_log;
mod go_panic;
mod java_logging;
pub(super) mod json;
pub(super) mod klog;
pub(super) mod kube_event;
pub(super) mod logfmt;
mod members;
pub(super) mod monitor;
mod ovs;
pub(super) mod plain;
pub(super) mod user;
mod zap;

use std::sync::LazyLock;

use super::record::Record;
use crate::text::ByFirstByte;
use crate::text::time::{dated, month_first};

/// Tried in this order.
static FORMATS: &[&Format] = &[
    &klog::FORMAT,
    &json::FORMAT,
    &monitor::FORMAT,
    &logfmt::FORMAT,
    &zap::FORMAT,
    &go_log::FORMAT,
    &ci_operator::FORMAT,
    &capnslog::FORMAT,
    &ovs::FORMAT,
    &go_panic::FORMAT,
    &java_logging::FORMAT,
];

pub(super) struct Format {
    /// Whether a first line may begin with this byte.
    may_begin: fn(u8) -> bool,
    /// Fills the cleared record from a first line, without its indentation. If it returns false, the record is cleared again.
    pub(super) start: fn(&str, &mut Record) -> bool,
    /// Whether a line that no format knows goes on the message so far. The line keeps what indentation the first one lacked.
    pub(super) continues: fn(message: &str, line: &str) -> bool,
    /// Reads the fields of a message once all its lines are there.
    pub(super) complete: fn(&mut Record),
    /// First lines, each with the name of its format. No other format may take them.
    #[cfg(test)]
    pub(super) samples: &'static [(&'static str, &'static str)],
}

impl PartialEq for Format {
    fn eq(&self, other: &Format) -> bool {
        std::ptr::eq(self, other)
    }
}

/// For records that other code has read, and that no line continues.
pub(super) static SINGLE_LINE: Format = Format {
    may_begin: |_| false,
    start: |_, _| false,
    continues: one_line,
    complete: nothing_more,
    #[cfg(test)]
    samples: &[],
};

/// The same, for records that indented lines continue.
pub(super) static INDENTED: Format = Format { continues: is_indented, ..SINGLE_LINE };

/// Fills the cleared record from a first line without its indentation, and gives the format that took it.
#[inline]
pub(super) fn start(text: &str, record: &mut Record) -> Option<&'static Format> {
    static READERS: LazyLock<ByFirstByte> =
        LazyLock::new(|| ByFirstByte::new(FORMATS.iter().map(|format| format.may_begin)));
    for index in READERS.readers_of(text) {
        if (FORMATS[index].start)(text, record) {
            return Some(FORMATS[index]);
        }
        record.clear();
    }
    None
}

/// Whether `text` is surely the start of a log's line, so that whatever stands before it is a prefix.
pub(super) fn starts_like_a_record(text: &str) -> bool {
    const OPENINGS: [&str; 16] = [
        "{\"",
        "{ \"",
        "time=\"",
        "ts=20",
        "level=",
        "Trace[",
        "[pod/",
        "INFO[",
        "WARN[",
        "ERRO[",
        "=== RUN ",
        "--- FAIL: ",
        "--- PASS: ",
        "started: ",
        "passed: (",
        "failed: (",
    ];
    let text = crate::text::skip_blanks(text);
    klog::level_and_stamp(text).is_some()
        || klog::header_with_year(text).is_some()
        || dated(text).is_some()
        || month_first(text).is_some()
        || OPENINGS.iter().any(|opening| text.starts_with(opening))
}

fn is_indented(_message: &str, line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

pub(super) fn one_line(_message: &str, _line: &str) -> bool {
    false
}

/// Printf-style loggers do not mark a message's further lines, so this goes by their look.
pub(super) fn looks_continued(message: &str, line: &str) -> bool {
    const OF_A_DUMP: [&str; 13] =
        [" ", "\t", "{", "}", "]", ")", ", ", "[+]", "[-]", "* ", "+ \t", "+  ", "apiVersion: "];
    const ON_THEIR_OWN: [&str; 7] = ["Flag --", "+ ", "++", "====", "```", "Error: ", "error: "];
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    let is_unfinished = || {
        message.trim_end().ends_with([':', '{', '[', '(', ',', '\\'])
            || message.ends_with("-----")
            || has_several_lines(message)
    };
    starts_with_any(&OF_A_DUMP) && !line.starts_with("{\"") || !starts_with_any(&ON_THEIR_OWN) && is_unfinished()
}

fn has_several_lines(message: &str) -> bool {
    memchr::memrchr(b'\n', message.as_bytes()).is_some()
}

pub(super) fn nothing_more(_record: &mut Record) {}

#[cfg(test)]
pub(super) fn read_line(format: &Format, line: &str) -> Option<Record> {
    let mut record = Record::default();
    record.clear();
    (format.start)(line, &mut record).then(|| {
        (format.complete)(&mut record);
        record
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sample_is_taken_by_its_own_format_and_no_other() {
        for (owner, format) in FORMATS.iter().enumerate() {
            assert!(!format.samples.is_empty());
            for (line, name) in format.samples {
                assert!((format.may_begin)(line.as_bytes()[0]), "{line}");
                let takers = FORMATS
                    .iter()
                    .enumerate()
                    .filter_map(|(index, other)| Some((index, read_line(other, line)?.format)));
                assert_eq!(takers.collect::<Vec<_>>(), [(owner, (*name).into())], "{line}");
            }
        }
    }
}
