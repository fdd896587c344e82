//! SQL as tokens: where statements end, and where in the text something is.

use std::ops::Range;

pub(in crate::engine) use datafusion::common::Location as Position;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Span, Token, TokenWithSpan, Tokenizer, TokenizerError};

use super::dialect::Grammar;

pub(super) fn tokenize(sql: &str) -> Result<Vec<TokenWithSpan>, ParserError> {
    Ok(Tokenizer::new(&Grammar, sql).tokenize_with_location()?)
}

/// The tokens other than blanks and comments, as far as the text can be read.
struct Scan {
    tokens: Vec<(Token, Range<usize>)>,
    /// Why the rest cannot be read, and where it starts.
    failure: Option<(TokenizerError, usize)>,
}

impl Scan {
    fn of(sql: &str) -> Scan {
        let mut read = Vec::new();
        let error = Tokenizer::new(&Grammar, sql).tokenize_with_location_into_buf(&mut read).err();
        let mut cursor = Cursor::new(sql);
        let mut tokens = Vec::new();
        for TokenWithSpan { token, span } in read {
            let bytes = cursor.seek(span.start.into())..cursor.seek(span.end.into());
            if !matches!(token, Token::Whitespace(_)) {
                tokens.push((token, bytes));
            }
        }
        Scan { tokens, failure: error.map(|error| (error, cursor.byte)) }
    }
}

/// Turns lines and columns, in rising order, into bytes.
struct Cursor<'a> {
    sql: &'a str,
    byte: usize,
    position: Position,
}

impl<'a> Cursor<'a> {
    fn new(sql: &'a str) -> Self {
        Cursor { sql, byte: 0, position: Position { line: 1, column: 1 } }
    }

    fn seek(&mut self, target: Position) -> usize {
        for character in self.sql[self.byte..].chars() {
            let Position { line, column } = self.position;
            if (line, column) >= (target.line, target.column) {
                break;
            }
            self.byte += character.len_utf8();
            self.position = match character {
                '\n' => Position { line: line + 1, column: 1 },
                _ => Position { line, column: column + 1 },
            };
        }
        self.byte
    }
}

/// The statements of a script, without their semicolons or the comments around them.
pub(crate) fn split_statements(script: &str) -> Vec<Range<usize>> {
    let Scan { mut tokens, failure } = Scan::of(script);
    // What cannot be read belongs to the last statement, which then fails with the reason.
    tokens.extend(failure.map(|(_, start)| (Token::EOF, start..script.len())));
    let statements = tokens.split(|(token, _)| *token == Token::SemiColon);
    statements.filter_map(|tokens| Some(tokens.first()?.1.start..tokens.last()?.1.end)).collect()
}

/// Whether the text needs no further line: it ends with a semicolon that is in no quote or comment, or is blank.
pub(crate) fn is_complete(text: &str) -> bool {
    let scan = Scan::of(text);
    match scan.failure {
        Some((error, _)) => !["Unterminated", "EOF"].iter().any(|sign| error.message.contains(sign)),
        None => scan.tokens.last().is_none_or(|(token, _)| *token == Token::SemiColon),
    }
}

/// The names of the `$name` parameters, each once, in the order of their first use.
pub(crate) fn parameter_names(sql: &str) -> Vec<String> {
    let mut names = Vec::new();
    for (token, _) in Scan::of(sql).tokens {
        if let Token::Placeholder(text) = token
            && let Some(name) = text.strip_prefix('$').map(str::to_owned)
            && !names.contains(&name)
        {
            names.push(name);
        }
    }
    names
}

/// `None` for something that is not in the text, having been put into the statement later.
pub(in crate::engine) fn bytes(sql: &str, start: Position, end: Position) -> Option<Range<usize>> {
    let mut cursor = Cursor::new(sql);
    Some(cursor.seek(start)..cursor.seek(end)).filter(|bytes| start.line > 0 && !bytes.is_empty())
}

pub(super) fn span(sql: &str, span: Span) -> Option<Range<usize>> {
    bytes(sql, span.start.into(), span.end.into())
}

/// The token at a position; without one, the last token.
pub(in crate::engine) fn token_at(sql: &str, position: Option<Position>) -> Option<Range<usize>> {
    let Scan { tokens, failure } = Scan::of(sql);
    if let Some((_, start)) = failure {
        return Some(start..start + sql[start..].lines().next()?.len());
    }
    let byte = position.map_or(sql.len(), |position| Cursor::new(sql).seek(position));
    tokens.iter().find(|(_, bytes)| bytes.end > byte).or(tokens.last()).map(|(_, bytes)| bytes.clone())
}

/// The first name or quoted text that reads `subject`.
pub(in crate::engine) fn find(sql: &str, subject: &str) -> Option<Range<usize>> {
    let reads_so = |token: &Token| match token {
        Token::Word(word) => word.value.eq_ignore_ascii_case(subject),
        Token::SingleQuotedString(text) => !text.is_empty() && text == subject,
        _ => false,
    };
    Scan::of(sql).tokens.into_iter().find(|(token, _)| reads_so(token)).map(|(_, bytes)| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_end_at_semicolons_outside_quotes_and_comments() {
        for (script, statements, complete) in [
            ("SELECT 1; SELECT 2", &["SELECT 1", "SELECT 2"][..], false),
            ("-- it's; a note\nSELECT 'é;' ;;\n/* ; */ -- end", &["SELECT 'é;'"], true),
            ("SELECT 1;\r\nSELECT \"a;b\"\r\n;", &["SELECT 1", "SELECT \"a;b\""], true),
            ("SELECT '\\'; SELECT $$;$$;", &["SELECT '\\'", "SELECT $$;$$"], true),
            ("SELECT 1; SELECT 'open;", &["SELECT 1", "SELECT 'open;"], false),
            ("SELECT \"open;", &["SELECT \"open;"], false),
            ("SELECT 1; /* open;", &["SELECT 1", "/* open;"], false),
            ("SELECT 1 -- not yet;", &["SELECT 1"], false),
            (" -- nothing", &[], true),
        ] {
            let found: Vec<&str> = split_statements(script).into_iter().map(|bytes| &script[bytes]).collect();
            assert_eq!((found.as_slice(), is_complete(script)), (statements, complete), "{script}");
        }
    }

    #[test]
    fn parameters_are_found_only_in_the_sql_itself() {
        assert_eq!(parameter_names("SELECT $b, '$c', $a_1 + $b -- $d"), ["b", "a_1"]);
    }
}
