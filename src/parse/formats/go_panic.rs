//! A Go program's last words: `panic:` or `fatal error:`, and its goroutines' stacks.

use super::{Format, nothing_more};
use crate::model::Level;
use crate::parse::record::Record;

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| b"pfg".contains(&byte),
    start,
    continues,
    complete: nothing_more,
    #[cfg(test)]
    samples: &[
        ("panic: out of cups", "go_panic"),
        ("fatal error: all goroutines are asleep", "go_panic"),
        ("goroutine 1 [running]:", "go_stack"),
    ],
};

fn is_goroutine(line: &str) -> bool {
    line.starts_with("goroutine ") && line.ends_with("]:")
}

fn start(line: &str, record: &mut Record) -> bool {
    if line.starts_with("panic: ") || line.starts_with("fatal error: ") {
        record.format = "go_panic".into();
        record.level = Some(Level::Fatal);
    } else if is_goroutine(line) {
        record.format = "go_stack".into();
    } else {
        return false;
    }
    record.message.push_str(line);
    true
}

fn continues(_message: &str, line: &str) -> bool {
    const OPENINGS: [&str; 7] = [" ", "\t", "created by ", "[signal ", "runtime stack:", "...", "[originating from "];
    let is_call = line.ends_with(')')
        && line.split_once('(').is_some_and(|(function, _)| !function.is_empty() && !function.contains(' '));
    is_call || is_goroutine(line) || OPENINGS.iter().any(|opening| line.starts_with(opening))
}
