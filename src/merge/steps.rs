//! A step is told of in ci-operator's console log, its JSON log, its step graph and junit_operator.xml.

use std::cmp::Reverse;

use twox_hash::XxHash3_64;

use crate::model::{Interval, Micros, SECOND, hints};

/// How far two reports of one moment lie apart.
const SLACK: u64 = 5 * SECOND as u64;
const PHASES: [&str; 3] = ["pre", "test", "post"];

struct Copy {
    name: u64,
    start: Option<Micros>,
    end: Option<Micros>,
    source: u32,
    index: u32,
    /// The greatest wins: timed and closed, then judged, then timed, then precise; among the untimed, failed.
    merit: [bool; 5],
    phase: Option<u8>,
    wins: bool,
}

impl Copy {
    /// Copies are sorted so that those without times come last.
    fn repeats(&self, earlier: &Copy) -> bool {
        let near = |a: Option<Micros>, b: Option<Micros>| a.zip(b).is_some_and(|(a, b)| a.abs_diff(b) <= SLACK);
        let is_near = near(self.start, earlier.start) || near(self.end, earlier.end);
        let is_same = self.start.is_none() || self.start == earlier.start || self.source != earlier.source && is_near;
        self.name == earlier.name && is_same
    }
}

#[derive(Default)]
pub(super) struct StepMerger {
    copies: Vec<Copy>,
    resolved: usize,
}

impl StepMerger {
    pub(super) fn observe(&mut self, source: u32, step: &Interval) {
        let name = step.attrs.get(hints::DESCRIPTION).or(step.name.as_deref()).unwrap_or_default();
        let status = step.attrs.get("status");
        let is_precise = step.duration_s.is_some_and(|seconds| seconds.fract() != 0.0);
        let is_timed = step.start_ts.is_some();
        self.copies.push(Copy {
            name: XxHash3_64::oneshot(name.as_bytes()),
            start: step.start_ts,
            end: step.end_ts,
            source,
            index: self.copies.len() as u32,
            merit: [
                step.end_ts.is_some(),
                status != Some("incomplete"),
                is_timed,
                status == Some("failed"),
                is_precise,
            ],
            phase: PHASES.iter().position(|phase| step.attrs.get("phase") == Some(phase)).map(|index| index as u8),
            wins: false,
        });
    }

    pub(super) fn decide(&mut self) {
        self.copies.sort_unstable_by_key(|copy| (copy.name, copy.start.is_none(), copy.start, copy.index));
        for copies in self.copies.chunk_by_mut(|earlier, copy| copy.repeats(earlier)) {
            let phase = copies.iter().find_map(|copy| copy.phase);
            let start = copies[0].start;
            if let Some(best) = copies.iter_mut().max_by_key(|copy| (copy.merit, Reverse(copy.index))) {
                (best.wins, best.phase, best.start) = (true, phase, best.start.or(start));
            }
        }
        self.copies.sort_unstable_by_key(|copy| copy.index);
    }

    pub(super) fn resolve(&mut self, _source: u32, mut step: Interval) -> Option<Interval> {
        self.resolved += 1;
        let copy = self.copies.get(self.resolved - 1).filter(|copy| copy.wins)?;
        if step.start_ts.is_none() {
            step.start_ts = copy.start;
            step.end_ts =
                copy.start.zip(step.duration_s).map(|(start, seconds)| start + crate::model::to_micros(seconds));
        }
        hints::remove(&mut step.attrs);
        step.attrs.extend(copy.phase.map(|phase| ("phase", PHASES[usize::from(phase)])));
        Some(step)
    }
}
