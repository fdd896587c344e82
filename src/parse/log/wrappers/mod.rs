//! What runtimes, journals, CI runners and people put in front of every line of a log.
//!
//! They come off from the outside in, and what each says is kept in a [`Wrapping`]:
//!
//! ```text
//! > [pod/till-0/app] 2024-03-09T10:00:05Z E0309 10:00:05.000000 1 a.go:1] jammed
//! ^ ^ the writer     ^ the stamp          ^ the line as the program wrote it
//! a quotation
//! ```

mod ci;
mod journal;
mod stern;

use std::sync::LazyLock;

use memchr::memmem::Finder;

use self::ci::{BuildKit, ConsoleStamps, GhRunView};
use self::stern::Stern;
use crate::model::{Attrs, Level};
use crate::parse::formats::{json, klog, starts_like_a_record};
use crate::parse::record::{Names, set};
use crate::text::lines::without_colour;
use crate::text::time::{Stamp, dated};
use crate::text::{leading, number, skip_blanks};

const MAX_LAYERS: usize = 5;

/// Who wrote the stamp that came off a line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Stamper {
    /// A CI system, long after the line was written if a tool kept it back.
    #[default]
    Ci,
    /// A container runtime or the journal, as the line was written.
    Runtime,
    /// Perhaps the program itself, whose header then goes on.
    Unknown,
}

/// What the wrappers of one line say.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Wrapping {
    pub(super) stamp: Option<Stamp>,
    pub(super) stamper: Stamper,
    pub(super) writer: Names,
    pub(super) pid: Option<i64>,
    pub(super) level: Option<Level>,
    pub(super) is_journal: bool,
    /// The line goes on in the next chunk of its stream.
    pub(super) partial: bool,
    /// The line goes on no chunk, though one may have seemed to wait for more.
    pub(super) starts_afresh: bool,
    /// A program put a prefix there that gives neither a stamp nor a writer.
    pub(super) is_marked: bool,
    pub(super) quoted: bool,
    /// The line is of another file or job than the one before.
    pub(super) after_gap: bool,
    pub(super) fields: Attrs,
}

impl Wrapping {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.stamp = None;
        self.pid = None;
        self.level = None;
        self.is_journal = false;
        self.stamper = Stamper::default();
        self.partial = false;
        self.starts_afresh = false;
        self.is_marked = false;
        self.quoted = false;
        self.after_gap = false;
        self.writer.clear();
        self.fields.clear();
    }

    /// Whether a program put this before each line that it was given, so that none can have lost its newline.
    pub(super) fn marks_lines(&self) -> bool {
        self.stamp.is_some() || self.names_writer() || self.is_marked
    }

    /// Whether it is from one of those that cut long lines into chunks.
    pub(super) fn may_be_chunk(&self) -> bool {
        self.stamper == Stamper::Runtime || self.fields.get("stream").is_some()
    }

    pub(super) fn names_writer(&self) -> bool {
        !self.writer.container.is_empty() || !self.writer.node.is_empty()
    }
}

/// Remembers the prefixes that could as well be text: they count before a record, and in the lines that follow.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Unwrapper {
    has_seen_text: bool,
    quoting: bool,
    numbering: bool,
    grepped_file: String,
    /// Where docker compose has its bar.
    bar_column: Option<usize>,
    gh_run_view: GhRunView,
    console_stamps: ConsoleStamps,
    buildkit: BuildKit,
    stern: Stern,
}

impl Unwrapper {
    /// The text inside the wrappers; `None` if that had to be written to `unescaped`.
    /// With `keep_angle`, a `>` is the end of a klog value and no quotation.
    #[inline]
    pub(super) fn unwrap<'a>(
        &mut self,
        line: &'a str,
        keep_angle: bool,
        wrapping: &mut Wrapping,
        unescaped: &mut String,
    ) -> Option<&'a str> {
        // Files that were joined end to end keep their byte-order marks.
        let line = line.trim_start_matches('\u{feff}');
        let mut text = if keep_angle { line } else { self.unquote(line, wrapping) };
        if skip_blanks(text).is_empty() {
            return Some(text);
        }
        self.has_seen_text = true;
        self.stern.next_line();
        text = self.outermost(text, wrapping);
        for _ in 0..MAX_LAYERS {
            if let Some(inner) = self.buildkit.unwrap(text, wrapping) {
                text = inner;
            }
            let trimmed = skip_blanks(text);
            let inner = match trimmed.as_bytes().first() {
                Some(b'{') if in_json(trimmed, wrapping, unescaped).is_some() => return None,
                Some(b'0'..=b'9') => dated_prefix(trimmed, wrapping).or_else(|| journal::unix(trimmed, wrapping)),
                Some(b'[') => kubectl_prefix(trimmed, wrapping).or_else(|| ci::jenkins_stamp(trimmed, wrapping)),
                Some(b'A'..=b'Z') => runner_prefix(trimmed, wrapping)
                    .or_else(|| journal::short(trimmed, wrapping))
                    .or_else(|| journal::full(trimmed, wrapping)),
                Some(b'a'..=b'z') if !wrapping.names_writer() => {
                    self.compose_prefix(trimmed, wrapping).or_else(|| self.stern.unwrap(trimmed, wrapping))
                }
                Some(b'+') => {
                    self.stern.hear(trimmed);
                    None
                }
                _ => None,
            };
            let Some(inner) = inner else { break };
            text = inner;
        }
        Some(text)
    }

    /// Takes off the prefixes that only stand at the very start of a line.
    #[inline]
    fn outermost<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> &'a str {
        dated_prefix(line, wrapping)
            .or_else(|| self.gh_run_view.unwrap(line, wrapping))
            .or_else(|| ci::jenkins_stamp(line, wrapping))
            .or_else(|| self.console_stamps.unwrap(line, wrapping))
            .unwrap_or_else(|| self.ungrep(line, wrapping))
    }

    fn unquote<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> &'a str {
        let mut text = line;
        while let Some(rest) = text.strip_prefix('>').filter(|rest| rest.is_empty() || rest.starts_with([' ', '>'])) {
            text = rest.strip_prefix(' ').unwrap_or(rest);
        }
        wrapping.quoted =
            text.len() < line.len() && (self.quoting || !self.has_seen_text || starts_like_a_record(text));
        self.quoting = wrapping.quoted || (self.quoting && line.is_empty());
        if wrapping.quoted { text } else { line }
    }

    /// `file:`, `12:` or both; lines of context have `-` for the colon.
    fn ungrep<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> &'a str {
        let after_same_file = match self.grepped_file.as_str() {
            "" => None,
            file => line.strip_prefix(file),
        };
        let (file, rest) = match after_same_file.and_then(|rest| rest.strip_prefix([':', '-'])) {
            Some(rest) => (&line[..self.grepped_file.len()], rest),
            None => grepped_file(line).unwrap_or(("", line)),
        };
        let numbered = line_number(rest).filter(|(_, inner)| self.numbering || starts_like_a_record(inner));
        self.numbering = numbered.is_some();
        if !file.is_empty() {
            wrapping.after_gap = file != self.grepped_file;
            wrapping.fields.insert("grep.file", file);
            set(&mut self.grepped_file, file);
        }
        let Some((number, inner)) = numbered else { return rest };
        wrapping.fields.insert("grep.line", number);
        inner
    }

    /// `api-1  | `
    fn compose_prefix<'a>(&mut self, text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
        let (name, rest) = text.split_at(leading(text.as_bytes(), is_name_byte));
        let rest = skip_blanks(rest.strip_prefix(' ')?).strip_prefix('|')?;
        let inner = after_space(rest)?;
        let column = text.len() - rest.len();
        let is_replica = name
            .rsplit_once(['-', '_'])
            .is_some_and(|(_, replica)| replica.len() < 3 && number(replica.as_bytes()).is_some());
        if !(is_replica && !inner.contains(" | ") || self.bar_column == Some(column) || starts_like_a_record(inner)) {
            return None;
        }
        self.bar_column = Some(column);
        set(&mut wrapping.writer.container, name);
        Some(inner)
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

/// An empty line may have lost the space after its prefix.
#[inline]
fn after_space(rest: &str) -> Option<&str> {
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') }
}

fn grepped_file(line: &str) -> Option<(&str, &str)> {
    let (file, rest) = line.split_at(leading(line.as_bytes(), |byte| byte > b' ' && !matches!(byte, b':' | b'"')));
    let rest = rest.strip_prefix(':').filter(|rest| !rest.starts_with(' ') && file.contains(['.', '/']))?;
    let inner = line_number(rest).map_or(rest, |(_, inner)| inner);
    // `a_test.go:12: ` is a test's own output.
    (starts_like_a_record(inner) && !inner.starts_with(' ')).then_some((file, rest))
}

fn line_number(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.split_at(leading(text.as_bytes(), |byte| byte.is_ascii_digit()));
    let inner = rest.strip_prefix([':', '-'])?;
    (!digits.is_empty() && dated(text).is_none()).then_some((digits, inner))
}

/// The stamp of `kubectl logs --timestamps`, GitHub Actions, GitLab, a container runtime or `journalctl -o short-iso`.
#[inline]
fn dated_prefix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    if text.as_bytes().get(10) != Some(&b'T') {
        return None;
    }
    let (stamp @ Stamp::Exact(_), rest) = dated(text)? else { return None };
    let written = &text.as_bytes()[..text.len() - rest.len()];
    let rest = after_space(rest)?;
    let fraction_digits =
        if written.get(19) == Some(&b'.') { leading(&written[20..], |byte| byte.is_ascii_digit()) } else { 0 };
    let is_utc = written.ends_with(b"Z");
    wrapping.stamp = Some(stamp);
    wrapping.stamper = Stamper::Runtime;
    let has_pid = || rest.split(' ').nth(1).is_some_and(|unit| unit.ends_with("]:") || unit == "kernel:");
    let inner = if !is_utc && has_pid() { journal::names(rest, wrapping) } else { stream_prefix(rest, wrapping) };
    if inner.is_some() {
        return inner;
    }
    wrapping.stamper = match fraction_digits {
        7 if is_utc => Stamper::Ci,
        7.. => Stamper::Runtime,
        _ => Stamper::Unknown,
    };
    let inner = if is_utc && fraction_digits == 6 { ci::gitlab_stream(rest, wrapping) } else { None };
    Some(inner.unwrap_or(rest))
}

/// `stdout F `
#[inline]
fn stream_prefix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let stream = ["stdout", "stderr"].into_iter().find(|stream| text.starts_with(stream))?;
    let rest = text[stream.len()..].strip_prefix(' ')?;
    let (tags, inner) = rest.split_once(' ').unwrap_or((rest, ""));
    wrapping.partial = match tags.split(':').next()? {
        "P" => true,
        "F" => false,
        _ => return None,
    };
    wrapping.fields.insert("stream", stream);
    Some(inner)
}

/// `[pod/name/container] `
fn kubectl_prefix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let (names, rest) = text.strip_prefix("[pod/")?.split_once(']')?;
    let ((pod, container), inner) = (names.split_once('/')?, after_space(rest)?);
    set(&mut wrapping.writer.pod, pod);
    set(&mut wrapping.writer.container, container);
    Some(inner)
}

/// `I0309 10:00:00.000] ` of old Prow runners. Its letter tells the stream, and no level.
#[inline]
fn runner_prefix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let (_, stamp, rest) = klog::level_and_stamp(text)?;
    let inner = after_space(rest.strip_prefix(']')?)?;
    wrapping.stamp = wrapping.stamp.or(Some(Stamp::Yearless(stamp)));
    Some(inner)
}

/// A JSON object that holds a line.
struct Envelope {
    opening: &'static str,
    /// A key that it surely has, in its quotes.
    mark: &'static str,
    text_key: &'static str,
    time_key: Option<&'static str>,
    /// Takes what its other fields say. It is also given the line, with any line end.
    read_fields: fn(&mut Wrapping, &str),
}

const ENVELOPES: [Envelope; 3] = [
    // Docker's json-file
    Envelope {
        opening: "{\"log\":",
        mark: "\"log\"",
        text_key: "log",
        time_key: Some("time"),
        read_fields: |wrapping, line| wrapping.partial = !line.ends_with('\n'),
    },
    // `stern -o json`
    Envelope {
        opening: "{\"message\":",
        mark: "\",\"nodeName\":",
        text_key: "message",
        time_key: None,
        read_fields: |wrapping, _| stern::read_fields(wrapping),
    },
    // `journalctl -o json`
    Envelope {
        opening: "{",
        mark: "\"__REALTIME_TIMESTAMP\"",
        text_key: "MESSAGE",
        time_key: Some("__REALTIME_TIMESTAMP"),
        read_fields: |wrapping, _| journal::read_fields(wrapping),
    },
];

fn in_json(text: &str, wrapping: &mut Wrapping, inner: &mut String) -> Option<()> {
    static MARKS: LazyLock<[Finder<'static>; ENVELOPES.len()]> =
        LazyLock::new(|| ENVELOPES.map(|envelope| Finder::new(envelope.mark)));
    let fits = |(envelope, mark): &(&Envelope, &Finder<'_>)| {
        text.starts_with(envelope.opening) && mark.find(text.as_bytes()).is_some()
    };
    let (envelope, _) = ENVELOPES.iter().zip(&*MARKS).find(fits)?;
    let fields = json::fields(text.trim_end())?;
    let message = fields.raw(envelope.text_key)?;
    match envelope.time_key {
        Some(key) => {
            wrapping.stamp = Some(fields.stamp(key)?);
            wrapping.stamper = Stamper::Runtime;
        }
        // With a time or a level of its own, it is a record.
        None if fields.is_record() => return None,
        None => wrapping.is_marked = true,
    }
    // The journal writes a message that is no clean text as a list of bytes.
    match message.starts_with('[').then(|| serde_json::from_str::<Vec<u8>>(message)) {
        Some(Ok(bytes)) => set(inner, &String::from_utf8_lossy(&bytes)),
        _ => set(inner, &json::text(message)),
    }
    let is_other = |key: &str| key != envelope.text_key && Some(key) != envelope.time_key && !key.starts_with("__");
    let others = fields.into_iter().filter(|(key, _)| is_other(key));
    wrapping.fields.extend(others.map(|(key, value)| (key, json::text(value))));
    (envelope.read_fields)(wrapping, inner);
    inner.truncate(inner.trim_end_matches(['\n', '\r']).len());
    if inner.contains('\x1b') {
        *inner = without_colour(inner).into_owned();
    }
    Some(())
}
