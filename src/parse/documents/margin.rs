//! What a mail or `grep -n` puts before every line of a document.

use std::io::{self, BufRead, Read};

use crate::text::leading;

/// No margin is longer, so this much of a line is enough to find it.
const LONGEST: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::parse) enum Margin {
    #[default]
    None,
    /// `> `
    Quoted,
    /// `12:` or `file:12:`
    Numbered,
}

impl Margin {
    /// The margin that a document's first line has.
    pub(super) fn of(line: &[u8]) -> Margin {
        [Margin::Quoted, Margin::Numbered].into_iter().find(|margin| margin.width(line) > 0).unwrap_or_default()
    }

    pub(super) fn width(self, line: &[u8]) -> usize {
        let number = |text: &[u8]| {
            let digits = leading(text, |byte| byte.is_ascii_digit());
            (digits > 0 && text.get(digits) == Some(&b':')).then_some(digits + 1)
        };
        let file = || leading(line, |byte| byte > b' ' && !b":\"<{".contains(&byte)) + 1;
        match (self, line) {
            (Margin::Quoted, [b'>', b' ', ..]) => 2,
            (Margin::Quoted, [b'>', ..]) => 1,
            (Margin::Numbered, _) => number(line).or_else(|| Some(file() + number(line.get(file()..)?)?)).unwrap_or(0),
            _ => 0,
        }
    }

    pub(super) fn strip(self, line: &str) -> &str {
        &line[self.width(line.as_bytes())..]
    }
}

/// Reads lines without their margin. With `pad`, spaces take its place, and byte offsets stay true.
pub(super) struct Unmargined<R> {
    input: R,
    margin: Margin,
    pad: bool,
    stretch: io::Cursor<Vec<u8>>,
    at_line_start: bool,
}

impl<R: BufRead> Unmargined<R> {
    pub(super) fn new(input: R, margin: Margin, pad: bool) -> Self {
        Unmargined { input, margin, pad, stretch: io::Cursor::default(), at_line_start: true }
    }

    fn read_stretch(&mut self) -> io::Result<()> {
        let bytes = self.stretch.get_mut();
        bytes.clear();
        self.input.by_ref().take(LONGEST as u64).read_until(b'\n', bytes)?;
        let width = if self.at_line_start { self.margin.width(bytes) } else { 0 };
        self.at_line_start = bytes.ends_with(b"\n");
        bytes[..width].fill(b' ');
        let start = if self.pad || width == bytes.len() { 0 } else { width };
        self.stretch.set_position(start as u64);
        Ok(())
    }
}

impl<R: BufRead> Read for Unmargined<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.margin == Margin::None {
            return self.input.read(out);
        }
        if self.stretch.fill_buf()?.is_empty() {
            self.read_stretch()?;
        }
        self.stretch.read(out)
    }
}
