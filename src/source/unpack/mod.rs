//! Takes compression and archives apart as they stream by.

mod codec;
mod stream;
mod tar;
#[cfg(test)]
mod tests;
mod zip;

use std::io::Read;

use anyhow::Result;

pub(super) use self::codec::Allowance;
use self::codec::{Container, Peeled, peel};
use self::stream::{BUFFER_BYTES, Exactly, Stream, drain, explain, skip_zeros};
pub(super) use self::stream::{Reader, damage};
use super::{Content, names};
use crate::model::{Micros, SourceStatus};

/// 1980, the earliest time that zip can state. Reproducible builds write that or 1970, and mean nothing by it.
const EARLIEST_REAL_TIME: Micros = 315_705_600_000_000;

/// One entry of an archive.
struct Entry<'a> {
    name: String,
    modified: Option<Micros>,
    body: Body<'a>,
}

enum Body<'a> {
    Bytes {
        reader: &'a mut (dyn Read + Send),
        packed_size: Option<u64>,
    },
    Skipped(String),
    Failed(String),
    /// A folder, or a record of the archive's own.
    Nothing,
}

/// A file, be it a member of an archive or not.
#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    /// The path of a member starts with that of its archive.
    pub(super) path: &'a str,
    pub(super) modified: Micros,
    /// Where the entry that holds it starts in the outermost archive.
    pub(super) offset: Option<u64>,
}

pub(super) trait Visitor {
    /// Whether to look at this member at all.
    fn wants(&mut self, _path: &str) -> bool {
        true
    }

    fn file(&mut self, file: File<'_>, content: Content<'_>) -> Result<()>;

    /// Follows the archive's members.
    fn archive(&mut self, file: File<'_>, members: u64, damage: Option<String>) -> Result<()>;
}

/// Shows `visitor` the file, or all that it holds. The only errors are the visitor's.
pub(super) fn walk(file: File<'_>, packed: Reader<'_>, allowance: Allowance, visitor: &mut dyn Visitor) -> Result<()> {
    match peel(packed, allowance).map(Archive::of) {
        Ok(Ok(mut archive)) => archive.walk(file, u64::MAX, visitor),
        Ok(Err(plain)) if plain.is_apple_double && file.offset.is_some() => Ok(()),
        Ok(Err(mut plain)) => visitor.file(file, Content::Bytes(&mut plain.reader)),
        Err(error) => visitor.file(file, Content::failed(error)),
    }
}

/// An open archive, between two of its entries.
pub(super) struct Archive<'a> {
    stream: Stream<Reader<'a>>,
    container: Container,
    allowance: Allowance,
    has_ended: bool,
}

impl<'a> Archive<'a> {
    pub(super) fn open(packed: Reader<'a>, allowance: Allowance) -> Option<Self> {
        Archive::of(peel(packed, allowance).ok()?).ok()
    }

    fn of(peeled: Peeled<'a>) -> Result<Self, Peeled<'a>> {
        let Some(container) = peeled.container else { return Err(peeled) };
        Ok(Archive { stream: Stream::new(peeled.reader), container, allowance: peeled.allowance, has_ended: false })
    }

    pub(super) fn offset(&self) -> u64 {
        self.stream.offset()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Says whether the archive is that long.
    pub(super) fn skip_to(&mut self, offset: u64) -> bool {
        let distance = offset.saturating_sub(self.offset());
        drain(&mut self.stream.by_ref().take(distance)).is_ok() && self.offset() == offset
    }

    /// Goes on up to the entry that starts at offset `last`. Only a walk that meets the end reports the archive itself.
    pub(super) fn walk(&mut self, file: File<'_>, last: u64, visitor: &mut dyn Visitor) -> Result<()> {
        let mut members = 0;
        while self.stream.offset() <= last {
            let offset = file.offset.or(Some(self.stream.offset()));
            let mut outcome = Ok(());
            let take = |entry: Entry<'_>| {
                members += u64::from(!matches!(entry.body, Body::Nothing));
                outcome = walk_entry(File { offset, ..file }, entry, &self.allowance, visitor);
            };
            let (format, step) = match self.container {
                Container::Tar => ("tar", tar::next(&mut self.stream, take)),
                Container::Zip => ("zip", zip::next(&mut self.stream, &self.allowance, take)),
            };
            outcome?;
            if !matches!(step, Ok(true)) {
                self.has_ended = true;
                return visitor.archive(file, members, step.err().map(|error| explain(format, &error)));
            }
        }
        Ok(())
    }
}

fn walk_entry(archive: File<'_>, entry: Entry<'_>, allowance: &Allowance, visitor: &mut dyn Visitor) -> Result<()> {
    let path = names::join(archive.path, &entry.name);
    let modified = entry.modified.filter(|time| *time >= EARLIEST_REAL_TIME).unwrap_or(archive.modified);
    let file = File { path: &path, modified, offset: archive.offset };
    match entry.body {
        Body::Nothing => Ok(()),
        _ if !visitor.wants(&path) => Ok(()),
        Body::Bytes { reader, packed_size } => walk(file, Box::new(reader), allowance.for_member(packed_size), visitor),
        Body::Skipped(note) => visitor.file(file, Content::Note { status: SourceStatus::Skipped, note }),
        Body::Failed(note) => visitor.file(file, Content::failed(note)),
    }
}
