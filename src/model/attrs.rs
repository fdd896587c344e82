//! The fields of one record.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::limits::MAX_FIELDS;

/// Key-value pairs in one reusable buffer. Keys are unique, as DuckDB refuses a map whose keys repeat:
/// the first value of a key stays.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Attrs {
    text: String,
    pairs: Vec<Pair>,
    /// A bit for each key, so that most that are absent need no search.
    key_bits: u64,
    overflowed: bool,
}

/// Offsets into the text.
#[derive(Clone, Copy, PartialEq)]
struct Pair {
    key: usize,
    value: usize,
    end: usize,
}

impl Attrs {
    pub(crate) fn with_capacity(pairs: usize, text_bytes: usize) -> Attrs {
        Attrs { text: String::with_capacity(text_bytes), pairs: Vec::with_capacity(pairs), ..Attrs::default() }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.text.capacity() + self.pairs.capacity() * size_of::<Pair>()
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.pairs.clear();
        self.key_bits = 0;
        self.overflowed = false;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Whether a pair was left out because there were too many.
    pub(crate) fn overflowed(&self) -> bool {
        self.overflowed
    }

    #[inline]
    pub(crate) fn insert(&mut self, key: &str, value: &str) {
        self.insert_with(key, |text| text.push_str(value));
    }

    /// Adds a pair whose value `write` appends to the given buffer.
    #[inline]
    pub(crate) fn insert_with(&mut self, key: &str, write: impl FnOnce(&mut String)) {
        if self.pairs.len() == MAX_FIELDS {
            self.overflowed = true;
        } else if self.get(key).is_none() {
            let start = self.text.len();
            self.key_bits |= key_bit(key);
            self.text.push_str(key);
            write(&mut self.text);
            self.pairs.push(Pair { key: start, value: start + key.len(), end: self.text.len() });
        }
    }

    #[inline]
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        if self.key_bits & key_bit(key) == 0 { None } else { self.find(key) }
    }

    fn find(&self, key: &str) -> Option<&str> {
        let text = self.text.as_bytes();
        let has_key =
            |pair: &&Pair| pair.value - pair.key == key.len() && &text[pair.key..pair.value] == key.as_bytes();
        let pair = self.pairs.iter().find(has_key)?;
        Some(&self.text[pair.value..pair.end])
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.pairs.iter().map(|&Pair { key, value, end }| (&self.text[key..value], &self.text[value..end]))
    }
}

#[inline]
fn key_bit(key: &str) -> u64 {
    let (first, last) = (key.bytes().next().unwrap_or(0), key.bytes().next_back().unwrap_or(0));
    1 << ((usize::from(first) * 7 + usize::from(last) * 3 + key.len()) % 64)
}

impl<K: AsRef<str>, V: AsRef<str>> Extend<(K, V)> for Attrs {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            self.insert(key.as_ref(), value.as_ref());
        }
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut attrs = Attrs::default();
        attrs.extend(pairs);
        attrs
    }
}

impl std::fmt::Debug for Attrs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Attrs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Attrs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<(String, String)>::deserialize(deserializer)?.into_iter().collect())
    }
}
