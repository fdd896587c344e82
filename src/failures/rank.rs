//! Which line of a failed step says most about why. `docs/failures.md` explains the weights.
//!
//! ```text
//! warning: unused variable 'tray'             routine: no score
//! oven.c:14:9: error: 'gas' undeclared        labelled 4 + cause 2 + place 2, and near the end: the best
//! make: *** [Makefile:3: oven] Error 1        only passes the failure on: no score
//! ```

use foldhash::HashMap;

use super::evidence::Line;
use super::wording::{
    ADVICE, ANY_ALARM, BARE_LABEL, CAUSE, LABELLED, MENTION, NEGATIVE, PASSES_ON, PLACE, ROUTINE, STOPPED,
};
use crate::model::Level;
use crate::text::pattern::pattern;

/// Lines with a score that are at most so far apart tell one story, and are equally near the end.
const STORY_GAP: usize = 6;
/// Each doubling of the distance from the end costs a point, in units of so many lines.
const NEAR_THE_END: f32 = 50.0;
const LAST_WORDS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ranked {
    /// Its place among the lines.
    pub(super) index: usize,
    /// The place of the last line of its story.
    pub(super) story: usize,
    pub(super) severity: Severity,
    pub(super) score: f32,
}

/// The lines that may tell why, the best first. Of equals, the earliest: later errors tend to follow from it.
pub(super) fn rank(lines: &[Line<'_>]) -> Vec<Ranked> {
    let end = last_own_line(lines);
    let weigh = |(index, line): (usize, &Line<'_>)| {
        // Under a bare `Error:`, the next line is the error.
        let is_announced = index > 0 && lines[index - 1].text.ends_with(':') && BARE_LABEL.is_in(lines[index - 1].text);
        let line = if is_announced { &Line { level: Some(Level::Error), ..*line } } else { line };
        let severity = severity(line, index + LAST_WORDS > end);
        (severity.points > 0.0).then_some(Ranked { index, story: index, severity, score: severity.points })
    };
    let mut ranked: Vec<Ranked> = lines.iter().enumerate().filter_map(weigh).collect();

    let patterns: Vec<String> = ranked.iter().map(|line| pattern(start_of(lines[line.index].text))).collect();
    let mut repeats = HashMap::<&str, f32>::default();
    patterns.iter().for_each(|pattern| *repeats.entry(pattern).or_default() += 1.0);
    for (line, pattern) in ranked.iter_mut().zip(&patterns) {
        // What a step said again and again, it mostly survived. Twice is only a summary.
        line.score -= (repeats[pattern.as_str()] / 2.0).log2().clamp(0.0, 4.0) / 2.0;
    }
    for story in ranked.chunk_by_mut(|earlier, later| later.index - earlier.index <= STORY_GAP) {
        let story_end = story[story.len() - 1].index;
        // A program that logs one error after another closes with its verdict. Compilers, which label theirs, do not.
        if let [_, _, .., last] = story
            && lines[last.index].level >= Some(Level::Error)
            && !LABELLED.is_in(lines[last.index].text)
        {
            last.score += 0.75;
        }
        for line in story {
            line.story = story_end;
            // A compiler's list of errors is read from the top. Of any other long story, only the end is near.
            let is_listed = line.severity.has_place;
            let distance = end.saturating_sub(if is_listed { story_end } else { story_end.min(line.index + 30) });
            line.score -= (1.0 + distance as f32 / NEAR_THE_END).log2();
        }
    }
    ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
    ranked
}

/// The last line that is neither a wrapper's nor the trace of a shell.
pub(super) fn last_own_line(lines: &[Line<'_>]) -> usize {
    lines
        .iter()
        .rposition(|line| !PASSES_ON.is_in(line.text) && !ADVICE.is_in(line.text) && !line.text.starts_with('+'))
        .unwrap_or(0)
}

/// How a line speaks of a failure, wherever it stands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Severity {
    /// 0 if it does not.
    pub(super) points: f32,
    /// It has the level or the label of an error.
    pub(super) is_clear: bool,
    /// The CI system ended the step with it.
    pub(super) is_stop: bool,
    /// It starts with a place in a file.
    has_place: bool,
}

pub(super) fn severity(line: &Line<'_>, is_last_word: bool) -> Severity {
    let text = line.text;
    if !is_last_word && line.level < Some(Level::Error) && !ANY_ALARM.is_in(text) {
        return Severity::default();
    }
    let is_labelled = line.level >= Some(Level::Error) || LABELLED.is_in(text);
    let alarm = match line.level {
        Some(Level::Fatal) => 5.0,
        _ if is_labelled => 4.0,
        _ if MENTION.is_in(text) => 2.0,
        _ => 0.0,
    };
    // An error that wraps another tells more than either.
    let cause = [0.0, 2.0, 2.5][CAUSE.count_in(text)];
    let place = if PLACE.is_in(text) { 1.5 } else { 0.0 };
    let mut points: f32 = alarm + cause + place;
    if is_last_word && (points > 0.0 || NEGATIVE.is_in(text)) {
        points = points.max(1.0) + 0.5;
    }
    if (points > 0.0 || is_last_word) && STOPPED.is_in(text) {
        return Severity { points: 20.0, is_clear: true, is_stop: true, has_place: place > 0.0 };
    }
    let reads_as_routine = points > 0.0 && ROUTINE.is_in(text);
    if points == 0.0 || reads_as_routine && !is_labelled && place == 0.0 {
        return Severity::default();
    }
    if PASSES_ON.is_in(text) || cause == 0.0 && ADVICE.is_in(text) {
        return Severity::default();
    }
    let is_routine = reads_as_routine || matches!(line.level, Some(Level::Debug | Level::Info | Level::Warning));
    // A heading leaves it to the next line to say what happened.
    let is_heading = text.ends_with(':') && cause == 0.0;
    if is_routine || is_heading {
        points /= 2.0;
    }
    Severity { points, is_clear: is_labelled && !is_routine, is_stop: false, has_place: place > 0.0 }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(300)]
}
