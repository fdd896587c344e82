//! Syntax colours.

use super::commands::is_command;
use super::lexer::{TokenKind, is_keyword, tokens};
use crate::display::printable;
use crate::render::screen::{CYAN, DIM, GREEN, MAGENTA, PLAIN, Palette, YELLOW};

/// SQL from a file, ready for standard output.
pub(crate) fn coloured_sql(sql: &str) -> String {
    let sql = format!("{}\n", sql.trim_end().replace("\r\n", "\n"));
    highlighted(&printable(&sql), Palette::of(&std::io::stdout()))
}

pub(crate) fn highlighted(input: &str, palette: Palette) -> String {
    if is_command(input) {
        let (command, arguments) = input.split_at(input.find(' ').unwrap_or(input.len()));
        return format!("{}{arguments}", palette.paint(CYAN, command));
    }
    let painted = tokens(input).map(|(kind, text)| {
        let style = match kind {
            TokenKind::Word if is_keyword(text) => CYAN,
            TokenKind::Text | TokenKind::OpenText => GREEN,
            TokenKind::Number => YELLOW,
            TokenKind::Parameter => MAGENTA,
            TokenKind::Comment => DIM,
            _ => PLAIN,
        };
        palette.paint(style, text)
    });
    painted.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_in_quotes_are_text() {
        let coloured = highlighted("select 'from' line", Palette { is_coloured: true });
        assert_eq!(coloured, "\x1b[36mselect\x1b[0m \x1b[32m'from'\x1b[0m line");
    }
}
