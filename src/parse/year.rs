//! The year of stamps that state none.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};

use chrono_tz::Tz;
use memchr::memmem;

use crate::model::{Micros, SECOND, YearSource};
use crate::text::number;
use crate::text::time::{DAY, Stamp, Yearless, midnight, month_number, time_of_day, year_of};

/// What is known about a source's dates from outside it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DateHints {
    pub(crate) year: Option<i32>,
    pub(crate) zone: Option<Tz>,
    /// When the job began, or the cluster was dumped.
    pub(crate) run_date: Option<Micros>,
    pub(crate) modified: Micros,
}

/// Turns the stamps of one source into instants.
pub(crate) struct Clock {
    zone: Tz,
    year: i32,
    basis: YearSource,
    used: Option<(YearSource, i32)>,
    /// The last month and day seen, and when that day began.
    day: (u8, u8, Option<Micros>),
}

impl Clock {
    /// A clock for the file called `name` that starts with `head`.
    pub(crate) fn new(head: &[u8], name: &str, hints: DateHints) -> Clock {
        let washed;
        let head = if memchr::memchr_iter(0xC2, head).any(|at| head.get(at + 1) == Some(&0xA0)) {
            washed = String::from_utf8_lossy(head).replace('\u{a0}', " ");
            washed.as_bytes()
        } else {
            head
        };
        let (year, basis) = match hints.year {
            Some(year) => (year, YearSource::Flag),
            None => Survey::of(head).first_year(head, name, hints),
        };
        Clock { zone: hints.zone.unwrap_or(Tz::UTC), year, basis, used: None, day: (0, 0, None) }
    }

    pub(crate) fn zone(&self) -> Tz {
        self.zone
    }

    /// Where the year came from and which it was, if a stamp needed one.
    pub(crate) fn year_used(&self) -> Option<(YearSource, i32)> {
        self.used
    }

    /// `near` is a full time from the record's wrapper.
    #[inline]
    pub(crate) fn resolve(&mut self, stamp: Stamp, near: Option<Micros>) -> Option<Micros> {
        let Stamp::Yearless(stamp) = stamp else { return stamp.in_zone(self.zone) };
        let near = near.filter(|_| self.basis != YearSource::Flag);
        let is_near =
            |day: Option<Micros>| near.is_none_or(|near| day.is_some_and(|day| day.abs_diff(near) < 2 * DAY as u64));
        if (stamp.month, stamp.day) != (self.day.0, self.day.1) || !is_near(self.day.2) {
            self.turn_to(stamp, near);
        }
        Stamp::Local(self.day.2? + stamp.time_of_day).in_zone(self.zone)
    }

    fn turn_to(&mut self, stamp: Yearless, near: Option<Micros>) {
        self.year = self.year.saturating_add(rollover(self.day.0, stamp.month));
        if let Some(near) = near {
            let years = [-1, 0, 1].map(|step| year_of(near) + step);
            self.year = years
                .into_iter()
                .min_by_key(|year| stamp.in_year(*year).map_or(u64::MAX, |ts| ts.abs_diff(near)))
                .unwrap_or(self.year);
            self.basis = YearSource::Content;
        }
        self.used.get_or_insert((self.basis, self.year));
        self.day = (stamp.month, stamp.day, Yearless { time_of_day: 0, ..stamp }.in_year(self.year));
    }
}

/// Only December and January next to each other change the year: time that merely runs backwards does not.
fn rollover(from_month: u8, to_month: u8) -> i32 {
    match (from_month, to_month) {
        (12, 1) => 1,
        (1, 12) => -1,
        _ => 0,
    }
}

/// A full time this close to the stamp beside it was written at that moment.
const SAME_MOMENT: u64 = 600 * SECOND as u64;
const ENOUGH_VOTES: u32 = 8;

/// The stamps and full dates in the head of a source. Years count from that of its first stamp.
#[derive(Default)]
struct Survey {
    /// Each day that has stamps, with the years passed until then.
    days: BTreeMap<(u8, u8), i32>,
    last: Option<(Yearless, i32)>,
    /// A full time that has not yet been compared with the stamp after it.
    waiting: Option<(i32, Yearless)>,
    votes: BTreeMap<i32, u32>,
}

impl Survey {
    fn of(head: &[u8]) -> Survey {
        let mut survey = Survey::default();
        let (mut last_day, mut passed_over) = (None, None);
        let _ = each_pair(head, COLON, |colon| {
            if colon < 2 {
                return Continue(());
            }
            // Most are klog stamps of the day before them, which matter only beside a full date.
            let day = head[..colon - 2].last_chunk::<5>().filter(|_| survey.waiting.is_none());
            if day.is_some() && day == last_day {
                passed_over = Some(colon);
                return Continue(());
            }
            match stamp_at(head, colon) {
                Some(Found::Stamp(stamp)) => {
                    survey.see_stamp(stamp);
                    (last_day, passed_over) = (day.filter(|day| day[..4].iter().all(u8::is_ascii_digit)), None);
                }
                Some(Found::Date(year, date)) => {
                    if let Some(Found::Stamp(stamp)) = passed_over.take().and_then(|colon| stamp_at(head, colon)) {
                        survey.see_stamp(stamp);
                    }
                    survey.waiting = Some((year, date));
                    if survey.vote() >= ENOUGH_VOTES {
                        return Break(());
                    }
                }
                None => {}
            }
            Continue(())
        });
        survey
    }

    fn see_stamp(&mut self, stamp: Yearless) {
        let years = self.last.map_or(0, |(last, years)| years + rollover(last.month, stamp.month));
        if self.last.is_none_or(|(last, _)| (last.month, last.day) != (stamp.month, stamp.day)) {
            self.days.entry((stamp.month, stamp.day)).or_insert(years);
        }
        self.last = Some((stamp, years));
        self.vote();
        self.waiting = None;
    }

    /// Counts the waiting time if it agrees with the last stamp; returns the votes that its year then has.
    fn vote(&mut self) -> u32 {
        let (Some((year, date)), Some((stamp, years))) = (self.waiting, self.last) else { return 0 };
        if date.comparable().abs_diff(stamp.comparable()) > SAME_MOMENT {
            return 0;
        }
        self.waiting = None;
        let votes = self.votes.entry(year - years).or_default();
        *votes += 1;
        *votes
    }

    fn first_year(mut self, head: &[u8], name: &str, hints: DateHints) -> (i32, YearSource) {
        if self.votes.is_empty() && !self.days.is_empty() {
            self.vote_by_day(head, hints.modified);
        }
        // Of two years with equal votes the earlier wins, as logs often name a day one year ahead.
        if let Some((year, _)) = self.votes.iter().rev().max_by_key(|(_, votes)| **votes) {
            return (*year, YearSource::Content);
        }
        match (hints.run_date, date_in_name(name)) {
            (Some(date), _) => (self.latest_year(date + 7 * DAY), YearSource::Run),
            (None, Some(date)) => (self.latest_year(date + 7 * DAY), YearSource::Content),
            (None, None) => (self.latest_year(hints.modified.saturating_add(DAY)), YearSource::Mtime),
        }
    }

    /// Weaker evidence: any `2024-05-16` that falls on a day with stamps, and is not in the file's future.
    fn vote_by_day(&mut self, head: &[u8], modified: Micros) {
        let _ = each_pair(head, DASH_OR_SLASH, |mark| {
            if let Some(at) = mark.checked_sub(4)
                && let Some((year, month, day)) = head.get(at..at + 10).and_then(year_first)
                && let Some(years) = self.days.get(&(month as u8, day as u8))
                && midnight(year, month, day).is_some_and(|date| date - DAY <= modified)
                && !speaks_of_expiry(&head[..at + 10])
            {
                *self.votes.entry(year as i32 - years).or_default() += 1;
            }
            Continue(())
        });
    }

    /// The latest first year in which all the stamps are real dates, none after `limit`.
    fn latest_year(&self, limit: Micros) -> i32 {
        let dates = |year: i32| {
            self.days
                .iter()
                .map(move |(&(month, day), years)| midnight((year + years).into(), month.into(), day.into()))
        };
        let mut years = (year_of(limit) - 8..=year_of(limit)).rev();
        let all_real = years.clone().find(|year| dates(*year).all(|date| date.is_some_and(|date| date <= limit)));
        all_real
            .or_else(|| years.find(|year| dates(*year).flatten().all(|date| date <= limit)))
            .unwrap_or(year_of(limit))
    }
}

const COLON: (u8, u8) = (b':', 0);
const DASH_OR_SLASH: (u8, u8) = (b'/', b'-' ^ b'/');

/// Shows `see` each place where a mark stands with another three bytes on, as in `10:00:00` and `2024-03-09`.
/// A mark is a byte that equals `mark` once the bits of `ignored` are set in it.
#[inline(always)]
fn each_pair(text: &[u8], (mark, ignored): (u8, u8), mut see: impl FnMut(usize) -> ControlFlow<()>) -> ControlFlow<()> {
    const WIDTH: usize = 32;
    const ONES: u64 = u64::MAX / 0xFF;
    let is_mark = |byte: u8| byte | ignored == mark;
    let mut start = 0;
    while let Some(chunk) = text[start..].first_chunk::<{ WIDTH + 3 }>() {
        // Without a branch for each byte, this compiles to a few vector instructions.
        if (0..WIDTH).fold(0, |any, at| any | u8::from(is_mark(chunk[at])) & u8::from(is_mark(chunk[at + 3]))) != 0 {
            // Eight bytes at a time, each of which is zero where it is a mark.
            let differences = |at: usize| {
                let word = u64::from_le_bytes(*chunk[at..].first_chunk().unwrap_or(&[0; 8]));
                (word | (ONES * u64::from(ignored))) ^ (ONES * u64::from(mark))
            };
            let mut places = (0..WIDTH).step_by(8).fold(0, |places, at| {
                let word = differences(at) | differences(at + 3);
                let zeros = (!(((word & (ONES * 0x7F)) + ONES * 0x7F) | word) >> 7) & ONES;
                // The product gathers the low bit of each byte in its top byte.
                places | (zeros.wrapping_mul(0x0102_0408_1020_4080) >> 56) << at
            });
            while places != 0 {
                see(start + places.trailing_zeros() as usize)?;
                places &= places - 1;
            }
        }
        start += WIDTH;
    }
    (start..text.len().saturating_sub(3)).filter(|&at| is_mark(text[at]) && is_mark(text[at + 3])).try_for_each(see)
}

enum Found {
    Stamp(Yearless),
    Date(i32, Yearless),
}

/// What the time of day whose first colon is at `colon` belongs to.
fn stamp_at(text: &[u8], colon: usize) -> Option<Found> {
    let (time, _) = time_of_day(str::from_utf8(text.get(colon - 2..colon + 6)?).ok()?)?;
    let before = &text[..colon - 2];
    yearless_before(before, &text[colon + 6..], time).map(Found::Stamp).or_else(|| {
        let (year, month, day) = date_before(before).filter(|_| !speaks_of_expiry(before))?;
        Some(Found::Date(year as i32, Yearless::new(month, day, time)?))
    })
}

/// The stamp of klog (`I0309 `), or of the monitor and the journal (`Mar 09 `), that ends `before` a time of day.
fn yearless_before(before: &[u8], after: &[u8], time: Micros) -> Option<Yearless> {
    let (month, day) = match *before {
        [.., b'I' | b'W' | b'E' | b'F', m1 @ b'0'..=b'1', m2, d1, d2, b' '] => (number(&[m1, m2])?, number(&[d1, d2])?),
        // `date` prints the same, but with a zone and a year behind it.
        _ if after.starts_with(b" UTC ") || after.starts_with(b" 20") => return None,
        [.., a, b, c, b' ', b' ', day, b' '] | [.., a, b, c, b' ', day, b' '] => {
            (month_number(&[a, b, c])?, number(&[day])?)
        }
        [.., a, b, c, b' ', d1, d2, b' '] => (month_number(&[a, b, c])?, number(&[d1, d2])?),
        _ => return None,
    };
    Yearless::new(month, day, time)
}

/// The full date that ends `before` a time of day.
fn date_before(before: &[u8]) -> Option<(i64, i64, i64)> {
    match *before {
        [.., d1, d2, b'-', a, b, c, b'-', y1, y2, y3, y4, b' '] => {
            Some((number(&[y1, y2, y3, y4])?, month_number(&[a, b, c])?, number(&[d1, d2])?))
        }
        [.., b' ', m1, m2, b'/', d1, d2, b'/', y1, y2, b' '] => {
            Some((2000 + number(&[y1, y2])?, number(&[m1, m2])?, number(&[d1, d2])?))
        }
        [ref date @ .., b'T' | b' '] => year_first(date.last_chunk::<10>()?),
        _ => None,
    }
}

fn year_first(date: &[u8]) -> Option<(i64, i64, i64)> {
    let &[y1, y2, y3, y4, b'-' | b'/', m1, m2, b'-' | b'/', d1, d2] = date else { return None };
    Some((
        number(&[y1, y2, y3, y4]).filter(|year| (1990..2200).contains(year))?,
        number(&[m1, m2])?,
        number(&[d1, d2])?,
    ))
}

/// A certificate ends on the day and at the time at which it was made, in another year.
fn speaks_of_expiry(before: &[u8]) -> bool {
    let words = &before[before.len().saturating_sub(48)..];
    let words = memchr::memrchr(b'\n', words).map_or(words, |at| &words[at..]);
    const SIGNS: [&str; 7] = ["xpir", "otAfter", "ot after", "ot After", "UTC to ", "alid until", "deadline is"];
    // A date that opens its line leaves no room for a sign.
    words.len() > 12 && SIGNS.iter().any(|sign| memmem::find(words, sign.as_bytes()).is_some())
}

/// openshift-tests puts the start of its suite in file names, as `_20240309-104000`.
fn date_in_name(name: &str) -> Option<Micros> {
    name.match_indices("_20").find_map(|(at, _)| {
        let stamp = name.as_bytes().get(at + 1..at + 16).filter(|stamp| stamp[8] == b'-')?;
        midnight(number(&stamp[..4])?, number(&stamp[4..6])?, number(&stamp[6..8])?)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn pairs_are_found_at_every_place() {
        for place in 0..100 {
            let (text, mut found) =
                (format!("{}-é/:{}", "/.".repeat(place / 2) + &"\0"[..place % 2], "x".repeat(place % 50)), Vec::new());
            let _ = super::each_pair(text.as_bytes(), super::DASH_OR_SLASH, |at| {
                found.push(at);
                std::ops::ControlFlow::Continue(())
            });
            let is_mark = |at: usize| matches!(text.as_bytes().get(at), Some(b'-' | b'/'));
            assert_eq!(found, (0..text.len()).filter(|&at| is_mark(at) && is_mark(at + 3)).collect::<Vec<_>>());
            assert!(found.contains(&place));
        }
    }

    use super::*;
    use crate::text::time::utc;
    use YearSource::*;

    #[test]
    fn the_year_of_the_first_stamp() {
        let modified = utc("2027-06-01T00:00:00Z").unwrap();
        for (head, run_date, expected) in [
            ("I0309 10:00:00 x", None, (2027, Mtime)),
            ("I0909 10:00:00 x", None, (2026, Mtime)),
            ("I0228 10:00:00 x\nI0229 10:00:00 x", None, (2024, Mtime)),
            ("I1231 23:00:00 x\nI0101 01:00:00 x", None, (2026, Mtime)),
            ("I1231 23:00:00 x\nI0101 01:00:00 (01-Jan-2022 00:59:59.100)", None, (2021, Content)),
            ("2019/03/09 10:00:00 up\nMar  9 10:00:01 x", None, (2019, Content)),
            ("Mar 09 10:00:00.000 I x release 4.1-2020-03-09", None, (2020, Content)),
            ("I0309 10:00:00 built 2020-07-01 10:00:00", utc("2023-03-09T09:00:00Z"), (2023, Run)),
            ("I0309 10:00:00 cert expires 2025-03-09 10:00:00", None, (2027, Mtime)),
        ] {
            let clock = Clock::new(head.as_bytes(), "a.log", DateHints { run_date, modified, ..DateHints::default() });
            assert_eq!((clock.year, clock.basis), expected, "{head}");
        }
    }

    #[test]
    fn only_new_year_rolls_over() {
        let mut clock = Clock::new(b"", "a.log", DateHints { year: Some(2020), ..DateHints::default() });
        let years = [11, 3, 12, 1, 12]
            .map(|month| year_of(clock.resolve(Stamp::Yearless(Yearless::new(month, 5, 0).unwrap()), None).unwrap()));
        assert_eq!(years, [2020, 2020, 2020, 2021, 2020]);
    }
}
