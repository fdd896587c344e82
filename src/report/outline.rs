//! The findings, worded once for both the terminal and the page. The text is raw: each makes it safe as it writes.

use serde::Deserialize;

use super::text::{Time, shell_word};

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
    /// Counts, each with its noun, and its tone if it is not zero.
    pub(super) counts: Vec<(u64, &'static str, Tone)>,
    /// Why this run, where the user named none of several.
    pub(super) choice: Option<String>,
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
    pub(super) dig: Dig,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    /// A word or a count, shown first and in colour.
    pub(super) tag: String,
    pub(super) tone: Tone,
    pub(super) text: String,
    /// What the log said of it.
    pub(super) quote: Option<String>,
    pub(super) remark: String,
    /// What overlapped it.
    pub(super) during: Vec<Entry>,
    /// Its place on the timeline.
    pub(super) span: Option<(Time, Time)>,
    pub(super) dig: Option<Dig>,
}

/// The saved query that tells more.
#[derive(Debug, Default)]
pub(super) struct Dig {
    query: &'static str,
    options: String,
}

impl Dig {
    pub(super) fn new(query: &'static str) -> Self {
        Self { query, options: String::new() }
    }

    pub(super) fn in_run(mut self, run: Option<&str>) -> Self {
        match run {
            Some(run) if run.starts_with('-') => self.options += &format!(" --run={}", shell_word(run)),
            Some(run) => self.options += &format!(" --run {}", shell_word(run)),
            None => {}
        }
        self
    }

    pub(super) fn with(mut self, name: &str, value: &str) -> Self {
        self.options += &format!(" -p {name}={}", shell_word(value));
        self
    }

    pub(super) fn command(&self, suffix: &str) -> String {
        format!("{}{}", format!("logquet saved {} {}", self.query, suffix.trim()).trim_end(), self.options)
    }
}
