//! Shares a page's room among its texts.

/// The length at which to cut texts so that they fit in `budget` together. What short ones leave goes to the rest:
/// of 100 for lengths 10, 80 and 500, the last two get 45 each.
pub(super) fn fair_share(lengths: &[usize], budget: usize) -> usize {
    let mut ascending = lengths.to_vec();
    ascending.sort_unstable();
    let mut left = budget;
    for (index, &length) in ascending.iter().enumerate() {
        let share = left / (ascending.len() - index);
        if length > share {
            return share;
        }
        left -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_longest_are_cut() {
        assert_eq!(fair_share(&[500, 10, 80], 100), 45);
        assert_eq!(fair_share(&[1, 1, 98], 100), usize::MAX);
        assert_eq!(fair_share(&[], 0), usize::MAX);
    }
}
