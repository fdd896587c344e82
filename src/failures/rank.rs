//! Which line of a failed step says most about why. `docs/failures.md` explains the weights.
//!
//! ```text
//! warning: unused variable 'tray'             routine: no score
//! oven.c:14:9: error: 'gas' undeclared        labelled 4 + cause 2 + place 2, and near the end: the best
//! make: *** [Makefile:3: oven] Error 1        only passes the failure on: no score
//! ```

use std::collections::HashMap;

use super::evidence::Line;
use super::wording::{CAUSE, LABELLED, MENTION, NEGATIVE, PASSES_ON, PLACE, ROUTINE, STOPPED};
use crate::model::Level;
use crate::text::pattern::pattern;

/// Lines with a score that are at most so far apart tell one story, and are equally near the end.
const STORY_GAP: usize = 6;
/// Each doubling of the distance from the end costs a point, in units of so many lines.
const NEAR_THE_END: f32 = 20.0;
const LAST_WORDS: usize = 3;
pub(super) const STOPPED_SCORE: f32 = 20.0;
/// From this severity on, a line is an error beyond doubt.
pub(super) const CLEAR_SEVERITY: f32 = 4.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ranked {
    /// Its place among the lines.
    pub(super) index: usize,
    pub(super) severity: f32,
    pub(super) score: f32,
}

/// The lines that may tell why, the best first. Of equals, the earliest: later errors tend to follow from it.
pub(super) fn rank(lines: &[Line<'_>]) -> Vec<Ranked> {
    let is_own = |line: &Line<'_>| !PASSES_ON.is_in(line.text) && !line.text.starts_with('+');
    let end = lines.iter().rposition(is_own).unwrap_or(0);
    let weigh = |(index, line): (usize, &Line<'_>)| {
        let severity = severity(line, index + LAST_WORDS > end);
        (severity > 0.0).then_some(Ranked { index, severity, score: severity })
    };
    let mut ranked: Vec<Ranked> = lines.iter().enumerate().filter_map(weigh).collect();

    let patterns: Vec<String> = ranked.iter().map(|line| pattern(start_of(lines[line.index].text))).collect();
    let mut repeats = HashMap::<&str, f32>::new();
    patterns.iter().for_each(|pattern| *repeats.entry(pattern).or_default() += 1.0);
    for (line, pattern) in ranked.iter_mut().zip(&patterns) {
        // What a step said again and again, it mostly survived. Twice is only a summary.
        line.score -= (repeats[pattern.as_str()] / 2.0).log2().clamp(0.0, 4.0) / 2.0;
    }
    for story in ranked.chunk_by_mut(|earlier, later| later.index - earlier.index <= STORY_GAP) {
        let story_end = story[story.len() - 1].index;
        for line in story {
            // In a story of many screens, only the last is near the end.
            let distance = end.saturating_sub(story_end.min(line.index + 30));
            line.score -= (1.0 + distance as f32 / NEAR_THE_END).log2();
        }
    }
    ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
    ranked
}

/// How strongly a line speaks of a failure, wherever it stands; 0 if it does not.
pub(super) fn severity(line: &Line<'_>, is_last_word: bool) -> f32 {
    let text = line.text;
    let alarm = match line.level {
        Some(Level::Fatal) => 5.0,
        Some(Level::Error) => 4.0,
        _ if LABELLED.is_in(text) => 4.0,
        _ if MENTION.is_in(text) => 2.0,
        _ => 0.0,
    };
    let cause = if CAUSE.is_in(text) { 2.0 } else { 0.0 };
    let place = if PLACE.is_in(text) { 1.5 } else { 0.0 };
    let mut points: f32 = alarm + cause + place;
    if points == 0.0 && is_last_word && NEGATIVE.is_in(text) {
        points = 1.5;
    }
    if (points > 0.0 || is_last_word) && STOPPED.is_in(text) {
        return STOPPED_SCORE;
    }
    if points == 0.0 || PASSES_ON.is_in(text) {
        return 0.0;
    }
    let is_calm = matches!(line.level, Some(Level::Debug | Level::Info | Level::Warning));
    if ROUTINE.is_in(text) && alarm < 4.0 {
        0.0
    } else if is_calm || ROUTINE.is_in(text) {
        points / 2.0
    } else {
        points
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(300)]
}
