//! Whether a line holds something at all, to spare most lines a closer look.
//!
//! On a line of a hundred bytes, a call of memchr costs more than its search. These are inlined, and as they test a
//! chunk without an early exit, the compiler makes vector instructions of them.

const CHUNK: usize = 16;

#[inline(always)]
pub(crate) fn holds_byte(text: &str, wanted: impl Fn(u8) -> bool) -> bool {
    holds_at_distance::<0>(text.as_bytes(), |byte, _| wanted(byte))
}

/// Whether any two neighbouring bytes are `wanted`.
#[inline(always)]
pub(crate) fn holds_pair(text: &str, wanted: impl Fn(u8, u8) -> bool) -> bool {
    holds_at_distance::<1>(text.as_bytes(), wanted)
}

#[inline(always)]
fn holds_at_distance<const DISTANCE: usize>(bytes: &[u8], wanted: impl Fn(u8, u8) -> bool) -> bool {
    let Some(length) = bytes.len().checked_sub(DISTANCE) else { return false };
    let (firsts, seconds) = (&bytes[..length], &bytes[DISTANCE..]);
    let in_chunk = |(firsts, seconds): (&[u8; CHUNK], &[u8; CHUNK])| {
        (0..CHUNK).fold(false, |found, at| found | wanted(firsts[at], seconds[at]))
    };
    match firsts.last_chunk().zip(seconds.last_chunk()) {
        Some(last) => firsts.as_chunks().0.iter().zip(seconds.as_chunks().0).any(in_chunk) || in_chunk(last),
        None => firsts.iter().zip(seconds).any(|(first, second)| wanted(*first, *second)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn found_at_every_place_and_nowhere_else() {
        let is_pair = |first, second| (first == b'o') & (second == b':');
        for before in 0..40 {
            for after in 0..40 {
                let around = |middle: &str| format!("{}{middle}{}", ":".repeat(before), "o".repeat(after));
                assert!(holds_pair(&around("o:"), is_pair) && holds_byte(&around("-"), |byte| byte == b'-'));
                assert!(!holds_pair(&around(""), is_pair) && !holds_byte(&around(""), |byte| byte == b'-'));
            }
        }
    }
}
