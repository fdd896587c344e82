//! The findings, worded once for both the terminal and the page. The text is raw: each makes it safe as it writes.

use serde::Deserialize;

use super::text::Time;
use crate::display::shell_quoted;

const MOST_ENTRIES: usize = 200;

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
        title: &str,
        items: &[T],
        entry: impl Fn(&T) -> Entry,
        on_screen: usize,
        follow_up: FollowUp,
    ) -> Self {
        let entries = items.iter().take(MOST_ENTRIES).map(entry).collect();
        Self { title: title.to_owned(), entries, total: items.len(), on_screen, aside: false, follow_up }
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
    /// Whether it is the quote's last lines that matter, where not all fit.
    pub(super) from_the_end: bool,
    pub(super) remark: String,
    /// What overlapped it.
    pub(super) during: Vec<Entry>,
    /// Its place on the timeline.
    pub(super) span: Option<(Time, Time)>,
    pub(super) follow_up: Option<FollowUp>,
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
