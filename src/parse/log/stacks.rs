//! The stacks of Java, Python, Node and Rust, which belong to the record that printed them.
//!
//! ```text
//! 2024-03-09 10:00:00 ERROR cannot bake     a record
//! java.io.IOException: latch is bent        may open a stack: the record before it is held back
//! since noon                                may be more of its message: held back too
//!         at Oven.latch(Oven.java:2)        a frame: what was held back is one record, and this joins it
//! ```
//!
//! Had no frame come, the three lines would have been given out as three rows. So a line that only looks like an
//! exception swallows nothing.

use crate::model::Level;
use crate::parse::record::Record;
use crate::text::{leading, split_last};

/// How many lines may stand between an exception and its first frame.
pub(super) const MAX_HELD_LINES: usize = 40;

/// Where in a stack the last line stood.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Phase {
    #[default]
    Outside,
    /// In an exception's message, which has no marked end: only a later line of the stack shows that it went on.
    Message(Language),
    /// Among the `at` lines of Java or Node.
    Frames,
    /// Among the properties that Node prints behind an error's frames, up to `}`.
    Properties,
    /// Among Python's frames. The first line that is not indented is the exception.
    Traceback,
    /// In a block that ends where its indentation does.
    Indented,
    /// The next line belongs to the stack, whatever it says.
    BeforeMessage(Language),
    /// After the place of an uncaught error in Node, which a line of source and carets follow.
    NodeSource,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Language {
    /// Java, Node and .NET, whose frames start with `at`.
    At,
    Python,
    Rust,
}

impl Phase {
    /// Whether lines that are not surely of the stack are held back.
    pub(super) fn holds_lines(self) -> bool {
        matches!(self, Phase::Message(_) | Phase::NodeSource)
    }
}

/// A line that is surely part of a stack.
pub(super) struct Frame {
    pub(super) next: Phase,
    /// It shows that the lines held back were of this stack.
    pub(super) confirms: bool,
}

/// A line with which a stack may start.
pub(super) struct Opening {
    pub(super) next: Phase,
    pub(super) owner: Owner,
    /// The level of a stack that no record owns.
    pub(super) level: Option<Level>,
}

/// Which record before it a stack belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    /// None: nobody caught the exception.
    Nobody,
    /// One that tells of trouble. An uncaught exception looks the same, and must not hide in a harmless record.
    Troubled,
    /// That of any logger.
    Logger,
}

impl Owner {
    pub(super) fn includes(self, record: &Record, is_loggers: bool) -> bool {
        const TROUBLE: [&str; 9] =
            ["xception", "rror", "ail", "raceback", "etry", "annot", "ould not", "nable to", "gnor"];
        let first_line = record.message.lines().next().unwrap_or_default();
        let tells_of_trouble = || first_line.ends_with(':') || TROUBLE.iter().any(|sign| first_line.contains(sign));
        match self {
            Owner::Nobody => false,
            _ if record.level >= Some(Level::Warning) => true,
            Owner::Logger if is_loggers => true,
            _ => (is_loggers || record.level.is_some()) && tells_of_trouble(),
        }
    }
}

/// `text` is a line without its indentation.
pub(super) fn frame(text: &str, is_indented: bool, phase: Phase) -> Option<Frame> {
    let joins = |next| Some(Frame { next, confirms: true });
    let of = |language, next| Some(Frame { next, confirms: phase == Phase::Message(language) });
    let in_python_chain = phase == Phase::BeforeMessage(Language::Python);
    match phase {
        Phase::Traceback | Phase::Indented | Phase::Properties if is_indented => return joins(phase),
        Phase::Properties if text == "}" => return joins(Phase::Frames),
        Phase::Traceback if is_python_frame(text) => return joins(phase),
        Phase::Traceback if starts_with_class(text) => return joins(Phase::Message(Language::Python)),
        Phase::BeforeMessage(_) if in_python_chain && text.starts_with("Traceback (") => {
            return joins(Phase::Traceback);
        }
        Phase::BeforeMessage(_) if in_python_chain && text.starts_with("+ Exception Group") => {
            return joins(Phase::Indented);
        }
        Phase::BeforeMessage(language) => return joins(Phase::Message(language)),
        Phase::NodeSource if text.bytes().all(|byte| byte == b'^') => return joins(Phase::BeforeMessage(Language::At)),
        Phase::Frames if text.starts_with("Node.js v") => return joins(Phase::Outside),
        Phase::Frames if is_indented && text.starts_with("... ") || text.starts_with("--- End of ") => {
            return joins(phase);
        }
        Phase::Frames if text.starts_with("Suppressed: ") => return joins(Phase::Message(Language::At)),
        // The two sides of a failed assertion.
        Phase::Message(Language::Rust) if text.starts_with("left: ") || text.starts_with("right: ") => {
            return joins(phase);
        }
        _ => {}
    }
    let in_stack = phase != Phase::Outside;
    match text.as_bytes().first()? {
        b'a' if (is_indented || in_stack) && is_at_frame(text) => {
            of(Language::At, if text.ends_with('{') { Phase::Properties } else { Phase::Frames })
        }
        b'.' if in_stack && (text.ends_with(" more") || text.ends_with(" omitted")) => of(Language::At, Phase::Frames),
        b'C' if text.starts_with("Caused by: ") => of(Language::At, Phase::Message(Language::At)),
        // Rust's errors, as anyhow and Cargo print them.
        b'C' | b'S' if matches!(text, "Caused by:" | "Stack backtrace:") => of(Language::Rust, Phase::Indented),
        b's' if text == "stack backtrace:" => of(Language::Rust, Phase::Indented),
        b'n' if in_stack && text.starts_with("note: ") && text.contains("RUST_BACKTRACE=") => {
            of(Language::Rust, Phase::Outside)
        }
        b'S' if text == "Stack (most recent call last):" => of(Language::Python, Phase::Indented),
        b'D' | b'T'
            if text.starts_with("During handling of the above exc") || text.starts_with("The above exception was") =>
        {
            of(Language::Python, Phase::BeforeMessage(Language::Python))
        }
        _ => None,
    }
}

pub(super) fn opening(text: &str) -> Option<Opening> {
    let opens = |next, owner| Some(Opening { next, owner, level: Some(Level::Error) });
    if text.starts_with("Traceback (most recent call last)") {
        return opens(Phase::Traceback, Owner::Troubled);
    }
    if text.starts_with("+ Exception Group Traceback ") {
        return opens(Phase::Indented, Owner::Troubled);
    }
    if is_python_frame(text) {
        // A syntax error, or a traceback that lost its start.
        return Some(Opening { next: Phase::Traceback, owner: Owner::Nobody, level: None });
    }
    if text.starts_with("thread '") && text.contains(" panicked at ") {
        let next =
            if text.ends_with(':') { Phase::BeforeMessage(Language::Rust) } else { Phase::Message(Language::Rust) };
        let level = if text.starts_with("thread 'main'") { Level::Fatal } else { Level::Error };
        return Some(Opening { next, owner: Owner::Nobody, level: Some(level) });
    }
    if ["Exception in thread \"", "Uncaught ", "Unhandled exception. "].iter().any(|start| text.starts_with(start)) {
        return opens(Phase::Message(Language::At), Owner::Nobody);
    }
    if is_node_place(text) {
        return opens(Phase::NodeSource, Owner::Nobody);
    }
    let class = class_name(text)?;
    let (package, name) = split_last(class, ".").unwrap_or(("", class));
    let is_exception = ["Exception", "Error", "Throwable", "Failure"].iter().any(|end| name.ends_with(end));
    match package {
        "" if is_exception => opens(Phase::Message(Language::At), Owner::Troubled),
        _ if is_exception || package.contains('.') && name.starts_with(char::is_uppercase) => {
            opens(Phase::Message(Language::At), Owner::Logger)
        }
        _ => None,
    }
}

/// The name in `name`, `name: message` or Node's `name [CODE]: message`.
fn class_name(text: &str) -> Option<&str> {
    let length = leading(text.as_bytes(), |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'$'));
    let (name, rest) = text.split_at(length);
    (length > 0 && (rest.is_empty() || rest.starts_with(':') || rest.starts_with(" ["))).then_some(name)
}

fn starts_with_class(text: &str) -> bool {
    // A class that is defined in a function is `f.<locals>.Name`.
    class_name(text.split_once(".<locals>.").map_or(text, |(_, name)| name)).is_some()
}

/// `at a.B.c(B.java:7)`, `at f (/a.js:7:1)` or `at /a.js:7:1`, and what Logback and Node put behind them.
fn is_at_frame(text: &str) -> bool {
    let Some(call) = text.strip_prefix("at ") else { return false };
    let call = call.trim_end_matches([' ', '{', ',']);
    let is_place = || {
        call.rsplit_once([':', ' '])
            .is_some_and(|(file, line)| file.contains(['/', '.', ':']) && line.parse::<u32>().is_ok())
    };
    call.ends_with([')', ']']) && call.contains('(') || call == "<anonymous>" || is_place()
}

fn is_python_frame(text: &str) -> bool {
    text.starts_with("File \"") && text.contains("\", line ")
}

/// `/app/till.js:7` or `node:fs:573`
fn is_node_place(text: &str) -> bool {
    if !text.ends_with(|last: char| last.is_ascii_digit()) {
        return false;
    }
    let file = text.trim_end_matches(|last: char| last.is_ascii_digit());
    let is_script = file.starts_with("node:") && file.ends_with(':') || file.ends_with("js:") || file.ends_with(".ts:");
    is_script && !file.contains(' ')
}
