//! Text encodings as people save them.

use std::io::{self, BufRead, Read};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Bytes that are no UTF-8 are read as Latin-1, so that none is lost.
    Utf8,
    Utf16 {
        big_endian: bool,
    },
}

impl Encoding {
    /// The encoding of a file that starts with `head`, and the length of its byte-order mark.
    pub(crate) fn detect(head: &[u8]) -> (Encoding, usize) {
        let ascii_units = |high: usize| {
            let is_ascii = |unit: &&[u8]| unit[high] == 0 && matches!(unit[1 - high], 9..=126);
            let units = head.chunks_exact(2).take(64);
            units.len() >= 4 && units.clone().filter(is_ascii).count() * 10 >= units.len() * 9
        };
        match head {
            [0xEF, 0xBB, 0xBF, ..] => (Encoding::Utf8, 3),
            [0xFF, 0xFE, ..] => (Encoding::Utf16 { big_endian: false }, 2),
            [0xFE, 0xFF, ..] => (Encoding::Utf16 { big_endian: true }, 2),
            _ if ascii_units(1) => (Encoding::Utf16 { big_endian: false }, 0),
            _ if ascii_units(0) => (Encoding::Utf16 { big_endian: true }, 0),
            _ => (Encoding::Utf8, 0),
        }
    }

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
            Encoding::Utf16 { .. } => decoded.iter().map(utf16_width).sum(),
        }
    }

    /// Appends as much of `bytes` as forms whole characters (all of it, if `last`), and returns how much that was.
    fn decode(self, bytes: &[u8], last: bool, out: &mut String) -> usize {
        match self {
            Encoding::Utf8 => {
                let whole = if last { bytes.len() } else { whole_characters(bytes) };
                for chunk in bytes[..whole].utf8_chunks() {
                    out.push_str(chunk.valid());
                    out.extend(chunk.invalid().iter().copied().map(char::from));
                }
                whole
            }
            Encoding::Utf16 { big_endian } => {
                let unit = |pair: &[u8]| {
                    if big_endian {
                        u16::from_be_bytes([pair[0], pair[1]])
                    } else {
                        u16::from_le_bytes([pair[0], pair[1]])
                    }
                };
                let mut whole = bytes.len() & !1;
                if !last && whole > 0 && (0xD800..0xDC00).contains(&unit(&bytes[whole - 2..])) {
                    whole -= 2;
                }
                let characters = char::decode_utf16(bytes[..whole].chunks_exact(2).map(unit));
                out.extend(characters.map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)));
                if last { bytes.len() } else { whole }
            }
        }
    }
}

/// The length of `bytes` less a UTF-8 character that may be cut off at the end.
pub(crate) fn whole_characters(bytes: &[u8]) -> usize {
    let tail = bytes.len().saturating_sub(3);
    match bytes[tail..].iter().rposition(|byte| !(0x80..0xC0).contains(byte)) {
        Some(at) if bytes[tail + at].leading_ones() as usize > bytes.len() - tail - at => tail + at,
        _ => bytes.len(),
    }
}

/// A small file as text, whatever its encoding and line ends.
pub(crate) fn decode_text(bytes: &[u8]) -> String {
    let (encoding, mark) = Encoding::detect(bytes);
    let mut text = String::with_capacity(bytes.len());
    encoding.decode(&bytes[mark..], true, &mut text);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads any encoding as valid UTF-8, with plain spaces for no-break ones.
pub(crate) struct Decoded<R> {
    input: R,
    encoding: Encoding,
    undecoded: Vec<u8>,
    text: String,
    consumed: usize,
}

impl<R: Read> Decoded<R> {
    pub(crate) fn new(input: R, encoding: Encoding) -> Self {
        Decoded { input, encoding, undecoded: Vec::new(), text: String::new(), consumed: 0 }
    }
}

impl<R: Read> BufRead for Decoded<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed == self.text.len() {
            self.text.clear();
            self.consumed = 0;
            let mut block = [0; 16 << 10];
            let length = self.input.read(&mut block)?;
            self.undecoded.extend_from_slice(&block[..length]);
            let decoded = self.encoding.decode(&self.undecoded, length == 0, &mut self.text);
            self.undecoded.drain(..decoded);
            if self.text.contains('\u{a0}') {
                self.text = self.text.replace('\u{a0}', " ");
            }
            if length == 0 {
                break;
            }
        }
        Ok(&self.text.as_bytes()[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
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
        assert_eq!(decode_text(b"n\0o\0 \0m\0a\0r\0k\0"), "no mark");
    }

    #[test]
    fn characters_survive_any_block_boundary() {
        let bytes = "a😀é".as_bytes();
        for cut in 0..bytes.len() {
            let mut text = String::new();
            Decoded::new(bytes[..cut].chain(&bytes[cut..]), Encoding::Utf8).read_to_string(&mut text).unwrap();
            assert_eq!(text, "a😀é");
        }
    }
}
