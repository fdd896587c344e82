//! Parquet's encodings of integers: bit packing, the run-length hybrid, and deltas.

/// Shorter runs compress better as part of the packed values around them.
const MIN_RUN: usize = 32;
const DELTA_BLOCK: usize = 128;
const DELTA_MINIBLOCK: usize = 32;

fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn write_zigzag(value: i64, out: &mut Vec<u8>) {
    write_varint(((value << 1) ^ (value >> 63)) as u64, out);
}

pub(super) fn bit_width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// Appends the low `width` bits of each value, and pads the last byte.
pub(super) fn pack(values: impl ExactSizeIterator<Item = u64>, width: u32, out: &mut Vec<u8>) {
    match width {
        8 => pack_bytes::<1>(values, out),
        16 => pack_bytes::<2>(values, out),
        24 => pack_bytes::<3>(values, out),
        32 => pack_bytes::<4>(values, out),
        _ => pack_bits(values, width, out),
    }
}

#[inline]
fn pack_bytes<const N: usize>(values: impl ExactSizeIterator<Item = u64>, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + values.len() * N, 0);
    for (bytes, value) in out[start..].as_chunks_mut::<N>().0.iter_mut().zip(values) {
        bytes.copy_from_slice(&value.to_le_bytes()[..N]);
    }
}

fn pack_bits(values: impl Iterator<Item = u64>, width: u32, out: &mut Vec<u8>) {
    let (mut word, mut used) = (0_u64, 0);
    for value in values {
        word |= value << used;
        used += width;
        if used >= u64::BITS {
            out.extend_from_slice(&word.to_le_bytes());
            used -= u64::BITS;
            word = value.checked_shr(width - used).unwrap_or(0);
        }
    }
    out.extend_from_slice(&word.to_le_bytes()[..used.div_ceil(8) as usize]);
}

/// Writes the hybrid of run-length encoding and bit packing that levels and dictionary indices use.
pub(super) struct Hybrid<'a> {
    out: &'a mut Vec<u8>,
    width: u32,
    literals: Vec<u32>,
    value: u32,
    count: usize,
}

impl<'a> Hybrid<'a> {
    pub(super) fn new(width: u32, out: &'a mut Vec<u8>) -> Hybrid<'a> {
        Hybrid { out, width, literals: Vec::new(), value: 0, count: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: u32, count: usize) {
        if value != self.value && count > 0 {
            self.end_run();
            self.value = value;
        }
        self.count += count;
    }

    pub(super) fn finish(mut self) {
        self.end_run();
        self.write_literals();
    }

    #[inline(always)]
    fn end_run(&mut self) {
        match std::mem::take(&mut self.count) {
            // Runs of a few values come in no order that the processor could foresee, so they share a branch.
            count @ ..=8 => {
                let end = self.literals.len() + count;
                self.literals.extend_from_slice(&[self.value; 8]);
                self.literals.truncate(end);
            }
            count @ ..MIN_RUN => self.literals.extend(std::iter::repeat_n(self.value, count)),
            count => self.write_run(count),
        }
    }

    fn write_run(&mut self, count: usize) {
        // Only the last packed group may be padded, so the run lends values to fill the one before it.
        let lent = self.literals.len().next_multiple_of(8) - self.literals.len();
        self.literals.extend(std::iter::repeat_n(self.value, lent));
        self.write_literals();
        write_varint(((count - lent) as u64) << 1, self.out);
        self.out.extend_from_slice(&self.value.to_le_bytes()[..self.width.div_ceil(8) as usize]);
    }

    fn write_literals(&mut self) {
        if !self.literals.is_empty() {
            let groups = self.literals.len().div_ceil(8);
            self.literals.resize(groups * 8, 0);
            write_varint((groups as u64) << 1 | 1, self.out);
            pack(self.literals.iter().map(|&value| value.into()), self.width, self.out);
            self.literals.clear();
        }
    }
}

fn read_varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)))
}

/// Reads `count` values that [`Hybrid`] wrote, with a width of whole bytes or of a whole fraction of one.
pub(super) fn read_hybrid(mut bytes: &[u8], width: u32, count: usize) -> Option<Vec<u32>> {
    let mut values = Vec::with_capacity(count.next_multiple_of(8));
    while values.len() < count {
        let header = read_varint(&mut bytes)?;
        if header & 1 == 0 {
            let value = little_endian(bytes.split_off(..width.div_ceil(8) as usize)?);
            values.resize(count.min(values.len() + (header >> 1)), value);
            continue;
        }
        let packed = bytes.split_off(..(header >> 1) * width as usize)?;
        match width {
            1 | 2 | 4 => {
                let shifts = (0..8).step_by(width as usize);
                let unpack = |&byte| shifts.clone().map(move |shift| u32::from(byte >> shift) & ((1 << width) - 1));
                values.extend(packed.iter().flat_map(unpack));
            }
            8 => values.extend(packed.iter().map(|&byte| u32::from(byte))),
            16 => values.extend(packed.as_chunks().0.iter().map(|&pair| u32::from(u16::from_le_bytes(pair)))),
            24 | 32 => values.extend(packed.chunks_exact(width as usize / 8).map(little_endian)),
            0 => values.resize(count.min(values.len() + (header >> 1) * 8), 0),
            _ => return None,
        }
    }
    values.truncate(count);
    Some(values)
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte))
}

/// Integers as `DELTA_BINARY_PACKED`. Each block is packed as it fills, which keeps a row group small.
#[derive(Default)]
pub(super) struct Deltas {
    /// The values that are not packed yet, after the last one that is.
    open: Vec<i64>,
    blocks: Vec<u8>,
    /// What is known of the values before the open ones.
    packed: Option<Packed>,
}

#[derive(Clone, Copy)]
struct Packed {
    count: usize,
    first: i64,
    least: i64,
    greatest: i64,
}

impl Deltas {
    #[inline(always)]
    pub(super) fn push(&mut self, value: i64) {
        self.open.push(value);
        if self.open.len() > DELTA_BLOCK {
            self.pack_block();
        }
    }

    #[inline(never)]
    fn pack_block(&mut self) {
        write_block(&self.open, &mut self.blocks);
        self.packed = self.with(&self.open[..DELTA_BLOCK]);
        self.open.drain(..DELTA_BLOCK);
    }

    fn with(&self, values: &[i64]) -> Option<Packed> {
        let &first = values.first()?;
        let mut all = self.packed.unwrap_or(Packed { count: 0, first, least: first, greatest: first });
        all.count += values.len();
        for &value in values {
            (all.least, all.greatest) = (all.least.min(value), all.greatest.max(value));
        }
        Some(all)
    }

    /// Appends the values, and gives the least and the greatest. Without values it does neither.
    pub(super) fn write(&self, out: &mut Vec<u8>) -> Option<(i64, i64)> {
        let all = self.with(&self.open)?;
        for header in [DELTA_BLOCK, DELTA_BLOCK / DELTA_MINIBLOCK, all.count] {
            write_varint(header as u64, out);
        }
        write_zigzag(all.first, out);
        out.extend_from_slice(&self.blocks);
        if self.open.len() > 1 {
            write_block(&self.open, out);
        }
        Some((all.least, all.greatest))
    }

    pub(super) fn clear(&mut self) {
        self.open.clear();
        self.blocks.clear();
        self.packed = None;
    }
}

/// Writes the differences between neighbouring values.
fn write_block(values: &[i64], out: &mut Vec<u8>) {
    let mut deltas = [0; DELTA_BLOCK];
    for (delta, (before, after)) in deltas.iter_mut().zip(values.iter().zip(&values[1..])) {
        *delta = after.wrapping_sub(*before);
    }
    let (used, unused) = deltas.split_at_mut(values.len() - 1);
    let least = used.iter().copied().min().unwrap_or(0);
    unused.fill(least);
    write_zigzag(least, out);
    let widths_at = out.len();
    out.resize(widths_at + DELTA_BLOCK / DELTA_MINIBLOCK, 0);
    for (index, miniblock) in deltas.as_chunks::<DELTA_MINIBLOCK>().0.iter().enumerate() {
        let excesses = miniblock.iter().map(|delta| delta.wrapping_sub(least) as u64);
        // zstd takes back more than the padding costs, since it codes whole bytes.
        let width = bit_width(excesses.clone().fold(0, |bits, excess| bits | excess)).next_multiple_of(8);
        if width > 0 {
            out[widths_at + index] = width as u8;
            pack(excesses, width, out);
        }
    }
}
