//! `log_pattern`: a message with its variable parts masked.

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, StringViewBuilder, UInt32Array};
use arrow::compute::take;
use datafusion::error::Result;
use foldhash::{HashMap, HashMapExt};

use super::scalar::{Scalar, SqlType};
use crate::text::pattern::mask;

pub(super) static LOG_PATTERN: Scalar = Scalar {
    syntax: "log_pattern(text)",
    description: "The text with its numbers, times, addresses, ids and generated names masked, \
                  so that messages of one kind are equal.",
    takes: &[&[SqlType::Text]],
    gives: SqlType::Text,
    invoke: |arguments| patterns(arguments[0].as_string_view()),
};

/// Masks each distinct text once: logs repeat themselves.
fn patterns(texts: &StringViewArray) -> Result<ArrayRef> {
    let mut distinct = StringViewBuilder::new().with_deduplicate_strings();
    let mut places: HashMap<&str, u32> = HashMap::with_capacity(texts.len() / 2);
    let mut pattern = String::new();
    let mut place_of = |text| {
        let next = places.len() as u32;
        *places.entry(text).or_insert_with(|| {
            pattern.clear();
            mask(text, &mut pattern);
            distinct.append_value(&pattern);
            next
        })
    };
    let rows: UInt32Array = texts.iter().map(|text| text.map(&mut place_of)).collect();
    Ok(take(&distinct.finish(), &rows, None)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_and_missing_texts_keep_their_rows() {
        let texts = StringViewArray::from(vec![Some("tray 1"), None, Some("door"), Some("tray 1"), Some("tray 2")]);
        let found = patterns(&texts).unwrap();
        let found: Vec<_> = found.as_string_view().iter().collect();
        assert_eq!(found, [Some("tray <n>"), None, Some("door"), Some("tray <n>"), Some("tray <n>")]);
    }
}
