//! The types of plain scalars as Kubernetes reads them, which is YAML 1.1: `no` is false, and `0644` is 420.
//!
//! Dates and numbers in base 60 stay text, and so do `.inf` and `.nan`, which JSON cannot hold.

use std::borrow::Cow;

/// The JSON for a scalar without quotes; `None` if it is text.
pub(super) fn resolve(text: &str) -> Option<Cow<'static, str>> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some("null".into()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some("true".into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some("false".into()),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let number = text.replace('_', "");
            integer(&number).map(|integer| integer.to_string()).or_else(|| float(&number)).map(Cow::Owned)
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -size } else { size })
}

/// As Go writes it: `1.0` is `1`.
fn float(text: &str) -> Option<String> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let is_plain = number == 0.0 || (1e-6..1e21).contains(&number.abs());
    Some(if is_plain { number.to_string() } else { format!("{number:e}") })
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn what_is_typed_and_what_stays_text() {
        let typed = "no=false On=true y=true ~=null 0644=420 0o17=15 -0x1F=-31 0b11=3 1_000=1000 +5=5 0=0 089=89 \
                     1.0=1 .5=0.5 1e3=1000 1.10=1.1 12e45=1.2e46 18446744073709551615=18446744073709551615";
        for (text, json) in typed.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            assert_eq!(resolve(text).as_deref(), Some(json), "{text}");
        }
        for text in
            "nO tRUE 1.2.3 10.0.0.1 500m 1Gi 2025-06-10 12:30 .inf -inf +nan 1e999 0x - . --5 -+5 0x+1".split(' ')
        {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
