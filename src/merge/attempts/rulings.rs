//! A runner's last word on a test, which outweighs what its attempts suggest.
//!
//! ```text
//! failed: "the kettle sings"
//! passed: "the kettle sings"      overruled, so the test is no flake
//! failed: "the kettle sings"
//! Blocking test failures:
//!     * the kettle sings          the ruling
//! ```
//!
//! Every attempt keeps its row and its status. `test_outcomes` leaves out those that are overruled.

use super::account::Account;
use crate::model::Status;

/// No test has more rulings in a run, and each is held against all its accounts.
const MAX_RULINGS: usize = 100;

/// `primaries` gives for each account the one that makes the row of its attempt.
pub(super) fn mark_overruled(accounts: &mut [Account], primaries: &[usize]) {
    let rulings: Vec<usize> = (0..accounts.len()).filter(|&at| accounts[at].ruling.is_some()).collect();
    for &at in rulings.iter().take(MAX_RULINGS) {
        let ruling = accounts[at].clone();
        let test = accounts[primaries[at]].test();
        for (row, is_covered) in covered_rows(&ruling, accounts, primaries).into_iter().enumerate() {
            let row = &mut accounts[row];
            if is_covered && row.test() == test && contradicts(row, &ruling) {
                row.is_overruled = true;
            }
        }
    }
}

/// For each account, whether it makes the row of an attempt that the ruling is about.
fn covered_rows(ruling: &Account, accounts: &[Account], primaries: &[usize]) -> Vec<bool> {
    // A list that names no execution may be all that is left of its console, with the attempts told of elsewhere.
    let covers_other_reports = ruling.execution.is_none() && ruling.may_repeat();
    let is_failure = ruling.ruling == Some(Status::Failed);
    let mut covered = vec![covers_other_reports; accounts.len()];
    let own_report = accounts.iter().zip(primaries).filter(|(account, _)| account.report == ruling.report);
    for (account, &row) in own_report {
        if !covers_other_reports {
            // A pass in an earlier execution mends nothing either.
            covered[row] |= account.execution == ruling.execution || account.line < ruling.line && is_failure;
        } else if account.line > ruling.line {
            // The runner was started again.
            covered[row] = false;
        }
    }
    covered
}

fn contradicts(row: &Account, ruling: &Account) -> bool {
    match row.status {
        Status::Passed => ruling.ruling != Some(Status::Passed),
        // Of two tests that share a name, one may fail for good while the other is skipped.
        Status::Failed => ruling.ruling == Some(Status::Skipped) && row.ruling != Some(Status::Failed),
        Status::Incomplete | Status::Skipped => false,
    }
}
