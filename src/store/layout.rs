//! Where everything lies in a store.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};

use super::index::{INDEX_FOLDER, index_file};
use super::manifest::{MANIFEST_FILE, Manifest, Part, table_folder};
use crate::error::ErrorKind::{DamagedStore, NoStore};
use crate::schema::Table;

/// What file systems and version control leave in a folder that is otherwise empty.
const HARMLESS_ENTRIES: [&str; 4] = ["lost+found", ".DS_Store", ".gitignore", ".gitkeep"];

/// When a part's rows go out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layer {
    /// Rows that one source gave. They last until that source is read again.
    Source,
    /// Rows made from all the sources of a run. They are made anew when the run changes.
    Run,
}

/// `PLACE-LAYER-UNIQUE.parquet`. Sorting a table's parts by name puts the rows of each source in order.
pub(super) struct PartName<'a> {
    pub(super) place: &'a str,
    pub(super) layer: Layer,
}

impl PartName<'_> {
    /// The place of the `index`th part that the `slot`th task of a commit writes.
    pub(super) fn place(sequence: u64, slot: usize, index: usize) -> String {
        format!("{sequence:08}_{slot:06}_{index:04}")
    }

    pub(super) fn parse(file: &str) -> Option<PartName<'_>> {
        let mut fields = file.strip_suffix(".parquet").filter(|stem| !stem.contains(['/', '\\']))?.split('-');
        let (place, layer) = (fields.next()?, fields.next()?);
        let layer = [Layer::Source, Layer::Run].into_iter().find(|known| known.tag() == layer)?;
        Some(PartName { place, layer })
    }

    pub(super) fn sequence(&self) -> Option<u64> {
        self.place.split('_').next()?.parse().ok()
    }

    /// A file name that no part has had before.
    pub(super) fn unique(&self) -> String {
        let unique = RandomState::new().hash_one((SystemTime::now(), std::process::id()));
        format!("{}-{}-{unique:016x}.parquet", self.place, self.layer.tag())
    }
}

impl Layer {
    fn tag(self) -> &'static str {
        match self {
            Layer::Source => "source",
            Layer::Run => "run",
        }
    }
}

impl Part {
    pub(super) fn name(&self) -> PartName<'_> {
        PartName::parse(&self.file).unwrap_or(PartName { place: "", layer: Layer::Source })
    }

    pub(crate) fn layer(&self) -> Layer {
        self.name().layer
    }

    /// Whether its rows come from merging reports, and not from the ledger, from other tables or straight from a source.
    pub(crate) fn holds_merged_rows(&self) -> bool {
        self.layer() == Layer::Run
            && !matches!(self.table, Table::Runs | Table::Sources | Table::Ledger | Table::Failures)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) root: PathBuf,
}

impl Layout {
    pub(super) fn new(root: &Path) -> Layout {
        Layout { root: root.to_owned() }
    }

    pub(super) fn manifest(&self) -> PathBuf {
        self.root.join(MANIFEST_FILE)
    }

    pub(super) fn table(&self, table: Table) -> PathBuf {
        self.root.join(table_folder(table))
    }

    pub(super) fn private(&self) -> PathBuf {
        self.root.join("private")
    }

    pub(super) fn writer_lock(&self) -> PathBuf {
        self.private().join("writer.lock")
    }

    pub(super) fn readers_lock(&self) -> PathBuf {
        self.private().join("readers.lock")
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.private().join("journal.json")
    }

    /// Files of a commit that has not happened yet.
    pub(super) fn staging(&self) -> PathBuf {
        self.private().join("staging")
    }

    pub(super) fn staged_manifest(&self) -> PathBuf {
        self.staging().join(MANIFEST_FILE)
    }

    /// Parts that are no longer live, kept while a reader may need them.
    pub(super) fn retired(&self) -> PathBuf {
        self.private().join("retired")
    }

    pub(super) fn indexes(&self) -> PathBuf {
        self.root.join(INDEX_FOLDER)
    }

    pub(super) fn index(&self, part_file: &str) -> PathBuf {
        self.indexes().join(index_file(part_file))
    }

    /// What a repair took out of the store. Only the user deletes these.
    pub(super) fn set_aside(&self) -> PathBuf {
        self.private().join("set-aside")
    }

    pub(super) fn part(&self, part: &Part) -> PathBuf {
        self.table(part.table).join(&part.file)
    }

    /// Opens a part in its table's folder, or else in `fallback`.
    pub(super) fn open_part(&self, part: &Part, fallback: &Path) -> Result<File> {
        let opened = match File::open(self.part(part)) {
            Err(error) if error.kind() == ErrorKind::NotFound => File::open(fallback.join(&part.file)),
            opened => opened,
        };
        let file = opened.map_err(|error| match error.kind() {
            ErrorKind::NotFound => DamagedStore.error(self.damaged(part)),
            _ => anyhow!(error).context(format!("cannot read {}", self.part(part).display())),
        })?;
        ensure!(file.metadata()?.len() == part.bytes, DamagedStore.message(self.damaged(part)));
        Ok(file)
    }

    pub(super) fn damaged(&self, part: &Part) -> String {
        format!(
            "the part {} is damaged or missing: restore it from a copy, or run `logquet verify --repair` and ingest the logs again",
            self.part(part).display()
        )
    }

    /// `None` if there is none.
    pub(super) fn read_manifest(&self) -> Result<Option<Manifest>> {
        match std::fs::read(self.manifest()) {
            Ok(json) => Manifest::parse(&json, &self.root.display().to_string()).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(_) if self.root.is_file() => Err(self.not_a_store("is a file")),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", self.manifest().display())),
        }
    }

    /// The Parquet files in the tables' folders, live or not.
    pub(super) fn parquet_files(&self) -> Result<Vec<(Table, String)>> {
        let mut files = Vec::new();
        for table in Table::ALL {
            let names = entries(&self.table(table))?.into_iter().filter(|name| name.ends_with(".parquet"));
            files.extend(names.map(|name| (table, name)));
        }
        Ok(files)
    }

    /// For a folder without a manifest: refuses one that has files, unless a writer has begun to make it a store.
    pub(super) fn refuse_foreign_files(&self) -> Result<()> {
        let is_foreign = |name: &String| match name.as_str() {
            "private" => entries(&self.private()).is_ok_and(|inside| !inside.is_empty()),
            name => !HARMLESS_ENTRIES.contains(&name),
        };
        if !entries(&self.root)?.iter().any(is_foreign) || self.writer_lock().exists() {
            Ok(())
        } else if self.table(Table::Ledger).is_dir() {
            Err(self.lost_manifest())
        } else {
            Err(self.not_a_store("holds other files"))
        }
    }

    pub(super) fn lost_manifest(&self) -> anyhow::Error {
        DamagedStore.error(format!(
            "the store {} has lost its {MANIFEST_FILE}; nothing was changed, and `logquet verify --repair` rebuilds it",
            self.root.display()
        ))
    }

    pub(super) fn not_a_store(&self, reason: &str) -> anyhow::Error {
        NoStore.error(format!(
            "{} is not a logquet store, and {reason}: name a new or empty folder with --store",
            self.root.display()
        ))
    }

    pub(super) fn absent(&self) -> anyhow::Error {
        NoStore.error(format!("there is no store at {}: `logquet ingest PATH...` makes one", self.root.display()))
    }
}

/// The names in a folder, sorted; none if it does not exist.
pub(super) fn entries(folder: &Path) -> Result<Vec<String>> {
    let listed = std::fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect::<io::Result<Vec<_>>>()
    });
    match listed {
        Ok(mut names) => {
            names.sort();
            Ok(names)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot list {}", folder.display())),
    }
}
