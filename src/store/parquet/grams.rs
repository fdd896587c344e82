//! Which sequences of four bytes a frame has, to tell what it cannot hold.
//!
//! Only the grams at even places are noted, which halves the work. So a frame that holds `refused` has either `refu`
//! and `fuse`, or `efus` and `used`. A filter has a bit for the hash of each, and ASCII letters count as lower case.
//!
//! Parts rely on these rules. To change them, change the key under which a part's footer names its index.

use bytes::Bytes;

const GRAM_BYTES: usize = 4;
const STRIDE: usize = 2;
const HASH_BITS: u32 = 16;
const WORDS: usize = (1 << HASH_BITS) / u64::BITS as usize;
/// With two bits for a gram, 39% of a filter's bits are set.
const GRAMS_PER_WORD: usize = 32;

/// The letters outside ASCII that are an ASCII letter in another case, or begin with one: İ, ſ and the kelvin sign.
/// A frame with one of them gets no filter.
pub(crate) const ODD_LETTERS: [&str; 3] = ["\u{130}", "\u{17f}", "\u{212a}"];

#[inline(always)]
fn hash(gram: u32) -> usize {
    ((gram | 0x2020_2020).wrapping_mul(0x9e37_79b1) >> (u32::BITS - HASH_BITS)) as usize
}

fn hashes(text: &[u8]) -> impl Iterator<Item = usize> {
    text.array_windows::<GRAM_BYTES>().step_by(STRIDE).map(|&gram| hash(u32::from_le_bytes(gram)))
}

fn has_odd_letter(text: &[u8]) -> bool {
    let [first, second, third] = ODD_LETTERS.map(|letter| letter.as_bytes()[letter.len() - 1]);
    let ends_one = |at: usize| ODD_LETTERS.iter().any(|letter| text[..=at].ends_with(letter.as_bytes()));
    memchr::memchr3_iter(first, second, third, text).any(ends_one)
}

/// The grams of a frame, before they are cut down to a filter. `None` stands for all.
pub(super) struct GramSet(Option<[u64; WORDS]>);

impl GramSet {
    pub(super) fn of(frame: &[u8]) -> GramSet {
        const BLOCK: usize = 16;
        if has_odd_letter(frame) {
            return GramSet(None);
        }
        let mut words = [0; WORDS];
        let mut add = |hash: usize| words[hash / 64] |= 1 << (hash % 64);
        let mut rest = frame;
        while let Some(block) = rest.first_chunk::<{ BLOCK + GRAM_BYTES - STRIDE }>() {
            for at in (0..BLOCK).step_by(STRIDE) {
                add(hash(block[at..].first_chunk().map_or(0, |&gram| u32::from_le_bytes(gram))));
            }
            rest = &rest[BLOCK..];
        }
        hashes(rest).for_each(add);
        GramSet(Some(words))
    }

    /// The bytes of a [`GramFilter`].
    pub(super) fn filter(&self) -> Vec<u8> {
        let Some(words) = &self.0 else { return Vec::new() };
        let grams: usize = words.iter().map(|word| word.count_ones() as usize).sum();
        let mut folded = vec![0; grams.div_ceil(GRAMS_PER_WORD).clamp(1, WORDS)];
        for layer in words.chunks(folded.len()) {
            folded.iter_mut().zip(layer).for_each(|(folded, word)| *folded |= word);
        }
        folded.into_iter().flat_map(u64::to_le_bytes).collect()
    }
}

/// A text that is searched for, as the hashes that a frame has if the text begins at an even place, or at an odd one.
#[derive(Debug)]
pub(crate) struct Grams([Vec<usize>; STRIDE]);

impl Grams {
    /// `None` if the text is too short to rule out any frame.
    pub(crate) fn of(text: &[u8]) -> Option<Grams> {
        (text.len() >= GRAM_BYTES + STRIDE - 1).then(|| Grams(std::array::from_fn(|at| hashes(&text[at..]).collect())))
    }
}

/// An empty one rules out nothing.
pub(crate) struct GramFilter(pub(super) Bytes);

impl GramFilter {
    pub(super) fn is_for_odd_letters(&self) -> bool {
        self.0.is_empty()
    }

    /// False only if the frame does not hold the text, whatever the case of its ASCII letters.
    pub(crate) fn may_hold(&self, Grams(alignments): &Grams) -> bool {
        let (words, _) = self.0.as_chunks();
        let has = |hash: &usize| u64::from_le_bytes(words[hash / 64 % words.len()]) >> (hash % 64) & 1 == 1;
        words.is_empty() || alignments.iter().any(|hashes| hashes.iter().all(has))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_has_every_part_of_its_frame_and_little_else() {
        let frame = "dial tcp 10.0.0.1:443: Connection Refused, größer als erwartet";
        let filter = GramFilter(GramSet::of(frame.as_bytes()).filter().into());
        let may_hold = |text: &[u8]| Grams::of(text).is_none_or(|grams| filter.may_hold(&grams));
        for length in 1..=frame.len() {
            assert!(
                frame.as_bytes().windows(length).all(|part| may_hold(part) && may_hold(&part.to_ascii_uppercase()))
            );
        }
        assert!(!may_hold(b"context deadline exceeded"));
    }

    #[test]
    fn only_the_odd_letters_become_ascii_in_lower_case() {
        let becomes_ascii = |letter: &char| letter.to_lowercase().any(|lower| lower.is_ascii());
        for letter in ('\u{80}'..=char::MAX).filter(becomes_ascii) {
            assert!(has_odd_letter(format!("a{letter}b").as_bytes()), "{letter}");
        }
    }
}
