//! `COPY (query) TO 'file' (FORMAT name)`, as DuckDB, PostgreSQL and DataFusion spell it.

use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::Query;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::text;
use crate::engine::{Destination, SqlError};

/// Reads what follows `COPY`.
pub(super) fn parse(parser: &mut Parser, sql: &str) -> Result<(Box<Query>, Destination)> {
    let query = if parser.consume_token(&Token::LParen) {
        let query = parser.parse_query()?;
        parser.expect_token(&Token::RParen)?;
        query
    } else {
        super::all_of(&parser.parse_object_name(false)?)?
    };
    if parser.parse_keyword(Keyword::FROM) || !super::syntax::only_reads(&query) {
        return Err(SqlError::new("COPY can only write rows to a file").with_help("`logquet ingest` adds logs").into());
    }
    parser.expect_keyword_is(Keyword::TO)?;
    let target = parser.next_token();
    let Token::SingleQuotedString(path) = target.token else { return Ok(parser.expected("a path in quotes", target)?) };
    let mut format = None;
    if parser.parse_keywords(&[Keyword::STORED, Keyword::AS]) {
        format = Some(word(parser));
    }
    let _ = parser.parse_keyword(Keyword::WITH);
    if parser.consume_token(&Token::LParen) {
        format = options(parser, sql)?.or(format);
    }
    Ok((query, Destination { path: path.into(), format }))
}

/// Reads up to the closing bracket, and gives the format if the options choose one.
fn options(parser: &mut Parser, sql: &str) -> Result<Option<String>> {
    let (mut format, mut tabs, mut array) = (None, false, false);
    loop {
        let place = parser.peek_token_ref().span;
        let name = word(parser);
        let has_value = !matches!(parser.peek_token_ref().token, Token::Comma | Token::RParen);
        let value = if has_value { word(parser) } else { "true".to_owned() };
        match (name.as_str(), value.as_str()) {
            ("format", _) => format = Some(value),
            ("delimiter" | "sep", "\t" | "\\t") => tabs = true,
            ("array", "true") => array = true,
            ("header", "true" | "1") | ("delimiter" | "sep", ",") | ("compression", "zstd") => {}
            _ => {
                let error = SqlError::new(format!("COPY cannot write with {} {value}", name.to_uppercase()));
                let help = "FORMAT is csv, tsv, json, jsonl, parquet or arrow, and the first two have a header";
                return Err(error.at(text::span(sql, place)).with_help(help).into());
            }
        }
        if !parser.consume_token(&Token::Comma) {
            parser.expect_token(&Token::RParen)?;
            let implied = if tabs { Some("tsv") } else { array.then_some("json") };
            return Ok(implied.map(str::to_owned).or(format));
        }
    }
}

fn word(parser: &mut Parser) -> String {
    match parser.next_token().token {
        Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) => text.to_lowercase(),
        other => other.to_string().to_lowercase(),
    }
}
