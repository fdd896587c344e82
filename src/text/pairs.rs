//! `key=value` fields, as logfmt and structured klog write them.

use memchr::memchr;

use super::quote::{split_quoted, unescape_into};
use super::{leading, skip_blanks};
use crate::model::Attrs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Bare(&'a str),
    /// Without its quotes, still escaped.
    Quoted(&'a str),
    /// The lines between klog's `<` and `>`.
    Block(&'a str),
}

impl<'a> Value<'a> {
    pub(crate) fn as_written(self) -> &'a str {
        let (Value::Bare(text) | Value::Quoted(text) | Value::Block(text)) = self;
        text
    }

    #[inline]
    pub(crate) fn write(self, out: &mut String) {
        match self {
            Value::Bare(text) => out.push_str(text),
            Value::Quoted(text) => unescape_into(text, out),
            Value::Block(text) => {
                for (index, line) in text.split('\n').enumerate() {
                    out.push_str(if index == 0 { "" } else { "\n" });
                    // journalctl shows klog's tab as eight spaces.
                    out.push_str(line.strip_prefix('\t').or_else(|| line.strip_prefix("        ")).unwrap_or(line));
                }
            }
        }
    }
}

/// The pair at the start of `text`, and the text after it.
#[inline]
pub(crate) fn pair(text: &str) -> Option<(&str, Value<'_>, &str)> {
    pair_with_key(text, key_length(text).or_else(|| spaced_key_length(text))?)
}

/// Whether fields start here, and no sentence that happens to hold an equals sign.
#[inline]
pub(crate) fn starts_with_pair(text: &str) -> bool {
    if key_length(text).is_some() {
        return true;
    }
    let Some((key, value, rest)) = raw_key_length(text).and_then(|length| pair_with_key(text, length)) else {
        return false;
    };
    let is_delimited = |value: Value<'_>| !matches!(value, Value::Bare(_));
    match key.split(' ').count() {
        1 => true,
        2 if is_delimited(value) => true,
        _ => pair(skip_blanks(rest)).is_some_and(|(_, next, _)| is_delimited(next)),
    }
}

#[inline]
fn pair_with_key(text: &str, key_length: usize) -> Option<(&str, Value<'_>, &str)> {
    let key = &text[..key_length];
    let value = &text[key.len() + 1..];
    if let Some((inside, rest)) = split_quoted(value) {
        return Some((key, Value::Quoted(inside), rest));
    }
    if let Some((inside, rest)) = block(value) {
        return Some((key, Value::Block(inside), rest));
    }
    let (bare, rest) = value.split_at(bare_length(value));
    Some((key, Value::Bare(bare.trim_end()), rest))
}

/// Adds the pairs at the start of `text` to `attrs`, and returns what follows them.
#[inline]
pub(crate) fn read_pairs<'a>(mut text: &'a str, attrs: &mut Attrs) -> &'a str {
    loop {
        text = skip_blanks(text);
        let length = key_length(text).or_else(|| raw_key_length(text));
        let Some((key, value, rest)) = length.and_then(|length| pair_with_key(text, length)) else { return text };
        attrs.insert_with(key, |out| value.write(out));
        text = rest;
    }
}

/// Appends ` key=value`, quoting the value where it needs that.
pub(crate) fn write_pair(key: &str, value: &str, out: &mut String) {
    let is_plain =
        !value.is_empty() && (value.starts_with(['{', '[']) || !value.bytes().any(|byte| byte <= b' ' || byte == b'"'));
    if !out.is_empty() {
        out.push(' ');
    }
    out.push_str(key);
    out.push('=');
    if is_plain {
        return out.push_str(value);
    }
    out.push('"');
    let mut written = 0;
    for quote in memchr::memchr_iter(b'"', value.as_bytes()) {
        out.push_str(&value[written..quote]);
        out.push('\\');
        written = quote;
    }
    out.push_str(&value[written..]);
    out.push('"');
}

#[inline]
pub(crate) fn is_key_byte(byte: u8) -> bool {
    const KEY_BYTES: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0_u8);
        while byte < 0x80 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'/' | b'@');
            byte += 1;
        }
        table
    };
    KEY_BYTES[usize::from(byte)]
}

#[inline]
pub(crate) fn key_length(text: &str) -> Option<usize> {
    let length = leading(text.as_bytes(), is_key_byte);
    (length > 0 && text.as_bytes().get(length) == Some(&b'=')).then_some(length)
}

/// klog writes keys as it is given them, such as `Service[0]`, `host:port` or `retry count`.
fn raw_key_length(text: &str) -> Option<usize> {
    const LONGEST: usize = 80;
    let bytes = text.as_bytes();
    let length = leading(&bytes[..bytes.len().min(LONGEST)], |byte| byte >= b' ' && !matches!(byte, b'=' | b'"'));
    (length > 0 && bytes.get(length) == Some(&b'=')).then_some(length)
}

/// Whether a key of one word stands here. Inside a bare value, an unusual one counts only before a quoted value.
#[inline]
fn starts_with_key(text: &str) -> bool {
    let bytes = text.as_bytes();
    let usual = leading(bytes, is_key_byte);
    match bytes.get(usual) {
        Some(b'=') => usual > 0,
        Some(b' ') | None => false,
        Some(_) => raw_key_length(text)
            .is_some_and(|length| usual > 0 && !bytes[..length].contains(&b' ') && bytes[length..].starts_with(b"=\"")),
    }
}

/// Two words count as one key only before a delimited value.
fn spaced_key_length(text: &str) -> Option<usize> {
    let first = leading(text.as_bytes(), is_key_byte);
    let length = first + 1 + key_length(text[first..].strip_prefix(' ')?)?;
    (first > 0 && text[length + 1..].starts_with(['"', '<'])).then_some(length)
}

fn block(value: &str) -> Option<(&str, &str)> {
    if let Some(lines) = value.strip_prefix("<\n") {
        let end = memchr::memchr_iter(b'\n', lines.as_bytes()).find_map(|at| {
            let next = &lines[at + 1..];
            Some((&lines[..at], next.strip_prefix(' ').unwrap_or(next).strip_prefix('>')?))
        });
        return Some(end.unwrap_or((lines, "")));
    }
    // The same after its newlines were lost.
    let words = value.strip_prefix("< ")?;
    let ends_here =
        |rest: &str| rest.is_empty() || rest.strip_prefix(' ').is_some_and(|next| key_length(next).is_some());
    let end =
        words.match_indices(" >").map(|(at, _)| (&words[..at], &words[at + 2..])).find(|(_, rest)| ends_here(rest));
    Some(end.unwrap_or((words, "")))
}

/// Go prints structs with bare spaces, so a value runs to the next key that stands outside brackets.
fn bare_length(value: &str) -> usize {
    let bytes = value.as_bytes();
    let mut depth = 0_usize;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            b'"' if depth > 0 => at += split_quoted(&value[at..]).map_or(0, |(inside, _)| inside.len() + 1),
            b'\\' if depth > 0 && bytes.get(at + 1) == Some(&b'"') => at += 1,
            b' ' if depth == 0 && starts_with_key(&value[at + 1..]) => break,
            b'\n' if depth == 0 => break,
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}

/// Where the first pair of `text` starts, if pairs end it.
pub(crate) fn trailing_pairs(text: &str) -> Option<usize> {
    let equals = memchr(b'=', text.as_bytes())?;
    let start = text[..equals].rfind(' ')? + 1;
    key_length(&text[start..]).map(|_| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs() {
        type Pairs<'a> = &'a [(&'a str, &'a str)];
        let cases: [(&str, Pairs, &str); 7] = [
            (r#"a=1 b="x \"y\"" a=2"#, &[("a", "1"), ("b", r#"x "y""#)], ""),
            (
                "m=map[a:1 b=2] s={F:x G:y} e= n=<nil>",
                &[("m", "map[a:1 b=2]"), ("s", "{F:x G:y}"), ("e", ""), ("n", "<nil>")],
                "",
            ),
            (r#"j={"k":"} z=1"} t=2 days"#, &[("j", r#"{"k":"} z=1"}"#), ("t", "2 days")], ""),
            ("/dev/null contents=<\n\tone\n\t> two\n > n=1", &[("/dev/null contents", "one\n> two"), ("n", "1")], ""),
            ("err=< a > b c > n=1", &[("err", "a > b c"), ("n", "1")], ""),
            (r#"a="x" and so on"#, &[("a", "x")], "and so on"),
            (r#"a="cut of"#, &[("a", r#""cut of"#)], ""),
        ];
        for (text, expected, rest) in cases {
            let mut attrs = Attrs::default();
            assert_eq!(read_pairs(text, &mut attrs), rest, "{text}");
            assert_eq!(attrs.iter().collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
