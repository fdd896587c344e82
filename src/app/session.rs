//! What lasts from one statement to the next.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Error, Result, bail, ensure};
use arrow::array::RecordBatch;
use clap::ValueEnum;

use super::database::{Database, Running, wait_for};
use super::gate::{Gate, GateTripped};
use super::script::{Script, Step};
use super::workspace::Workspace;
use crate::display::counted;
use crate::engine::{Destination, Engine, Params, Settings, nearest, parameter_names};
use crate::queries::{Catalog, SavedQuery};
use crate::render::message::{self, Usage};
use crate::render::printer::{Printer, Redirection};
use crate::render::screen::Screen;
use crate::render::{Batches, Format};
use crate::report::Report;
use crate::store::manifest;

/// A script that reads itself would otherwise never end.
const DEEPEST_SCRIPT: usize = 16;
/// A saved query with this parameter compares one run with the others, so it must see them all.
const RUN_PARAMETER: &str = "run";

pub(crate) struct Session {
    pub(crate) database: Rc<Database>,
    pub(crate) workspace: Workspace,
    pub(crate) printer: Printer,
    pub(crate) parameters: Params,
    pub(crate) query_folders: Vec<PathBuf>,
    pub(crate) gate: Option<Gate>,
    /// What another command would need to see the same logs, quoted for a shell.
    pub(crate) logs_as_typed: String,
    /// The last statement, whether or not it worked.
    pub(crate) last_sql: Option<String>,
    pub(crate) last_result: Option<LastResult>,
    /// What `.edit` ran, for the history.
    pub(crate) edited: Option<String>,
    pub(crate) has_quit: bool,
    tripped: Option<GateTripped>,
    depth: usize,
}

pub(crate) struct LastResult {
    pub(crate) sql: String,
    pub(crate) parameters: Params,
    /// The run to which it was limited.
    pub(crate) run: Option<String>,
    pub(crate) first_rows: Vec<RecordBatch>,
}

impl Session {
    pub(crate) fn new(workspace: Workspace, settings: Settings, printer: Printer) -> Result<Session> {
        let settings = Settings { spill_folder: workspace.scratch_folder().map(PathBuf::from), ..settings };
        let engine = Engine::new(Some(workspace.store()), settings)?;
        Ok(Session {
            database: Rc::new(Database { engine }),
            workspace,
            printer,
            parameters: Params::new(),
            query_folders: Vec::new(),
            gate: None,
            logs_as_typed: String::new(),
            last_sql: None,
            last_result: None,
            edited: None,
            has_quit: false,
            tripped: None,
            depth: 0,
        })
    }

    /// Stops at the first error.
    pub(crate) fn run_script(&mut self, script: &Script) -> Result<()> {
        self.run_steps(script, None)
    }

    /// `bound` are the parameters of a saved query, which does not see the session's.
    fn run_steps(&mut self, script: &Script, bound: Option<&Params>) -> Result<()> {
        ensure!(self.depth < DEEPEST_SCRIPT, "scripts read each other more than {DEEPEST_SCRIPT} deep");
        self.depth += 1;
        let result = script.steps().into_iter().try_for_each(|step| {
            let (result, range) = match step {
                _ if self.has_quit => return Ok(()),
                Step::Sql(range) => (self.run_statement(&script.text[range.clone()], bound), range),
                Step::Command(range) => (self.run_command(&script.text[range.clone()]), range),
            };
            result.map_err(|error| script.explain(error, &range))
        });
        self.depth -= 1;
        result
    }

    fn run_statement(&mut self, sql: &str, bound: Option<&Params>) -> Result<()> {
        let started = Instant::now();
        self.last_sql = Some(sql.to_owned());
        let used = parameter_names(sql);
        let mut parameters = bound.unwrap_or(&self.parameters).clone();
        parameters.retain(|name, _| used.contains(name));
        let mut running = self.database.query(sql, &parameters)?;
        if let Some(destination) = running.rows.destination().cloned() {
            return self.copy(&mut running, &destination);
        }
        if !running.rows.is_result() {
            while running.next()?.is_some() {}
            return Ok(());
        }
        let printed = self.printer.print(&mut running, started)?;
        match self.gate.map(|gate| gate.check(printed.rows)) {
            Some(Err(tripped)) => self.tripped = Some(tripped),
            // Nobody reads on, but a gate still has to see every result.
            None if printed.is_pipe_closed => self.has_quit = true,
            _ => {}
        }
        let run = self.database.engine.run();
        self.last_result = Some(LastResult { sql: sql.to_owned(), parameters, run, first_rows: printed.first_rows });
        Ok(())
    }

    fn copy(&self, running: &mut Running, Destination { path, format }: &Destination) -> Result<()> {
        let format = format.as_deref().map(|name| Format::from_str(name, true).map_err(Error::msg)).transpose()?;
        let mut file = Redirection::new(path, format, &self.workspace.user_store)?;
        let written = file.write(running, self.printer.verbatim)?;
        file.publish()?;
        self.confirm(&format!("{} written to {}", counted(written.rows, "row"), path.display()));
        Ok(())
    }

    pub(crate) fn run_saved(&mut self, query: &SavedQuery, given: &Params) -> Result<()> {
        let run = self.database.engine.run();
        let bound = bind(query, given, run.as_deref())?;
        let script = Script::named(format!("the saved query {}", query.name), &query.sql);
        let seen = run.filter(|_| !bound.contains_key(RUN_PARAMETER));
        let result = self.seeing(seen, |session| session.run_steps(&script, Some(&bound)));
        self.last_sql = Some(query.sql.clone());
        result
    }

    /// Does something with another run in view, or all of them.
    pub(crate) fn seeing<T>(&mut self, run: Option<String>, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let before = self.database.engine.run();
        if run == before {
            return work(self);
        }
        self.database.engine.set_run(run)?;
        let result = work(self);
        self.database.engine.set_run(before)?;
        result
    }

    /// Limits the tables to one run, or to none in particular.
    pub(crate) fn use_run(&mut self, run: Option<&str>) -> Result<()> {
        let run = run.map(|run| find_run(run, &self.database.engine.run_names()?)).transpose()?;
        self.database.engine.set_run(run)
    }

    /// Explains the run in view, or else the latest failed one.
    pub(crate) fn report(&self) -> Result<Report> {
        let run = self.database.engine.run();
        wait_for(Report::build(&self.database.engine, run.as_deref()))?
    }

    pub(crate) fn print_report(&mut self) -> Result<()> {
        let screen = Screen::of_stdout().unwrap_or(Screen::FILE);
        let text = self.report()?.terminal(screen.width, screen.palette.is_coloured, &self.logs_as_typed);
        Ok(message::print(&text)?)
    }

    pub(crate) fn catalog(&self) -> Result<Catalog> {
        Catalog::load(&self.query_folders)
    }

    /// Puts the output file in its place, and gives the gate's verdict.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.printer.finish()?;
        if self.gate.is_some() && self.last_result.is_none() {
            bail!(Usage("no statement gave a result for the gate to check".into()));
        }
        self.tripped.map_or(Ok(()), |tripped| Err(tripped.into()))
    }
}

/// The values that a saved query runs with, while `run` is in view.
pub(crate) fn bind(query: &SavedQuery, given: &Params, run: Option<&str>) -> Result<Params> {
    let mut given = given.clone();
    if let Some(run) = run.filter(|_| query.parameters.iter().any(|parameter| parameter.name == RUN_PARAMETER)) {
        given.entry(RUN_PARAMETER.to_owned()).or_insert_with(|| Some(run.to_owned()));
    }
    Ok(query.bind(&given).map_err(Usage::from_error)?)
}

fn find_run(wanted: &str, runs: &[String]) -> Result<String> {
    if let Some(run) = manifest::find_run(wanted, runs)? {
        return Ok(run.to_owned());
    }
    match nearest(wanted, runs.iter().map(String::as_str)) {
        Some(near) => bail!("there is no run '{wanted}'; did you mean '{near}'?"),
        None => bail!("there is no run '{wanted}'; `SELECT run FROM runs` lists them"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_found_by_name_or_by_their_end() {
        let runs = ["logs", "old/logs", "upgrade/103", "upgrade/1103", "upgrade/7", "serial/7"].map(String::from);
        for (wanted, found) in [
            ("./logs/", Ok("logs")),
            ("103", Ok("upgrade/103")),
            ("7", Err("2 runs end in 7")),
            ("03", Err("there is no run")),
            ("serail/7", Err("did you mean 'serial/7'")),
        ] {
            match (find_run(wanted, &runs), found) {
                (Ok(run), Ok(expected)) => assert_eq!(run, expected),
                (Err(error), Err(expected)) => assert!(error.to_string().contains(expected), "{error}"),
                (other, _) => panic!("{wanted}: {other:?}"),
            }
        }
    }
}
