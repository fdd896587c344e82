//! Why and where a Rust test failed, from what it printed.

use crate::parse::runners::failure::{Failure, lines_at, without_column};

/// The thread that `thread 'name' panicked at ...` names.
pub(super) fn panicking_thread(text: &str) -> Option<&str> {
    let (thread, rest) = text.strip_prefix("thread '")?.split_once("' ")?;
    (rest.contains("panicked at ") || rest.contains("has overflowed its stack")).then_some(thread)
}

/// The last panic of the test's own thread, or else the last of all, or else the error that it returned.
pub(in crate::parse::runners) fn read(output: &str, test: &str) -> Option<Failure> {
    let panics = || lines_at(output).rev().filter_map(|(at, line)| Some((at, panicking_thread(line.trim_start())?)));
    let panic = panics().find(|(_, thread)| *thread == test).or_else(|| panics().next());
    if let Some((at, _)) = panic {
        return Some(read_panic(&output[at..]));
    }
    lines_at(output).rev().find_map(|(at, line)| {
        let text = line.trim();
        if let Some(note) = text.strip_prefix("note: ").filter(|note| note.starts_with("test did not panic")) {
            let place = note.split_once(" at ").map(|(_, place)| without_column(place));
            return Some(Failure::new(note.split(" at ").next()?, place));
        }
        text.starts_with("Error: ").then(|| Failure::new(&message_in(&output[at..]), None))
    })
}

fn read_panic(text: &str) -> Failure {
    let (first, further) = text.split_once('\n').unwrap_or((text, ""));
    let Some((_, rest)) = first.split_once("panicked at ") else { return Failure::new(first, None) };
    if let Some(start) = rest.strip_prefix('\'') {
        // Before Rust 1.73 the message came first, in quotes.
        let whole = format!("{start}\n{}", message_in(further));
        let (message, place) = whole.rsplit_once("', ").unwrap_or((&whole, ""));
        return Failure::new(message, place.lines().next().map(without_column));
    }
    Failure::new(&message_in(further), Some(without_column(rest.trim_end().trim_end_matches(':'))))
}

/// The text up to where Rust or the runner goes on.
fn message_in(text: &str) -> String {
    const ENDS: [&str; 6] =
        ["note: run with ", "stack backtrace:", "Stack backtrace:", "thread '", "failures:", "test result: "];
    let is_message = |line: &&str| {
        let text = line.trim();
        !ENDS.iter().any(|end| text.starts_with(end)) && !text.ends_with(" ... FAILED")
    };
    text.lines().take_while(is_message).collect::<Vec<_>>().join("\n")
}
