//! A text of SQL statements and dot commands, and errors that point into it.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::commands::is_command;
use super::lexer::{TokenKind, tokens};
use crate::engine::{Params, SqlError, is_complete, nearest, parameter_names, split_statements};
use crate::interrupt::Interrupted;
use crate::render::excerpt::excerpt;
use crate::render::message::Usage;
use crate::text::decode::decode_text;

pub(crate) struct Script {
    pub(crate) text: String,
    /// What errors call it; `None` for what the user has just typed.
    name: Option<String>,
}

/// A part of a script, by its bytes.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    Sql(Range<usize>),
    Command(Range<usize>),
}

impl Script {
    pub(crate) fn typed(text: &str) -> Script {
        Script { text: text.to_owned(), name: None }
    }

    pub(crate) fn named(name: String, text: &str) -> Script {
        Script { text: text.replace("\r\n", "\n").replace('\r', "\n"), name: Some(name) }
    }

    /// Reads a file, or standard input for `-`, in whichever encoding it was saved.
    pub(crate) fn read(path: &Path) -> Result<Script> {
        let (name, bytes) = if path == Path::new("-") {
            let mut bytes = Vec::new();
            ("standard input".to_owned(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), std::fs::read(path))
        };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        Ok(Script::named(name, &without_fences(&decode_text(&bytes))))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps().is_empty()
    }

    /// A dot command takes one line, where a statement could start.
    pub(crate) fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        let (mut sql_start, mut line_start) = (0, 0);
        for line in self.text.split_inclusive('\n') {
            let line_end = line_start + line.len();
            if is_command(line) && is_finished(&self.text[sql_start..line_start]) {
                steps.extend(self.statements(sql_start..line_start));
                steps.push(Step::Command(line_start..line_start + line.trim_end().len()));
                sql_start = line_end;
            }
            line_start = line_end;
        }
        steps.extend(self.statements(sql_start..self.text.len()));
        steps
    }

    fn statements(&self, within: Range<usize>) -> impl Iterator<Item = Step> {
        let ranges = split_statements(&self.text[within.clone()]).into_iter();
        ranges.map(move |range| Step::Sql(within.start + range.start..within.start + range.end))
    }

    /// Refuses parameters that are missing or never used, before anything runs.
    pub(crate) fn check_parameters(&self, given: &Params) -> Result<()> {
        let mut used = Vec::new();
        for step in self.steps() {
            match step {
                Step::Sql(range) => used.extend(parameter_names(&self.text[range])),
                // It may set parameters, or use them.
                Step::Command(_) => return Ok(()),
            }
        }
        let missing = || used.iter().filter(|name| !given.contains_key(*name)).map(String::as_str);
        if let Some(unknown) = given.keys().find(|name| !used.contains(name)) {
            let advice = nearest(unknown, missing()).map(|near| format!("; did you mean {near}?"));
            bail!(Usage(format!("the SQL has no parameter ${unknown}{}", advice.unwrap_or_default())));
        }
        match missing().next() {
            Some(name) => bail!(Usage(format!("the parameter ${name} has no value: give one with -p {name}=VALUE"))),
            None => Ok(()),
        }
    }

    /// The error of the step at these bytes, with its place in the script.
    pub(crate) fn explain(&self, error: anyhow::Error, step: &Range<usize>) -> anyhow::Error {
        let Some(SqlError { message, span, help, is_usage, .. }) = error.downcast_ref() else {
            return match self.place(step.start) {
                Some(place) if !error.is::<Interrupted>() && !error.is::<std::io::Error>() => error.context(place),
                _ => error,
            };
        };
        let span = span.as_ref().map(|span| step.start + span.start..step.start + span.end);
        let mut text = message.clone();
        if let Some(place) = self.place(span.as_ref().unwrap_or(step).start) {
            text = format!("{place}: {text}");
        }
        text.extend(span.and_then(|span| excerpt(&self.text, span)).map(|excerpt| format!("\n{excerpt}")));
        text.extend(help.as_ref().map(|help| format!("\nhelp: {help}")));
        if *is_usage { Usage(text).into() } else { anyhow!(text) }
    }

    fn place(&self, offset: usize) -> Option<String> {
        let line = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        self.name.as_ref().map(|name| format!("{name}, line {line}"))
    }
}

/// Whether the SQL holds no statement that is still open.
pub(crate) fn is_finished(sql: &str) -> bool {
    let is_idle = |(kind, text): (TokenKind, &str)| match kind {
        TokenKind::Comment => text.starts_with("--") || text.ends_with("*/"),
        _ => kind == TokenKind::Blank,
    };
    tokens(sql).all(is_idle) || is_complete(sql)
}

/// SQL copied from a page may bring its code fence along. The lines keep their numbers.
fn without_fences(text: &str) -> String {
    if !text.trim_start().starts_with("```") {
        return text.to_owned();
    }
    text.split_inclusive('\n').map(|line| if line.trim_start().starts_with("```") { "\n" } else { line }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_stands_only_where_a_statement_could_start() {
        for (text, expected) in [
            (".mode csv\nSELECT 1;\n  \\x\nSELECT 2", &["!.mode csv", "SELECT 1", "!\\x", "SELECT 2"][..]),
            ("-- note\n.tables\n", &["!.tables"]),
            ("SELECT e\n.line FROM events e;", &["SELECT e\n.line FROM events e"]),
            ("SELECT ';\n.quit\n';", &["SELECT ';\n.quit\n'"]),
            ("/*\n.quit\n*/", &[]),
        ] {
            let steps = Script::typed(text).steps().into_iter().map(|step| match step {
                Step::Sql(range) => text[range].trim().trim_end_matches(';').to_owned(),
                Step::Command(range) => format!("!{}", text[range].trim()),
            });
            assert_eq!(steps.collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
