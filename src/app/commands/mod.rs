//! The dot commands, which a script may hold as well as the shell.

mod context;
pub(super) mod describe;
mod edit;
pub(super) mod words;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use self::words::parse_parameter;
use crate::app::highlight::coloured_sql;
use crate::app::script::Script;
use crate::app::session::Session;
use crate::engine::{Params, nearest};
use crate::render::printer::{Redirection, print_records};
use crate::render::{Format, message, pager};
use crate::{folders, queries};

pub(crate) struct Command {
    pub(crate) name: &'static str,
    pub(crate) arguments: &'static str,
    pub(crate) about: &'static str,
    /// Its names in psql, DuckDB and SQLite.
    pub(crate) aliases: &'static [&'static str],
    run: fn(&mut Session, &[&str]) -> Result<()>,
}

const fn command(
    name: &'static str,
    arguments: &'static str,
    about: &'static str,
    run: fn(&mut Session, &[&str]) -> Result<()>,
) -> Command {
    Command { name, arguments, about, aliases: &[], run }
}

impl Command {
    const fn or(self, aliases: &'static [&'static str]) -> Command {
        Command { aliases, ..self }
    }
}

pub(crate) static COMMANDS: [Command; 24] = [
    command(".tables", "", "List the tables, with their row counts", Session::tables).or(&["\\dt"]),
    command(".schema", "[TABLE]", "Describe the columns of a table, or of all", Session::schema),
    command(".functions", "[TEXT]", "List logquet's functions, or search all", Session::functions).or(&["\\df"]),
    command(".runs", "", "List the runs", Session::runs),
    command(".use", "[RUN]", "See only this run, or all again", Session::switch_run),
    command(".ingest", "PATH... [--replace]", "Add logs", Session::ingest),
    command(".saved", "[NAME k=v ...]", "Run a saved query, or list them", Session::saved),
    command(".show", "NAME", "Print the SQL of a saved query", Session::show),
    command(".save", "NAME [--replace]", "Keep the last statement as a saved query", Session::save),
    command(".param", "[k=v ...]", "Give $k a value, or list the values", Session::param).or(&["\\set"]),
    command(".last", "[N]", "Show row N of the last result whole, or all shown", Session::last),
    command(".more", "", "Page through all of the last result", Session::more),
    command(".context", "[N [AROUND]]", "Show the records around row N of the last result", Session::context),
    command(".mode", "[FORMAT]", "table, line, csv, tsv, json, jsonl or markdown", Session::mode),
    command(".maxrows", "[N]", "Show so many rows, or what suits the screen", Session::max_rows),
    command(".pager", "on|off", "Send every result, whole, to the pager", Session::pager),
    command(".timer", "on|off", "Show how long each statement takes", Session::timer),
    command(".output", "[FILE]", "Send results to a file, or to the screen again", Session::output).or(&["\\o"]),
    command(".once", "FILE", "Send the next result to a file", Session::once),
    command(".read", "FILE", "Run a script", Session::read).or(&["\\i"]),
    command(".edit", "", "Open the last statement in $EDITOR, then run it", Session::edit).or(&["\\e"]),
    command(".report", "", "Explain the run in use, or the latest failed one", |session, _| session.print_report()),
    command(".help", "", "Show this list", Session::help).or(&["\\?", "help"]),
    command(".quit", "", "Leave; so does Ctrl-D", Session::quit).or(&["\\q", ".exit", ".q", "exit", "quit"]),
];

/// The error of a command that was given the wrong arguments. It is answered with the right ones.
#[derive(Debug)]
pub(super) struct WrongArguments;

impl std::fmt::Display for WrongArguments {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("wrong arguments")
    }
}

pub(crate) fn is_command(line: &str) -> bool {
    let line = line.trim();
    line.starts_with(['.', '\\']) || ["help", "exit", "quit"].contains(&line.trim_end_matches(';'))
}

pub(crate) fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name == name || command.aliases.contains(&name))
}

impl Session {
    pub(super) fn run_command(&mut self, line: &str) -> Result<()> {
        let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let words = words::split(rest)?;
        let arguments: Vec<_> = words.iter().map(String::as_str).collect();
        let (name, arguments) = match (name.trim_end_matches(';'), arguments.as_slice()) {
            ("\\d" | "\\d+", []) => (".tables", &[][..]),
            ("\\d" | "\\d+", table) => (".schema", table),
            ("\\x", ["off"]) => (".mode", &["table"][..]),
            ("\\x", []) if self.printer.format == Format::Line => (".mode", &["table"][..]),
            ("\\x", _) => (".mode", &["line"][..]),
            ("\\timing", []) if self.printer.timer != Some(false) => (".timer", &["off"][..]),
            ("\\timing", []) => (".timer", &["on"][..]),
            ("\\timing", setting) => (".timer", setting),
            other => other,
        };
        let Some(command) = find(name) else {
            match nearest(name, COMMANDS.iter().map(|command| command.name)) {
                Some(near) => bail!("there is no command {name}; did you mean {near}?"),
                None => bail!("there is no command {name}; .help lists them"),
            }
        };
        let usage = || anyhow!("use it so: {}", format!("{} {}", command.name, command.arguments).trim_end());
        ensure!(arguments.is_empty() || !command.arguments.is_empty(), usage());
        (command.run)(self, arguments).map_err(|error| if error.is::<WrongArguments>() { usage() } else { error })
    }

    /// Confirms a change of setting, at the prompt only.
    pub(super) fn confirm(&self, text: &str) {
        if self.printer.is_shell {
            message::status(text);
        }
    }

    fn switch_run(&mut self, arguments: &[&str]) -> Result<()> {
        self.use_run(optional(arguments)?)?;
        let run = self.database.engine.run();
        self.confirm(&run.map_or("Seeing all runs".into(), |run| format!("Seeing only {run}; .use alone sees all")));
        Ok(())
    }

    fn ingest(&mut self, arguments: &[&str]) -> Result<()> {
        let (paths, replace) = without_replace(arguments);
        ensure!(!paths.is_empty() && !paths.iter().any(|path| path.starts_with('-')), WrongArguments);
        self.workspace.ingest(&paths.into_iter().map(words::path).collect::<Vec<_>>(), replace)
    }

    fn saved(&mut self, arguments: &[&str]) -> Result<()> {
        let catalog = self.catalog()?;
        let [name, given @ ..] = arguments else {
            return self.printer.list(describe::list_saved_queries(&catalog)?);
        };
        let query = catalog.get(name)?;
        let mut values = self.parameters.clone();
        values.retain(|name, _| query.parameters.iter().any(|parameter| parameter.name == *name));
        values.extend(parameters(given)?);
        self.run_saved(query, &values)
    }

    fn show(&mut self, arguments: &[&str]) -> Result<()> {
        let [name] = arguments else { bail!(WrongArguments) };
        pager::print_or_page(&coloured_sql(&self.catalog()?.get(name)?.sql))
    }

    fn save(&mut self, arguments: &[&str]) -> Result<()> {
        let (names, replace) = without_replace(arguments);
        let [name] = names[..] else { bail!(WrongArguments) };
        let sql = self.last_sql.as_deref().context("there is no statement to save yet")?;
        let folder = folders::saved_queries().context("there is no configuration folder: set HOME")?;
        let is_taken = self.catalog()?.get(name).is_ok() || folder.join(format!("{name}.sql")).exists();
        ensure!(replace || !is_taken, "there is already a saved query {name}: `.save {name} --replace` replaces it");
        let file = queries::save(&folder, name, sql)?;
        self.confirm(&format!("Saved as {}; run it with .saved {name}", file.display()));
        Ok(())
    }

    fn param(&mut self, arguments: &[&str]) -> Result<()> {
        self.parameters.extend(parameters(arguments)?);
        if arguments.is_empty() { self.list_parameters() } else { Ok(()) }
    }

    fn last(&mut self, arguments: &[&str]) -> Result<()> {
        match optional(arguments)?.map(number).transpose()? {
            Some(row) => print_records(&[self.last_row(row)?], row),
            None => print_records(&self.last_result.as_ref().context("there is no result yet")?.first_rows, 1),
        }
    }

    fn more(&mut self, _: &[&str]) -> Result<()> {
        let last = self.last_result.as_ref().context("there is no result yet")?;
        let (sql, parameters) = (last.sql.clone(), last.parameters.clone());
        let mut running = self.seeing(last.run.clone(), |session| session.database.query(&sql, &parameters))?;
        self.printer.page(&mut running).map(drop)
    }

    fn mode(&mut self, arguments: &[&str]) -> Result<()> {
        if let Some(name) = optional(arguments)? {
            let name = if ["box", "duckbox", "column"].contains(&name) { "table" } else { name };
            let format = Format::from_str(name, true).ok().filter(|format| !format.is_binary());
            self.printer.format = format.context("the modes are table, line, csv, tsv, json, jsonl and markdown")?;
        }
        self.confirm(&format!("The mode is {}", self.printer.format.name()));
        Ok(())
    }

    fn max_rows(&mut self, arguments: &[&str]) -> Result<()> {
        self.printer.max_rows = optional(arguments)?.map(number).transpose()?;
        Ok(())
    }

    fn pager(&mut self, arguments: &[&str]) -> Result<()> {
        self.printer.uses_pager = switch(arguments)?;
        Ok(())
    }

    fn timer(&mut self, arguments: &[&str]) -> Result<()> {
        self.printer.timer = Some(switch(arguments)?);
        Ok(())
    }

    fn output(&mut self, arguments: &[&str]) -> Result<()> {
        self.redirect(optional(arguments)?.filter(|file| *file != "stdout").map(words::path), false)
    }

    fn once(&mut self, arguments: &[&str]) -> Result<()> {
        let [file] = arguments else { bail!(WrongArguments) };
        self.redirect(Some(words::path(file)), true)
    }

    fn redirect(&mut self, file: Option<PathBuf>, is_for_once: bool) -> Result<()> {
        let open = |file: PathBuf| {
            // An extension that names a format beats the mode.
            let mode =
                Format::of_file(&file).is_none_or(|format| format == Format::Table).then_some(self.printer.format);
            let mut redirection = Redirection::new(&file, mode, &self.workspace.user_store)?;
            (redirection.is_eager, redirection.is_for_once) = (true, is_for_once);
            anyhow::Ok(redirection)
        };
        let redirection = file.map(open).transpose()?;
        self.printer.finish()?;
        self.printer.redirection = redirection;
        Ok(())
    }

    fn read(&mut self, arguments: &[&str]) -> Result<()> {
        let [file] = arguments else { bail!(WrongArguments) };
        self.run_script(&Script::read(&words::path(file))?)
    }

    fn quit(&mut self, _: &[&str]) -> Result<()> {
        self.has_quit = true;
        Ok(())
    }
}

pub(super) fn optional<'a>(arguments: &[&'a str]) -> Result<Option<&'a str>> {
    ensure!(arguments.len() <= 1, WrongArguments);
    Ok(arguments.first().copied())
}

pub(super) fn number(word: &str) -> Result<usize> {
    word.parse().ok().filter(|number| *number > 0).context(WrongArguments)
}

fn switch(arguments: &[&str]) -> Result<bool> {
    match arguments {
        ["on"] => Ok(true),
        ["off"] => Ok(false),
        _ => bail!(WrongArguments),
    }
}

fn parameters(words: &[&str]) -> Result<Params> {
    let parse = |word: &&str| match parse_parameter(word) {
        Ok((name, value)) => Ok((name, Some(value))),
        Err(rule) => bail!("{rule}, with quotes around a value that has spaces, and not {word}"),
    };
    words.iter().filter(|word| **word != "-p").map(parse).collect()
}

fn without_replace<'a>(arguments: &[&'a str]) -> (Vec<&'a str>, bool) {
    (arguments.iter().copied().filter(|word| *word != "--replace").collect(), arguments.contains(&"--replace"))
}
