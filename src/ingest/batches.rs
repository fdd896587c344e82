//! Cuts work into tasks. The cuts depend on the work alone, so a store is the same whatever the number of threads.

const TASKS_WANTED: u64 = 16;
/// Smaller tasks would make needlessly many parts.
const MIN_WEIGHT: u64 = 4 << 20;
const MAX_WEIGHT: u64 = 128 << 20;

/// Neighbouring items, of about equal weight in bytes.
pub(super) fn batches<T>(items: &[T], weight: impl Fn(&T) -> u64) -> Vec<&[T]> {
    let limit = (items.iter().map(&weight).sum::<u64>() / TASKS_WANTED).clamp(MIN_WEIGHT, MAX_WEIGHT);
    let mut filled = 0;
    let together = |before: &T, next: &T| {
        filled += weight(before);
        let fits = filled < limit && weight(next) < limit;
        if !fits {
            filled = 0;
        }
        fits
    };
    items.chunk_by(together).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_items_share_a_task_and_big_ones_have_their_own() {
        let cut = |mebibytes: &[u64]| batches(mebibytes, |size| size << 20).concat();
        let sizes = |mebibytes: &[u64]| batches(mebibytes, |size| size << 20).iter().map(|task| task.len()).collect();
        let cases: [(&[u64], Vec<usize>); 4] =
            [(&[], vec![]), (&[0, 1, 1], vec![3]), (&[2, 2, 2, 2, 2], vec![2, 2, 1]), (&[1, 9, 1, 1], vec![1, 1, 2])];
        for (items, expected) in cases {
            assert_eq!((cut(items), sizes(items)), (items.to_vec(), expected));
        }
    }
}
