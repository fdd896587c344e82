//! `--last` and `--since`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Found;
use crate::display::counted;
use crate::model::Micros;
use crate::text::prow::build_order;

/// Which builds to take. By default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Choice {
    /// Only so many of each job, the newest.
    pub(crate) last: Option<usize>,
    /// Only those that started at this time or later.
    pub(crate) since: Option<Micros>,
}

impl Choice {
    pub(super) fn is_too_old(&self, start: Option<Micros>) -> bool {
        start.zip(self.since).is_some_and(|(start, since)| start < since)
    }

    /// Leaves the chosen runs, and those of which it cannot be told.
    pub(super) fn apply(&self, found: &mut Found) {
        let before = found.runs.len();
        found.runs.retain(|run| !self.is_too_old(run.facts.start_ts));
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        for run in found.runs.iter().filter(|run| run.facts.build_id.is_some() || run.facts.start_ts.is_some()) {
            by_job.entry(&run.facts.job).or_default().push(run);
        }
        let mut older = BTreeSet::new();
        for builds in by_job.values_mut() {
            builds.sort_by_key(|run| Reverse((run.facts.build_id.as_deref().map(build_order), run.facts.start_ts)));
            older.extend(builds.iter().skip(self.last.unwrap_or(usize::MAX)).map(|run| run.name.clone()));
        }
        found.runs.retain(|run| !older.contains(&run.name));
        found.passed_over += (before - found.runs.len()) as u64;

        let mut unknown = found.runs.iter().filter(|run| {
            run.facts.start_ts.is_none()
                && (self.since.is_some() || self.last.is_some() && run.facts.build_id.is_none())
        });
        if let Some(first) = unknown.next() {
            let note = match unknown.count() as u64 {
                0 => format!("kept {}, which has no start time", first.name),
                more => format!("kept {} and {} with no start time", first.name, counted(more, "more run")),
            };
            found.notes.push(note);
        }
    }
}
