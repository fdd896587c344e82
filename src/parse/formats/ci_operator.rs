//! logrus on a console, as ci-operator prints it: `INFO[2024-03-09T10:00:00Z] message   key=value`.

use super::Format;
use crate::model::Level;
use crate::parse::record::Record;
use crate::text::pairs::{read_pairs, trailing_pairs};
use crate::text::time::dated;

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| b"TDIWEFPCtdiwefpc".contains(&byte),
    start,
    // A failed step's whole log follows as one entry. Its lines are records of their own.
    continues: |_, line| line.starts_with([' ', '\t']) || line.starts_with("* "),
    complete,
    #[cfg(test)]
    samples: &[
        ("WARN[2024-03-09T10:00:00Z] Lease is late.     lease=a", "ci_operator"),
        ("INFO[0003] Ready", "logrus"),
    ],
};

fn start(line: &str, record: &mut Record) -> bool {
    let Some((word, rest)) = line.split_at_checked(4) else { return false };
    let Some(rest) = rest.strip_prefix('[') else { return false };
    let Some(level) = Level::from_word(word) else { return false };
    let Some((stamp, message)) = rest.split_once(']') else { return false };
    // Without full stamps, logrus counts the seconds since it began.
    record.stamp = dated(stamp).filter(|(_, rest)| rest.is_empty()).map(|(stamp, _)| stamp);
    record.format = if record.stamp.is_some() { "ci_operator" } else { "logrus" }.into();
    record.level = Some(level);
    record.message.push_str(message.strip_prefix(' ').unwrap_or(message).trim_end());
    record.stamp.is_some() || stamp.parse::<u32>().is_ok()
}

fn complete(record: &mut Record) {
    let Record { message, attrs, .. } = record;
    if let Some(at) =
        trailing_pairs(message).filter(|at| message[..*at].ends_with("  ") || message[..*at].ends_with(". "))
    {
        attrs.insert("msg", message[..at].trim_end());
        read_pairs(&message[at..], attrs);
    }
}
