//! The names of specs, which Ginkgo spreads over lines and decorates.

use crate::parse::runners::failure::is_location;
use crate::text::labels::without_labels;

/// Marks for the node that failed, or that is running.
const NODES: [&str; 13] = [
    "[It]",
    "[BeforeEach]",
    "[AfterEach]",
    "[JustBeforeEach]",
    "[JustAfterEach]",
    "[BeforeAll]",
    "[AfterAll]",
    "[DeferCleanup]",
    "[DeferCleanup (Each)]",
    "[DeferCleanup (All)]",
    "[ReportBeforeEach]",
    "[ReportAfterEach]",
    "[Measurement]",
];

const HOOKS: [&str; 7] = [
    "[BeforeSuite]",
    "[AfterSuite]",
    "[SynchronizedBeforeSuite]",
    "[SynchronizedAfterSuite]",
    "[ReportBeforeSuite]",
    "[ReportAfterSuite]",
    "[DeferCleanup (Suite)]",
];

/// No suite nests its containers deeper.
const HEADING_BYTES: usize = 16 << 10;

/// What follows the name of the suite hook that `text` starts with.
pub(in crate::parse::runners) fn after_hook(text: &str) -> Option<&str> {
    HOOKS.iter().find_map(|hook| text.strip_prefix(hook))
}

pub(super) fn starts_with_node(text: &str) -> bool {
    NODES.iter().any(|node| text.starts_with(node))
}

/// The name as Ginkgo's JUnit report has it.
pub(super) fn undecorated(text: &str) -> String {
    let mut name = format!(" {} ", text.trim());
    for mark in NODES.iter().chain(&["TOP-LEVEL", "[Top Level]"]) {
        if name.contains(mark) {
            name = name.replacen(&format!(" {mark} "), " ", 1);
        }
    }
    let name = name.trim();
    // Ginkgo 1 calls a hook by its kind, and marks it as well.
    after_hook(name)
        .map(str::trim)
        .filter(|rest| matches!(*rest, "BeforeSuite" | "AfterSuite"))
        .unwrap_or(name)
        .to_owned()
}

/// The name of a spec from its nested texts, which `-vv` prints each with its own labels. Elsewhere all labels follow
/// the name. `own_text` is the last text without labels, if the timeline has told it.
///
/// `Pot [hot]` and `pours [slow]` make `Pot pours [hot, slow]`.
pub(super) fn from_nested(texts: &[String], own_text: Option<&str>) -> String {
    let mut words: Vec<String> = Vec::new();
    let mut labels: Vec<String> = Vec::new();
    let mut versions: Vec<String> = Vec::new();
    for (at, text) in texts.iter().enumerate() {
        let text = undecorated(text);
        let own_text = if at + 1 == texts.len() { own_text } else { None };
        let mut rest = text.as_str();
        let mut lists = Vec::new();
        while let Some((before, list)) = rest.strip_suffix(']').and_then(|rest| rest.rsplit_once(" [")) {
            let is_label = match own_text {
                Some(own_text) => before.starts_with(own_text.trim()),
                None => lists.len() < 2 && looks_like_labels(list) || without_labels(rest).is_some(),
            };
            if !is_label {
                break;
            }
            lists.push(list);
            rest = before;
        }
        words.push(rest.to_owned());
        for list in lists.into_iter().rev() {
            let known = if list.starts_with(['<', '>', '=', '~', '^']) { &mut versions } else { &mut labels };
            for label in list.split(", ") {
                if !known.iter().any(|known| known == label) {
                    known.push(label.to_owned());
                }
            }
        }
    }
    words
        .extend([labels, versions].iter().filter(|list| !list.is_empty()).map(|list| format!("[{}]", list.join(", "))));
    words.retain(|text| !text.is_empty());
    words.join(" ")
}

/// Nothing but colour tells labels from a tag that ends the text, such as `[Slow]` or `[test_id:7]`. This is a guess.
fn looks_like_labels(list: &str) -> bool {
    list.contains(", ") || !list.starts_with(char::is_uppercase) && !list.contains(':')
}

/// Reads the lines that name a spec: texts, each followed by its place in the code.
#[derive(Default)]
pub(super) struct Heading {
    name: String,
    /// The texts that make up the name.
    texts: Vec<String>,
    /// Text that is part of the name if a place follows.
    unconfirmed: String,
    unconfirmed_lines: usize,
    lines: usize,
    places: usize,
    blanks: usize,
    /// Blank lines between the lines of the heading: none, unless the log was saved double-spaced.
    spacing: Option<usize>,
    /// It comes before the spec runs, so that the marks of running nodes may follow it.
    is_announcement: bool,
}

#[derive(PartialEq)]
pub(super) enum Taken {
    Maybe,
    /// The line is a place, so the name has grown.
    Confirmed,
    /// The heading ended before this line.
    No,
}

impl Heading {
    pub(super) fn announcement() -> Heading {
        Heading { is_announcement: true, ..Heading::default() }
    }

    pub(super) fn take(&mut self, text: &str, is_log_record: bool) -> Taken {
        if text.is_empty() {
            self.blanks += 1;
            return Taken::Maybe;
        }
        let blanks = std::mem::take(&mut self.blanks);
        let is_spaced_alike = self.lines + self.unconfirmed_lines == 0 || blanks == *self.spacing.get_or_insert(blanks);
        if is_log_record || !is_spaced_alike || self.name.len() + self.unconfirmed.len() + text.len() > HEADING_BYTES {
            return Taken::No;
        }
        // Where a hook failed, its place and the spec's both follow, each marked.
        let marked_place =
            NODES.iter().find_map(|node| text.strip_prefix(node)).is_some_and(|rest| is_location(rest.trim_start()));
        if marked_place && !self.is_announcement || is_location(text) && self.unconfirmed_lines > 0 {
            self.name.push_str(&self.unconfirmed);
            if !self.unconfirmed.is_empty() {
                self.texts.push(std::mem::take(&mut self.unconfirmed));
            }
            self.lines += std::mem::take(&mut self.unconfirmed_lines);
            self.places += 1;
            return Taken::Confirmed;
        }
        let is_progress = starts_with_node(text) || text.starts_with("STEP: ") || text.contains("(Spec Runtime: ");
        let room = if self.lines == 0 && self.is_announcement { 2 } else { 1 };
        if self.unconfirmed_lines == room || self.is_announcement && is_progress || self.is_whole() {
            return Taken::No;
        }
        self.unconfirmed.extend([" ", text]);
        self.unconfirmed_lines += 1;
        Taken::Maybe
    }

    fn is_whole(&self) -> bool {
        self.name.contains("[It]") || after_hook(self.name.trim_start()).is_some()
    }

    /// Whether no place has confirmed any of it yet.
    pub(super) fn is_unconfirmed(&self) -> bool {
        self.places == 0
    }

    /// Whether the last place added to a name that an earlier one began.
    pub(super) fn has_grown(&self) -> bool {
        self.places > 1
    }

    /// Its texts, if each has a line and a place of its own.
    pub(super) fn nested_texts(&self) -> Vec<String> {
        if self.texts.len() > 1 && self.texts.len() == self.lines { self.texts.clone() } else { Vec::new() }
    }

    /// The name, and any labels that are not part of it.
    pub(super) fn name(&self) -> Option<(String, Option<String>)> {
        let name = Some(undecorated(&self.name)).filter(|name| !name.is_empty())?;
        // Ginkgo 1 has no labels, and its names take several lines.
        Some(match without_labels(&name) {
            Some((name, labels)) if self.lines == 1 => (name.to_owned(), Some(labels.to_owned())),
            _ => (name, None),
        })
    }
}
