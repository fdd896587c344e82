//! The members of a JSON object, found in one pass that also checks the grammar.
//!
//! ```text
//! {"level":"info", "pod":{"name":"a"}}      two members: level is "info", and pod is {"name":"a"}
//! ```
//!
//! serde_json reads the same members, and the tests compare the two. This takes a third of its time, since it allocates
//! nothing for a usual line and rules out most keys that an object lacks without a search.

use std::ops::Range;

use serde::de::IgnoredAny;

use crate::text::quote::unescape_into;

/// More members than these go to the heap.
const INLINE_MEMBERS: usize = 16;
/// serde_json checks deeper values, as it needs no recursion for them.
const MAX_RECURSION: usize = 32;

/// Offsets into a text.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// Without its quotes.
    key: Span,
    value: Span,
    /// Its key lies in [`Members::unescaped_keys`].
    has_escaped_key: bool,
}

/// In their order, and with their values still as JSON.
#[derive(Default)]
pub(in crate::parse) struct Members<'a> {
    json: &'a str,
    count: usize,
    inline: [Member; INLINE_MEMBERS],
    /// All the members, once there are too many for `inline`.
    spilled: Vec<Member>,
    unescaped_keys: String,
    /// The [`key_bit`] of each key.
    key_bits: KeyBits,
}

pub(super) type KeyBits = u128;

/// Two keys that differ in this bit are not the same.
#[inline]
pub(super) const fn key_bit(key: &str) -> KeyBits {
    let bytes = key.as_bytes();
    let (Some(first), Some(last)) = (bytes.first(), bytes.last()) else { return 1 };
    1 << ((*first as usize * 11 + *last as usize * 5 + bytes.len() * 17) % 128)
}

impl<'a> Members<'a> {
    /// `None` unless all of `json` is one object.
    #[inline]
    pub(super) fn of(json: &'a str) -> Option<Members<'a>> {
        let mut members = Members::default();
        members.read(json).then_some(members)
    }

    /// Like [`Members::of`] for one that is still empty, which spares moving it.
    pub(super) fn read(&mut self, json: &'a str) -> bool {
        if !json.starts_with('{') || u32::try_from(json.len()).is_err() {
            return false;
        }
        self.json = json;
        let scanner = Scanner(json);
        scanner.object(0, 0, |member| self.push(member)).is_some_and(|end| scanner.space(end) == json.len())
    }

    #[inline]
    fn push(&mut self, mut member: Member) {
        if member.has_escaped_key {
            let start = self.unescaped_keys.len();
            unescape_into(&self.json[member.key.range()], &mut self.unescaped_keys);
            member.key = Span::new(start, self.unescaped_keys.len());
        }
        self.key_bits |= key_bit(self.key(&member));
        match self.inline.get_mut(self.count) {
            Some(free) => *free = member,
            None if self.spilled.is_empty() => self.spilled = [&self.inline[..], &[member]].concat(),
            None => self.spilled.push(member),
        }
        self.count += 1;
    }

    #[inline]
    fn all(&self) -> &[Member] {
        self.inline.get(..self.count).unwrap_or(&self.spilled)
    }

    #[inline]
    fn key(&self, member: &Member) -> &str {
        let text = if member.has_escaped_key { &self.unescaped_keys } else { self.json };
        &text[member.key.range()]
    }

    /// False if it surely lacks one of the keys whose bits these are.
    #[inline]
    pub(super) fn may_have(&self, key_bits: KeyBits) -> bool {
        self.key_bits & key_bits == key_bits
    }

    #[inline]
    pub(in crate::parse) fn has(&self, key: &str) -> bool {
        self.may_have(key_bit(key)) && self.iter().any(|(name, _)| name == key)
    }

    /// The first value of this key that is not null.
    #[inline]
    pub(in crate::parse) fn raw(&self, key: &str) -> Option<&'a str> {
        if self.may_have(key_bit(key)) { self.find(key).map(|(_, value)| value) } else { None }
    }

    /// The same, and its place among the members.
    pub(super) fn find(&self, key: &str) -> Option<(usize, &'a str)> {
        self.all().iter().enumerate().find_map(|(index, member)| {
            if member.key.range().len() != key.len() || !self.key(member).bytes().eq(key.bytes()) {
                return None;
            }
            let value = &self.json[member.value.range()];
            (value != "null").then_some((index, value))
        })
    }

    #[inline]
    pub(in crate::parse) fn iter(&self) -> Iter<'a, '_> {
        Iter { of: self, rest: self.all().iter() }
    }
}

/// Each key, and its value as JSON.
pub(in crate::parse) struct Iter<'a, 'b> {
    of: &'b Members<'a>,
    rest: std::slice::Iter<'b, Member>,
}

impl<'a, 'b> Iterator for Iter<'a, 'b> {
    type Item = (&'b str, &'a str);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.rest.next().map(|member| (self.of.key(member), &self.of.json[member.value.range()]))
    }
}

impl DoubleEndedIterator for Iter<'_, '_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.rest.next_back().map(|member| (self.of.key(member), &self.of.json[member.value.range()]))
    }
}

impl<'a, 'b> IntoIterator for &'b Members<'a> {
    type Item = (&'b str, &'a str);
    type IntoIter = Iter<'a, 'b>;

    fn into_iter(self) -> Iter<'a, 'b> {
        self.iter()
    }
}

/// Each method takes where a thing starts and gives where it ends, or `None` if it is malformed.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl Scanner<'_> {
    #[inline]
    fn byte(self, at: usize) -> Option<u8> {
        self.0.as_bytes().get(at).copied()
    }

    #[inline]
    fn space(self, mut at: usize) -> usize {
        while matches!(self.byte(at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            at += 1;
        }
        at
    }

    /// Skips any space, and then this byte.
    #[inline]
    fn past(self, at: usize, wanted: u8) -> Option<usize> {
        if self.byte(at) == Some(wanted) {
            return Some(at + 1);
        }
        let at = self.space(at);
        (self.byte(at)? == wanted).then_some(at + 1)
    }

    #[inline(always)]
    fn object(self, start: usize, depth: usize, mut each: impl FnMut(Member)) -> Option<usize> {
        if let Some(end) = self.past(start + 1, b'}') {
            return Some(end);
        }
        let mut at = start + 1;
        loop {
            let key = self.past(at, b'"')?;
            let (key_end, has_escaped_key) = self.rest_of_string(key)?;
            let value = self.space(self.past(key_end, b':')?);
            let end = self.value(value, depth)?;
            each(Member { key: Span::new(key, key_end - 1), value: Span::new(value, end), has_escaped_key });
            match self.past(end, b',') {
                Some(next) => at = next,
                None => return self.past(end, b'}'),
            }
        }
    }

    fn array(self, start: usize, depth: usize) -> Option<usize> {
        if let Some(end) = self.past(start + 1, b']') {
            return Some(end);
        }
        let mut at = start + 1;
        loop {
            let end = self.value(self.space(at), depth)?;
            match self.past(end, b',') {
                Some(next) => at = next,
                None => return self.past(end, b']'),
            }
        }
    }

    #[inline(always)]
    fn value(self, at: usize, depth: usize) -> Option<usize> {
        let word = |word: &str| self.0[at..].starts_with(word).then_some(at + word.len());
        match self.byte(at)? {
            b'"' => self.rest_of_string(at + 1).map(|(end, _)| end),
            b'{' | b'[' => self.nested(at, depth + 1),
            b't' => word("true"),
            b'f' => word("false"),
            b'n' => word("null"),
            b'-' => self.number(at + 1),
            _ => self.number(at),
        }
    }

    fn nested(self, at: usize, depth: usize) -> Option<usize> {
        if depth > MAX_RECURSION {
            let mut values = serde_json::Deserializer::from_str(&self.0[at..]).into_iter::<IgnoredAny>();
            values.next()?.ok()?;
            return Some(at + values.byte_offset());
        }
        if self.byte(at)? == b'{' { self.object(at, depth, drop) } else { self.array(at, depth) }
    }

    #[inline]
    fn number(self, start: usize) -> Option<usize> {
        let mut at = if self.byte(start)? == b'0' { start + 1 } else { self.digits(start)? };
        if self.byte(at) == Some(b'.') {
            at = self.digits(at + 1)?;
        }
        if matches!(self.byte(at), Some(b'e' | b'E')) {
            let has_sign = matches!(self.byte(at + 1), Some(b'+' | b'-'));
            at = self.digits(at + 1 + usize::from(has_sign))?;
        }
        Some(at)
    }

    #[inline]
    fn digits(self, start: usize) -> Option<usize> {
        let count = crate::text::leading(&self.0.as_bytes()[start..], |byte| byte.is_ascii_digit());
        (count > 0).then_some(start + count)
    }

    /// From behind the opening quote. Also tells whether the string has escapes.
    #[inline(always)]
    fn rest_of_string(self, mut at: usize) -> Option<(usize, bool)> {
        let mut has_escapes = false;
        loop {
            at = self.plain_text(at);
            at += match &self.0.as_bytes()[at..] {
                [b'"', ..] => return Some((at + 1, has_escapes)),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', digits @ ..] if digits.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            has_escapes = true;
        }
    }

    /// Up to a quote, a backslash or a control character, eight bytes at a time. memchr cannot search for a range.
    #[inline(always)]
    fn plain_text(self, mut at: usize) -> usize {
        const EACH: u64 = u64::MAX / 255;
        // The lowest byte that is below `bound` gets its top bit set. Those above it may too.
        let below = |word: u64, bound: u64| word.wrapping_sub(EACH * bound) & !word;
        let bytes = self.0.as_bytes();
        while let Some(chunk) = bytes[at..].first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            // Flipping this bit moves the quote next to the control characters.
            let found = (below(word ^ (EACH * 2), 0x21) | below(word ^ (EACH * u64::from(b'\\')), 1)) & (EACH << 7);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at + crate::text::leading(&bytes[at..], |byte| byte >= b' ' && byte != b'"' && byte != b'\\')
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde::de::{Deserializer, MapAccess, Visitor};
    use serde_json::value::RawValue;

    use super::super::json::text;
    use super::*;

    struct Pairs;

    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, &'de str)>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut pairs = Vec::new();
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                pairs.push((text(key.get()).into_owned(), value.get()));
            }
            Ok(pairs)
        }
    }

    fn assert_like_serde(json: &str) {
        let mut reader = serde_json::Deserializer::from_str(json);
        let expected = reader.deserialize_map(Pairs).ok().filter(|_| reader.end().is_ok() && json.starts_with('{'));
        let members = Members::of(json);
        let found = members.as_ref().map(|members| members.iter().map(|(key, value)| (key.into(), value)).collect());
        assert_eq!(found, expected, "{json}");
        let (Some(members), Some(pairs)) = (members, expected) else { return };
        for (key, _) in &pairs {
            let first = pairs.iter().find(|(name, value)| name == key && *value != "null").map(|(_, value)| *value);
            assert_eq!((members.has(key), members.raw(key)), (true, first), "{json}");
        }
    }

    fn objects() -> impl Strategy<Value = String> {
        let parts =
            ["a", "level", "some longer text", "é😀", " !#", "\x7f", r#"\""#, r"\\", r"\n", r"\u0061", r"\ud83d"];
        let string = prop::collection::vec(prop::sample::select(parts.to_vec()), 0..4)
            .prop_map(|parts| format!("\"{}\"", parts.concat()));
        let words = ["true", "false", "null", "0", "-0", "17", "-1.50", "2e9", "1.5E-3", "0e+0"];
        let leaf = prop_oneof![string.clone(), prop::sample::select(words.to_vec()).prop_map(String::from)];
        let space = prop::sample::select(&["", "", " ", "\t\r\n"][..]);
        let object = move |value: BoxedStrategy<String>, most: usize| {
            let member = (string.clone(), value, space.clone()).prop_map(|(k, v, s)| format!("{s}{k}{s}:{s}{v}{s}"));
            prop::collection::vec(member, 0..most).prop_map(|members| format!("{{{}}}", members.join(",")))
        };
        let inner = object.clone();
        let value = leaf.prop_recursive(2, 6, 3, move |value| {
            let array = prop::collection::vec(value.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(", ")));
            prop_oneof![array, inner(value, 3)]
        });
        object(value.boxed(), INLINE_MEMBERS + 5)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 100, ..ProptestConfig::default() })]

        #[test]
        fn whole_and_damaged_objects_read_as_in_serde(json in objects(), places: [prop::sample::Index; 4]) {
            prop_assert!(Members::of(&json).is_some());
            assert_like_serde(&json);
            for place in places {
                let (before, after) = json.split_at(json.floor_char_boundary(place.index(json.len() + 1)));
                assert_like_serde(before);
                assert_like_serde(&format!("{before}{}", &after[after.ceil_char_boundary(1)..]));
                for stray in "\"\\,:{}[] 0-.eu\t\x1f\0é".chars() {
                    assert_like_serde(&format!("{before}{stray}{after}"));
                }
            }
        }
    }

    #[test]
    fn any_depth_is_read() {
        for depth in [MAX_RECURSION, MAX_RECURSION + 1, 100_000] {
            for closing in [depth - 1, depth, depth + 1] {
                assert_like_serde(&format!(r#"{{"a":{}1{},"b":2}}"#, "[".repeat(depth), "]".repeat(closing)));
            }
        }
    }
}
