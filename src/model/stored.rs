//! How fields are written into the JSON that stores keep, and read from it.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Such a field is left out.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// serde_json's own reading of a number may be off in the last bit, and so give a row that the log itself does not.
pub(super) fn exact_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let number = Option::<Box<RawValue>>::deserialize(deserializer)?;
    number.map(|number| number.get().parse().map_err(D::Error::custom)).transpose()
}

#[cfg(test)]
mod tests {
    use crate::model::TestResult;

    #[test]
    fn a_duration_comes_back_to_the_last_bit() {
        for thirds in 1..2_000 {
            let test = TestResult { duration_s: Some(f64::from(thirds) / 3.0), ..TestResult::default() };
            assert_eq!(serde_json::from_str::<TestResult>(&serde_json::to_string(&test).unwrap()).unwrap(), test);
        }
    }
}
