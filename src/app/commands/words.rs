//! The arguments of a dot command.

use std::path::PathBuf;

use anyhow::{Result, bail};

/// Splits at blanks, as a shell does: quotes keep words together, and a backslash keeps a blank or a quote.
pub(super) fn split(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    // A semicolon at the end is a habit from SQL.
    let mut characters = line.trim_end().trim_end_matches(';').chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, '\\') => {
                let escaped = characters.next_if(|next| !next.is_alphanumeric() && *next != '.');
                word.get_or_insert_default().push(escaped.unwrap_or(character));
            }
            (None, _) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(open) = quote {
        bail!("the quote {open} is never closed");
    }
    words.extend(word);
    Ok(words)
}

pub(crate) fn parse_parameter(text: &str) -> Result<(String, String), String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    match text.strip_prefix('$').unwrap_or(text).split_once('=') {
        Some((name, value)) if is_name(name) => Ok((name.to_owned(), value.to_owned())),
        _ => Err("a parameter is written NAME=VALUE".to_owned()),
    }
}

/// No shell has expanded `~` for a dot command.
pub(super) fn path(word: &str) -> PathBuf {
    let in_home = word.strip_prefix("~/").or((word == "~").then_some(""));
    in_home.zip(std::env::home_dir()).map_or_else(|| word.into(), |(rest, home)| home.join(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting() {
        for (line, words) in [
            ("  a  b;", &["a", "b"][..]),
            ("test='stay  up' n=\"it's\"", &["test=stay  up", "n=it's"]),
            (r"my\ logs '' re=\d+\.", &["my logs", "", r"re=\d+\."]),
            ("", &[]),
        ] {
            assert_eq!(split(line).unwrap(), words, "{line}");
        }
        assert!(split("a 'b").is_err());
    }

    #[test]
    fn parameters() {
        assert_eq!(parse_parameter("$a=b=c"), Ok(("a".into(), "b=c".into())));
        assert_eq!(parse_parameter("a="), Ok(("a".into(), String::new())));
        assert!(["a", "=b", "a b=c"].iter().all(|text| parse_parameter(text).is_err()));
    }
}
