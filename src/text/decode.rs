//! Bytes into text. `encoding_rs_io` decodes, and logquet adds two rules: UTF-16 needs no byte-order mark, and bytes
//! that are no UTF-8 are Latin-1, so that none is lost.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Enough of a file to tell its encoding.
const HEAD_BYTES: u64 = 128;

/// How a file spells its characters, which decides their `byte_offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf16,
}

impl Encoding {
    /// How many bytes these decoded ones took in the file.
    #[inline]
    pub(crate) fn width(self, decoded: &[u8]) -> u64 {
        let utf16_width = |byte: &u8| match byte {
            0x80..0xC0 => 0,
            0xF0.. => 4,
            _ => 2,
        };
        match self {
            Encoding::Utf8 => decoded.len() as u64,
            Encoding::Utf16 => decoded.iter().map(utf16_width).sum(),
        }
    }
}

pub(crate) struct Decoded<R> {
    /// UTF-8, but for any stray bytes of the file's own.
    pub(crate) text: R,
    pub(crate) encoding: Encoding,
    /// The length of the byte-order mark, which `text` leaves out.
    pub(crate) mark_bytes: u64,
}

pub(crate) fn decode(mut input: impl Read) -> io::Result<Decoded<impl Read>> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let (encoding, mark_bytes) = encoding_rs::Encoding::for_bom(&head).unwrap_or_else(|| (without_mark(&head), 0));
    let is_utf16 = encoding != UTF_8;
    let text = DecodeReaderBytesBuilder::new()
        .encoding(is_utf16.then_some(encoding))
        .utf8_passthru(true)
        .strip_bom(true)
        .build(Cursor::new(head).chain(input));
    let encoding = if is_utf16 { Encoding::Utf16 } else { Encoding::Utf8 };
    Ok(Decoded { text, encoding, mark_bytes: mark_bytes as u64 })
}

/// UTF-16 if nine in ten pairs of bytes are then ASCII characters.
fn without_mark(head: &[u8]) -> &'static encoding_rs::Encoding {
    let (pairs, _) = head.as_chunks::<2>();
    let is_ascii_as = |unit: fn([u8; 2]) -> u16| {
        let ascii = pairs.iter().filter(|pair| matches!(unit(**pair), 9..=126)).count();
        pairs.len() >= 4 && ascii * 10 >= pairs.len() * 9
    };
    if is_ascii_as(u16::from_le_bytes) {
        UTF_16LE
    } else if is_ascii_as(u16::from_be_bytes) {
        UTF_16BE
    } else {
        UTF_8
    }
}

/// Reads stray bytes as Latin-1.
fn with_latin1(bytes: &[u8]) -> String {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(latin1(chunk.invalid()));
    }
    text
}

pub(super) fn latin1(bytes: &[u8]) -> impl Iterator<Item = char> {
    bytes.iter().copied().map(char::from)
}

/// The length of `bytes` less a UTF-8 character that may be cut off at the end.
pub(crate) fn whole_characters(bytes: &[u8]) -> usize {
    let tail = bytes.len().saturating_sub(3);
    let is_first_byte = |at: &usize| !(0x80..0xC0).contains(&bytes[*at]);
    match (tail..bytes.len()).rfind(is_first_byte) {
        Some(at) if at + bytes[at].leading_ones() as usize > bytes.len() => at,
        _ => bytes.len(),
    }
}

/// A small file as text, whatever its encoding and line ends.
pub(crate) fn decode_text(bytes: &[u8]) -> String {
    let mut utf8 = Vec::with_capacity(bytes.len());
    decode(bytes).and_then(|mut decoded| decoded.text.read_to_end(&mut utf8)).expect("reading a slice cannot fail");
    with_latin1(&utf8).replace("\r\n", "\n").replace('\r', "\n")
}

/// Decoded text as valid UTF-8 with plain spaces for no-break ones, for a parser that does not read by lines.
pub(crate) struct ValidUtf8<R> {
    input: R,
    /// Bytes of the input that are not yet in `block`.
    waiting: Vec<u8>,
    block: Cursor<String>,
}

impl<R> ValidUtf8<R> {
    const BLOCK_BYTES: usize = 16 << 10;

    pub(crate) fn new(input: R) -> Self {
        ValidUtf8 { input, waiting: Vec::new(), block: Cursor::default() }
    }
}

impl<R: Read> Read for ValidUtf8<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64 {
            let length = self.input.by_ref().take(Self::BLOCK_BYTES as u64).read_to_end(&mut self.waiting)?;
            let is_last = length < Self::BLOCK_BYTES;
            let whole = if is_last { self.waiting.len() } else { whole_characters(&self.waiting) };
            let text = with_latin1(&self.waiting[..whole]);
            self.block = Cursor::new(if text.contains("\u{a0}") { text.replace('\u{a0}', " ") } else { text });
            self.waiting.drain(..whole);
        }
        self.block.read(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_decode_alike() {
        let text = "the café is open\n😀\n";
        let little: Vec<u8> = text.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [format!("\u{feff}{text}").into_bytes(), [&[0xFF, 0xFE], &little[..]].concat(), big] {
            assert_eq!(decode_text(&bytes), text);
        }
        assert_eq!(decode_text(b"caf\xe9\rau lait"), "café\nau lait");
        assert_eq!(decode_text(b"\xef\xbb\xbfcaf\xe9"), "café");
        assert_eq!(decode_text(b"n\0o\0 \0m\0a\0r\0k\0"), "no mark");
        assert_eq!(decode_text(b"\0n\0o\0 \0m\0a\0r\0k"), "no mark");
        assert_eq!(decode_text(b"\xff\xfe"), "");
    }

    #[test]
    fn characters_survive_any_block_boundary() {
        for shift in 0..8 {
            let padding = "x".repeat(ValidUtf8::<()>::BLOCK_BYTES - shift);
            let bytes = [padding.as_bytes(), "😀é\u{a0}".as_bytes(), b"\xe9"].concat();
            let mut text = String::new();
            ValidUtf8::new(&bytes[..]).read_to_string(&mut text).unwrap();
            assert_eq!(text, padding + "😀é é");
        }
    }
}
