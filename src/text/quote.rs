//! Go's double-quoted strings, of which JSON's are nearly a subset.

use memchr::{memchr, memchr2};

/// If `text` starts with a whole quoted string: what stands between the quotes, still escaped, and what follows.
#[inline]
pub(crate) fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    let mut at = 0;
    loop {
        at += memchr2(b'"', b'\\', inside.as_bytes().get(at..)?)?;
        if inside.as_bytes()[at] == b'"' {
            return Some((&inside[..at], &inside[at + 1..]));
        }
        at += 2;
    }
}

pub(crate) fn unescape(escaped: &str) -> String {
    let mut text = String::with_capacity(escaped.len());
    unescape_into(escaped, &mut text);
    text
}

/// Appends `escaped` with its escapes resolved. One that stands for no character stays as written.
#[inline]
pub(crate) fn unescape_into(mut escaped: &str, out: &mut String) {
    while let Some(at) = memchr(b'\\', escaped.as_bytes()) {
        out.push_str(&escaped[..at]);
        let (character, length) = escape(&escaped[at..]).unwrap_or(('\\', 1));
        out.push(character);
        escaped = &escaped[at + length..];
    }
    out.push_str(escaped);
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let hex = |from: usize, digits: usize| u32::from_str_radix(text.get(from..from + digits)?, 16).ok();
    let simple = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'a' => '\x07',
        b'b' => '\x08',
        b'f' => '\x0c',
        b'v' => '\x0b',
        same @ (b'"' | b'\\' | b'\'' | b'/') => char::from(same),
        b'x' => return Some((char::from_u32(hex(2, 2)?).filter(char::is_ascii)?, 4)),
        b'U' => return Some((char::from_u32(hex(2, 8)?)?, 10)),
        b'u' => {
            let first = hex(2, 4)?;
            if let Some(character) = char::from_u32(first) {
                return Some((character, 6));
            }
            if text.get(6..8) != Some("\\u") {
                return None;
            }
            let second = hex(8, 4)?;
            return Some((char::decode_utf16([first as u16, second as u16]).next()?.ok()?, 12));
        }
        _ => return None,
    };
    Some((simple, 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_strings_end_at_the_first_unescaped_quote() {
        assert_eq!(split_quoted(r#""a \"b\" \\" c"#), Some((r#"a \"b\" \\"#, " c")));
        assert_eq!(split_quoted(r#""open \"#), None);
        assert_eq!(split_quoted("bare"), None);
    }

    #[test]
    fn escapes() {
        for (escaped, text) in [
            (r"a\nb\t\x41", "a\nb\tA"),
            (r"\u00e9 \U0001F600 \ud83d\ude00", "é 😀 😀"),
            (r"\xff \ud83d \q \", r"\xff \ud83d \q \"),
        ] {
            assert_eq!(unescape(escaped), text);
        }
    }
}
