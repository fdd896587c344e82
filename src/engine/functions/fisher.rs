//! Fisher's exact test.

use std::sync::Arc;

use arrow::array::{Array, AsArray, Float64Array};
use arrow::datatypes::Int64Type;
use datafusion::error::Result;

use super::scalar::Scalar;
use super::scalar::SqlType::{Double, Integer};
use crate::engine::SqlError;

/// The sum takes time in proportion to the square root of the counts.
const MAX_COUNT: i64 = 1 << 40;

pub(super) static FISHER_EXACT: Scalar = Scalar {
    syntax: "fisher_exact(failed, passed, base_failed, base_passed)",
    description: "The one-sided p-value that the sample fails more often than the base, by Fisher's exact test.",
    takes: &[&[Integer, Integer, Integer, Integer]],
    gives: Double,
    invoke: |arguments| {
        let columns = [0, 1, 2, 3].map(|at| arguments[at].as_primitive::<Int64Type>());
        let test = |row| {
            let is_known = columns.iter().all(|column| column.is_valid(row));
            is_known.then(|| p_value(columns.map(|column| column.value(row)))).transpose()
        };
        Ok(Arc::new((0..columns[0].len()).map(test).collect::<Result<Float64Array>>()?))
    },
};

/// The chance that at least `failed` of all the failures fall in the sample.
fn p_value(counts: [i64; 4]) -> Result<f64> {
    if let Some(count) = counts.iter().find(|count| !(0..=MAX_COUNT).contains(count)) {
        return Err(SqlError::new(format!("fisher_exact takes counts, and {count} is none"))
            .about("fisher_exact")
            .into());
    }
    let [failed, passed, base_failed, base_passed] = counts.map(|count| count as f64);
    let (sample, base, failures) = (failed + passed, base_failed + base_passed, failed + base_failed);
    // How much likelier it is that the sample has `n + 1` failures than `n`.
    let ratio = |n: f64| (sample - n) * (failures - n) / ((n + 1.0) * (base - failures + n + 1.0));
    // Outwards from the likeliest outcome, whose weight is 1, so that no weight overflows.
    let likeliest = ((sample + 1.0) * (failures + 1.0) / (sample + base + 2.0)).floor();
    let (fewest, most) = ((failures - base).max(0.0), sample.min(failures));
    let start = Some((likeliest.clamp(fewest, most), 1.0));
    let up = std::iter::successors(start, |&(n, weight)| (n < most).then(|| (n + 1.0, weight * ratio(n))));
    let down = std::iter::successors(start, |&(n, weight)| (n > fewest).then(|| (n - 1.0, weight / ratio(n - 1.0))));
    let matters = |(_, weight): &(f64, f64)| *weight >= f64::MIN_POSITIVE;
    let (mut tail, mut all) = (0.0, 0.0);
    for (n, weight) in up.take_while(matters).chain(down.skip(1).take_while(matters)) {
        all += weight;
        tail += if n >= failed { weight } else { 0.0 };
    }
    Ok(tail / all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(n: i64, k: i64) -> u128 {
        if k > n { 0 } else { (0..k as u128).fold(1, |ways, i| ways * (n as u128 - i) / (i + 1)) }
    }

    #[test]
    fn it_agrees_with_counting_the_tables() {
        let counts = [0, 1, 2, 5, 13, 24];
        for at in 0..counts.len().pow(4) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|digit| counts[at / counts.len().pow(digit) % counts.len()]);
            let ways: u128 = (a..=a + c).map(|n| choose(a + b, n) * choose(c + d, a + c - n)).sum();
            let expected = ways as f64 / choose(a + b + c + d, a + c) as f64;
            let found = p_value([a, b, c, d]).unwrap();
            assert!((found / expected - 1.0).abs() < 1e-12, "{a} {b} {c} {d}: {found} is not {expected}");
        }
    }

    #[test]
    fn large_counts_neither_overflow_nor_take_long() {
        assert!((p_value([1_000_000_000; 4]).unwrap() - 0.5).abs() < 1e-4);
        assert_eq!(p_value([1_000_000, 0, 0, 1_000_000]).unwrap(), 0.0);
        assert!(p_value([-1, 0, 0, 0]).is_err());
    }
}
