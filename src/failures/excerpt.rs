//! What of a log goes into a row: the telling part of a line, and the lines around it.

use std::ops::Range;

use super::evidence::Line;
use super::rank::{Ranked, last_own_line};
use super::wording::{CAUSE, LABELLED, MENTION, STOPPED, wording};

pub(super) const MAX_LINES: usize = 30;
const LINES_BEFORE: usize = 4;
const ENDING_LINES: usize = 10;
const LONG_ENDING_LINES: usize = 18;
/// Stands for lines that are left out.
const GAP: Line<'static> = Line { text: "…", number: 0, ts: None, level: None, is_ci_operators: false };
const MAX_LINE_BYTES: usize = 2_000;
/// A line up to this long is a message as it stands.
const MESSAGE_BYTES: usize = 300;

wording! {
    /// What wrappers put before the error of the thing that they ran.
    PREAMBLE = r#"^( [\s*\[] | \#\#\[error\] | could_not_run_steps: | step_\S+_failed: | could_not_watch_pod:
        | ("[^"]*"_)?(template_pod|pod|release|\w+_steps)_("[^"]*"_)?failed:
        | the_pod_\S+_failed_after_\S+_\(failed_containers:[^)]*\): )+"#;
    /// The field of a printed Go value that holds the words of an error.
    TELLING_FIELD = r#"(?-i:\b(?:s|msg|Msg|message|Message|ErrMessage|Desc)):_?"((?:[^"\\]|\\.){8,})"#;
    /// The message of a JSON record that another text quotes.
    JSON_MESSAGE = r#"\{"\w+":.*"msg":"([^"]+)""#;
    /// Prow's wrapper around every step signs its records so.
    ENTRYPOINT_FIELDS = r"_component=entrypoint\b";
    EXIT = r"\bexit(ed|ing)?\b | wrapped_(process|command) | marked_build";
    GO_VALUE = r"<\*?[\w.\[\]]+_\|_[^>]*> | &[\w.]+\{ | \w\.\w+\{\w+: | (?-i:^(s|msg|Message)):_";
}

/// The part of a line that says most. It is always a stretch of the line, as written.
pub(super) fn telling_part(line: &str) -> &str {
    let preamble = PREAMBLE.regex().find(line.as_bytes()).map_or(0, |found| found.end());
    let is_only_marks = line[..preamble].bytes().all(|byte| b" \t*[".contains(&byte));
    let mut text = if is_only_marks || preamble == line.len() { line } else { &line[preamble..] }.trim();
    if GO_VALUE.is_in(text)
        && let Some(field) = TELLING_FIELD.regex().captures(text.as_bytes()).and_then(|found| found.get(1))
    {
        text = text.get(field.range()).unwrap_or(text);
    }
    if STOPPED.is_in(text) {
        let quoted = JSON_MESSAGE.regex().captures(text.as_bytes()).and_then(|found| text.get(found.get(1)?.range()));
        let fields = ENTRYPOINT_FIELDS.regex().find(text.as_bytes());
        text = quoted.or(fields.map(|fields| &text[..fields.start()])).unwrap_or(text);
    }
    if text.len() <= MESSAGE_BYTES {
        return text;
    }
    // Errors are wrapped from the inside out, so of equally telling stretches the later is nearer the cause.
    let causes: Vec<usize> = CAUSE.regex().find_iter(text.as_bytes()).map(|found| found.start()).collect();
    let causes_from = |start: usize| {
        causes.partition_point(|&at| at < start + MESSAGE_BYTES * 2 / 3) - causes.partition_point(|&at| at < start)
    };
    let clauses = text.match_indices(": ").map(|(at, _)| at + 2);
    let clauses = clauses.filter(|&start| causes_from(start) > causes_from(0).saturating_sub(1));
    let best = clauses.max_by_key(|&start| (causes_from(start), std::cmp::Reverse(start)));
    let start = match best {
        Some(start) if causes_from(start) > causes_from(0) => start,
        _ if causes_from(0) > 0 || LABELLED.is_in(text) => 0,
        _ => causes.last().map_or(0, |&at| text.floor_char_boundary(at.saturating_sub(MESSAGE_BYTES / 3))),
    };
    let text = &text[start..];
    let end = text.floor_char_boundary(MESSAGE_BYTES);
    let last_space = text[..end].rfind(' ').filter(|&space| end < text.len() && space > end / 2);
    &text[..last_space.unwrap_or(end)]
}

/// The stretch of at most `size` lines around `lines[index]` that holds most of the ranked lines.
pub(super) fn window(lines: &[Line<'_>], index: usize, ranked: &[Ranked], size: usize) -> Range<usize> {
    let reach = index.saturating_sub(size - 1)..lines.len().min(index + size);
    let mut weights = vec![0.0; reach.len()];
    for line in ranked.iter().filter(|line| reach.contains(&line.index)) {
        weights[line.index - reach.start] = line.severity.points;
    }
    let weight_from = |start: usize| -> f32 { weights[start - reach.start..].iter().take(size).sum() };
    // What follows an error explains it more often than what went before.
    let usual_start = index.saturating_sub(size / 4).min(lines.len().saturating_sub(size)).max(reach.start);
    let starts = (reach.start..=index).filter(|start| start + size >= lines.len().min(index + size / 4));
    let worth = |&start: &usize| weight_from(start) - start.abs_diff(usual_start) as f32 * 0.4;
    let start = starts.max_by(|one, other| worth(one).total_cmp(&worth(other))).unwrap_or(usual_start);
    start..lines.len().min(start + size)
}

/// The story of the best line. Where the output goes on to end in words of failure, a gap and those follow.
pub(super) fn with_ending<'a>(lines: &[Line<'a>], best: &Ranked, ranked: &[Ranked]) -> Vec<Line<'a>> {
    let index = best.index;
    // One or two wrappers show how it ended. More add nothing.
    let lines = &lines[..lines.len().min(last_own_line(lines).max(index) + 3)];
    if lines.len() - index <= MAX_LINES - LINES_BEFORE {
        return lines[window(lines, index, ranked, MAX_LINES)].to_vec();
    }
    let speaks = |line: &Line<'_>| !EXIT.is_in(line.text) && (MENTION.is_in(line.text) || LABELLED.is_in(line.text));
    let last_word = (lines.len().saturating_sub(MAX_LINES)..lines.len()).rfind(|&at| speaks(&lines[at]));
    // Where the best line is only a guess, the end of the output is as good a one.
    let (end, ending_lines) = match last_word {
        _ if !best.severity.is_clear => (lines.len(), LONG_ENDING_LINES),
        Some(last_word) => (lines.len().min(last_word + 3), ENDING_LINES),
        None => return lines[window(lines, index, ranked, MAX_LINES)].to_vec(),
    };
    let around = window(lines, index, ranked, MAX_LINES - 1 - ending_lines);
    let end = end.max(around.end);
    let start = end.saturating_sub(ending_lines).max(around.end);
    let gap = (start > around.end).then_some(GAP);
    lines[around].iter().copied().chain(gap).chain(lines[start..end].iter().copied()).collect()
}

/// The lines as one text. A very long one is cut, around `message` if it holds that.
pub(super) fn text_of(lines: &[Line<'_>], message: &str) -> Option<String> {
    let cut = |line: &Line<'_>| {
        let text = line.text;
        if text.len() <= MAX_LINE_BYTES {
            return text.to_owned();
        }
        let at = text.find(message).unwrap_or(0);
        let start = text.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 2));
        let end = text.floor_char_boundary(start + MAX_LINE_BYTES);
        let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
        format!("{}{}{}", ellipsis(start > 0), &text[start..end], ellipsis(end < text.len()))
    };
    (!lines.is_empty()).then(|| lines.iter().map(cut).collect::<Vec<_>>().join("\n"))
}

/// A step's last lines, and then a reason that stands further down.
pub(super) fn after_last_lines(lines: &[Line<'_>], reason: &super::reason::Reason) -> Option<String> {
    let mut lines = super::evidence::visible(&lines[lines.len().saturating_sub(MAX_LINES - 2)..]);
    let message = reason.message.as_deref().unwrap_or_default();
    lines.extend([GAP, Line { text: message, ..Line::default() }]);
    text_of(&lines, message)
}
