//! Lines of `key=value` pairs: logfmt, logrus and slog.

use super::json::{HeaderKey, read_header_field};
use super::{Format, one_line};
use crate::parse::kubernetes;
use crate::parse::record::Record;
use crate::text::pairs::{key_length, pair};
use crate::text::skip_blanks;

pub(super) static FORMAT: Format = Format {
    start,
    continues: one_line,
    complete: kubernetes::read_conventions,
    #[cfg(test)]
    samples: &[
        (r#"time="2024-03-09T10:00:00Z" level=warning msg="low on ink" tray=2"#, "logrus"),
        (r#"ts=2024-03-09T10:00:00.5Z caller=press.go:7 level=info msg=printed"#, "logfmt"),
        (r#"level=error msg=out of paper"#, "logfmt"),
    ],
};

fn start(line: &str, record: &mut Record) -> bool {
    if key_length(line).is_none() {
        return false;
    }
    let mut rest = line;
    let mut pairs = 0;
    let mut bare_length = 0;
    while let Some((key, value, after)) = pair(rest) {
        pairs += 1;
        let as_written = &rest[..rest.len() - after.len()];
        rest = skip_blanks(after);
        match HeaderKey::of(key) {
            Some(HeaderKey::Message) if record.attrs.get("msg").is_none() => {
                record.attrs.insert_with("msg", |out| value.write(out));
                let bare = record.attrs.get("msg").unwrap_or_default();
                bare_length = bare.len();
                record.message.insert_str(0, bare);
            }
            Some(header) if read_header_field(header, value.as_written(), record) => {}
            _ => {
                record.attrs.insert_with(key, |out| value.write(out));
                record.message.extend([" ", as_written]);
            }
        }
    }
    if !rest.is_empty() {
        record.message.extend([" ", rest]);
    }
    if bare_length == 0 && !record.message.is_empty() {
        record.message.remove(0);
    }
    record.format = if line.starts_with("time=\"") { "logrus" } else { "logfmt" }.into();
    pairs >= 2 && (record.level.is_some() || record.stamp.is_some() || bare_length > 0)
}

#[cfg(test)]
mod tests {
    use super::super::read_line;
    use super::*;

    #[test]
    fn the_message_comes_first_and_no_text_is_lost() {
        for (line, expected) in [
            (r#"level=info job=7 msg="a \"b\"" took=2s"#, Some(r#"a "b" job=7 took=2s"#)),
            ("level=error msg=out of paper", Some("out of paper")),
            (r#"level=loud ts=2024-03-09T10:00:00Z a="b" tail"#, Some(r#"level=loud a="b" tail"#)),
            ("HOME=/root SHELL=sh", None),
        ] {
            assert_eq!(read_line(&FORMAT, line).map(|record| record.message).as_deref(), expected, "{line}");
        }
    }
}
