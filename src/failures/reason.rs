//! The lines of a failed step into its reasons.

use super::evidence::{Line, visible};
use super::excerpt::{self, MAX_LINES, telling_part};
use super::rank::{Ranked, rank};
use super::signature::shape;
use super::wording::PASSES_ON;
use crate::model::Micros;

/// Only so many of a step's last lines are ranked.
pub(super) const RANKED_LINES: usize = 5_000;
const MAX_REASONS: usize = 3;
/// A further reason may score so much less than the best.
const RUNNER_UP_MARGIN: f32 = 4.5;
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

    pub(super) fn has_cause(&self) -> bool {
        self.rank.is_some()
    }

    pub(super) fn is_clear(&self) -> bool {
        self.rank.is_some_and(|rank| rank.severity.is_clear)
    }

    /// Whether the CI system ended the step.
    pub(super) fn is_stop(&self) -> bool {
        self.rank.is_some_and(|rank| rank.severity.is_stop)
    }
}

/// The best reason among these lines, then other clear errors that stand apart from it. Empty only if the lines are.
pub(super) fn reasons(source: &str, lines: &[Line<'_>]) -> Vec<Reason> {
    let lines = visible(&lines[lines.len().saturating_sub(RANKED_LINES)..]);
    let ranked = rank(&lines);
    let Some(best) = ranked.first() else { return Vec::from_iter(without_cause(source, &lines)) };
    let mut reasons = Vec::<Reason>::new();
    let mut shown = Vec::new();
    let mut shapes = Vec::new();
    let is_stop = best.severity.is_stop;
    let is_rival = |line: &&Ranked| {
        line.story != best.story && line.severity.is_clear && line.score >= best.score - RUNNER_UP_MARGIN
    };
    let mut stories = Vec::new();
    for candidate in [best].into_iter().chain(ranked[1..].iter().filter(is_rival)) {
        let line = &lines[candidate.index];
        if reasons.len() == MAX_REASONS || shown.contains(&line.text) || stories.contains(&candidate.story) {
            continue;
        }
        let shape = shape(telling_part(line.text));
        if shapes.contains(&shape) {
            continue;
        }
        let around = match is_stop {
            // What the step was doing matters more than how it took the signal.
            true => lines[candidate.index.saturating_sub(LAST_LINES)..=candidate.index].to_vec(),
            false if reasons.is_empty() => excerpt::with_ending(&lines, candidate, &ranked),
            false => lines[excerpt::window(&lines, candidate.index, &ranked, LAST_LINES)].to_vec(),
        };
        reasons.push(Reason { rank: Some(*candidate), ..Reason::at(source, line, &around) });
        shapes.push(shape);
        stories.push(candidate.story);
        shown.extend(around.iter().map(|line| line.text));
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
