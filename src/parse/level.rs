//! What loggers call their levels.

use crate::model::Level;

/// The longest word, with a number behind it.
const MAX_WORD_BYTES: usize = 20;

/// The level that a logger means by this word, in any case.
pub(super) fn named(word: &str) -> Option<Level> {
    if !(3..=MAX_WORD_BYTES).contains(&word.len()) {
        return None;
    }
    // slog counts from the level below, as in `ERROR+2`, and PostgreSQL has `DEBUG1` to `DEBUG5`.
    let word = match word.trim_end_matches(|last: char| last.is_ascii_digit()) {
        "DEBUG" => "DEBUG",
        stem if stem.len() < word.len() => stem.strip_suffix(['+', '-'])?,
        stem => stem,
    };
    let mut lower = [0; MAX_WORD_BYTES];
    lower.iter_mut().zip(word.bytes()).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    match &lower[..word.len()] {
        b"verbose" | b"vrb" | b"trc" | b"trce" | b"dbug" | b"silly" | b"finer" | b"finest" => Some(Level::Debug),
        b"inf" | b"information" | b"informational" => Some(Level::Info),
        b"wrn" => Some(Level::Warning),
        b"eror" | b"severe" => Some(Level::Error),
        b"ftl" | b"crt" | b"pnc" | b"emergency" => Some(Level::Fatal),
        lower => Level::from_lowercase(lower),
    }
}

/// The same where nothing but a level can stand, so that everyday words count too.
pub(super) fn in_field(word: &str) -> Option<Level> {
    const EVERYDAY_WORDS: [(&str, Level); 7] = [
        ("fine", Level::Debug),
        ("config", Level::Info),
        ("log", Level::Info),
        ("note", Level::Info),
        ("success", Level::Info),
        ("exception", Level::Error),
        ("alert", Level::Fatal),
    ];
    let everyday = || EVERYDAY_WORDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, level)| *level);
    named(word).or_else(everyday)
}

/// A syslog priority.
pub(super) fn of_syslog(priority: u32) -> Option<Level> {
    match priority {
        0..=2 => Some(Level::Fatal),
        3 => Some(Level::Error),
        4 => Some(Level::Warning),
        5 | 6 => Some(Level::Info),
        7 => Some(Level::Debug),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words() {
        for (word, level) in [
            ("Information", Some(Level::Info)),
            ("ERROR+2", Some(Level::Error)),
            ("DEBUG-4", Some(Level::Debug)),
            ("DEBUG3", Some(Level::Debug)),
            ("error2", None),
            ("LOG", None),
            ("", None),
        ] {
            assert_eq!(named(word), level, "{word}");
        }
        assert_eq!(in_field("LOG"), Some(Level::Info));
    }
}
