//! Go's durations, such as `1h31m34s` and `105.363µs`.

use super::leading;

const UNIT_NANOS: [(&str, f64); 8] =
    [("ns", 1.0), ("µs", 1e3), ("μs", 1e3), ("us", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 60e9), ("h", 3600e9)];

/// The seconds in `text`, all of which must be a Go duration.
pub(crate) fn go_seconds(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0.0);
    }
    let mut nanos = 0.0;
    loop {
        let (amount, tail) = rest.split_at(leading(rest.as_bytes(), |byte| byte.is_ascii_digit() || byte == b'.'));
        let (unit, scale) = UNIT_NANOS.iter().find(|(unit, _)| tail.starts_with(unit))?;
        // Whole nanoseconds, as in Go, so that 0.1s is the same double as the literal 0.1.
        nanos += (amount.parse::<f64>().ok()? * scale).round();
        rest = &tail[unit.len()..];
        if rest.is_empty() {
            return (nanos <= i64::MAX as f64).then_some(sign * nanos / 1e9);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        for (text, seconds) in [
            ("1h31m34s", Some(5494.0)),
            ("105.363µs", Some(0.000105363)),
            ("-1.5ms", Some(-0.0015)),
            ("0", Some(0.0)),
            ("5", None),
            ("s", None),
            ("", None),
            ("1s ", None),
            ("9999999999h", None),
        ] {
            assert_eq!(go_seconds(text), seconds, "{text}");
        }
    }
}
