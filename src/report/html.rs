//! The report as one page that needs no network. The findings are plain HTML; a script draws the timeline.

use super::Report;
use super::budget::fair_share;
use super::outline::{Count, Entry, Excerpt, FollowUp, Heading, Section, Tone};
use super::text::{safe, shorten};
use super::timeline::Timeline;
use crate::display::{counted, grouped};

const PAGE: &str = include_str!("page/page.html");
const TIMELINE: &str = include_str!("page/timeline.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/chart.js"),
    include_str!("page/controls.js"),
    include_str!("page/list.js"),
    include_str!("page/start.js")
);

const UNFOLDED_BEYOND_A_SCREEN: usize = 3;
/// More would push the timeline far down.
const UNFOLDED_REASONS: usize = 3;
const LONGEST_TEXT: usize = 600;
/// The characters of all quotes together, which keeps a page small enough to attach.
const QUOTE_BUDGET: usize = 8_000_000;
/// What is shown of a quote until it is unfolded.
const GLIMPSE_LINES: usize = 8;
const GLIMPSE_CHARACTERS: usize = 800;

/// What every entry is written with.
struct Setting<'a> {
    command_suffix: &'a str,
    longest_quote: usize,
}

impl Report {
    /// `command_suffix` is what the user gave to name the logs, quoted for a shell.
    pub(crate) fn html(&self, command_suffix: &str) -> String {
        let entries = self.sections.iter().flat_map(|section| &section.entries);
        let lengths: Vec<usize> = entries
            .flat_map(|entry| [&entry.quote, &entry.whole_message])
            .flatten()
            .map(|text| text.chars().count())
            .collect();
        let setting = Setting { command_suffix, longest_quote: fair_share(&lengths, QUOTE_BUDGET) };
        let (answers, others): (Vec<_>, Vec<_>) = self.sections.iter().partition(|section| opens_the_page(section));
        let answer: String = answers.into_iter().map(|it| section(it, &setting)).collect();
        let column = |aside: bool| -> String {
            let sections = others.iter().filter(|section| section.aside == aside);
            let html: String = sections.map(|it| section(it, &setting)).collect();
            enclose(r#"<div class="column">"#, &html, "</div>")
        };
        let caveats: String = self.caveats.iter().map(|caveat| format!("<li>{}</li>", escape(caveat))).collect();
        fill(
            PAGE,
            &[
                ("title", &escape(&self.heading.run)),
                ("style", STYLE),
                ("heading", &heading(&self.heading)),
                ("answer", &enclose(r#"<div id="answer">"#, &answer, "</div>")),
                ("caveats", &enclose(r#"<ul class="caveats">"#, &caveats, "</ul>")),
                ("timeline", &self.timeline.as_ref().map(|it| timeline(it, command_suffix)).unwrap_or_default()),
                ("findings", &(column(false) + &column(true))),
                ("version", env!("CARGO_PKG_VERSION")),
            ],
        )
    }
}

/// The reason stands above the timeline, and with it the state of the cluster, which is the reason of a dump.
fn opens_the_page(section: &Section) -> bool {
    section.is_answer() || matches!(section.name, "unhealthy" | "restarts" | "last_lines")
}

/// Replaces each `{{name}}` in one pass, so that a value which looks like one stays as it is.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split("{{");
    let mut page = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once("}}").expect("the template closes its braces");
        page += values.iter().find(|(known, _)| *known == name).expect("a value for each name in the template").1;
        page += rest;
    }
    page
}

fn escape(text: &str) -> String {
    escape_at_most(text, usize::MAX)
}

fn escape_at_most(text: &str, limit: usize) -> String {
    escape_safe(&shorten(safe(text), limit))
}

fn escape_safe(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Nothing, if there is nothing inside.
fn enclose(open: &str, inside: &str, close: &str) -> String {
    if inside.is_empty() { String::new() } else { format!("{open}{inside}{close}\n") }
}

fn class(tone: Tone) -> &'static str {
    ["plain", "good", "warning", "bad"][tone as usize]
}

fn heading(heading: &Heading) -> String {
    let result = heading.result.as_deref().unwrap_or_default();
    let badge = enclose(&format!(r#"<span class="badge {}">"#, class(heading.tone)), &escape(result), "</span>");
    let web_address = heading.url.iter().filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    let link = web_address.map(|url| format!(r#"<a href="{}" rel="noreferrer">Job page</a>"#, escape(url)));
    let facts: Vec<String> = heading.facts.iter().map(|fact| escape(fact)).chain(link).collect();
    let count = |&Count { number, noun, tone }: &Count| {
        let tone = if number == 0 { Tone::Plain } else { tone };
        format!(r#"<li class="{}"><b>{number}</b> {noun}</li>"#, class(tone))
    };
    format!(
        r#"<div><h1>{badge}{}</h1><p>{}</p>{}</div><ul class="counts">{}</ul>"#,
        escape(&heading.run),
        facts.join(" · "),
        enclose("<p>", &escape(heading.choice.as_deref().unwrap_or_default()), "</p>"),
        heading.counts.iter().map(count).collect::<String>(),
    )
}

fn timeline(timeline: &Timeline, command_suffix: &str) -> String {
    // With no `<` in it, nothing in the data can end its element or open a comment.
    let data = timeline.data().to_string().replace('<', r"\u003c");
    fill(
        TIMELINE,
        &[
            ("omissions", &enclose("Not drawn: ", &escape(&timeline.omissions.join("; ")), ".")),
            ("command", &command(&timeline.follow_up, command_suffix)),
            ("data", &data),
            ("script", SCRIPT),
        ],
    )
}

fn command(follow_up: &FollowUp, command_suffix: &str) -> String {
    format!(r#"<code class="command">{}</code>"#, escape(&follow_up.command(command_suffix)))
}

fn section(section: &Section, setting: &Setting) -> String {
    let list = |entries: &[Entry]| {
        let item = |it: &Entry| match section.is_answer() || it.excerpt.is_some() {
            true => reason(it, std::ptr::eq(it, &section.entries[0]), setting),
            false => entry(it, setting),
        };
        let items: String = entries.iter().map(item).collect();
        enclose(
            if section.aside { r#"<ul class="entries brief">"# } else { r#"<ul class="entries">"# },
            &items,
            "</ul>",
        )
    };
    let listed = section.entries.len();
    let unfolded = if section.is_answer() { UNFOLDED_REASONS } else { section.on_screen + UNFOLDED_BEYOND_A_SCREEN };
    let (open, folded) = section.entries.split_at(listed.min(unfolded));
    let rest = match section.total - listed {
        0 => String::new(),
        rest => format!(r#"<p class="remark">The command below lists {rest} more.</p>"#),
    };
    format!(
        "<section><h2>{}</h2>\n{}{}{}</section>\n",
        escape(&section.title),
        list(open),
        enclose(
            &format!("<details><summary>{} more</summary>", section.total - open.len()),
            &(list(folded) + &rest),
            "</details>"
        ),
        command(&section.follow_up, setting.command_suffix),
    )
}

/// An entry's tag, title and remark, and then `body`.
fn item(entry: &Entry, body: &str) -> String {
    let text = escape_at_most(&entry.text, LONGEST_TEXT);
    let title = match entry.span {
        Some((start, end)) => format!(
            r#"<button class="text" data-start="{}" data-end="{}" title="Show what overlapped it">{text}</button>"#,
            start.millis, end.millis
        ),
        None => format!(r#"<span class="text">{text}</span>"#),
    };
    format!(
        "<li><span class=\"tag {}\">{}</span><div>{title}{}{body}</div></li>\n",
        class(entry.tone),
        escape(&entry.tag),
        enclose(r#"<p class="remark">"#, &escape(&entry.remark), "</p>"),
    )
}

fn entry(entry: &Entry, setting: &Setting) -> String {
    let during = enclose("<h3>During this test</h3>", &during(entry, setting), "");
    let follow_up = entry.follow_up.as_ref().filter(|_| !during.is_empty());
    let parts = [
        quote(entry.whole_message.as_deref().or(entry.quote.as_deref()).unwrap_or_default(), setting),
        during,
        follow_up.map(|follow_up| command(follow_up, setting.command_suffix)).unwrap_or_default(),
    ];
    item(entry, &parts.concat())
}

fn during(entry: &Entry, setting: &Setting) -> String {
    let items: String = entry.during.iter().map(|it| self::entry(it, setting)).collect();
    enclose(r#"<ul class="entries brief during">"#, &items, "</ul>")
}

/// One thing that failed the run. The first is unfolded; of the others, only the message and its place show.
fn reason(entry: &Entry, is_first: bool, setting: &Setting) -> String {
    let fold = |summary: &str, inside: &str| {
        enclose(
            &format!("<details{}><summary>{summary}</summary>", if is_first { " open" } else { "" }),
            inside,
            "</details>",
        )
    };
    let said = |text: &Option<String>| escape(text.as_deref().unwrap_or_default());
    let lines = entry.excerpt.as_ref().map(excerpt).unwrap_or_default();
    let parts = [
        enclose(r#"<p class="message">"#, &said(&entry.quote), "</p>"),
        enclose(r#"<p><code class="place">"#, &said(&entry.place), "</code></p>"),
        if is_first { lines } else { fold("The lines around it", &lines) },
        entry.whole_message.as_deref().map(|text| whole(safe(text.trim_end()), setting)).unwrap_or_default(),
        fold("During this test", &during(entry, setting)),
        entry.follow_up.as_ref().map(|follow_up| command(follow_up, setting.command_suffix)).unwrap_or_default(),
    ];
    item(entry, &parts.concat())
}

fn excerpt(excerpt: &Excerpt) -> String {
    let line = |(index, text): (usize, &String)| match excerpt.marked == Some(index) {
        true => format!("<mark>{}</mark>\n", escape_safe(text)),
        false => format!("{}\n", escape_safe(text)),
    };
    format!(r#"<pre class="excerpt">{}</pre>"#, excerpt.lines.iter().enumerate().map(line).collect::<String>())
}

/// A long quote is a glimpse of its start, which unfolds to all of it.
fn quote(text: &str, setting: &Setting) -> String {
    let text = safe(text.trim_end());
    if text.lines().count() <= 2 * GLIMPSE_LINES && text.chars().count() <= 2 * GLIMPSE_CHARACTERS {
        return enclose("<pre>", &escape_safe(&text), "</pre>");
    }
    let glimpse = shorten(text.lines().take(GLIMPSE_LINES).collect::<Vec<_>>().join("\n"), GLIMPSE_CHARACTERS);
    format!(r#"<pre class="glimpse">{}</pre>{}"#, escape_safe(&glimpse), whole(text, setting))
}

/// All of a message that is safe already, folded.
fn whole(text: String, setting: &Setting) -> String {
    let characters = text.chars().count();
    let size = counted(characters as u64, "character");
    let summary = match characters > setting.longest_quote {
        true => {
            format!("The first {} of its {size}; the table test_results has all", grouped(setting.longest_quote as u64))
        }
        false => format!("The whole message, {size}"),
    };
    let text = escape_safe(&shorten(text, setting.longest_quote));
    format!(r#"<details class="whole"><summary>{summary}</summary><pre>{text}</pre></details>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_template() {
        assert_eq!(fill("{{a}}, {{b}}.", &[("a", "{{b}}"), ("b", "2")]), "{{b}}, 2.");
    }
}
