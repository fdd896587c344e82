//! The lines of a failed step into its reasons.

use std::ops::Range;

use super::evidence::{Line, visible};
use super::excerpt::{self, MAX_LINES, telling_part};
use super::rank::{CLEAR_SEVERITY, Ranked, STOPPED_SCORE, rank};
use super::signature::shape;
use super::wording::PASSES_ON;
use crate::model::Micros;

/// Only so many of a step's last lines are ranked.
pub(super) const RANKED_LINES: usize = 5_000;
const MAX_REASONS: usize = 3;
/// A further reason may score so much less than the best.
const RUNNER_UP_MARGIN: f32 = 3.0;
const LAST_LINES: usize = 20;

/// A line that is offered as the reason, with the lines around it.
#[derive(Clone, Debug, Default)]
pub(super) struct Reason {
    pub(super) source: Option<String>,
    pub(super) line: Option<u64>,
    pub(super) ts: Option<Micros>,
    pub(super) message: Option<String>,
    pub(super) excerpt: Option<String>,
    /// `None` if no line tells a cause, and the message only says that something failed.
    pub(super) rank: Option<Ranked>,
}

impl Reason {
    pub(super) fn at(source: &str, line: &Line<'_>, around: &[Line<'_>]) -> Reason {
        let message = telling_part(line.text);
        Reason {
            source: Some(source.to_owned()),
            line: Some(line.number),
            ts: line.ts,
            message: Some(message.to_owned()),
            excerpt: excerpt::text_of(around, message),
            rank: None,
        }
    }

    pub(super) fn score(&self) -> f32 {
        self.rank.map_or(f32::MIN, |rank| rank.score)
    }

    pub(super) fn is_clear(&self) -> bool {
        self.rank.is_some_and(|rank| rank.severity >= CLEAR_SEVERITY)
    }

    /// Whether the CI system ended the step.
    pub(super) fn is_stop(&self) -> bool {
        self.rank.is_some_and(|rank| rank.severity >= STOPPED_SCORE)
    }
}

/// The best reason among these lines, then other clear errors that stand apart from it. Empty only if the lines are.
pub(super) fn reasons(source: &str, lines: &[Line<'_>]) -> Vec<Reason> {
    let lines = visible(&lines[lines.len().saturating_sub(RANKED_LINES)..]);
    let ranked = rank(&lines);
    let Some(best) = ranked.first() else { return Vec::from_iter(without_cause(source, &lines)) };
    let mut reasons = Vec::<Reason>::new();
    let mut shown = Vec::<Range<usize>>::new();
    let mut shapes = Vec::new();
    let is_stop = best.severity >= STOPPED_SCORE;
    let is_rival = |line: &&Ranked| line.severity >= CLEAR_SEVERITY && line.score >= best.score - RUNNER_UP_MARGIN;
    for candidate in [best].into_iter().chain(ranked[1..].iter().filter(is_rival)) {
        let line = &lines[candidate.index];
        if reasons.len() == MAX_REASONS || shown.iter().any(|window| window.contains(&candidate.index)) {
            continue;
        }
        let shape = shape(telling_part(line.text));
        if shapes.contains(&shape) {
            continue;
        }
        let window = match is_stop {
            // What the step was doing matters more than how it took the signal.
            true => candidate.index.saturating_sub(LAST_LINES)..candidate.index + 1,
            false => excerpt::window(&lines, candidate.index, &ranked),
        };
        reasons.push(Reason { rank: Some(*candidate), ..Reason::at(source, line, &lines[window.clone()]) });
        shapes.push(shape);
        shown.push(window);
        if is_stop {
            break;
        }
    }
    reasons
}

/// The first of the wrappers that end the lines, if there are any, and the last lines as they are.
fn without_cause(source: &str, lines: &[Line<'_>]) -> Option<Reason> {
    let last_lines = &lines[lines.len().saturating_sub(MAX_LINES)..];
    let last = last_lines.last()?;
    Some(match last_lines.iter().find(|line| PASSES_ON.is_in(line.text)) {
        Some(wrapper) => Reason::at(source, wrapper, last_lines),
        None => Reason { message: None, ..Reason::at(source, last, last_lines) },
    })
}
