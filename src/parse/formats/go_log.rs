//! Go's standard logger: `2024/03/09 10:00:00 [file.go:12: ]message`.

use super::{Format, looks_continued, nothing_more, plain};
use crate::parse::record::Record;
use crate::text::time::{Stamp, dated};
use crate::text::{holds_pair, split_word};

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| byte.is_ascii_alphanumeric() || b"[<({".contains(&byte),
    start,
    continues: looks_continued,
    complete: nothing_more,
    #[cfg(test)]
    samples: &[
        ("2024/03/09 10:00:00 kettle is on", "go_log"),
        ("2024/03/09 10:00:00.123456 kettle.go:7: WARNING: boiling", "go_log"),
        ("ERROR: 2024/03/09 10:00:00 kettle is dry", "go_log"),
    ],
};

fn stamped(line: &str) -> Option<(Stamp, &str)> {
    if line.as_bytes().get(4) != Some(&b'/') {
        return None;
    }
    let (stamp, rest) = dated(line)?;
    Some((stamp, if rest.is_empty() { rest } else { rest.strip_prefix(' ')? }))
}

/// The first slash of the date is among so many bytes.
const HEAD_BYTES: usize = 48;

fn start(line: &str, record: &mut Record) -> bool {
    let head = &line[..line.floor_char_boundary(HEAD_BYTES)];
    if !holds_pair(head, |first, second| first.is_ascii_digit() & (second == b'/')) {
        return false;
    }
    // gRPC and raft put their level or their name first.
    let (level, line) = plain::leading_level(line).map_or((None, line), |(level, rest)| (Some(level), rest));
    let Some((stamp, mut message)) = stamped(line.strip_prefix("raft").unwrap_or(line)) else { return false };
    let (word, rest) = split_word(message);
    if let Some(caller) = word.strip_suffix(':').filter(|word| plain::is_caller(word)) {
        record.caller.push_str(caller);
        message = rest;
    }
    record.format = "go_log".into();
    record.stamp = Some(stamp);
    record.level = level.or_else(|| plain::level_of(message, true));
    record.message.push_str(message);
    true
}

#[cfg(test)]
mod tests {
    use super::super::read_line;
    use super::*;
    use crate::model::Level;

    #[test]
    fn callers_and_levels() {
        let read = |(line, _): &(&str, &str)| {
            read_line(&FORMAT, line).map(|record| (record.caller, record.level, record.message)).unwrap()
        };
        assert_eq!(
            FORMAT.samples.iter().map(read).collect::<Vec<_>>(),
            [
                ("".into(), None, "kettle is on".into()),
                ("kettle.go:7".into(), Some(Level::Warning), "WARNING: boiling".into()),
                ("".into(), Some(Level::Error), "kettle is dry".into()),
            ]
        );
    }
}
