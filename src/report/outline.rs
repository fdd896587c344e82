//! The findings, worded once for every form of the report. The text is raw: each makes it safe as it writes.

use serde::Deserialize;

use super::text::{Time, safe};
use crate::display::{shell_quoted, without_tabs};

pub(super) const MOST_ENTRIES: usize = 200;

/// How bad something is. The order is that of the colours in the page's script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
}

#[derive(Debug, Default)]
pub(super) struct Heading {
    pub(super) run: String,
    pub(super) result: Option<String>,
    pub(super) tone: Tone,
    /// When it ran, and what it tested.
    pub(super) facts: Vec<String>,
    pub(super) url: Option<String>,
    pub(super) counts: Vec<Count>,
    /// Why this run, where the user named none of several.
    pub(super) choice: Option<String>,
}

/// Such as "3 failed".
#[derive(Debug)]
pub(super) struct Count {
    pub(super) number: u64,
    pub(super) noun: &'static str,
    /// Shown unless the number is zero.
    pub(super) tone: Tone,
}

#[derive(Debug, Default)]
pub(super) struct Section {
    /// Its member in JSON.
    pub(super) name: &'static str,
    pub(super) title: String,
    pub(super) entries: Vec<Entry>,
    /// How many entries there would be without a limit.
    pub(super) total: usize,
    /// How many entries a terminal shows.
    pub(super) on_screen: usize,
    /// Whether the page puts it in the second column.
    pub(super) aside: bool,
    pub(super) follow_up: FollowUp,
}

impl Section {
    pub(super) fn of<T>(
        name: &'static str,
        title: &str,
        items: &[T],
        entry: impl Fn(&T) -> Entry,
        on_screen: usize,
        follow_up: FollowUp,
    ) -> Self {
        let entries = items.iter().take(MOST_ENTRIES).map(entry).collect();
        Self { name, title: title.to_owned(), entries, total: items.len(), on_screen, aside: false, follow_up }
    }

    pub(super) fn with(
        name: &'static str,
        title: &str,
        mut entries: Vec<Entry>,
        on_screen: usize,
        follow_up: FollowUp,
    ) -> Self {
        let total = entries.len();
        entries.truncate(MOST_ENTRIES);
        Self { name, title: title.to_owned(), entries, total, on_screen, aside: false, follow_up }
    }

    /// Whether it says why the run failed. Its entries then have excerpts, and it opens the report.
    pub(super) fn is_answer(&self) -> bool {
        matches!(self.name, "failures" | "guess")
    }

    /// Whether its entries are shown with the lines around them.
    pub(super) fn has_excerpts(&self) -> bool {
        self.is_answer() || self.name == "last_lines"
    }

    pub(super) fn aside(self) -> Self {
        Self { aside: true, ..self }
    }
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    /// A word or a count, shown first and in colour.
    pub(super) tag: String,
    pub(super) tone: Tone,
    pub(super) text: String,
    /// What the log said of it.
    pub(super) quote: Option<String>,
    /// A test's whole message, where the quote is one line of it.
    pub(super) whole_message: Option<String>,
    /// `SOURCE:LINE` of the quote.
    pub(super) place: Option<String>,
    pub(super) excerpt: Option<Excerpt>,
    pub(super) remark: String,
    /// What overlapped it.
    pub(super) during: Vec<Entry>,
    /// Its place on the timeline.
    pub(super) span: Option<(Time, Time)>,
    pub(super) follow_up: Option<FollowUp>,
}

/// The lines around a quote. Unlike other text they are safe already, since a secret may span several.
#[derive(Debug)]
pub(super) struct Excerpt {
    pub(super) lines: Vec<String>,
    /// Which of them holds the quote.
    pub(super) marked: Option<usize>,
}

impl Excerpt {
    /// `None` if it has no more than the quote.
    pub(super) fn of(text: &str, quote: Option<&str>) -> Option<Excerpt> {
        let (text, quote) = (safe(text), quote.map(safe));
        let indent = text
            .lines()
            .filter(|line| *line != "…")
            .map(|line| line.len() - line.trim_start_matches(' ').len())
            .min()?;
        let lines: Vec<String> =
            text.lines().map(|line| without_tabs(line.get(indent..).filter(|_| line != "…").unwrap_or(line))).collect();
        let marked = quote.as_deref().and_then(|quote| text.lines().position(|line| line.contains(quote)));
        (Some(text.trim()) != quote.as_deref()).then_some(Excerpt { lines, marked })
    }
}

/// The command that tells more. The paths of the logs go between its two parts.
#[derive(Debug, Default)]
pub(super) struct FollowUp {
    query: String,
    options: String,
}

impl FollowUp {
    pub(super) fn saved(name: &str) -> Self {
        Self { query: format!("saved {name}"), options: String::new() }
    }

    /// The SQL must hold nothing that a shell reads between double quotes.
    pub(super) fn sql(sql: &'static str) -> Self {
        Self { query: format!("query \"{sql}\""), options: String::new() }
    }

    pub(super) fn in_run(mut self, run: &str) -> Self {
        self.options += &format!(" --run{}{}", if run.starts_with('-') { '=' } else { ' ' }, shell_quoted(run));
        self
    }

    pub(super) fn with(mut self, name: &str, value: &str) -> Self {
        self.options += &format!(" -p {name}={}", shell_quoted(value));
        self
    }

    pub(super) fn command(&self, suffix: &str) -> String {
        format!("{}{}", format!("logquet {} {}", self.query, suffix.trim()).trim_end(), self.options)
    }
}
