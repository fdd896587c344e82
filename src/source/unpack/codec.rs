//! Tells packing by its first bytes, and takes off compression.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::bufread::GzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use super::{BUFFER_BYTES, Reader, damage, explain, skip_zeros, tar};
use crate::model::Limit;
use crate::model::limits::{FREE_EXPANSION_BYTES, MAX_ARCHIVE_DEPTH, MAX_EXPANSION};

/// Four times what `xz -9` needs.
const XZ_MEMORY_BYTES: u64 = 260 << 20;
/// The layers and members of one file may together grow this many times further than each alone. A member that meets
/// the limit so leaves the others whole, while a thousand of them are no slower than a few.
const SHARED_ALLOWANCES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Container {
    Tar,
    Zip,
}

#[derive(Clone, Copy)]
enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    fn of(head: &[u8]) -> Option<Codec> {
        match head {
            [0x1F, 0x8B, 8, ..] => Some(Codec::Gzip),
            // pzstd starts with a skippable frame.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Codec::Zstd),
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Some(Codec::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P") =>
            {
                Some(Codec::Bzip2)
            }
            _ => None,
        }
    }

    fn decode<'a>(self, packed: Reader<'a>) -> io::Result<(&'static str, Reader<'a>)> {
        let packed = BufReader::with_capacity(BUFFER_BYTES, packed);
        Ok(match self {
            Codec::Gzip => ("gzip", Box::new(JoinedGzip(Some(GzDecoder::new(packed))))),
            Codec::Zstd => ("zstd", Box::new(zstd::Decoder::with_buffer(packed)?)),
            Codec::Bzip2 => ("bzip2", Box::new(bzip2::bufread::MultiBzDecoder::new(packed))),
            Codec::Xz => {
                let stream = Stream::new_stream_decoder(XZ_MEMORY_BYTES, CONCATENATED)?;
                ("xz", Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream)))
            }
        })
    }
}

/// Gzip members one after another. Unlike `MultiGzDecoder` it accepts the zeros that BSD tar pads its output with.
struct JoinedGzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for JoinedGzip<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(out)?;
            if length > 0 || out.is_empty() {
                return Ok(length);
            }
            skip_zeros(member.get_mut())?;
            let more = !member.get_mut().fill_buf()?.is_empty();
            self.0 = match self.0.take() {
                Some(member) if more => Some(GzDecoder::new(member.into_inner())),
                _ => None,
            };
        }
        Ok(0)
    }
}

/// How much deeper and larger something packed may still get.
#[derive(Clone)]
pub(in crate::source) struct Allowance {
    layers: usize,
    bytes: u64,
    shared_bytes: Arc<AtomicU64>,
}

fn expanded(packed_size: u64) -> u64 {
    packed_size.saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION_BYTES)
}

impl Allowance {
    pub(in crate::source) fn new(packed_size: u64) -> Allowance {
        let bytes = expanded(packed_size);
        let shared_bytes = Arc::new(AtomicU64::new(bytes.saturating_mul(SHARED_ALLOWANCES)));
        Allowance { layers: MAX_ARCHIVE_DEPTH, bytes, shared_bytes }
    }

    #[cfg(test)]
    pub(super) fn of_bytes(bytes: u64) -> Allowance {
        Allowance { bytes, shared_bytes: Arc::new(AtomicU64::new(bytes * SHARED_ALLOWANCES)), ..Allowance::new(0) }
    }

    pub(super) fn for_member(&self, packed_size: Option<u64>) -> Allowance {
        Allowance { bytes: packed_size.map_or(self.bytes, |size| self.bytes.min(expanded(size))), ..self.clone() }
    }

    fn enter_layer(&mut self) -> io::Result<()> {
        self.layers = self.layers.checked_sub(1).ok_or_else(|| damage(Limit::ArchiveDepth))?;
        Ok(())
    }

    /// Stops `decoder` at the limit, and words its errors for the user.
    pub(super) fn guard<R: Read>(&self, format: &'static str, decoder: R) -> Guarded<R> {
        Guarded { decoder, format, allowance: self.clone(), failure: None }
    }

    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        self.bytes = self.bytes.checked_sub(bytes).ok_or_else(|| damage(Limit::Expansion))?;
        let shared = self.shared_bytes.load(Ordering::Relaxed);
        self.shared_bytes.store(shared.saturating_sub(bytes), Ordering::Relaxed);
        if bytes > shared { Err(damage(Limit::Expansion)) } else { Ok(()) }
    }
}

pub(super) struct Guarded<R> {
    decoder: R,
    format: &'static str,
    allowance: Allowance,
    /// A decoder that has failed may claim a clean end when asked again.
    failure: Option<String>,
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if let Some(failure) = &self.failure {
            return Err(damage(failure));
        }
        let length = self.decoder.read(out).and_then(|length| self.allowance.spend(length as u64).map(|()| length));
        length.map_err(|error| damage(self.failure.insert(explain(self.format, &error))))
    }
}

/// Bytes with all compression taken off.
pub(super) struct Peeled<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) container: Option<Container>,
    pub(super) allowance: Allowance,
    /// The file attributes that macOS adds to an archive as a member of their own.
    pub(super) is_apple_double: bool,
}

/// Fails only at a limit. Damage shows when the reader gets to it.
pub(super) fn peel(mut reader: Reader<'_>, mut allowance: Allowance) -> io::Result<Peeled<'_>> {
    loop {
        let mut head = Vec::with_capacity(tar::BLOCK);
        if let Err(error) = reader.by_ref().take(tar::BLOCK as u64).read_to_end(&mut head) {
            reader = Box::new(Broken(error.to_string()));
        }
        let container = match head[..] {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Container::Zip),
            _ => tar::is_header(&head).then_some(Container::Tar),
        };
        let codec = if container.is_none() { Codec::of(&head) } else { None };
        let is_apple_double = head.starts_with(&[0, 5, 0x16, 7]);
        reader = Box::new(io::Cursor::new(head).chain(reader));
        if codec.is_some() || container.is_some() {
            allowance.enter_layer()?;
        }
        let Some(codec) = codec else { return Ok(Peeled { reader, container, allowance, is_apple_double }) };
        let (format, decoder) = codec.decode(reader)?;
        reader = Box::new(allowance.guard(format, decoder));
    }
}

struct Broken(String);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(damage(&self.0))
    }
}
