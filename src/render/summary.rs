//! What an ingest did, in a few lines.

use std::path::Path;
use std::time::Duration;

use indicatif::HumanBytes;

use super::message;
use super::preview::elapsed;
use crate::display::{counted, grouped};
use crate::ingest::Summary;
use crate::store::manifest::FORMAT_VERSION;

const MOST_WARNINGS: usize = 10;
const MOST_NAMES: usize = 3;

/// Tells of damaged files, and of years that are only a guess.
pub(crate) fn warn(summary: &Summary) {
    note_new_format(summary.raised_from);
    summary.warnings.iter().take(MOST_WARNINGS).for_each(|warning| message::warning(warning));
    if summary.warnings.len() > MOST_WARNINGS {
        let more = summary.warnings.len() - MOST_WARNINGS;
        message::warning(&format!("and {more} more: SELECT source, note FROM sources WHERE note IS NOT NULL"));
    }
    summary.notes.iter().for_each(|note| message::note(note));
    if summary.runs_passed_over > 0 && summary.runs.is_empty() && summary.unchanged_runs.is_empty() {
        message::note(&format!("--since leaves none of {}", counted(summary.runs_passed_over, "run")));
    }
    let mut years: Vec<_> = summary.guessed_years.iter().map(|(_, year)| *year).collect();
    years.sort_unstable();
    years.dedup();
    for year in years {
        let sources = summary.guessed_years.iter().filter(|(_, guess)| *guess == year).map(|(source, _)| source);
        let sources = some_of(&sources.cloned().collect::<Vec<_>>());
        message::note(&format!("guessed the year {year} from the modification time of {sources}; --year sets it"));
    }
}

pub(crate) fn note_new_format(raised_from: Option<u64>) {
    if let Some(version) = raised_from {
        message::note(&format!(
            "upgraded the store from format version {version} to {FORMAT_VERSION}; earlier releases of logquet no longer open it"
        ));
    }
}

/// `store` is `None` for a temporary one, whose path means nothing to the user.
pub(crate) fn describe(summary: &Summary, store: Option<&Path>, took: Duration) -> String {
    let place = store.map(|store| format!(" in {}", store.display())).unwrap_or_default();
    if summary.runs.is_empty() {
        return match summary.unchanged_runs.as_slice() {
            [] if summary.runs_passed_over > 0 || !summary.unfetched.is_empty() => "Nothing was stored".to_owned(),
            [] => "Nothing to read: the paths hold no files".to_owned(),
            runs => format!("Nothing new: {} already{place}: {}", counted(runs.len() as u64, "run"), some_of(runs)),
        };
    }
    let files = [
        (summary.sources_read, "read"),
        (summary.sources_unchanged, "unchanged"),
        (summary.sources_skipped, "skipped"),
        (summary.sources_excluded, "excluded"),
    ];
    let mut lines = vec![
        format!("Stored {}{place}: {}", counted(summary.runs.len() as u64, "run"), some_of(&summary.runs)),
        format!("  files: {} ({} in {})", tally(files), HumanBytes(summary.bytes), elapsed(took)),
        format!("  rows:  {}", tally(summary.rows.iter().map(|&(table, rows)| (rows, table)))),
    ];
    if summary.unrecognized > 0 {
        let lines_kept = counted(summary.unrecognized, "unrecognised line");
        lines.push(format!("  {lines_kept} kept as events of format 'text'"));
    }
    if !summary.unchanged_runs.is_empty() {
        lines.push(format!("  {} unchanged", counted(summary.unchanged_runs.len() as u64, "other run")));
    }
    lines.join("\n")
}

fn tally<'a>(counts: impl IntoIterator<Item = (u64, &'a str)>) -> String {
    let some = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = some.map(|(count, what)| format!("{} {what}", grouped(count))).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

pub(crate) fn some_of(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMES) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
