//! Parts never change, so rows are dropped, and small parts joined, by writing new parts in their place.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::layout::Layer;
use super::manifest::{Part, RowRange};
use super::parquet::Stretch;
use super::part_writer::{PartWriter, Place, StagedPart};
use super::pool::{Pool, Worker};
use super::transaction::Transaction;
use crate::schema::Table;

const SMALL_PART_BYTES: u64 = 1 << 20;
/// This many small parts in a row are joined.
const JOINED_PARTS: usize = 16;

/// Which of a run's rows in a part stay.
#[derive(Clone, Copy)]
pub(crate) enum Keep<'a> {
    All,
    Nothing,
    AllBut(&'a HashSet<String>),
}

impl Keep<'_> {
    fn keeps(self, source: Option<&str>) -> bool {
        match self {
            Keep::All => true,
            Keep::Nothing => false,
            Keep::AllBut(sources) => source.is_none_or(|source| !sources.contains(source)),
        }
    }
}

impl Transaction {
    /// Drops single rows. No part may have been replaced since they were located.
    pub(crate) fn drop_rows<'a>(&mut self, pool: Pool<'_>, ranges: impl Iterator<Item = &'a RowRange>) -> Result<()> {
        let mut by_part = HashMap::<&str, Vec<&RowRange>>::new();
        ranges.for_each(|range| by_part.entry(&range.part).or_default().push(range));
        let with_ranges = |part| Some((part, by_part.get(Part::path(part).as_str())?));
        let touched: Vec<_> = self.manifest.parts.iter().filter_map(with_ranges).collect();
        let outcomes = pool.run(&touched, |_, &(part, ranges), worker| {
            if ranges.iter().map(|range| range.rows.len() as u64).sum::<u64>() == part.rows {
                return Ok((vec![part.file.clone()], Vec::new()));
            }
            let (reader, mut writer) = (self.reader(part)?, self.successor(part, worker));
            for group in reader.groups() {
                let batch = reader.rows(group).with_context(|| self.layout.damaged(part))?;
                let mut stays = vec![true; batch.num_rows()];
                for range in ranges.iter().filter(|range| range.group == group) {
                    stays[range.rows.clone()].fill(false);
                }
                writer.copy(&batch, (0..batch.num_rows()).filter(|row| stays[*row]))?;
            }
            Ok((vec![part.file.clone()], writer.finish()?))
        })?;
        self.replace(outcomes);
        Ok(())
    }

    /// Drops rows, as `keep` says for each part and run. A part that loses all its runs is not read, and may be damaged.
    pub(crate) fn retain<'a>(&mut self, pool: Pool<'_>, keep: impl Fn(&Part, &str) -> Keep<'a> + Sync) -> Result<()> {
        let names: HashMap<_, _> = self.manifest.runs.iter().map(|(name, entry)| (entry.id, name.as_str())).collect();
        let verdicts = |part: &Part| -> Vec<_> {
            part.runs.iter().filter_map(|id| names.get(id)).map(|run| keep(part, run)).collect()
        };
        let is_touched = |part: &&Part| verdicts(part).iter().any(|verdict| !matches!(verdict, Keep::All));
        let touched: Vec<&Part> = self.manifest.parts.iter().filter(is_touched).collect();
        let outcomes = pool.run(&touched, |_, &part, worker| {
            let successors = if verdicts(part).iter().all(|verdict| matches!(verdict, Keep::Nothing)) {
                Some(Vec::new())
            } else {
                self.filter(part, worker, |stretch| keep(part, &stretch.run).keeps(stretch.source.as_deref()))?
            };
            Ok(successors.map(|successors| (vec![part.file.clone()], successors)))
        })?;
        self.replace(outcomes.into_iter().flatten());
        Ok(())
    }

    /// The successor of a part, if it has rows left; `None` if it loses no row.
    fn filter(
        &self,
        part: &Part,
        worker: &Worker<'_>,
        keeps: impl Fn(&Stretch) -> bool,
    ) -> Result<Option<Vec<StagedPart>>> {
        let groups = self.stretches(part)?;
        if groups.iter().flatten().all(&keeps) {
            return Ok(None);
        }
        let (reader, mut writer) = (self.reader(part)?, self.successor(part, worker));
        for (group, stretches) in groups.iter().enumerate().filter(|(_, stretches)| stretches.iter().any(&keeps)) {
            let batch = reader.rows(group).with_context(|| self.layout.damaged(part))?;
            let kept = stretches.iter().filter(|stretch| keeps(stretch));
            writer.copy(&batch, kept.flat_map(|stretch| stretch.rows.clone()))?;
        }
        writer.finish().map(Some)
    }

    /// Joins the small parts that earlier commits left, so that many small ingests make few files.
    pub(crate) fn compact(&mut self, pool: Pool<'_>) -> Result<()> {
        let is_small =
            |part: &Part| part.bytes < SMALL_PART_BYTES && part.name().sequence() < Some(self.manifest.commit);
        let mut batches = Vec::new();
        for (table, layer) in Table::ALL.into_iter().flat_map(|table| [(table, Layer::Source), (table, Layer::Run)]) {
            let parts: Vec<&Part> = self.manifest.parts_of(table, None).filter(|part| part.layer() == layer).collect();
            let neighbours = parts.split(|part| !is_small(part)).flat_map(|small| small.chunks_exact(JOINED_PARTS));
            batches.extend(neighbours.map(<[_]>::to_vec));
        }
        // A damaged part stays as it is, for `verify` to name; it is no reason to refuse new logs.
        let joined = pool.run(&batches, |_, parts, worker| Ok(self.join(parts, worker).ok()))?;
        self.replace(joined.into_iter().flatten());
        Ok(())
    }

    pub(super) fn join(&self, parts: &[&Part], worker: &Worker<'_>) -> Result<(Vec<String>, Vec<StagedPart>)> {
        // A source's own rows must stay ahead of those that merging gave it.
        let heir = if parts[0].layer() == Layer::Source { parts[0] } else { parts[parts.len() - 1] };
        let mut writer = self.successor(heir, worker);
        for part in parts {
            let reader = self.reader(part)?;
            for group in reader.groups() {
                let batch = reader.rows(group)?;
                writer.copy(&batch, 0..batch.num_rows())?;
            }
        }
        Ok((parts.iter().map(|part| part.file.clone()).collect(), writer.finish()?))
    }

    pub(super) fn successor<'a>(&self, part: &Part, worker: &'a Worker<'a>) -> PartWriter<'a> {
        let name = part.name();
        PartWriter::new(self.destination(part.table, name.layer, Place::Inherited(name.place.to_owned())), worker)
    }

    /// Takes pairs of files to drop and their successors.
    pub(super) fn replace(&mut self, changes: impl IntoIterator<Item = (Vec<String>, Vec<StagedPart>)>) {
        let (dropped, successors): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
        let dropped: HashSet<String> = dropped.into_iter().flatten().collect();
        self.manifest.parts.retain(|part| !dropped.contains(&part.file));
        self.add(successors.into_iter().flatten());
    }
}
