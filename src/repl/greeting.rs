//! What the shell says first: what was loaded, and what to try.

use anyhow::Result;

use crate::app::session::Session;
use crate::display::{counted, one_line, wrap};
use crate::render::message;
use crate::render::screen::{BOLD, CYAN, Screen};

const TABLES: [(&str, &str); 3] = [("events", "event"), ("intervals", "interval"), ("test_results", "test result")];

pub(super) fn greet(session: &Session) -> Result<()> {
    let screen = Screen::of_stdout().unwrap_or(Screen::FILE);
    let (loaded, ideas) = survey(session).unwrap_or_else(|error| {
        (format!("{error:#}"), vec![(".ingest PATH", "add logs: a file, a folder, an archive or a URL")])
    });
    let mut text = format!("{}\n", screen.palette.paint(BOLD, concat!("logquet ", env!("CARGO_PKG_VERSION"))));
    text.extend(wrap(&one_line(&loaded), screen.width).map(|line| format!("{line}\n")));
    text.push('\n');
    for (idea, about) in ideas.into_iter().chain([(".help", "all commands; Tab completes, Ctrl-D leaves")]) {
        text += &format!("  {}  {about}\n", screen.palette.paint(CYAN, &format!("{idea:26}")));
    }
    Ok(message::print(&(text + "\n"))?)
}

/// A sentence about the logs, and commands that will find something in them.
fn survey(session: &Session) -> Result<(String, Vec<(&'static str, &'static str)>)> {
    let database = &session.database;
    let runs = database.engine.run().map_or_else(|| database.engine.run_names(), |run| Ok(vec![run]))?;
    let runs = match runs.as_slice() {
        [only] => only.clone(),
        all => counted(all.len() as u64, "run"),
    };
    let place = session.workspace.lasting_store().map(|store| format!(" in {}", store.display())).unwrap_or_default();
    let count = |(table, noun)| Ok(counted(database.count(table)?.unsigned_abs(), noun));
    let counts = TABLES.into_iter().map(count).collect::<Result<Vec<_>>>()?.join(", ");
    let files = counted(database.count("sources")?.unsigned_abs(), "file");

    let has = |rows: &str| database.count(&format!("(SELECT 1 FROM {rows} LIMIT 1)")).is_ok_and(|count| count > 0);
    let findings = [
        ("test_results WHERE status = 'failed'", ".saved failed-tests", "which tests failed, and why"),
        ("intervals WHERE kind = 'operator'", ".saved degraded-operators", "which operators were unwell, how long"),
        ("intervals WHERE kind = 'trace'", ".saved slow-traces", "which requests were slow, in which step"),
    ];
    let finding = findings.into_iter().find(|(rows, ..)| has(rows)).map(|(_, idea, about)| (idea, about));
    let ideas = vec![
        (".report", "what went wrong, on one screen"),
        finding.unwrap_or((".saved top-errors", "the commonest errors")),
        ("FROM events LIMIT 10;", "any SQL; .tables and .schema say what there is"),
    ];
    Ok((format!("{runs}{place}: {counts} from {files}"), ideas))
}
