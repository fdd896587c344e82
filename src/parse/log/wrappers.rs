//! What runtimes, journals, CI runners and people put in front of every line of a log.
//!
//! They come off from the outside in, and what each says is kept in a [`Wrapping`]:
//!
//! ```text
//! > [pod/till-0/app] 2024-03-09T10:00:05Z E0309 10:00:05.000000 1 a.go:1] jammed
//! ^ ^ the writer     ^ the stamp          ^ the line as the program wrote it
//! a quotation
//! ```

use crate::model::{Attrs, Level};
use crate::parse::formats::{json, klog, monitor, starts_like_a_record};
use crate::parse::record::{Names, set};
use crate::text::time::{Stamp, dated, month_first};
use crate::text::{leading, number, skip_blanks};

/// What the wrappers of one line say.
#[derive(Clone, Debug, Default)]
pub(super) struct Wrapping {
    pub(super) stamp: Option<Stamp>,
    pub(super) writer: Names,
    pub(super) pid: Option<i64>,
    pub(super) level: Option<Level>,
    pub(super) is_journal: bool,
    /// The line goes on in the next chunk of its stream.
    pub(super) partial: bool,
    pub(super) quoted: bool,
    /// The line is of another file than the one before.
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
        self.partial = false;
        self.quoted = false;
        self.after_gap = false;
        self.writer.clear();
        self.fields.clear();
    }

    /// Whether a program put this before each line that it was given, so that none can have lost its newline.
    pub(super) fn marks_lines(&self) -> bool {
        self.stamp.is_some() || self.names_writer()
    }

    pub(super) fn names_writer(&self) -> bool {
        !self.writer.container.is_empty() || !self.writer.node.is_empty()
    }
}

/// Remembers the prefixes that could as well be text: they count before a record, and in the lines that follow.
#[derive(Default)]
pub(super) struct Unwrapper {
    has_seen_text: bool,
    quoting: bool,
    numbering: bool,
    grepped_file: String,
    /// Where docker compose has its bar.
    bar_column: Option<usize>,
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
        let mut text = if keep_angle { line } else { self.unquote(line, wrapping) };
        if skip_blanks(text).is_empty() {
            return Some(text);
        }
        self.has_seen_text = true;
        text = dated_prefix(text, wrapping).unwrap_or_else(|| self.ungrep(text, wrapping));
        for _ in 0..4 {
            let trimmed = skip_blanks(text);
            let inner = match trimmed.as_bytes().first() {
                Some(b'{') if in_json(trimmed, wrapping, unescaped).is_some() => return None,
                Some(b'0'..=b'9') => dated_prefix(trimmed, wrapping),
                Some(b'[') => kubectl_prefix(trimmed, wrapping),
                Some(b'A'..=b'Z') => runner_prefix(trimmed, wrapping).or_else(|| journal_prefix(trimmed, wrapping)),
                Some(b'a'..=b'z') if !wrapping.names_writer() => self.compose_prefix(trimmed, wrapping),
                _ => None,
            };
            let Some(inner) = inner else { break };
            text = inner;
        }
        Some(text)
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

/// The stamp of `kubectl logs --timestamps`, GitHub Actions, a container runtime or `journalctl -o short-iso`.
#[inline]
fn dated_prefix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    if text.as_bytes().get(10) != Some(&b'T') {
        return None;
    }
    let (stamp @ Stamp::Exact(_), rest) = dated(text)? else { return None };
    let is_utc = text[..text.len() - rest.len()].ends_with('Z');
    let rest = after_space(rest)?;
    wrapping.stamp = Some(stamp);
    let has_pid = || rest.split(' ').nth(1).is_some_and(|unit| unit.ends_with("]:") || unit == "kernel:");
    let inner = if !is_utc && has_pid() { journal_names(rest, wrapping) } else { stream_prefix(rest, wrapping) };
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

/// `Mar 09 10:00:00 host unit[pid]: `
#[inline]
fn journal_prefix<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let (stamp, rest) = month_first(text)?;
    if monitor::header(text).is_some() {
        return None;
    }
    let inner = journal_names(rest.strip_prefix(' ')?, wrapping)?;
    wrapping.stamp = wrapping.stamp.or(Some(Stamp::Yearless(stamp)));
    Some(inner)
}

fn journal_names<'a>(text: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
    let (host, rest) = text.split_at(leading(text.as_bytes(), is_name_byte));
    let rest = rest.strip_prefix(' ')?;
    let (unit, rest) = rest.split_at(leading(rest.as_bytes(), |byte| !matches!(byte, b' ' | b'[' | b':')));
    let (pid, rest) = match rest.strip_prefix('[') {
        Some(rest) => rest.split_once(']').and_then(|(pid, rest)| Some((Some(number(pid.as_bytes())?), rest)))?,
        None => (None, rest),
    };
    let inner = after_space(rest.strip_prefix(':')?)?;
    if host.is_empty() || unit.is_empty() || Level::from_word(host).is_some() {
        return None;
    }
    wrapping.is_journal = true;
    wrapping.pid = pid;
    set(&mut wrapping.writer.node, host);
    set(&mut wrapping.writer.container, unit);
    Some(inner)
}

/// Docker's json-file, or `journalctl -o json`.
fn in_json(text: &str, wrapping: &mut Wrapping, inner: &mut String) -> Option<()> {
    let is_docker = text.starts_with("{\"log\":");
    if !is_docker && memchr::memmem::find(text.as_bytes(), b"\"__REALTIME_TIMESTAMP\"").is_none() {
        return None;
    }
    let fields = json::fields(text.trim_end())?;
    let (text_key, time_key) = if is_docker { ("log", "time") } else { ("MESSAGE", "__REALTIME_TIMESTAMP") };
    let (message, stamp) = (fields.raw(text_key)?, fields.stamp(time_key)?);
    // The journal writes a message that is no clean text as a list of bytes.
    match serde_json::from_str::<Vec<u8>>(message) {
        Ok(bytes) => set(inner, &String::from_utf8_lossy(&bytes)),
        Err(_) => set(inner, &json::text(message)),
    }
    wrapping.stamp = Some(stamp);
    wrapping.partial = is_docker && !inner.ends_with('\n');
    inner.truncate(inner.trim_end_matches(['\n', '\r']).len());
    if inner.contains('\x1b') {
        *inner = crate::text::lines::without_colour(inner).into_owned();
    }
    let others = fields.into_iter().filter(|(key, _)| ![text_key, time_key].contains(key) && !key.starts_with("__"));
    wrapping.fields.extend(others.map(|(key, value)| (key, json::text(value))));
    if !is_docker {
        read_journal_fields(wrapping);
    }
    Some(())
}

fn read_journal_fields(wrapping: &mut Wrapping) {
    let field = |keys: &[&str]| keys.iter().find_map(|key| wrapping.fields.get(key)).unwrap_or_default();
    wrapping.is_journal = true;
    wrapping.pid = field(&["_PID", "SYSLOG_PID"]).parse().ok();
    set(&mut wrapping.writer.node, field(&["_HOSTNAME"]));
    set(&mut wrapping.writer.container, field(&["SYSLOG_IDENTIFIER", "_COMM", "_SYSTEMD_UNIT"]));
    wrapping.level = match (field(&["PRIORITY"]), field(&["_TRANSPORT"])) {
        // Whatever a service prints gets this priority.
        ("6", "stdout") => None,
        ("0" | "1" | "2", _) => Some(Level::Fatal),
        ("3", _) => Some(Level::Error),
        ("4", _) => Some(Level::Warning),
        ("5" | "6", _) => Some(Level::Info),
        ("7", _) => Some(Level::Debug),
        _ => None,
    };
}
