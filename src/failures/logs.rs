//! The stored logs of a run, read on demand: most of them have no bearing on why it failed.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use super::evidence::{Line, lines_of_records};
use crate::model::Level;
use crate::store::{Location, RunRows, StoredColumn};

/// Of a log with more text than this, only the end is read.
const MAX_LOG_BYTES: usize = 64 << 20;
/// So many of a log's last records tell what kind of log it is.
const TELLING_RECORDS: usize = 5;
/// Formats that only services and monitors write.
const SERVICE_FORMATS: [&str; 7] = ["klog", "monitor", "audit", "kube_event", "zap", "capnslog", "journal"];

pub(super) struct Logs<'a, 'p> {
    rows: &'a RunRows<'p>,
    by_source: BTreeMap<&'a str, Vec<&'a Location<'p>>>,
}

/// The last records of a source.
#[derive(Default)]
pub(super) struct Log {
    pub(super) source: String,
    stretches: Vec<Stretch>,
}

/// Neighbouring records, in the columns of their row group.
struct Stretch {
    rows: Range<usize>,
    lines: StoredColumn,
    times: StoredColumn,
    levels: StoredColumn,
    formats: StoredColumn,
    messages: StoredColumn,
}

impl<'a, 'p> Logs<'a, 'p> {
    pub(super) fn new(rows: &'a RunRows<'p>, events: &'a [Location<'p>]) -> Logs<'a, 'p> {
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        events.iter().for_each(|location| by_source.entry(location.source.as_str()).or_default().push(location));
        Logs { rows, by_source }
    }

    /// The sources that have records, sorted.
    pub(super) fn sources(&self) -> Vec<&'a str> {
        self.by_source.keys().copied().collect()
    }

    /// Whether a source may be the output of a job or a program that died, as far as can be told without its text.
    pub(super) fn may_tell_of_failure(&self, source: &str) -> Result<bool> {
        let Some(location) = self.by_source.get(source).and_then(|locations| locations.last()) else {
            return Ok(false);
        };
        let group = self.rows.group(location)?;
        // Among the logs of a cluster, a container that died says nothing of the run.
        if self.by_source.len() > 1 && group.column("component")?.text(location.rows.end - 1).is_some() {
            return Ok(false);
        }
        let (levels, formats) = (group.column("level")?, group.column("format")?);
        let is_routine = |row: usize| {
            levels.text(row) != Some("fatal")
                && formats.text(row).is_some_and(|format| SERVICE_FORMATS.contains(&format))
        };
        Ok(!location.rows.clone().rev().take(TELLING_RECORDS).all(is_routine))
    }

    /// At most so many of its last records.
    pub(super) fn tail(&self, source: &str, mut wanted: usize) -> Result<Log> {
        let mut stretches = Vec::<Stretch>::new();
        let mut bytes = 0;
        for location in self.by_source.get(source).into_iter().flatten().rev() {
            bytes += stretches.last().filter(|_| wanted > 0).map_or(0, Stretch::bytes);
            if wanted == 0 || bytes > MAX_LOG_BYTES {
                break;
            }
            let group = self.rows.group(location)?;
            let rows = location.rows.end - location.rows.len().min(wanted)..location.rows.end;
            wanted -= rows.len();
            stretches.push(Stretch {
                rows,
                lines: group.column("line")?,
                times: group.column("ts")?,
                levels: group.column("level")?,
                formats: group.column("format")?,
                messages: group.column("message")?,
            });
        }
        stretches.reverse();
        Ok(Log { source: source.to_owned(), stretches })
    }
}

impl Log {
    pub(super) fn lines(&self) -> Vec<Line<'_>> {
        let count = self.stretches.iter().map(|stretch| stretch.rows.len()).sum();
        lines_of_records(count, self.stretches.iter().flat_map(Stretch::records))
    }
}

impl Stretch {
    fn bytes(&self) -> usize {
        self.messages.texts_of(self.rows.clone()).map(str::len).sum()
    }

    fn records(&self) -> impl Iterator<Item = Line<'_>> {
        let rows = || self.rows.clone();
        let places = self.lines.integers_of(rows()).zip(self.times.integers_of(rows()));
        let kinds = self.levels.texts_of(rows()).zip(self.formats.texts_of(rows()));
        places.zip(kinds).zip(self.messages.texts_of(rows())).map(|(((number, ts), (level, format)), text)| Line {
            number: number.unwrap_or(1) as u64,
            ts,
            level: Level::from_lowercase(level.as_bytes()),
            is_ci_operators: format == "ci_operator",
            text,
        })
    }
}
