//! The members of a tar stream.

use std::io::{self, BufRead, Read};

use tar::{Archive, EntryType, Header};

use super::{Body, Entry, Exactly, Stream, drain, skip_zeros};
use crate::model::SECOND;
use crate::source::names;

pub(super) const BLOCK: usize = 512;
/// Long names and extended attributes are read into memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const CHECKSUM: std::ops::Range<usize> = 148..156;

/// Told by the checksum, since the oldest format has no magic word.
pub(super) fn is_header(block: &[u8]) -> bool {
    let counted = |(at, byte): (usize, &u8)| u32::from(if CHECKSUM.contains(&at) { b' ' } else { *byte });
    block.len() == BLOCK
        && block.contains(&0)
        && Header::from_byte_slice(block)
            .cksum()
            .is_ok_and(|sum| sum == block.iter().enumerate().map(counted).sum::<u32>())
}

/// Hands the next entry to `take`. False at the end of the archive.
pub(super) fn next(stream: &mut Stream<impl Read + Send>, take: impl FnOnce(Entry<'_>)) -> io::Result<bool> {
    // Zeros end an archive, but another may be joined to it.
    let zeros = skip_zeros(stream)?;
    if stream.fill_buf()?.is_empty() {
        return if zeros >= BLOCK as u64 { Ok(false) } else { Err(io::ErrorKind::UnexpectedEof.into()) };
    }
    let header = read_header(stream).or_else(|error| {
        Err(if stream.fill_buf()?.is_empty() { io::ErrorKind::UnexpectedEof.into() } else { error })
    })?;
    let mut data = Exactly::new(&mut *stream, header.size, "tar");
    let body = match header.kind {
        EntryType::Directory | EntryType::XGlobalHeader => Body::Nothing,
        _ if header.name.ends_with(b"/") || header.kind.as_byte() == b'V' => Body::Nothing,
        EntryType::Link | EntryType::Symlink => Body::Skipped(format!("a link to {}", names::text(&header.link))),
        EntryType::Char | EntryType::Block | EntryType::Fifo => Body::Skipped("a pipe or device, not a file".into()),
        _ => Body::Bytes { reader: &mut data, packed_size: Some(header.size) },
    };
    take(Entry { name: names::of_member(&header.name), modified: header.modified, body });
    drain(&mut data)?;
    drain(&mut Exactly::new(stream, header.size.wrapping_neg() % BLOCK as u64, "tar"))?;
    Ok(true)
}

struct Described {
    name: Vec<u8>,
    link: Vec<u8>,
    kind: EntryType,
    size: u64,
    modified: Option<i64>,
}

/// Leaves `stream` at the entry's data. An `Archive` for each entry lets a later visit go on where this one stopped.
fn read_header(stream: &mut impl Read) -> io::Result<Described> {
    let mut archive = Archive::new(stream.take(MAX_HEADER_BYTES));
    let entry = archive.entries()?.next().and_then(Result::ok);
    let entry = entry.ok_or_else(|| io::Error::other("a member's header makes no sense"))?;
    let (header, kind) = (entry.header(), entry.header().entry_type());
    Ok(Described {
        name: entry.path_bytes().into_owned(),
        link: entry.link_name_bytes().unwrap_or_default().into_owned(),
        kind,
        // The holes of a sparse file hold no text, and are left out.
        size: if kind.is_gnu_sparse() { header.entry_size()? } else { entry.size() },
        modified: header.mtime().ok().and_then(|seconds| i64::try_from(seconds).ok()?.checked_mul(SECOND)),
    })
}
