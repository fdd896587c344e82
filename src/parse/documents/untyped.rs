//! Items that state no kind, and wait for that of their list: with its keys sorted, a list has `kind` after `items`.
//!
//! They cannot be stored meanwhile, since they may be Secrets. So they wait in memory, compressed.

use std::io::{BufRead, BufReader, Cursor, Write};

use crate::model::Position;
use crate::model::limits::MAX_UNTYPED_BYTES;

/// A line for each item: its line, its byte offset and its JSON.
#[derive(Default)]
pub(super) struct Untyped(Option<zstd::Encoder<'static, Vec<u8>>>);

const IN_MEMORY: &str = "what is compressed in memory can be read back";

impl Untyped {
    /// Returns false if there is no more room. `json` has no line breaks.
    pub(super) fn hold(&mut self, json: &str, position: Position) -> bool {
        let packed = self.0.get_or_insert_with(|| zstd::Encoder::new(Vec::new(), 1).expect(IN_MEMORY));
        if packed.get_ref().len() >= MAX_UNTYPED_BYTES {
            return false;
        }
        writeln!(packed, "{} {} {json}", position.line, position.byte_offset).expect(IN_MEMORY);
        true
    }

    pub(super) fn into_items(self) -> impl Iterator<Item = (String, Position)> {
        let unpacked = self.0.map(|packed| zstd::Decoder::new(Cursor::new(packed.finish()?)));
        let lines = unpacked.into_iter().flat_map(|unpacked| BufReader::new(unpacked.expect(IN_MEMORY)).lines());
        lines.map(|line| item(&line.expect(IN_MEMORY)).expect(IN_MEMORY))
    }
}

fn item(line: &str) -> Option<(String, Position)> {
    let (line, rest) = line.split_once(' ')?;
    let (byte_offset, json) = rest.split_once(' ')?;
    Some((json.to_owned(), Position { line: line.parse().ok()?, byte_offset: byte_offset.parse().ok()? }))
}
