//! Small scanners that several formats share.

pub(crate) mod decode;
pub(crate) mod duration;
mod first_byte;
mod holds;
pub(crate) mod labels;
pub(crate) mod lines;
pub(crate) mod pairs;
pub(crate) mod pattern;
pub(crate) mod prow;
pub(crate) mod quote;
pub(crate) mod time;
pub(crate) mod zone;

pub(crate) use first_byte::ByFirstByte;
pub(crate) use holds::{holds_byte, holds_pair};

/// The number that these ASCII digits spell; `None` if there are none, too many, or anything else.
#[inline]
pub(crate) fn number(digits: &[u8]) -> Option<i64> {
    if digits.is_empty() || digits.len() > 18 {
        return None;
    }
    digits.iter().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0')))
}

/// How many bytes at the start of `bytes` are `wanted`.
#[inline]
pub(crate) fn leading(bytes: &[u8], wanted: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !wanted(byte)).unwrap_or(bytes.len())
}

/// The text up to the first blank, and the text after the blanks that follow it.
pub(crate) fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(leading(text.as_bytes(), |byte| !is_blank(byte)));
    (word, skip_blanks(rest))
}

#[inline]
pub(crate) fn skip_blanks(text: &str) -> &str {
    &text[leading(text.as_bytes(), is_blank)..]
}

#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// `str::split_once` for a short mark whose first byte is rare. The standard one spends longer on preparing its search.
#[inline]
pub(crate) fn split_first<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let at =
        memchr::memchr_iter(*mark.as_bytes().first()?, text.as_bytes()).find(|at| text[*at..].starts_with(mark))?;
    Some((&text[..at], &text[at + mark.len()..]))
}

/// The same for `str::rsplit_once`.
#[inline]
pub(crate) fn split_last<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let at =
        memchr::memrchr_iter(*mark.as_bytes().first()?, text.as_bytes()).find(|at| text[*at..].starts_with(mark))?;
    Some((&text[..at], &text[at + mark.len()..]))
}

/// `str::trim`, at once where both ends are ASCII.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    let text = skip_blanks(text);
    match (text.as_bytes().first(), text.as_bytes().last()) {
        (Some(first), Some(last)) if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim(),
    }
}

/// `str::split('\n')`, with vector instructions.
#[inline]
pub(crate) fn split_at_newlines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The same for `str::lines`, which also takes off a carriage return at the very end.
#[inline]
pub(crate) fn split_lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let lines = split_at_newlines(text.strip_suffix('\n').unwrap_or(text)).skip(usize::from(text.is_empty()));
    lines.map(|line| line.strip_suffix('\r').unwrap_or(line))
}
