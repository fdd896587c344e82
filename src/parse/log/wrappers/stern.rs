//! stern's prefix: `pod container `, or `namespace pod container `.
//!
//! Any sentence starts with two words. So a prefix counts once stern has announced it, as in `+ till-0 › app`, or
//! once a pod's name and one more stand before a log record. From then on, it counts before any text.

use foldhash::HashSet;

use super::Wrapping;
use crate::model::Level;
use crate::parse::formats::{klog, plain, starts_like_a_record};
use crate::parse::log::cutter::may_hold_header;
use crate::parse::log::repeats::awaits_a_value;
use crate::parse::record::set;
use crate::text::time::{Stamp, Yearless, dated, time_of_day};
use crate::text::{leading, number};

const MAX_KNOWN: usize = 10_000;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Stern {
    /// The prefixes so far, without their last space.
    known: HashSet<String>,
    has_namespaces: bool,
    /// Whether this line has a prefix, and whether the last one with text had.
    has_prefix: bool,
    had_prefix: bool,
}

struct Prefix<'a> {
    whole: &'a str,
    namespace: &'a str,
    pod: &'a str,
    container: &'a str,
    inner: &'a str,
}

impl Stern {
    /// A line with text begins.
    #[inline]
    pub(super) fn next_line(&mut self) {
        self.had_prefix = std::mem::take(&mut self.has_prefix);
    }

    /// Learns from `+ [namespace] pod › container`.
    pub(super) fn hear(&mut self, line: &str) {
        let Some((pod, container)) = line.strip_prefix("+ ").and_then(|names| names.split_once(" › ")) else {
            return;
        };
        let names = format!("{pod} {container}");
        if let Some(prefix) = Prefix::of(&names, pod.contains(' ')) {
            self.learn(&prefix);
        }
    }

    pub(super) fn unwrap<'a>(&mut self, line: &'a str, wrapping: &mut Wrapping) -> Option<&'a str> {
        let prefix = if self.known.is_empty() {
            [false, true]
                .into_iter()
                .filter_map(|has_namespace| Prefix::of(line, has_namespace))
                .find(Prefix::is_sure)?
        } else {
            let is_sibling = |prefix: &Prefix<'_>| {
                let may_be_pod = prefix.pod.contains('-') || starts_like_a_record(prefix.inner);
                (has_generated_end(prefix.pod) || self.had_prefix && may_be_pod) && !prefix.reads_as_prose()
            };
            Prefix::of(line, self.has_namespaces)
                .filter(|prefix| self.known.contains(prefix.whole) || is_sibling(prefix) || prefix.is_sure())?
        };
        self.learn(&prefix);
        self.has_prefix = true;
        set(&mut wrapping.writer.namespace, prefix.namespace);
        set(&mut wrapping.writer.pod, prefix.pod);
        set(&mut wrapping.writer.container, prefix.container);
        let Some((stamp, inner)) = short_stamp(prefix.inner) else { return Some(prefix.inner) };
        wrapping.stamp = wrapping.stamp.or(Some(Stamp::Yearless(stamp)));
        Some(inner)
    }

    fn learn(&mut self, prefix: &Prefix<'_>) {
        self.has_namespaces = !prefix.namespace.is_empty();
        if self.known.len() < MAX_KNOWN && !self.known.contains(prefix.whole) {
            self.known.insert(prefix.whole.to_owned());
        }
    }
}

impl<'a> Prefix<'a> {
    fn of(line: &'a str, has_namespace: bool) -> Option<Prefix<'a>> {
        let (namespace, rest) = if has_namespace { name(line)? } else { ("", line) };
        let (pod, rest) = name(rest)?;
        let (container, inner) = name(rest)?;
        let whole = line[..line.len() - inner.len()].trim_end();
        Some(Prefix { whole, namespace, pod, container, inner })
    }

    /// Whether this line alone shows that it is a prefix.
    fn is_sure(&self) -> bool {
        if !self.pod.contains('-') || self.reads_as_prose() {
            return false;
        }
        let is_record = || starts_like_a_record(self.inner) || short_stamp(self.inner).is_some();
        if has_generated_end(self.pod) {
            return is_record() || plain::level_of(self.inner, false).is_some() || self.is_named_after_its_container();
        }
        // A title before a log that lost its newlines looks much the same.
        let after_stamp = dated(self.inner).map(|(_, rest)| rest).or_else(|| Some(short_stamp(self.inner)?.1));
        let record = after_stamp.unwrap_or(self.inner).trim_start();
        is_record() && !may_hold_header(klog::header(record).map_or(record, |header| header.message))
    }

    /// As in `till-7d9f8b6c5-x2k4p till`.
    fn is_named_after_its_container(&self) -> bool {
        !self.inner.is_empty() && self.pod.strip_prefix(self.container).is_some_and(|rest| rest.starts_with('-'))
    }

    fn reads_as_prose(&self) -> bool {
        const WORDS: [&str; 16] = [
            "log",
            "logs",
            "says",
            "said",
            "shows",
            "has",
            "was",
            "and",
            "in",
            "pod",
            "container",
            "output",
            "failed",
            "created",
            "started",
            "deleted",
        ];
        let is_prose = |word: &str| WORDS.contains(&word) || awaits_a_value(word) || Level::from_word(word).is_some();
        is_prose(self.container)
            || is_prose(self.namespace)
            || !self.container.contains(|letter: char| letter.is_alphabetic())
    }
}

/// Takes the writer from the fields of `stern -o json`.
pub(super) fn read_fields(wrapping: &mut Wrapping) {
    let field = |key| wrapping.fields.get(key).unwrap_or_default();
    set(&mut wrapping.writer.node, field("nodeName"));
    set(&mut wrapping.writer.namespace, field("namespace"));
    set(&mut wrapping.writer.pod, field("podName"));
    set(&mut wrapping.writer.container, field("containerName"));
}

/// A Kubernetes name, and the text after the one space behind it.
fn name(text: &str) -> Option<(&str, &str)> {
    let length = leading(text.as_bytes(), |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    let (name, rest) = text.split_at(length);
    let is_name = name.starts_with(char::is_alphanumeric) && name.ends_with(char::is_alphanumeric);
    is_name.then_some((name, super::after_space(rest)?))
}

/// Whether a controller made up the end of this name: an ordinal, or five characters without vowels.
fn has_generated_end(pod: &str) -> bool {
    let Some((_, end)) = pod.rsplit_once('-') else { return false };
    let is_ordinal = end.len() <= 3 && number(end.as_bytes()).is_some();
    is_ordinal || end.len() == 5 && end.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz2456789".contains(&byte))
}

/// `03-09 10:00:00 `, from `--timestamps=short`.
fn short_stamp(text: &str) -> Option<(Yearless, &str)> {
    let &[m1, m2, b'-', d1, d2, b' ', ..] = text.as_bytes() else { return None };
    let (time, rest) = time_of_day(&text[6..])?;
    Some((Yearless::new(number(&[m1, m2])?, number(&[d1, d2])?, time)?, super::after_space(rest)?))
}
