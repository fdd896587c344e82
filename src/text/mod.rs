//! Small scanners that several formats share.

pub(crate) mod decode;
pub(crate) mod duration;
pub(crate) mod labels;
pub(crate) mod lines;
pub(crate) mod pairs;
pub(crate) mod pattern;
pub(crate) mod prow;
pub(crate) mod quote;
pub(crate) mod time;
pub(crate) mod zone;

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
