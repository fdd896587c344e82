//! klog: `I0309 10:00:00.000000       1 server.go:150] message`, plain or structured.

use memchr::memchr2;

use super::{Format, looks_continued};
use crate::model::Level;
use crate::parse::record::Record;
use crate::parse::{kubernetes, trace};
use crate::text::pairs::{key_length, read_pairs, starts_with_pair};
use crate::text::quote::{split_quoted, unescape_into};
use crate::text::time::{Stamp, Yearless, time_of_day};
use crate::text::{leading, number, skip_blanks};

pub(in crate::parse) static FORMAT: Format = Format {
    may_begin: |byte| b"IWEF".contains(&byte),
    start,
    continues,
    complete,
    #[cfg(test)]
    samples: &[
        ("I0309 10:00:00.000001       1 oven.go:12] warm", "klog"),
        ("E1231 23:59:59.999999 4711 asm_amd64.s:1] \"Failed\" level=3 msg=\"x\"", "klog"),
        ("W20240309 10:00:00.000001  4711 oven.cc:12] glog states a year", "klog"),
    ],
};

pub(in crate::parse) struct Header<'a> {
    level: Level,
    pub(in crate::parse) stamp: Yearless,
    pid: i64,
    caller: &'a str,
    pub(in crate::parse) message: &'a str,
}

#[inline]
pub(in crate::parse) fn header(line: &str) -> Option<Header<'_>> {
    let (level, stamp, rest) = level_and_stamp(line)?;
    rest_of_header(level, stamp, rest)
}

/// The header of glog since 0.5, `I20240309 10:00:00.000000`, and its time in full.
pub(super) fn header_with_year(line: &str) -> Option<(Header<'_>, Stamp)> {
    let &[letter @ (b'I' | b'W' | b'E' | b'F'), y1, y2, y3, y4, m1, m2, d1, d2, b' ', ..] = line.as_bytes() else {
        return None;
    };
    let (time, rest) = time_of_day(&line[10..])?;
    let stamp = Yearless::new(number(&[m1, m2])?, number(&[d1, d2])?, time)?;
    let local = stamp.in_year(number(&[y1, y2, y3, y4])? as i32)?;
    Some((rest_of_header(Level::from_letter(letter)?, stamp, rest)?, Stamp::Local(local)))
}

#[inline(always)]
fn rest_of_header(level: Level, stamp: Yearless, rest: &str) -> Option<Header<'_>> {
    let padded = skip_blanks(rest);
    let (pid, rest) = padded.split_at(leading(padded.as_bytes(), |byte| byte.is_ascii_digit()));
    let rest = rest.strip_prefix(' ')?;
    let caller = &rest[..memchr2(b']', b' ', rest.as_bytes())?];
    if !caller.as_bytes().last()?.is_ascii_digit() {
        return None;
    }
    let message = rest[caller.len()..].strip_prefix(']')?;
    Some(Header {
        level,
        stamp,
        pid: number(pid.as_bytes())?,
        caller,
        message: message.strip_prefix(' ').unwrap_or(message),
    })
}

/// Reads `I0309 10:00:00.000000`, with which old Prow runners prefix lines too.
#[inline]
pub(in crate::parse) fn level_and_stamp(line: &str) -> Option<(Level, Yearless, &str)> {
    let &[letter @ (b'I' | b'W' | b'E' | b'F'), m1, m2, d1, d2, b' ', ..] = line.as_bytes() else { return None };
    let (time, rest) = time_of_day(&line[6..])?;
    Some((Level::from_letter(letter)?, Yearless::new(number(&[m1, m2])?, number(&[d1, d2])?, time)?, rest))
}

#[inline]
pub(in crate::parse) fn fill(header: &Header<'_>, record: &mut Record) {
    record.format = "klog".into();
    record.stamp = Some(Stamp::Yearless(header.stamp));
    record.level = Some(header.level);
    record.pid = Some(header.pid);
    record.caller.push_str(header.caller);
    record.message.push_str(header.message);
}

fn start(line: &str, record: &mut Record) -> bool {
    if let Some(header) = header(line) {
        fill(&header, record);
        return true;
    }
    let Some((header, stamp)) = header_with_year(line) else { return false };
    fill(&header, record);
    record.stamp = Some(stamp);
    true
}

fn continues(message: &str, line: &str) -> bool {
    if let Some(id) = message.strip_prefix("Trace[").and_then(|rest| rest.split_once(']')).map(|(id, _)| id) {
        // An error in a step's fields can bring lines of its own.
        return skip_blanks(line)
            .strip_prefix("Trace[")
            .map_or_else(|| !trace::ends_with_whole_line(message), |rest| rest.starts_with(id));
    }
    let is_whole = message.starts_with('"') && message.ends_with('"') && !super::has_several_lines(message);
    !is_whole && looks_continued(message, line)
}

fn complete(record: &mut Record) {
    let Record { message, attrs, .. } = record;
    match split_quoted(message) {
        Some((bare, fields))
            if fields.trim_end().is_empty() || fields.strip_prefix(' ').is_some_and(starts_with_pair) =>
        {
            attrs.insert_with("msg", |out| unescape_into(bare, out));
            read_pairs(fields, attrs);
        }
        None if key_length(message).is_some() => drop(read_pairs(message, attrs)),
        _ => {}
    }
    kubernetes::read_conventions(record);
}

#[cfg(test)]
mod tests {
    use super::super::read_line;
    use super::*;

    #[test]
    fn headers() {
        for (line, expected) in [
            ("W0309 10:00:00.000001       7 dir/oven.go:12] too hot", Some((7, "dir/oven.go:12", "too hot"))),
            ("W0309 10:00:00.000001 7 ???:1]", Some((7, "???:1", ""))),
            ("W0309 10:00:00.000001 7 oven.go:12]   indented]", Some((7, "oven.go:12", "  indented]"))),
            ("W1309 10:00:00.000001 7 oven.go:12] no such month", None),
            ("W0309 10:00:00.000001 7 ovens are [1] hot", None),
            ("W0309 10:00:00.100] a runner's prefix", None),
            ("W0309 10:00:00.000001 7 oven.g", None),
        ] {
            assert_eq!(header(line).map(|header| (header.pid, header.caller, header.message)), expected, "{line}");
        }
    }

    #[test]
    fn only_structured_messages_have_fields() {
        for (message, expected) in [
            (
                r#""Tray \"b\" in" shelf=2 err="too\nhot""#,
                &[("msg", r#"Tray "b" in"#), ("shelf", "2"), ("err", "too\nhot")][..],
            ),
            (
                r#""Baked" Tray[0]="a" n=1 host:port="b""#,
                &[("msg", "Baked"), ("Tray[0]", "a"), ("n", "1"), ("host:port", "b")],
            ),
            (r#""Baked" retry count=1 pod="a""#, &[("msg", "Baked"), ("retry count", "1"), ("pod", "a")]),
            (
                r#""Baked" a="1" is it done?=true b=2"#,
                &[("msg", "Baked"), ("a", "1"), ("is it done?", "true"), ("b", "2")],
            ),
            (r#""Cooling""#, &[("msg", "Cooling")]),
            (r#""tray" is not on shelf=2"#, &[]),
            ("set shelf=2", &[]),
        ] {
            let record = read_line(&FORMAT, &format!("I0309 10:00:00.000001 1 a.go:1] {message}")).unwrap();
            assert_eq!(
                (record.message.as_str(), record.attrs.iter().collect::<Vec<_>>().as_slice()),
                (message, expected)
            );
        }
    }
}
