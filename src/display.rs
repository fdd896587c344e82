//! Text for people to read: made safe for a terminal, cut or wrapped to its width, counted and quoted.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

/// Whether a terminal would act on this character: a control character, or one that reorders the text around it.
pub(crate) fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with all active characters but newlines and tabs spelt out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_spelt_out = |character| is_active(character) && !matches!(character, '\n' | '\t');
    if !text.contains(is_spelt_out) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        let _ = match character {
            _ if !is_spelt_out(character) => safe.write_char(character),
            '\r' => safe.write_str("\\r"),
            '\0'..='\u{ff}' => write!(safe, "\\x{:02x}", u32::from(character)),
            _ => write!(safe, "\\u{:04x}", u32::from(character)),
        };
    }
    Cow::Owned(safe)
}

/// Printable text whose width does not depend on where it stands.
pub(crate) fn without_tabs(text: &str) -> String {
    printable(text).replace('\t', "    ")
}

pub(crate) fn one_line(text: &str) -> String {
    without_tabs(text).split('\n').map(str::trim).collect::<Vec<_>>().join("↵")
}

fn character_width(character: char) -> usize {
    character.width().unwrap_or(0)
}

pub(crate) fn width(line: &str) -> usize {
    if line.is_ascii() { line.len() } else { line.chars().map(character_width).sum() }
}

/// How many bytes of these characters fit in `columns`.
fn fitting_bytes(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fitting = characters.take_while(|&character| {
        used += character_width(character);
        used <= columns
    });
    fitting.map(char::len_utf8).sum()
}

pub(crate) fn cut_end(line: &str, columns: usize) -> Cow<'_, str> {
    if width(line) <= columns {
        return Cow::Borrowed(line);
    }
    Cow::Owned(format!("{}…", &line[..fitting_bytes(line.chars(), columns.saturating_sub(1))]))
}

pub(crate) fn cut_start(line: &str, columns: usize) -> Cow<'_, str> {
    if width(line) <= columns {
        return Cow::Borrowed(line);
    }
    Cow::Owned(format!("…{}", &line[line.len() - fitting_bytes(line.chars().rev(), columns.saturating_sub(1))..]))
}

/// The text in lines of at most `columns`, broken at a space where one is near.
pub(crate) fn wrap(text: &str, columns: usize) -> impl Iterator<Item = &str> {
    text.split('\n').flat_map(move |line| {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let (head, tail) = break_line(rest.take()?, columns);
            if !tail.is_empty() {
                rest = Some(tail);
            }
            Some(head)
        })
    })
}

/// One line wrapped into at most `most_lines`. The last ends in an ellipsis if they do not hold it all.
pub(crate) fn wrap_at_most(mut line: &str, columns: usize, most_lines: usize) -> Vec<Cow<'_, str>> {
    let mut lines = Vec::new();
    while lines.len() + 1 < most_lines && width(line) > columns {
        let (head, tail) = break_line(line, columns);
        lines.push(Cow::Borrowed(head));
        line = tail;
    }
    lines.push(cut_end(line, columns));
    lines
}

/// What fits in `columns`, and the rest. The break is at a space if that leaves the line at least half full.
fn break_line(line: &str, columns: usize) -> (&str, &str) {
    let first_character = line.chars().next().map_or(0, char::len_utf8);
    let (head, tail) = line.split_at(fitting_bytes(line.chars(), columns).max(first_character));
    let space = if tail.starts_with(' ') { Some(head.len()) } else { head.rfind(' ') };
    match space {
        Some(at) if !tail.is_empty() && at >= head.len() / 2 => (&line[..at], &line[at + 1..]),
        _ => (head, tail),
    }
}

/// `1,234,567`
pub(crate) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// `1 row`, `1,200 rows`
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// The word as a POSIX shell would have to be given it.
pub(crate) fn shell_quoted(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|character| character.is_alphanumeric() || "_-+./:=,@%".contains(character))
    {
        return Cow::Borrowed(word);
    }
    Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn active_characters_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\x07\r\u{9b}\u{202e}é\n\tb"), "a\\x1b[2J\\x07\\r\\x9b\\u202eé\n\tb");
    }

    #[test]
    fn cuts_count_columns_not_bytes() {
        assert_eq!(cut_end("日本語のログ", 6), "日本…");
        assert_eq!(cut_end("short", 5), "short");
        assert_eq!(cut_start("pods/etcd/é.log", 7), "…/é.log");
    }

    #[test]
    fn wrapping() {
        for (text, columns, lines) in [
            ("one two three", 7, &["one two", "three"][..]),
            ("one two three", 9, &["one two", "three"]),
            ("a bcdefghij", 6, &["a bcde", "fghij"]),
            ("a\n\nb", 5, &["a", "", "b"]),
            ("日本", 1, &["日", "本"]),
            ("", 5, &[""]),
        ] {
            assert_eq!(wrap(text, columns).collect::<Vec<_>>(), lines, "{text}");
        }
    }

    #[test]
    fn wrapping_into_few_lines() {
        for (text, most_lines, expected) in [
            ("", 1, &[""][..]),
            ("ten places", 1, &["ten places"]),
            ("ten places and more", 2, &["ten places", "and more"]),
            ("ten places and more", 1, &["ten place…"]),
            ("a unbreakable-word", 2, &["a unbreaka", "ble-word"]),
            ("日本語のログの行です日本", 2, &["日本語のロ", "グの行で…"]),
        ] {
            assert_eq!(wrap_at_most(text, 10, most_lines), expected);
        }
    }

    #[test]
    fn counts_and_quotes() {
        assert_eq!([counted(1, "row"), counted(1_002_003, "row")], ["1 row", "1,002,003 rows"]);
        assert_eq!([shell_quoted("logs/a.log"), shell_quoted("it's $x")], ["logs/a.log", r"'it'\''s $x'"]);
    }
}
