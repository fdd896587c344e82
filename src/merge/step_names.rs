//! The whole names of steps that junit_operator.xml gives without the name of their test.
//!
//! ```text
//! junit_operator.xml   install           pour       sweep
//! build-log.txt        e2e-aws-install   e2e-aws-pour
//! ```
//!
//! Two steps show that the test is `e2e-aws`, so the third is `e2e-aws-sweep`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A pod's name is no longer.
const NAME_BYTES: usize = 253;

/// Gives a name for each of `short`, in order. A step that several tests have is given each of them in turn.
pub(super) fn whole_names(short: &[&str], whole: &BTreeSet<&str>) -> Vec<String> {
    let wanted: BTreeSet<&str> = short.iter().copied().collect();
    let mut steps_of_tests: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for name in whole.iter().filter(|name| name.len() <= NAME_BYTES) {
        // Of `install` and `ipi-install`, the pod `e2e-ipi-install` is the longer.
        let mut splits = name.match_indices('-').map(|(at, _)| (&name[..at], &name[at + 1..]));
        if let Some((test, step)) = splits.find(|(_, step)| wanted.contains(step)) {
            steps_of_tests.entry(test).or_default().insert(step);
        }
    }
    let mut tests: Vec<_> = steps_of_tests.iter().collect();
    tests.sort_by_key(|(test, steps)| (Reverse(steps.len()), test.len()));
    let likeliest = tests.first().map(|(test, _)| **test);
    let mut tests_of_steps: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (test, steps) in tests.iter().rev() {
        steps.iter().for_each(|step| tests_of_steps.entry(step).or_default().push(test));
    }
    let whole_name = |step| {
        let tests = tests_of_steps.entry(step).or_default();
        // The last stays, for a report that a run holds twice.
        let test = if tests.len() > 1 { tests.pop() } else { tests.last().copied().or(likeliest) };
        test.map_or_else(|| step.to_string(), |test| format!("{test}-{step}"))
    };
    short.iter().copied().map(whole_name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_takes_the_name_of_the_test_that_the_others_show() {
        let names = |short: &[&str], whole: &[&str]| whole_names(short, &whole.iter().copied().collect());
        assert_eq!(names(&["install", "ipi-install"], &["e2e-ipi-install"]), ["e2e-install", "e2e-ipi-install"]);
        assert_eq!(names(&["pour", "pour"], &["a-pour", "b-pour"]), ["a-pour", "b-pour"]);
        assert_eq!(names(&["pour"], &["src"]), ["pour"]);
    }
}
