//! Monitor records. A run has them as text with milliseconds, in JSON with whole seconds, and quoted in its reports.
//!
//! ```text
//! e2e-events.json   from 10:00:00 to 10:00:06   namespace/shop pod/till code/2 reason/Slow
//! build-log.txt     10:00:00.400 - 5s           ns/shop pod/till reason/Slow code/2
//! ```
//!
//! These have one second and the same words, so they are one record. The second copy stays, as its time is finer.

use foldhash::{HashMap, HashSet};
use twox_hash::XxHash3_128;

use crate::model::{Attrs, Event, Micros, MonitorHints, SECOND};

/// Stands for a record's second, level and words, in whichever form they were written.
type Identity = u128;

/// What the copies that are one row share. Records within a second differ only if both state their fraction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    identity: Identity,
    is_span: bool,
    fraction: Option<u32>,
}

#[derive(Clone, Copy)]
struct Choice {
    /// Longer is better, since a copy can be taken while a span lasts. An open span ranks last.
    length: Option<Micros>,
    /// Which of the run's monitor records this is.
    ordinal: u64,
}

#[derive(Default)]
pub(super) struct MonitorMerger {
    best: HashMap<Key, Choice>,
    /// The reasons of operators' changes, for the old-style spans that lack theirs.
    reasons: HashMap<u128, String>,
    seen: u64,
    /// From the second pass on.
    chosen: HashSet<u64>,
}

impl MonitorMerger {
    pub(super) fn observe(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        let choice = Choice { length: event.duration_s.map(crate::model::to_micros), ordinal: self.seen };
        self.seen += 1;
        let best = self.best.entry(key(event, attrs, hints)).or_insert(choice);
        if choice.length > best.length {
            *best = choice;
        }
        if let (Some(change), Some(reason), None) = (change(event, attrs), &event.reason, event.duration_s) {
            self.reasons.entry(change).or_insert_with(|| reason.to_string());
        }
    }

    pub(super) fn decide(&mut self) {
        let best = std::mem::take(&mut self.best);
        let mut outdone = HashSet::default();
        for (key, choice) in best.iter().filter(|(key, _)| key.fraction.is_some()) {
            let coarse = Key { fraction: None, ..*key };
            let is_open = key.is_span && choice.length.is_none();
            let coarse_knows_end = best.get(&coarse).is_some_and(|coarse| coarse.length.is_some());
            outdone.insert(if is_open && coarse_knows_end { *key } else { coarse });
            // In whole seconds, a short span looks like an instant.
            if choice.length.is_some_and(|length| length < SECOND) {
                outdone.insert(Key { is_span: false, ..coarse });
            }
        }
        self.chosen = best.iter().filter(|(key, _)| !outdone.contains(key)).map(|(_, choice)| choice.ordinal).collect();
        self.seen = 0;
    }

    /// The record, if it is the copy that counts.
    pub(super) fn resolve(&mut self, mut event: Event<'static>, attrs: &Attrs) -> Option<Event<'static>> {
        self.seen += 1;
        if event.reason.is_none() {
            event.reason =
                change(&event, attrs).and_then(|change| self.reasons.get(&change)).map(|reason| reason.clone().into());
        }
        self.chosen.contains(&(self.seen - 1)).then_some(event)
    }
}

pub(super) fn is_span(event: &Event<'_>, hints: MonitorHints) -> bool {
    event.duration_s.is_some() || hints.is_open
}

fn hash(text: &str) -> u128 {
    XxHash3_128::oneshot(text.as_bytes())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split("\\n").flat_map(str::split_whitespace)
}

/// The forms order the `key/value` words of a locator, and those that open a message, differently. So their hashes are
/// summed. The order of the prose after them counts.
fn hash_words(locator: &str, message: &str) -> u128 {
    let hash_word = |word: &str| hash(word.strip_prefix("ns/").or(word.strip_prefix("namespace/")).unwrap_or(word));
    let mut pairs: u128 = 0;
    let mut prose: u128 = 0;
    let mut add_prose = |word| prose = prose.wrapping_mul(31).wrapping_add(hash_word(word));
    for word in words(locator) {
        if word.contains('/') {
            pairs = pairs.wrapping_add(hash_word(word));
        } else {
            add_prose(word);
        }
    }
    let mut message = words(message).peekable();
    while let Some(word) = message.next_if(|word| word.contains('/')) {
        pairs = pairs.wrapping_add(hash_word(word));
    }
    message.for_each(add_prose);
    pairs.wrapping_add(prose.rotate_left(1))
}

fn key(event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) -> Key {
    let message = event.message.as_deref().unwrap_or_default();
    // Tests that quote a record add why they let it pass.
    let message = message.split_once(" (exception: ").map_or(message, |(record, _)| record);
    let locator = event.locator.as_deref().unwrap_or_default();
    let second = event.ts.map(|ts| ts.div_euclid(SECOND));
    let end_without_start = if event.ts.is_none() { attrs.get("to") } else { None };
    let when = hash(&format!("{:?}", (second, event.level, end_without_start)));
    let millis = event.ts.map(|ts| (ts.rem_euclid(SECOND) / 1000) as u32);
    Key {
        identity: when.wrapping_add(hash_words(locator, message)),
        is_span: is_span(event, hints),
        fraction: if hints.has_whole_seconds { None } else { millis },
    }
}

/// Stands for an operator's change of a condition, which old monitors write as an instant and as a span.
fn change(event: &Event<'_>, attrs: &Attrs) -> Option<u128> {
    let change =
        (attrs.get("clusteroperator")?, attrs.get("condition")?, attrs.get("status")?, event.ts?.div_euclid(SECOND));
    Some(hash(&format!("{change:?}")))
}

#[cfg(test)]
mod tests {
    use super::super::merge_texts;

    const SPAN: &str = "Mar 09 10:00:00.400 - 5s E ns/shop pod/till reason/Slow code/2 a\\nb";

    fn item(from: &str, to: &str) -> String {
        let message = r#"{"humanMessage":"a\nb","annotations":{"code":"2","reason":"Slow"}}"#;
        let stamp =
            |seconds: &str| if seconds.is_empty() { "null".into() } else { format!("\"2024-03-09T10:00:{seconds}Z\"") };
        format!(
            r#"{{"level":"Error","locator":{{"keys":{{"namespace":"shop","pod":"till"}}}},"message":{message},"from":{},"to":{}}}"#,
            stamp(from),
            stamp(to)
        )
    }

    #[test]
    fn the_best_copy_stays_whatever_the_order() {
        let open = SPAN.replace("5s", "-9223372036854ms");
        let instant = SPAN.replace("- 5s ", "");
        type Case<'a> = (&'a [&'a str], &'a [(i64, Option<f64>)]);
        let cases: [Case<'_>; 8] = [
            (&[SPAN, SPAN, &format!("{SPAN} (exception: known)")], &[(400, Some(5.0))]),
            (&[&item("00", "06"), SPAN], &[(400, Some(5.0))]),
            (&[&item("00", ""), &item("00", "06")], &[(0, Some(6.0))]),
            (&[&open, &item("00", "06")], &[(0, Some(6.0))]),
            (&[&item("00", "00"), &SPAN.replace("5s", "300ms")], &[(400, Some(0.3))]),
            (&[&item("00", "00"), SPAN], &[(0, None), (400, Some(5.0))]),
            (&[&instant, &instant.replace(".400", ".000"), &item("00", "00")], &[(0, None), (400, None)]),
            (&[SPAN, &SPAN.replace("till", "door")], &[(400, Some(5.0)), (400, Some(5.0))]),
        ];
        for (sources, expected) in cases {
            for sources in [sources.to_vec(), sources.iter().rev().copied().collect()] {
                let found = merge_texts(&sources);
                let mut rows: Vec<_> =
                    found.events.iter().map(|(event, _)| (event.ts.unwrap() / 1000 % 1000, event.duration_s)).collect();
                rows.sort_by_key(|(millis, _)| *millis);
                assert_eq!(rows, expected, "{sources:?}");
                assert_eq!(found.intervals.len(), expected.iter().filter(|(_, length)| length.is_some()).count());
            }
        }
    }

    #[test]
    fn the_same_words_in_another_order_are_another_record() {
        for [one, other] in
            [["from leader to follower", "from follower to leader"], ["from a/b to c/d", "from c/d to a/b"]]
        {
            let line = |how| format!("Mar 09 10:00:00.000 I node/n1 reason/Moved went {how}\n");
            assert_eq!(merge_texts(&[&line(one), &line(other), &line(one)]).events.len(), 2);
        }
    }

    #[test]
    fn an_old_operator_span_takes_the_reason_of_its_instant() {
        let subject = "E clusteroperator/dns condition/Degraded status/True";
        let span = format!("Mar 09 10:00:00.400 - 5s {subject} reason/Two pods are down");
        let found =
            merge_texts(&[&span, &format!("Mar 09 10:00:00.400 {subject} reason/PodsDown changed: Two pods are down")]);
        assert_eq!(found.intervals[0].reason.as_deref(), Some("PodsDown"));
    }
}
