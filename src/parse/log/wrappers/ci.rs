//! What CI systems and build tools put in front of a line.

use super::{Stamper, Wrapping, after_space};
use crate::parse::formats::klog;
use crate::parse::record::set;
use crate::text::time::{Stamp, dated, month_first, time_of_day};
use crate::text::{holds_byte, leading, skip_blanks};

/// GitLab's runner gives out a line in chunks once it has this much of it, less what its colour codes took.
const GITLAB_CHUNK_BYTES: usize = 6 << 10;
/// No job's and step's names together are longer.
const MAX_NAMES_BYTES: usize = 1000;

/// `job<tab>step<tab>`, which `gh run view --log` puts before GitHub's own stamp.
#[derive(Clone, Default, PartialEq)]
pub(super) struct GhRunView {
    /// Of the last line, with their tabs.
    names: String,
}

impl GhRunView {
    #[inline]
    pub(super) fn unwrap<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
        if !holds_byte(line, |byte| byte == b'\t') {
            return None;
        }
        let mut tabs = memchr::memchr_iter(b'\t', &line.as_bytes()[..line.len().min(MAX_NAMES_BYTES)]);
        let (job_end, step_end) = (tabs.next()?, tabs.next()?);
        let (names, inner) = line.split_at(step_end + 1);
        let job = &line[..job_end];
        // Each step's log has a byte-order mark of its own.
        let inner = inner.trim_start_matches('\u{feff}');
        // The further lines of one message have no stamp.
        if names != self.names {
            let (_, after_stamp) = dated(inner)?;
            if job.is_empty() || dated(job).is_some() || !inner[..inner.len() - after_stamp.len()].ends_with('Z') {
                return None;
            }
            after_space(after_stamp)?;
            wrapping.after_gap = !self.names.is_empty() && !self.names.starts_with(&line[..=job_end]);
            set(&mut self.names, names);
        }
        wrapping.is_marked = true;
        wrapping.fields.insert("ci.job", job);
        let step = &line[job_end + 1..step_end];
        // gh says so where it could not tell the steps apart.
        if step != "UNKNOWN STEP" {
            wrapping.fields.insert("ci.step", step);
        }
        Some(inner)
    }
}

/// `01O `, behind GitLab's stamp: the number of a stream, its kind, and a `+` if the line goes on the one before.
pub(super) fn gitlab_stream<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let &[high, low, kind @ (b'O' | b'E'), ..] = text.as_bytes() else { return None };
    if !high.is_ascii_hexdigit() || !low.is_ascii_hexdigit() {
        return None;
    }
    let continued = text[3..].strip_prefix('+');
    let inner = continued.or_else(|| after_space(&text[3..]))?;
    wrapping.stamper = Stamper::Ci;
    wrapping.fields.insert("stream", if kind == b'O' { "stdout" } else { "stderr" });
    wrapping.starts_afresh = continued.is_none();
    // A shorter line is also cut after a carriage return. Its chunks stay apart, each under its own line number.
    wrapping.partial = inner.len() >= GITLAB_CHUNK_BYTES;
    Some(inner)
}

/// `[2024-03-09T10:00:00.123Z] `, as Jenkins's Timestamper writes it into a pipeline's log.
pub(super) fn jenkins_stamp<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    if text.get(24..26) != Some("Z]") {
        return None;
    }
    let (stamp, rest) = dated(text.strip_prefix('[')?)?;
    let inner = after_space(rest.strip_prefix(']')?)?;
    wrapping.stamp = Some(stamp);
    wrapping.stamper = Stamper::Ci;
    Some(inner)
}

/// The other stamps of Jenkins, and those of `ts`: `10:00:00`, `2024-03-09 10:00:00`, `Mar 09 10:00:00`, bare or in
/// brackets. A program's own logger could have written them, so they count from the first that stands before a line
/// that no logger would.
#[derive(Clone, Default, PartialEq)]
pub(super) struct ConsoleStamps {
    shape: Option<Shape>,
}

#[derive(Clone, Copy, PartialEq)]
struct Shape {
    length: usize,
    /// The blanks behind it. Any more are the line's indentation.
    gap: usize,
}

impl ConsoleStamps {
    #[inline]
    pub(super) fn unwrap<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
        let bare = line.strip_prefix('[').unwrap_or(line);
        let (stamp, rest) = match bare.as_bytes() {
            [_, _, b':', ..] => (None, time_of_day(bare)?.1),
            [_, _, _, _, b'-', ..] => dated(bare).map(|(stamp, rest)| (Some(stamp), rest))?,
            _ => month_first(bare).map(|(stamp, rest)| (Some(Stamp::Yearless(stamp)), rest))?,
        };
        let written = &bare[..bare.len() - rest.len()];
        let rest = if bare.len() < line.len() { rest.strip_prefix(']')? } else { rest };
        let length = line.len() - rest.len();
        let blanks = leading(rest.as_bytes(), |byte| byte == b' ');
        if self.shape.is_none() && (1..=2).contains(&blanks) && is_console_line(skip_blanks(rest)) {
            self.shape = Some(Shape { length, gap: blanks });
        }
        let shape = self.shape?;
        if shape.length != length || blanks == 0 && !rest.is_empty() {
            return None;
        }
        wrapping.is_marked = true;
        wrapping.stamp = stamp;
        wrapping.stamper = Stamper::Ci;
        if stamp.is_none() {
            wrapping.fields.insert("ci.clock", written);
        }
        Some(&rest[blanks.min(shape.gap)..])
    }
}

/// Whether Jenkins, a test runner or klog wrote this line from its start.
fn is_console_line(text: &str) -> bool {
    const OPENINGS: [&str; 11] = [
        "Started by ",
        "Running as SYSTEM",
        "Building in workspace ",
        "Building remotely on ",
        "[Pipeline] ",
        "=== RUN ",
        "--- PASS: ",
        "--- FAIL: ",
        "Running Suite: ",
        "============================= test session starts",
        "+ ",
    ];
    OPENINGS.iter().any(|opening| text.starts_with(opening)) || klog::header(text).is_some()
}

/// `#8 1.704 `: the number of a step of an image's build, and the seconds since that step began.
#[derive(Clone, Default, PartialEq)]
pub(super) struct BuildKit {
    /// After a failure it quotes the step's last lines again, between two rules.
    in_quotation: bool,
}

impl BuildKit {
    #[inline]
    pub(super) fn unwrap<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
        let starts_quotation = line.starts_with(" > [") && line.ends_with(':');
        self.in_quotation = starts_quotation
            || self.in_quotation && line.starts_with(|first: char| first == '#' || first.is_ascii_digit());
        if self.in_quotation {
            // It stays as it is, so that its tests do not count twice.
            wrapping.is_marked = true;
            return None;
        }
        let (step, rest) = digits(line.strip_prefix('#')?)?;
        let elapsed = rest.strip_prefix(' ')?;
        let (_, rest) = digits(digits(elapsed)?.1.strip_prefix('.')?)?;
        let inner = after_space(rest)?;
        wrapping.is_marked = true;
        wrapping.fields.insert("buildkit.step", step);
        wrapping.fields.insert("buildkit.elapsed_s", &elapsed[..elapsed.len() - rest.len()]);
        Some(inner)
    }
}

fn digits(text: &str) -> Option<(&str, &str)> {
    let length = leading(text.as_bytes(), |byte| byte.is_ascii_digit());
    (length > 0).then(|| text.split_at(length))
}
