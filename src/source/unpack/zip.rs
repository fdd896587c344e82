//! The members of a zip stream, read from their own headers.
//!
//! The zip crate needs the index at the end of the file for members whose size follows their data, as Go, Java and
//! macOS write them. A download, a nested archive or a cut-off file has no index to offer.

use std::io::{self, BufRead, Read};

use flate2::Crc;
use flate2::bufread::DeflateDecoder;

use super::codec::Allowance;
use super::{Body, Entry, Exactly, Stream, damage, drain};
use crate::model::{Micros, SECOND};
use crate::source::names;
use crate::text::time::midnight;

const DESCRIPTOR: &[u8] = b"PK\x07\x08";
const STORED: u64 = 0;
const DEFLATE: u64 = 8;
/// bzip2, zstd and xz: these look like files of their kind, and are unpacked as such.
const SELF_DESCRIBING: [u64; 3] = [12, 93, 95];

struct Header {
    name: Vec<u8>,
    method: u64,
    is_encrypted: bool,
    is_zip64: bool,
    modified: Option<Micros>,
    /// The packed size and the checksum, unless they follow the data.
    stated: Option<(u64, u32)>,
}

/// Hands the next entry to `take`. False at the end of the archive.
pub(super) fn next(
    stream: &mut Stream<impl Read + Send>,
    allowance: &Allowance,
    take: impl FnOnce(Entry<'_>),
) -> io::Result<bool> {
    let Some(header) = read_header(stream)? else { return Ok(false) };
    let packed_size = header.stated.map(|(size, _)| size);
    let mut packed = Packed::new(stream, &header);
    {
        let mut reader = allowance.for_member(packed_size).guard("zip", Unpacked::new(&mut packed, &header));
        let body = match header.method {
            _ if matches!(header.name.last(), Some(b'/' | b'\\')) => Body::Nothing,
            _ if header.is_encrypted => Body::Failed("it is encrypted; unpack it with its password".into()),
            method if method == STORED || method == DEFLATE || SELF_DESCRIBING.contains(&method) => {
                Body::Bytes { reader: &mut reader, packed_size }
            }
            method => Body::Failed(format!("zip method {method} is not supported; unpack it with another tool")),
        };
        // Some Windows tools put backslashes between folders.
        let name: Vec<u8> = header.name.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
        take(Entry { name: names::of_member(&name), modified: header.modified, body })
    };
    packed.finish()?;
    Ok(true)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

fn read_bytes(stream: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn read_header(stream: &mut impl Read) -> io::Result<Option<Header>> {
    match read_bytes(stream, 4)?[..] {
        [b'P', b'K', 3, 4] => {}
        // The index, which only repeats the headers. Reading it lets the layers around the archive check themselves.
        [b'P', b'K', 1, 2] | [b'P', b'K', 5 | 6, 6] => return drain(stream).map(|()| None),
        _ => return Err(io::Error::other("a member's header makes no sense")),
    }
    let fixed = read_bytes(stream, 26)?;
    let field = |at: usize, length: usize| little_endian(&fixed[at..at + length]);
    let (name, extra) = (read_bytes(stream, field(22, 2))?, read_bytes(stream, field(24, 2))?);
    let zip64 = extra_field(&extra, 1);
    let size = match (field(14, 4), zip64.and_then(|sizes| sizes.get(8..16))) {
        (0xFFFF_FFFF, Some(size)) => little_endian(size),
        (size, _) => size,
    };
    let unix_time = extra_field(&extra, 0x5455).and_then(|times| times.get(1..5));
    Ok(Some(Header {
        name,
        method: field(4, 2),
        is_encrypted: field(2, 2) & 1 != 0,
        is_zip64: zip64.is_some(),
        modified: unix_time
            .map(|seconds| little_endian(seconds) as i64 * SECOND)
            .or_else(|| dos_time(field(8, 2) as i64, field(6, 2) as i64)),
        stated: (field(2, 2) & 8 == 0).then_some((size, field(10, 4) as u32)),
    }))
}

fn extra_field(mut extra: &[u8], wanted: u64) -> Option<&[u8]> {
    loop {
        let (head, rest) = extra.split_at_checked(4)?;
        let (value, rest) = rest.split_at_checked(little_endian(&head[2..]) as usize)?;
        if little_endian(&head[..2]) == wanted {
            return Some(value);
        }
        extra = rest;
    }
}

fn dos_time(date: i64, time: i64) -> Option<Micros> {
    let seconds = (time >> 11) * 3600 + (time >> 5 & 63) * 60 + (time & 31) * 2;
    Some(midnight(1980 + (date >> 9), date >> 5 & 15, date & 31)? + seconds * SECOND)
}

/// A member's bytes as they lie in the archive.
enum Packed<'a, R> {
    Sized {
        data: Exactly<&'a mut Stream<R>>,
        checksum: u32,
    },
    /// They end at the descriptor that states how many there were.
    Open {
        stream: &'a mut Stream<R>,
        start: u64,
        is_zip64: bool,
        checksum: Option<u32>,
    },
}

impl<'a, R: Read> Packed<'a, R> {
    fn new(stream: &'a mut Stream<R>, header: &Header) -> Self {
        match header.stated {
            Some((size, checksum)) => Packed::Sized { data: Exactly::new(stream, size, "zip"), checksum },
            None => Packed::Open { start: stream.offset(), stream, is_zip64: header.is_zip64, checksum: None },
        }
    }

    /// Skips what is left of the member, and returns the checksum that the archive states for it.
    fn finish(&mut self) -> io::Result<u32> {
        drain(self)?;
        Ok(match *self {
            Packed::Sized { checksum, .. } => checksum,
            Packed::Open { checksum, .. } => checksum.unwrap_or_default(),
        })
    }
}

impl<R: Read> Read for Packed<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (stream, start, is_zip64, checksum) = match self {
            Packed::Sized { data, .. } => return data.read(out),
            Packed::Open { checksum: Some(_), .. } => return Ok(0),
            Packed::Open { stream, start, is_zip64, checksum } => (stream, *start, *is_zip64, checksum),
        };
        let size = stream.offset() - start;
        let ahead = stream.peek(28)?;
        if ahead.len() < 16 && DESCRIPTOR.starts_with(&ahead[..ahead.len().min(DESCRIPTOR.len())]) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if ahead.starts_with(DESCRIPTOR) && little_endian(&ahead[8..12]) == size & 0xFFFF_FFFF {
            // Go and Java widen the sizes of a large member without announcing it, so the next record has to tell.
            let is_wide = is_zip64 || size >> 32 > 0 || (ahead.len() >= 18 && !ahead[16..].starts_with(b"PK"));
            *checksum = Some(little_endian(&ahead[4..8]) as u32);
            return read_bytes(stream, if is_wide { 24 } else { 16 }).map(|_| 0);
        }
        let window = &ahead[..ahead.len().min(out.len() + DESCRIPTOR.len())];
        let before_descriptor = memchr::memmem::find(&window[1..], DESCRIPTOR).map(|at| at + 1);
        let length = before_descriptor.unwrap_or(window.len().saturating_sub(DESCRIPTOR.len()).max(1)).min(out.len());
        out[..length].copy_from_slice(&window[..length]);
        stream.consume(length);
        Ok(length)
    }
}

/// A member's content, checked at its end.
struct Unpacked<'a, 'b, R> {
    decoder: DeflateDecoder<io::BufReader<&'a mut Packed<'b, R>>>,
    method: u64,
    checksum: Crc,
}

impl<'a, 'b, R: Read> Unpacked<'a, 'b, R> {
    fn new(packed: &'a mut Packed<'b, R>, header: &Header) -> Self {
        let decoder = DeflateDecoder::new(io::BufReader::with_capacity(32 << 10, packed));
        Unpacked { decoder, method: header.method, checksum: Crc::new() }
    }
}

impl<R: Read> Read for Unpacked<'_, '_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = if self.method == DEFLATE { self.decoder.read(out) } else { self.decoder.get_mut().read(out) }?;
        self.checksum.update(&out[..length]);
        let is_checkable_end = length == 0 && !out.is_empty() && !SELF_DESCRIBING.contains(&self.method);
        if is_checkable_end && self.decoder.get_mut().get_mut().finish()? != self.checksum.sum() {
            return Err(damage("damaged zip data: the checksum does not match"));
        }
        Ok(length)
    }
}
