//! The prefixes that `journalctl` and syslog print.

use super::{Stamper, Wrapping, after_space, is_name_byte};
use crate::model::Level;
use crate::parse::formats::monitor;
use crate::parse::level;
use crate::parse::record::set;
use crate::text::time::{Stamp, dated, from_epoch, month_first, without_weekday};
use crate::text::{leading, number};

/// `Mar 09 10:00:00 host unit[pid]: `, the default.
#[inline]
pub(super) fn short<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let (stamp, rest) = month_first(text)?;
    if monitor::header(text).is_some() {
        return None;
    }
    let inner = names(rest.strip_prefix(' ')?, wrapping)?;
    wrapping.stamp = wrapping.stamp.or(Some(Stamp::Yearless(stamp)));
    Some(inner)
}

/// `Sat 2024-03-09 10:00:00 CET host unit[pid]: `, from `short-full` and `with-unit`.
pub(super) fn full<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let date = without_weekday(text)?;
    let (stamp, rest) = dated(date)?;
    // A zone that has no name is `-03`, which before a word could be the start of a sentence.
    let (stamp, rest) = match (stamp, rest.as_bytes()) {
        (Stamp::Local(_), [b' ', b'+' | b'-', _, _, b' ', ..]) => {
            (dated(&date[..date.len() - rest.len() + 4])?.0, &rest[4..])
        }
        _ => (stamp, rest),
    };
    after_exact_stamp(stamp, rest, wrapping)
}

/// `1709978400.000000 host unit[pid]: `, from `short-unix`.
pub(super) fn unix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    if text.as_bytes().get(10) != Some(&b'.') {
        return None;
    }
    let (seconds, rest) = text.split_at_checked(17)?;
    after_exact_stamp(Stamp::Exact(from_epoch(seconds.parse().ok()?)?), rest, wrapping)
}

fn after_exact_stamp<'a>(stamp: Stamp, rest: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let inner = names(rest.strip_prefix(' ')?, wrapping)?;
    wrapping.stamp = Some(stamp);
    wrapping.stamper = Stamper::Runtime;
    Some(inner)
}

/// `host unit[pid]: `
pub(super) fn names<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let (host, rest) = text.split_at(leading(text.as_bytes(), is_name_byte));
    let rest = rest.strip_prefix(' ')?;
    let (unit, rest) = rest.split_at(leading(rest.as_bytes(), |byte| !matches!(byte, b' ' | b'[' | b':')));
    let (pid, rest) = match rest.strip_prefix('[') {
        Some(rest) => rest.split_once(']').and_then(|(pid, rest)| Some((Some(number(pid.as_bytes())?), rest)))?,
        None => (None, rest),
    };
    let inner = after_space(rest.strip_prefix(':')?)?;
    if host.is_empty() || unit.is_empty() || Level::from_word(host).is_some() {
        return None;
    }
    wrapping.is_journal = true;
    wrapping.pid = pid;
    set(&mut wrapping.writer.node, host);
    set(&mut wrapping.writer.container, unit);
    Some(inner)
}

/// Takes the writer and the level from the fields of `journalctl -o json`.
pub(super) fn read_fields(wrapping: &mut Wrapping) {
    let field = |keys: &[&str]| keys.iter().find_map(|key| wrapping.fields.get(key)).unwrap_or_default();
    wrapping.is_journal = true;
    wrapping.pid = field(&["_PID", "SYSLOG_PID"]).parse().ok();
    set(&mut wrapping.writer.node, field(&["_HOSTNAME"]));
    set(&mut wrapping.writer.container, field(&["SYSLOG_IDENTIFIER", "_COMM", "_SYSTEMD_UNIT"]));
    wrapping.level = match (field(&["PRIORITY"]), field(&["_TRANSPORT"])) {
        // Whatever a service prints gets this priority.
        ("6", "stdout") => None,
        (priority, _) => priority.parse().ok().and_then(level::of_syslog),
    };
}
