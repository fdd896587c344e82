//! zap's console: time, level, logger, caller, message and JSON fields, with tabs between them.

use super::{Format, json, plain};
use crate::parse::record::Record;
use crate::parse::{kubernetes, level};
use crate::text::split_first;

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| byte.is_ascii_digit(),
    start,
    continues,
    complete: kubernetes::read_conventions,
    #[cfg(test)]
    samples: &[
        ("2024-03-09T10:00:00.000Z\tINFO\tbakery.oven\toven/fire.go:7\tlit\t{\"pod\": \"a/b\"}", "zap"),
        ("1.7099784e+09\tERROR\tout of wood", "zap"),
    ],
};

fn start(line: &str, record: &mut Record) -> bool {
    read(line, record).is_some()
}

fn read(line: &str, record: &mut Record) -> Option<()> {
    if !line.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let (time, rest) = split_first(line, "\t")?;
    let (level, mut rest) = rest.split_once('\t')?;
    record.level = Some(level::named(level)?);
    record.stamp = Some(super::json::stamp(time).filter(|(_, rest)| rest.is_empty())?.0);
    record.format = "zap".into();
    let mut logger = None;
    while let Some((cell, after)) =
        rest.split_once('\t').filter(|(cell, after)| !cell.contains(' ') && !after.starts_with('{'))
    {
        if record.caller.is_empty() && plain::is_caller(cell) {
            record.caller.push_str(cell);
        } else if record.caller.is_empty() && logger.is_none() {
            logger = Some(cell);
        } else {
            break;
        }
        rest = after;
    }
    record.message.push_str(rest);
    let (bare, fields) = rest.find("\t{").map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
    record.attrs.insert("msg", bare);
    record.attrs.extend(logger.map(|logger| ("logger", logger)));
    record
        .attrs
        .extend(json::fields(fields).as_ref().into_iter().flatten().map(|(key, value)| (key, json::text(value))));
    Some(())
}

/// An error's stack: a function on one line, its file indented on the next.
fn continues(_message: &str, line: &str) -> bool {
    line.starts_with([' ', '\t']) || (line.contains('.') && !line.contains(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells() {
        let record = super::super::read_line(&FORMAT, FORMAT.samples[0].0).unwrap();
        assert_eq!((record.caller.as_str(), record.about.pod.as_str()), ("oven/fire.go:7", "b"));
        assert_eq!(
            record.attrs.iter().collect::<Vec<_>>(),
            [("msg", "lit"), ("logger", "bakery.oven"), ("pod", "a/b")]
        );
    }
}
