//! The apiserver's traces: one record that times a request and its steps.
//!
//! ```text
//! I0309 10:00:20.000000 1 trace.go:1] Trace[7]: "Patch" verb:PATCH (09-Mar-2024 10:00:17.500) (total time: 2500ms):
//! Trace[7]: ["Update" key:/a 2000ms (10:00:17.600)      a nested trace, stamped with its start
//! Trace[7]:  ---"Commit" 1500ms (10:00:19.500)]         a step, stamped with its end; `]` closes the nested trace
//! Trace[7]: [2.5s] [2.5s] END
//! ```
//!
//! The record is written as the trace ends, so `Patch` is 17.5 to 20, `Update` 17.6 to 19.6, and `Commit` 18 to 19.5.

use std::fmt::Write;

use memchr::memchr_iter;

use super::record::Record;
use crate::model::{Attrs, Event, Interval, IntervalKind, Micros, SECOND, Sink, to_micros, to_seconds};
use crate::text::duration::go_seconds;
use crate::text::quote::{split_quoted, unescape};
use crate::text::time::{DAY, Stamp, time_of_day};
use crate::text::{leading, skip_blanks, split_first, split_last};

const MILLISECOND: Micros = 1_000;
/// Room for `trace_id` and `depth`.
const OWN_FIELDS_BYTES: usize = 32;

struct Header<'a> {
    /// `Trace[id]:`, with which each of its lines starts.
    prefix: &'a str,
    title: &'a str,
    fields: &'a str,
    total: &'a str,
    body: &'a str,
}

impl<'a> Header<'a> {
    /// The further lines without their prefix, whether or not newlines stand between them.
    fn lines(&self) -> impl Iterator<Item = &'a str> {
        let mut rest = split_first(self.body, self.prefix).map(|(_, rest)| rest);
        std::iter::from_fn(move || {
            let text = rest?;
            let split = split_first(text, self.prefix);
            rest = split.map(|(_, rest)| rest);
            Some(split.map_or(text, |(line, _)| line))
        })
    }
}

fn header(message: &str) -> Option<Header<'_>> {
    let digits = leading(message.strip_prefix("Trace[")?.as_bytes(), |byte| byte.is_ascii_digit());
    let (prefix, rest) = message.split_at_checked(digits + "Trace[]:".len())?;
    let (title, rest) = split_quoted(skip_blanks(rest))?;
    let (fields, rest) = split_first(rest, "(total time: ")?;
    let (total, body) = rest.split_once(')')?;
    let fields = fields.rsplit_once('(').map_or("", |(fields, _)| fields.trim());
    Some(Header { prefix, title, fields, total, body })
}

/// Whether the last line of a trace so far is complete. An error in a step's fields can bring lines of its own, and only
/// the last of them has the step's time.
pub(super) fn ends_with_whole_line(message: &str) -> bool {
    let before_bracket = message.trim_end_matches(']').strip_suffix(')');
    let clock = before_bracket.and_then(|text| text.get(text.len().checked_sub("(10:00:00.000".len())?..));
    let ends_with_clock = clock.and_then(|clock| time_of_day(clock.strip_prefix('(')?)).is_some();
    ends_with_clock || message.ends_with(" END")
}

/// Gives a trace's record its total. The fields go to its interval alone, since they are a large part of a store.
pub(super) fn read_header(record: &mut Record) {
    let Some(header) = header(&record.message) else { return };
    // The header's total is cut to milliseconds; the END line's is exact.
    let end_line = split_last(header.body, "] END").and_then(|(times, _)| split_last(times, "] [")?.0.rsplit_once('['));
    record.duration_s = end_line.and_then(|(_, total)| go_seconds(total)).or_else(|| go_seconds(header.total));
}

/// `k:v,k:v` without any escaping: a comma ends a value only before what looks like a key.
fn read_fields(fields: &str, attrs: &mut Attrs) {
    let key_length = |text: &str| {
        let length = leading(text.as_bytes(), |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
        (length > 0 && text.as_bytes().get(length) == Some(&b':')).then_some(length)
    };
    let Some(mut length) = key_length(fields) else { return };
    let mut start = 0;
    for comma in memchr_iter(b',', fields.as_bytes()) {
        if let Some(next_length) = key_length(&fields[comma + 1..]) {
            attrs.insert(&fields[start..start + length], &fields[start + length + 1..comma]);
            (start, length) = (comma + 1, next_length);
        }
    }
    attrs.insert(&fields[start..start + length], &fields[start + length + 1..]);
}

/// Reports the trace in a record, if it is one, and each of its steps.
pub(super) fn report(record: &Record, event: &Event<'_>, sink: &mut dyn Sink) -> Option<()> {
    let header = header(&record.message)?;
    let trace_id = &header.prefix["Trace[".len()..header.prefix.len() - 2];
    let mut attrs = Attrs::with_capacity(12, header.fields.len() + header.title.len() + OWN_FIELDS_BYTES);
    attrs.insert("trace_id", trace_id);
    read_fields(header.fields, &mut attrs);
    attrs.extend(split_first(header.title, " /").map(|(verb, _)| ("url", &header.title[verb.len() + 1..])));
    let total = to_micros(event.duration_s?);
    // The record is written as the trace ends. Times are worked out from its start, and placed afterwards.
    let start_ts = event.ts.map(|end| end - total);
    let interval = |kind, name, from: Micros, duration_s: f64, attrs| Interval {
        position: event.position,
        kind,
        name: Some(name),
        start_ts: start_ts.map(|start| start + from),
        end_ts: start_ts.map(|start| start + from + to_micros(duration_s)),
        ts_inferred: event.ts_inferred,
        duration_s: Some(duration_s),
        level: event.level,
        subject: event.subject.owned(),
        node: event.node.as_deref().map(str::to_owned),
        attrs,
        ..Interval::default()
    };
    // Old versions put the URL or the type into the title.
    let title = split_first(header.title, " /")
        .or_else(|| split_first(header.title, ": "))
        .map_or(header.title, |(title, _)| title);
    sink.interval(interval(IntervalKind::Trace, unescape(title), 0, event.duration_s?, attrs));

    let end_clock = match record.stamp {
        Some(Stamp::Yearless(stamp)) => stamp.time_of_day,
        _ => event.ts.unwrap_or_default(),
    };
    let mut steps = StepReader { start_clock: end_clock - total, total, depth: 1, reached: 0 };
    for step in header.lines().filter_map(|line| steps.read(line.trim())) {
        let mut attrs = Attrs::with_capacity(4, step.fields.len() + OWN_FIELDS_BYTES);
        attrs.insert("trace_id", trace_id);
        attrs.insert_with("depth", |text| write!(text, "{}", step.depth).unwrap_or_default());
        read_fields(step.fields, &mut attrs);
        let interval = interval(IntervalKind::TraceStep, unescape(step.name), step.from, step.duration_s, attrs);
        sink.interval(Interval { ts_inferred: interval.ts_inferred || step.inferred, ..interval });
    }
    Some(())
}

struct Step<'a> {
    name: &'a str,
    fields: &'a str,
    /// Since the start of the trace.
    from: Micros,
    duration_s: f64,
    depth: usize,
    inferred: bool,
}

struct StepReader {
    start_clock: Micros,
    total: Micros,
    depth: usize,
    /// How far into the trace the steps so far have come.
    reached: Micros,
}

impl StepReader {
    fn read<'a>(&mut self, line: &'a str) -> Option<Step<'a>> {
        let (nested, item) = match line.strip_prefix("---") {
            Some(item) => (false, item),
            None if line.starts_with("[\"") => (true, &line[1..]),
            None => return old_step(line),
        };
        let (name, rest) = split_quoted(item)?;
        let (rest, clock) = split_last(rest, " (")?;
        let (fields, duration) = rest.rsplit_once(' ')?;
        let (clock, closing) = time_of_day(clock)?;
        let duration_s = go_seconds(duration)?;
        let length = to_micros(duration_s);
        let depth = self.depth;
        let closed = leading(closing.as_bytes().get(1..)?, |byte| byte == b']');
        self.depth = (depth + usize::from(nested)).saturating_sub(closed).max(1);
        // A nested trace is stamped with its start, a step with its end.
        let (stamped, inferred) = self.place(clock, if nested { 0 } else { length });
        self.reached = stamped;
        Some(Step {
            name,
            fields: fields.trim(),
            from: if nested { stamped } else { stamped - length },
            duration_s,
            depth,
            inferred,
        })
    }

    /// How far into the trace a clock reading lies, and whether that had to be worked out.
    fn place(&self, clock: Micros, length: Micros) -> (Micros, bool) {
        let slack = 5 * MILLISECOND;
        let offset = (clock - self.start_clock + DAY / 2).rem_euclid(DAY) - DAY / 2;
        // The record can be written well after the trace ended, which makes steps seem early.
        if clock % (60 * SECOND) >= SECOND && (-60 * SECOND..self.total + SECOND).contains(&offset) {
            return (offset, false);
        }
        // Until 2021 the seconds were always printed as 00: take the first that leaves room for the step.
        let fitting = |earliest: Micros| {
            (0..60)
                .map(|seconds| offset + seconds * SECOND)
                .find(|at| (earliest - slack..=self.total + slack).contains(at))
        };
        match fitting(self.reached + length).or_else(|| fitting(length)) {
            Some(at) => (at, at != offset),
            None => ((self.reached + length).min(self.total), true),
        }
    }
}

/// `[1.2s] [1.1s] text`: the time since the start, and since the step before.
fn old_step(line: &str) -> Option<Step<'_>> {
    let (since_start, rest) = split_first(line.strip_prefix('[')?, "] [")?;
    let (duration, name) = split_first(rest, "] ").filter(|(_, name)| !name.starts_with("END"))?;
    let length = to_micros(go_seconds(duration)?);
    let from = to_micros(go_seconds(since_start)?) - length;
    Some(Step { name, fields: "", from, duration_s: to_seconds(length), depth: 1, inferred: false })
}

#[cfg(test)]
mod tests {
    use crate::model::to_seconds;
    use crate::parse::read_text;

    /// Each interval as its name, its start in seconds after 10:00, and its duration.
    fn intervals(lines: &[&str]) -> Vec<(String, f64, f64)> {
        let found = read_text(&format!("I0309 10:00:20.000000 1 trace.go:1] Trace[7]: {}", lines.join("\nTrace[7]: ")));
        assert_eq!(found.events.len(), 1);
        let seconds = |ts: i64| to_seconds(ts % 3_600_000_000);
        found
            .intervals
            .into_iter()
            .map(|interval| (interval.name.unwrap(), seconds(interval.start_ts.unwrap()), interval.duration_s.unwrap()))
            .collect()
    }

    #[test]
    fn the_oldest_form() {
        let found = intervals(&[
            r#""Get /api/v1/pods" (started: 2024-03-09 10:00:16 +0000 UTC m=+9.8) (total time: 4s):"#,
            "[3.5s] [3s] About to write",
        ]);
        assert_eq!(found, [("Get".into(), 16.0, 4.0), ("About to write".into(), 16.5, 3.0)]);
    }

    #[test]
    fn nested_traces_are_stamped_with_their_start_and_steps_with_their_end() {
        let found = intervals(&[
            r#""Patch" verb:PATCH (09-Mar-2024 10:00:17.499) (total time: 2500ms):"#,
            r#"["Update" key:/a 2000ms (10:00:17.600)"#,
            r#" ---"Commit" 1500ms (10:00:19.500)]"#,
            "[2.5005s] [2.5005s] END",
        ]);
        assert_eq!(
            found,
            [("Patch".into(), 17.4995, 2.5005), ("Update".into(), 17.6, 2.0), ("Commit".into(), 18.0, 1.5)]
        );
    }

    #[test]
    fn a_step_may_take_several_lines() {
        let found = intervals(&[
            r#""Update" (09-Mar-2024 10:00:19.000) (total time: 1000ms):"#,
            "---\"Write failed\" err:denied (quota)\n[and locked] 900ms (10:00:19.900)",
            r#"---"Done" 100ms (10:00:20.000)"#,
        ]);
        assert_eq!(found[1..], [("Write failed".into(), 19.0, 0.9), ("Done".into(), 19.9, 0.1)]);
    }

    #[test]
    fn seconds_printed_as_zero_are_worked_out() {
        let found = intervals(&[
            r#""List" (09-Mar-2024 10:00:15.000) (total time: 5000ms):"#,
            r#"---"Listed" 4250ms (10:00:00.750)"#,
        ]);
        assert_eq!(found[1], ("Listed".into(), 15.5, 4.25));
    }

    #[test]
    fn values_hold_commas_and_colons() {
        let mut attrs = Default::default();
        super::read_fields("accept:a/b,c/d, */*,client:::1,sub:,agent:x (y) z:w", &mut attrs);
        assert_eq!(
            attrs.iter().collect::<Vec<_>>(),
            [("accept", "a/b,c/d, */*"), ("client", "::1"), ("sub", ""), ("agent", "x (y) z:w")]
        );
    }
}
