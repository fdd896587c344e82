//! Chooses among a few readers by the byte with which a line begins, so that most are never asked.

/// For each byte, a bit for each reader that may take a line which begins with it.
pub(crate) struct ByFirstByte([u32; 256]);

impl ByFirstByte {
    /// Takes, for each reader, which bytes its lines may begin with.
    pub(crate) fn new(readers: impl IntoIterator<Item = fn(u8) -> bool>) -> ByFirstByte {
        let mut table = [0; 256];
        for (index, may_begin) in (0..).zip(readers) {
            let bit = 1_u32.checked_shl(index).expect("there are at most 32 readers");
            (0..=u8::MAX).filter(|byte| may_begin(*byte)).for_each(|byte| table[usize::from(byte)] |= bit);
        }
        ByFirstByte(table)
    }

    /// The numbers of the readers to ask, in order.
    #[inline]
    pub(crate) fn readers_of(&self, line: &str) -> impl Iterator<Item = usize> + use<> {
        let mut readers = line.bytes().next().map_or(0, |byte| self.0[usize::from(byte)]);
        std::iter::from_fn(move || {
            let index = readers.trailing_zeros() as usize;
            readers &= readers.checked_sub(1)?;
            Some(index)
        })
    }
}
