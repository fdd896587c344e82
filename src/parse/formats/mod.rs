//! The formats of log lines. A new one is a file here and a line in [`FORMATS`].

mod audit;
mod capnslog;
mod ci_operator;
mod go_log;
mod go_panic;
pub(super) mod json;
pub(super) mod klog;
pub(super) mod kube_event;
mod logfmt;
pub(super) mod monitor;
pub(super) mod plain;
pub(super) mod user;
mod zap;

use super::record::Record;

/// Tried in this order on every line.
pub(super) static FORMATS: [&Format; 9] = [
    &klog::FORMAT,
    &json::FORMAT,
    &monitor::FORMAT,
    &logfmt::FORMAT,
    &zap::FORMAT,
    &go_log::FORMAT,
    &ci_operator::FORMAT,
    &capnslog::FORMAT,
    &go_panic::FORMAT,
];

pub(super) struct Format {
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

pub(super) fn one_line(_message: &str, _line: &str) -> bool {
    false
}

/// Printf-style loggers do not mark a message's further lines, so this goes by their look.
pub(super) fn looks_continued(message: &str, line: &str) -> bool {
    const ON_THEIR_OWN: [&str; 7] = ["Flag --", "+ ", "++", "====", "```", "Error: ", "error: "];
    const OF_A_LIST: [&str; 9] = [" ", "\t", "}", "]", ")", ", ", "[+]", "[-]", "* "];
    let has_several_lines = || memchr::memrchr(b'\n', message.as_bytes()).is_some();
    !ON_THEIR_OWN.iter().any(|start| line.starts_with(start))
        && (OF_A_LIST.iter().any(|start| line.starts_with(start)) || message.trim_end().ends_with([':', '{', '[', '(', ',', '\\']) || has_several_lines())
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
                let takers = FORMATS.iter().enumerate().filter_map(|(index, other)| Some((index, read_line(other, line)?.format)));
                assert_eq!(takers.collect::<Vec<_>>(), [(owner, (*name).into())], "{line}");
            }
        }
    }
}
