//! The prompt: line editing, history, and the loop that runs what is typed.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Editor, Helper};

use super::complete::Completions;
use super::greeting::greet;
use crate::app::highlight::highlighted;
use crate::app::script::{Script, Step, is_finished};
use crate::app::session::Session;
use crate::display::{cut_start, one_line};
use crate::folders;
use crate::interrupt::{self, Interrupted};
use crate::render::message;
use crate::render::screen::{BOLD, DIM, Palette};

const HISTORY_ENTRIES: usize = 10_000;
const WIDEST_RUN_IN_PROMPT: usize = 24;

/// Runs the shell until the user leaves.
pub(crate) fn interact(mut session: Session) -> Result<()> {
    let config = Config::builder()
        // Standard input may have been the logs.
        .behavior(Behavior::PreferTerm)
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .max_history_size(HISTORY_ENTRIES)?
        .build();
    let palette = Palette::of(&std::io::stdout());
    let mut editor = Editor::<Assistant, FileHistory>::with_config(config).context("cannot use the terminal")?;
    let mut history = folders::history_file();
    // There is none the first time.
    let _ = history.as_ref().map(|file| editor.load_history(file));
    interrupt::survive_ctrl_c();
    greet(&session)?;
    while !session.has_quit && !interrupt::is_ending() {
        interrupt::survive_ctrl_c();
        // A new one each time, since any statement may change what there is to complete.
        editor.set_helper(Some(Assistant { completions: Completions::new(&session), palette }));
        let prompt = prompt(&session);
        let input = match editor.readline(&(&prompt, palette.paint(BOLD, &prompt))) {
            Ok(input) => input,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                message::warning("that input was not UTF-8, and was dropped");
                continue;
            }
            Err(error) => return Err(error).context("cannot read from the terminal"),
        };
        remember(&mut editor, &mut history, &input);
        match session.run_script(&Script::typed(&input)) {
            Err(error) if error.is::<Interrupted>() => message::status(" stopped"),
            Err(error) if message::is_closed_pipe(&error) => break,
            Err(error) => message::error(&error),
            Ok(()) => {}
        }
        if let Some(edited) = session.edited.take() {
            remember(&mut editor, &mut history, &edited);
        }
    }
    session.finish()
}

fn prompt(session: &Session) -> String {
    match session.database.engine.run() {
        Some(run) => format!("logquet {}> ", cut_start(&one_line(&run), WIDEST_RUN_IN_PROMPT)),
        None => "logquet> ".to_owned(),
    }
}

/// Writes the entry at once, so that a killed shell loses none. Gives up on a file that cannot be written.
fn remember(editor: &mut Editor<Assistant, FileHistory>, history: &mut Option<PathBuf>, input: &str) {
    let is_new = editor.add_history_entry(input.trim_end()).unwrap_or(false);
    let Some(file) = history.as_ref().filter(|_| is_new) else { return };
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    if let Err(error) = folder.map_err(ReadlineError::from).and_then(|()| editor.append_history(file)) {
        message::warning(&format!("cannot keep the history in {}: {error}", file.display()));
        *history = None;
    }
}

/// Whether Enter runs the input, or starts another line of it.
fn is_ready(input: &str) -> bool {
    let commands = Script::typed(input).steps().into_iter().filter_map(|step| match step {
        Step::Command(range) => Some(range.end),
        Step::Sql(_) => None,
    });
    is_finished(&input[commands.max().unwrap_or(0)..])
}

struct Assistant {
    completions: Completions,
    palette: Palette,
}

impl Helper for Assistant {}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, input: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(self.completions.at(input, cursor))
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if is_ready(context.input()) { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, input: &'l str, _: usize) -> Cow<'l, str> {
        highlighted(input, self.palette).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        self.palette.paint(DIM, hint)
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        self.palette.is_coloured && kind == CmdKind::Other
    }
}

/// A hint that no key inserts.
struct Reminder(&'static str);

impl Hint for Reminder {
    fn display(&self) -> &str {
        self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Reminder;

    fn hint(&self, input: &str, cursor: usize, _: &Context<'_>) -> Option<Reminder> {
        let is_waiting = cursor == input.len() && input.ends_with('\n') && !is_ready(input);
        is_waiting.then(|| match is_ready(&format!("{input};")) {
            true => Reminder("  go on, or end with ;"),
            false => Reminder("  a quote or comment is still open; Ctrl-C starts over"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enter_runs_only_finished_input() {
        for (input, expected) in [
            ("", true),
            (".saved search text=it's", true),
            ("exit", true),
            ("SELECT 1; -- done", true),
            (".mode line\nSELECT 1;", true),
            ("SELECT 1", false),
            ("SELECT ';", false),
            (".mode line\nSELECT 1", false),
        ] {
            assert_eq!(is_ready(input), expected, "{input}");
        }
    }
}
