//! The report as Markdown, for a bug, a pull request or a job's summary.
//!
//! Log text stands only in code spans and fences, or where it has no character that Markdown reads. So it can make
//! no HTML, link or mention.

use super::Report;
use super::outline::{Entry, Section};
use super::text::{safe, shorten};

/// GitHub takes 65,536 characters in a comment. The rest is room for whoever adds to it.
const MOST_BYTES: usize = 60_000;
const LONGEST_TEXT: usize = 400;
const LONGEST_EXCERPT_LINE: usize = 240;
/// A longer excerpt is folded.
const OPEN_LINES: usize = 12;

impl Report {
    /// `command_suffix` is what the user gave to name the logs, quoted for a shell.
    pub(crate) fn markdown(&self, command_suffix: &str) -> String {
        let heading = &self.heading;
        let result = heading.result.as_deref().map(|result| format!("{}: ", inline(&result.to_uppercase())));
        let mut page = format!("## {}{}\n\n", result.unwrap_or_default(), code(&heading.run));
        let counts: Vec<String> =
            heading.counts.iter().map(|count| format!("{} {}", count.number, count.noun)).collect();
        let facts = heading.facts.iter().map(|fact| inline(fact)).chain([counts.join(", ")]);
        page += &facts.chain(heading.url.as_deref().and_then(link)).collect::<Vec<_>>().join(" · ");
        page += "\n";

        let mut left_out = Vec::new();
        for section in &self.sections {
            let text = self::section(section, command_suffix);
            if page.len() + text.len() <= MOST_BYTES {
                page += &text;
            } else {
                left_out.push(inline(&section.title));
            }
        }
        if !left_out.is_empty() {
            page += &format!("\nLeft out for their size: {}.\n", left_out.join("; "));
        }
        if !self.caveats.is_empty() {
            page += &format!("\n{}\n", self.caveats.join(" "));
        }
        page
    }
}

fn section(section: &Section, command_suffix: &str) -> String {
    let shown = &section.entries[..section.entries.len().min(section.on_screen)];
    let part =
        if shown.len() < section.total { format!(" ({} of {})", shown.len(), section.total) } else { String::new() };
    let title = format!("{}{part}", inline(&section.title));
    if section.has_excerpts() {
        let findings: String =
            shown.iter().enumerate().map(|(index, it)| finding(it, index == 0, command_suffix)).collect();
        return format!("\n### {title}\n{findings}");
    }
    let items: String = shown.iter().map(item).collect();
    let list = format!("{items}\n{}\n", code(&section.follow_up.command(command_suffix)));
    if section.name == "unhealthy" { format!("\n### {title}\n\n{list}") } else { folded(&title, &list) }
}

fn finding(entry: &Entry, is_first: bool, command_suffix: &str) -> String {
    let mut text = format!("\n**{}** {}\n", inline(&entry.tag), code(&entry.text));
    if let Some(message) = &entry.quote {
        text += &format!("\n{}", fenced(&shorten(safe(message), LONGEST_TEXT)));
    }
    let remarks = entry.place.iter().map(|place| code(place)).chain(remarks(entry));
    text += &format!("\n{}\n", remarks.collect::<Vec<_>>().join(" · "));
    if let Some(excerpt) = &entry.excerpt {
        let lines: Vec<String> = excerpt.lines.iter().map(|line| shorten(line.clone(), LONGEST_EXCERPT_LINE)).collect();
        let block = fenced(&lines.join("\n"));
        let is_open = is_first && lines.len() <= OPEN_LINES;
        text += &if is_open { format!("\n{block}") } else { folded("The lines around it", &block) };
    }
    if !entry.during.is_empty() {
        text += &folded("Meanwhile", &entry.during.iter().map(item).collect::<String>());
    }
    if let Some(follow_up) = entry.follow_up.as_ref().filter(|_| is_first) {
        text += &format!("\n{}\n", code(&follow_up.command(command_suffix)));
    }
    text
}

fn item(entry: &Entry) -> String {
    let message = entry.quote.as_deref().map(|quote| format!(": {}", code(quote))).unwrap_or_default();
    let remarks: String = remarks(entry).map(|remark| format!(" · {remark}")).collect();
    format!("- **{}** {}{message}{remarks}\n", inline(&entry.tag), code(&entry.text))
}

fn remarks(entry: &Entry) -> impl Iterator<Item = String> {
    entry.remark.split(" · ").filter(|remark| !remark.is_empty()).map(inline).take(8)
}

/// `summary` is HTML, so it must be logquet's own words.
fn folded(summary: &str, inside: &str) -> String {
    format!("\n<details><summary>{summary}</summary>\n\n{inside}\n</details>\n")
}

/// As it is where Markdown would leave it alone, else as code.
fn inline(text: &str) -> String {
    let is_inert = |character: char| character.is_ascii_alphanumeric() || " ,:()×'-".contains(character);
    // `GH-7` links to an issue, and `:smile:` is a picture.
    let has_shorthand = text.to_ascii_lowercase().contains("gh-") || text.split(' ').any(|word| word.starts_with(':'));
    let is_plain =
        text.chars().all(is_inert) && !has_shorthand && !text.starts_with(['-', ' ']) && text.len() <= LONGEST_TEXT;
    if is_plain && safe(text) == text { text.to_owned() } else { code(text) }
}

fn code(text: &str) -> String {
    let text = shorten(safe(text).split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_TEXT);
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// `text` must be safe.
fn fenced(text: &str) -> String {
    let fence = "`".repeat((longest_ticks(text) + 1).max(3));
    format!("{fence}text\n{text}\n{fence}\n")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

fn link(url: &str) -> Option<String> {
    let is_plain = url.chars().all(|character| character.is_ascii_alphanumeric() || "-._/:%".contains(character));
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    (is_plain && is_web && url.len() <= LONGEST_TEXT && safe(url) == url).then(|| format!("[job page]({url})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span_or_fence() {
        assert_eq!(code("a `` b\n\n# c"), "``` a `` b # c ```");
        assert_eq!(fenced("a\n````\n<b>"), "`````text\na\n````\n<b>\n`````\n");
        for text in ["@baker", "shop#7", "GH-7", "<b>", "www.example.test", "*a*", ":cake:"] {
            assert_eq!(inline(text), format!("`{text}`"));
        }
        assert_eq!(inline("10:34:00 for 58m"), "10:34:00 for 58m");
    }
}
