//! JSON: writing any value as it, and the documentation of the functions that read it.

use std::sync::Arc;

use arrow::array::{Array, StringViewBuilder};
use arrow::datatypes::Field;
use arrow::json::writer::{EncoderOptions, make_encoder};

use super::scalar::{Scalar, SqlType};

pub(in crate::engine) static TO_JSON: Scalar = Scalar {
    syntax: "to_json(value)",
    description: "The value as JSON text. A map becomes an object.",
    takes: &[&[SqlType::Any]],
    gives: SqlType::Text,
    invoke: |arguments| {
        let values = &arguments[0];
        let field = Arc::new(Field::new("value", values.data_type().clone(), true));
        let options = EncoderOptions::default().with_explicit_nulls(true);
        let mut encoder = make_encoder(&field, values, &options)?;
        let (mut texts, mut json) = (StringViewBuilder::new(), Vec::new());
        for row in 0..values.len() {
            if encoder.is_null(row) {
                texts.append_null();
            } else {
                json.clear();
                encoder.encode(row, &mut json);
                texts.append_value(String::from_utf8_lossy(&json));
            }
        }
        Ok(Arc::new(texts.finish()))
    },
};

/// The arguments and description of a function of datafusion-functions-json, which brings none.
pub(super) fn doc(name: &str) -> Option<(&'static str, &'static str)> {
    let description = match name {
        "json_get_str" => "The string at a path of keys and indexes in JSON text; NULL for anything else.",
        "json_get_int" => "The whole number at a path in JSON text; NULL for anything else.",
        "json_get_float" => "The number at a path in JSON text; NULL for anything else.",
        "json_get_bool" => "The true or false at a path in JSON text; NULL for anything else.",
        "json_get_json" => "The JSON at a path in JSON text.",
        "json_get_array" => "The items of the array at a path in JSON text, as a list.",
        "json_as_text" => "The value at a path in JSON text, as text whatever its type. Also written json ->> key.",
        "json_contains" => "Whether JSON text has a value at a path.",
        "json_length" => "The number of items in the array or object at a path in JSON text.",
        "json_object_keys" => "The keys of the object at a path in JSON text, as a list.",
        _ => return None,
    };
    Some(("json, key...", description))
}
