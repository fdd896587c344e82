//! The report on about one screen.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::Report;
use super::outline::{Entry, Excerpt, FollowUp, Heading, Section, Tone};
use super::text::safe;
use super::timeline::{LANES, Timeline};
use crate::display::{cut_end, wrap_at_most};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();

/// For how many failures there is room to say what overlapped them, and in how many lines.
const FAILURES_EXPLAINED: usize = 2;
const LINES_DURING: usize = 6;
/// How many lines of its excerpt a failure gets where it shares the screen.
const LINES_OF_THE_FIRST: usize = 22;
const LINES_BESIDE_DURING: usize = 8;
const LINES_OF_THE_REST: usize = 6;

impl Report {
    /// `command_suffix` is what the user gave to name the logs, quoted for a shell.
    pub(crate) fn terminal(&self, width: usize, colour: bool, command_suffix: &str) -> String {
        let mut screen = Screen { text: String::new(), width: width.max(40), colour, command_suffix };
        screen.heading(&self.heading);
        for section in &self.sections {
            if section.has_excerpts() { screen.answer(section) } else { screen.section(section) }
        }
        if let Some(timeline) = &self.timeline {
            screen.timeline(timeline);
        }
        if !self.caveats.is_empty() {
            screen.text.push('\n');
        }
        for caveat in &self.caveats {
            screen.wrapped(0, PLAIN, caveat, 3);
        }
        screen.text
    }
}

struct Screen<'a> {
    text: String,
    width: usize,
    colour: bool,
    command_suffix: &'a str,
}

impl Screen<'_> {
    fn put(&mut self, style: Style, text: &str) {
        let style = if self.colour { style } else { PLAIN };
        self.text += &format!("{style}{text}{style:#}");
    }

    /// Goes on from column `indent` for at most `most_lines`, and ends the line.
    fn flow(&mut self, indent: usize, style: Style, text: &str, most_lines: usize) {
        let room = self.width.saturating_sub(indent).max(10);
        for (number, line) in wrap_at_most(&one_line(text), room, most_lines).iter().enumerate() {
            self.text += &" ".repeat(if number == 0 { 0 } else { indent });
            self.put(style, line);
            self.text.push('\n');
        }
    }

    fn wrapped(&mut self, indent: usize, style: Style, text: &str, most_lines: usize) {
        self.text += &" ".repeat(indent);
        self.flow(indent, style, text, most_lines);
    }

    /// Never cut or wrapped, so that it can be copied.
    fn command(&mut self, follow_up: &FollowUp) {
        self.put(DIM, &format!("  $ {}", safe(&follow_up.command(self.command_suffix)).replace('\n', " ")));
        self.text.push('\n');
    }

    fn heading(&mut self, heading: &Heading) {
        let result = heading.result.as_ref().map(|result| format!("{} ", result.to_uppercase())).unwrap_or_default();
        self.put(style(heading.tone).bold(), &safe(&result));
        self.flow(result.width(), BOLD, &heading.run, 3);
        let counts: Vec<String> =
            heading.counts.iter().map(|count| format!("{} {}", count.number, count.noun)).collect();
        let (facts, counts) = (heading.facts.join(" · "), counts.join(", "));
        let lines = match facts.width() + 3 + counts.width() <= self.width && !facts.is_empty() {
            true => [Some(format!("{facts} · {counts}")), None, heading.choice.clone()],
            false => [Some(facts), Some(counts), heading.choice.clone()],
        };
        for line in lines.iter().flatten().filter(|line| !line.is_empty()) {
            self.wrapped(0, PLAIN, line, 3);
        }
    }

    fn title(&mut self, title: &str, remark: &str) {
        self.text.push('\n');
        self.put(BOLD, title);
        self.put(DIM, remark);
        self.text.push('\n');
    }

    /// Writes the title of a section, and gives the entries that there is room for.
    fn open<'s>(&mut self, section: &'s Section) -> &'s [Entry] {
        let shown = &section.entries[..section.entries.len().min(section.on_screen)];
        let part = if shown.len() < section.total {
            format!(" ({} of {})", shown.len(), section.total)
        } else {
            String::new()
        };
        self.title(&section.title, &part);
        shown
    }

    fn answer(&mut self, section: &Section) {
        let shown = self.open(section);
        let is_repeat =
            |index: usize| shown[..index].iter().any(|it| it.quote.is_some() && it.quote == shown[index].quote);
        let distinct = (0..shown.len()).filter(|&index| !is_repeat(index)).count();
        for (index, entry) in shown.iter().enumerate() {
            if is_repeat(index) {
                self.put(style(entry.tone).bold(), "  likewise ");
                self.flow("  likewise ".len(), PLAIN, &entry.text, 1);
                continue;
            }
            let excerpt_lines = match index {
                // What went on in the cluster is worth more room than what the test printed.
                0 if entry.during.len() > 1 => LINES_BESIDE_DURING,
                0 if distinct == 1 => usize::MAX,
                0 => LINES_OF_THE_FIRST,
                _ if entry.during.len() > 1 || entry.tag == "cleanup" => 0,
                _ => LINES_OF_THE_REST,
            };
            let is_same_step = index > 0 && shown[index - 1].text == entry.text;
            self.finding(entry, is_same_step, excerpt_lines);
            if index < FAILURES_EXPLAINED {
                self.during(&entry.during);
            }
        }
        if let Some(follow_up) = shown.first().and_then(|entry| entry.follow_up.as_ref()) {
            self.command(follow_up);
        }
        if shown.len() < section.total {
            self.command(&section.follow_up);
        }
    }

    fn finding(&mut self, entry: &Entry, is_same_step: bool, excerpt_lines: usize) {
        if is_same_step {
            self.put(style(entry.tone).bold(), "  also");
            self.text.push('\n');
        } else {
            self.put(style(entry.tone).bold(), &format!("  {} ", entry.tag));
            self.flow(entry.tag.width() + 3, PLAIN, &entry.text, 2);
        }
        if let Some(message) = &entry.quote {
            self.wrapped(4, BOLD, message, 4);
        }
        let remarks = entry.place.iter().chain([&entry.remark]).filter(|remark| !remark.is_empty());
        let remarks = remarks.map(String::as_str).collect::<Vec<_>>().join(" · ");
        match &entry.place {
            // Never cut or wrapped, so that it can be copied.
            Some(place) if 4 + remarks.width() > self.width => {
                self.put(DIM, &format!("    {}\n", one_line(place)));
                self.remark(&entry.remark);
            }
            _ => self.remark(&remarks),
        }
        if let Some(excerpt) = &entry.excerpt {
            self.excerpt(excerpt, excerpt_lines);
        }
    }

    fn remark(&mut self, remark: &str) {
        if !remark.is_empty() {
            self.wrapped(4, DIM, remark, 3);
        }
    }

    /// At most `room` lines, of which a quarter stand before the marked one.
    fn excerpt(&mut self, excerpt: &Excerpt, room: usize) {
        let count = excerpt.lines.len().min(room);
        let last_start = excerpt.lines.len() - count;
        let start = excerpt.marked.map_or(last_start, |marked| marked.saturating_sub(count / 4).min(last_start));
        for (index, line) in excerpt.lines.iter().enumerate().skip(start).take(count) {
            let is_marked = excerpt.marked == Some(index);
            self.put(if is_marked { style(Tone::Bad) } else { DIM }, if is_marked { "    > " } else { "    │ " });
            self.put(if is_marked { style(Tone::Bad) } else { PLAIN }, &cut_end(line, self.width - 6));
            self.text.push('\n');
        }
    }

    fn section(&mut self, section: &Section) {
        let shown = self.open(section);
        let tag_width = widest_tag(shown);
        let mut explained = 0;
        for entry in shown {
            self.entry(entry, tag_width, section.aside);
            if !entry.during.is_empty() && explained < FAILURES_EXPLAINED {
                explained += 1;
                self.during(&entry.during);
            }
        }
        let closer_look =
            shown.iter().filter(|entry| !entry.during.is_empty()).find_map(|entry| entry.follow_up.as_ref());
        if closer_look.is_none() || shown.len() < section.total {
            self.command(&section.follow_up);
        }
        if let Some(follow_up) = closer_look {
            self.command(follow_up);
        }
    }

    fn entry(&mut self, entry: &Entry, tag_width: usize, brief: bool) {
        let indent = tag_width + 3;
        let tag = &entry.tag;
        let counts = tag.starts_with(|c: char| c.is_ascii_digit());
        self.put(
            style(entry.tone),
            &if counts { format!("  {tag:>tag_width$} ") } else { format!("  {tag:tag_width$} ") },
        );
        if brief {
            return self.flow(indent, PLAIN, &entry.text, if counts { 2 } else { 1 });
        }
        let text = one_line(&entry.text);
        let quote = entry.quote.as_deref().filter(|_| entry.tag != "flaky");
        if quote.is_none() && indent + text.width() + 2 + entry.remark.width() <= self.width {
            self.put(BOLD, &format!("{text}  "));
            return self.flow(0, DIM, &entry.remark, 1);
        }
        self.flow(indent, BOLD, &text, 3);
        if let Some(quote) = quote {
            self.wrapped(indent, PLAIN, quote, 3);
        }
        if !entry.remark.is_empty() {
            self.wrapped(indent, DIM, &entry.remark, 2);
        }
    }

    fn during(&mut self, entries: &[Entry]) {
        let shown = &entries[..entries.len().min(LINES_DURING)];
        let tag_width = widest_tag(shown);
        for (number, entry) in shown.iter().enumerate() {
            self.put(DIM, if number == 0 { "  during " } else { "         " });
            self.put(style(entry.tone), &format!("{:tag_width$} ", entry.tag));
            self.flow(tag_width + 10, PLAIN, &entry.text, 1);
        }
    }

    fn timeline(&mut self, timeline: &Timeline) {
        const LABEL: usize = 14;
        let columns = self.width.min(160) - LABEL;
        let (start, end) = (timeline.view_start, timeline.view_end);
        let column = |ms: i64| {
            (i128::from(ms - start.millis) * columns as i128 / i128::from(end.millis - start.millis + 1)) as usize
        };
        let in_view = |from: i64, to: i64| from <= end.millis && to >= start.millis;

        let mut lanes = vec![vec![None; columns]; LANES.len()];
        for span in &timeline.spans {
            let (from, to) = (span.start_ts.millis, span.end_ts.unwrap_or(end).max(span.start_ts).millis);
            if in_view(from, to) {
                for cell in &mut lanes[span.lane()][column(from.max(start.millis))..=column(to.min(end.millis))] {
                    *cell = Some(span.tone).max(*cell);
                }
            }
        }
        let mut errors = vec![0; columns];
        for (at, count) in timeline.bins.iter().filter_map(|bin| Some((bin.start?, bin.errors))) {
            // The first bin begins before the first record does.
            if in_view(at, at + timeline.bin_ms) {
                errors[column(at.max(start.millis))] += count;
            }
        }
        let most = errors.iter().copied().max().unwrap_or(0);
        if most == 0 && lanes.iter().flatten().all(Option::is_none) {
            return;
        }

        self.title("Timeline", "  █ failed or error  ▒ warning  ─ other");
        for ((title, _), cells) in LANES.iter().zip(&lanes) {
            let Some(last) = cells.iter().rposition(Option::is_some) else { continue };
            self.put(PLAIN, &format!("  {:1$}", title.to_lowercase(), LABEL - 2));
            for run in cells[..=last].chunk_by(|a, b| a == b) {
                let glyph = run[0].map_or(" ", |tone| ["─", "─", "▒", "█"][tone as usize]);
                self.put(run[0].map_or(PLAIN, style), &glyph.repeat(run.len()));
            }
            self.text.push('\n');
        }
        if most > 0 {
            let bar = |count: &u64| [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(count * 8).div_ceil(most) as usize];
            self.put(PLAIN, &format!("{:LABEL$}", "  errors"));
            self.put(style(Tone::Bad), errors.iter().map(bar).collect::<String>().trim_end());
            self.text.push('\n');
        }
        let last = end.beside(Some(start));
        let first = start.beside(Some(end));
        self.put(DIM, &format!("{:LABEL$}{first} {last:>1$}", "", columns.saturating_sub(first.len() + 1)));
        self.text.push('\n');
        self.command(&timeline.follow_up);
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => AnsiColor::Blue,
        Tone::Good => AnsiColor::Green,
        Tone::Warning => AnsiColor::Yellow,
        Tone::Bad => AnsiColor::Red,
    }
    .on_default()
}

fn widest_tag(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| entry.tag.width()).max().unwrap_or(0)
}

fn one_line(text: &str) -> String {
    safe(text).split_whitespace().collect::<Vec<_>>().join(" ")
}
