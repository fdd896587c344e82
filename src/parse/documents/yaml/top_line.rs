//! The lines that give a YAML document its outline.

/// What a line without indentation is.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::parse::documents) enum TopLine<'a> {
    /// Blank, or a comment.
    Nothing,
    Separator,
    Key(&'a str, &'a str),
    Dash,
    /// A bracket of the flow style, or the quote that ends a text.
    Bracket,
    CodeFence,
    Stray,
}

impl TopLine<'_> {
    pub(in crate::parse::documents) fn of(line: &str) -> TopLine<'_> {
        let line = line.trim_end();
        let is_key = |key: &str| {
            // kubectl starts its complaints with these.
            !["error", "Error", "Warning"].contains(&key)
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./\"'".contains(&byte))
        };
        match line.as_bytes() {
            [] | [b'#', ..] => TopLine::Nothing,
            b"---" | b"..." | [b'-', b'-', b'-', b' ', b'#', ..] | [b'%', b'Y', b'A', b'M', b'L', ..] => {
                TopLine::Separator
            }
            [b'-'] | [b'-', b' ', ..] => TopLine::Dash,
            [b'{' | b'}' | b']' | b'\''] | b"}]" => TopLine::Bracket,
            _ if line.starts_with('{') && line.contains("kind") => TopLine::Bracket,
            [b'`', b'`', b'`', ..] => TopLine::CodeFence,
            _ => match line.split_once(':') {
                Some((key, value)) if is_key(key) && (value.is_empty() || value.starts_with([' ', '\t'])) => {
                    let value = value.split(" #").next().unwrap_or_default();
                    TopLine::Key(key.trim_matches(['"', '\'']), value.trim().trim_matches(['"', '\'']))
                }
                _ => TopLine::Stray,
            },
        }
    }
}
