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
pub(super) fn pack(values: impl Iterator<Item = u64>, width: u32, out: &mut Vec<u8>) {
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

    #[inline]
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

    #[inline]
    fn end_run(&mut self) {
        match std::mem::take(&mut self.count) {
            1 => self.literals.push(self.value),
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
            pack(self.literals.drain(..).map(u64::from), self.width, self.out);
        }
    }
}

/// Writes `DELTA_BINARY_PACKED`.
pub(super) fn write_deltas(values: &[i64], out: &mut Vec<u8>) {
    for header in [DELTA_BLOCK, DELTA_BLOCK / DELTA_MINIBLOCK, values.len()] {
        write_varint(header as u64, out);
    }
    write_zigzag(values.first().copied().unwrap_or(0), out);
    let successors = values.get(1..).unwrap_or_default();
    for (before, after) in values.chunks(DELTA_BLOCK).zip(successors.chunks(DELTA_BLOCK)) {
        let mut deltas = [0; DELTA_BLOCK];
        for (delta, (before, after)) in deltas.iter_mut().zip(before.iter().zip(after)) {
            *delta = after.wrapping_sub(*before);
        }
        let least = deltas[..after.len()].iter().copied().min().unwrap_or(0);
        deltas[after.len()..].fill(least);
        write_zigzag(least, out);
        let widths_at = out.len();
        out.resize(widths_at + DELTA_BLOCK / DELTA_MINIBLOCK, 0);
        for (index, miniblock) in deltas.chunks_exact(DELTA_MINIBLOCK).enumerate() {
            let excesses = miniblock.iter().map(|delta| delta.wrapping_sub(least) as u64);
            // zstd takes back more than the padding costs, since it codes whole bytes.
            let width = bit_width(excesses.clone().fold(0, |bits, excess| bits | excess)).next_multiple_of(8);
            if width > 0 {
                out[widths_at + index] = width as u8;
                pack(excesses, width, out);
            }
        }
    }
}
