//! SQL that is still being typed, in tokens. The engine's tokenizer refuses an open quote, and keeps no offsets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Blank,
    Comment,
    Text,
    /// Text whose closing quote has not been typed.
    OpenText,
    QuotedName,
    Parameter,
    Number,
    Word,
    Symbol,
}

/// Every character is in exactly one token.
pub(crate) fn tokens(mut sql: &str) -> impl Iterator<Item = (TokenKind, &str)> {
    std::iter::from_fn(move || {
        let (kind, length) = first_token(sql)?;
        let (token, rest) = sql.split_at(length);
        sql = rest;
        Some((kind, token))
    })
}

pub(crate) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn first_token(sql: &str) -> Option<(TokenKind, usize)> {
    let first = sql.chars().next()?;
    let start = first.len_utf8();
    let run = |belongs: fn(char) -> bool| sql[start..].find(|next| !belongs(next)).map_or(sql.len(), |at| start + at);
    let through = |from: usize, end: &str| sql[from..].find(end).map(|at| from + at + end.len());
    Some(match first {
        '-' if sql.starts_with("--") => (TokenKind::Comment, run(|next| next != '\n')),
        '/' if sql.starts_with("/*") => (TokenKind::Comment, through(2, "*/").unwrap_or(sql.len())),
        '\'' => through(1, "'").map_or((TokenKind::OpenText, sql.len()), |end| (TokenKind::Text, end)),
        '"' => (TokenKind::QuotedName, through(1, "\"").unwrap_or(sql.len())),
        '$' => (TokenKind::Parameter, run(is_word_character)),
        '0'..='9' => (TokenKind::Number, run(|next| next == '.' || is_word_character(next))),
        _ if first.is_whitespace() => (TokenKind::Blank, run(char::is_whitespace)),
        _ if is_word_character(first) => (TokenKind::Word, run(is_word_character)),
        _ => (TokenKind::Symbol, start),
    })
}

/// The words that are coloured and completed: those that people type, and none that is also a column's name.
pub(crate) const KEYWORDS: &str = "ALL ANALYZE AND ANTI AS ASC BETWEEN BIGINT BOOLEAN BY CASE CAST COPY CREATE CROSS \
    DESC DESCRIBE DISTINCT DOUBLE DROP ELSE END EXCEPT EXCLUDE EXISTS EXPLAIN FALSE FILTER FIRST FROM FULL GROUP HAVING \
    ILIKE IN INNER INTERSECT INTERVAL IS JOIN LAST LEFT LIKE LIMIT NOT NULL NULLS OFFSET ON OR ORDER OUTER OVER \
    PARTITION QUALIFY RECURSIVE REPLACE RIGHT SELECT SEMI SHOW TABLE THEN TIMESTAMP TO TRUE TRY_CAST UNION USING \
    VALUES VARCHAR VIEW WHEN WHERE WINDOW WITH";

pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unfinished_sql_loses_no_character() {
        let sql = "é_1 -- it's\n/* ; */'a;'\"b\"$n>1.5 'op";
        assert_eq!(tokens(sql).map(|(_, text)| text).collect::<String>(), sql);
        let kinds: Vec<_> = tokens(sql).map(|(kind, _)| kind).filter(|kind| *kind != TokenKind::Blank).collect();
        use TokenKind::*;
        assert_eq!(kinds, [Word, Comment, Comment, Text, QuotedName, Parameter, Symbol, Number, OpenText]);
    }
}
