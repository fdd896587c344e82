//! The terminal: its size, and its colours.

use std::borrow::Cow;
use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(crate) const MAGENTA: Style = AnsiColor::Magenta.on_default();

#[derive(Clone, Copy, Debug)]
pub(crate) struct Screen {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) palette: Palette,
}

impl Screen {
    /// What text that must have some width gets in a file or a pipe.
    pub(crate) const FILE: Screen = Screen { width: 120, height: usize::MAX, palette: Palette { is_coloured: false } };

    /// `None` unless standard output is a terminal.
    pub(crate) fn of_stdout() -> Option<Screen> {
        let stdout = std::io::stdout();
        stdout.is_terminal().then(|| {
            let size = terminal_size::terminal_size_of(&stdout);
            let (width, height) = size.map_or((80, 24), |(width, height)| (width.0.into(), height.0.into()));
            Screen { width, height, palette: Palette::of(&stdout) }
        })
    }
}

/// Whether text gets colours.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Palette {
    pub(crate) is_coloured: bool,
}

impl Palette {
    pub(crate) fn of(stream: &impl IsTerminal) -> Palette {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Palette { is_coloured: stream.is_terminal() && !refused }
    }

    pub(crate) fn paint(self, style: Style, text: &str) -> Cow<'_, str> {
        if self.is_coloured && style != PLAIN && !text.is_empty() {
            Cow::Owned(format!("{style}{text}{style:#}"))
        } else {
            Cow::Borrowed(text)
        }
    }
}

/// The colour of a value that is a level, status, outcome or result.
pub(super) fn verdict_style(value: &str) -> Style {
    match value {
        "fatal" => RED.bold(),
        "error" | "failed" | "failure" => RED,
        "warning" | "flaky" | "partial" | "incomplete" | "aborted" => YELLOW,
        "passed" | "success" | "ok" => GREEN,
        "debug" | "skipped" => DIM,
        _ => PLAIN,
    }
}
