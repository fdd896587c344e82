//! The year and the zone of stamps that state none.
//!
//! ```text
//! I1231 23:59:58.000000 1 main.go:9] starting
//! I0101 00:00:03.000000 1 main.go:9] lease renewed at 2022-01-01T00:00:02Z
//! ```
//!
//! A [`Survey`] of the file's head finds the full date within minutes of the stamp beside it, so the second line is of
//! 2022. A new year began since the first stamp, so the date votes for 2021. The [`Clock`] starts in the year with the
//! most votes, and turns it when December meets January.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::LazyLock;

use chrono_tz::Tz;
use memchr::memmem::Finder;

use crate::model::{Micros, SECOND, YearSource};
use crate::text::number;
use crate::text::time::{DAY, Stamp, Yearless, midnight, month_number, time_of_day, year_of};
use crate::text::zone::{SharedName, nearest_offset};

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
#[derive(Clone, PartialEq)]
pub(crate) struct Clock {
    zone: Tz,
    year: i32,
    basis: YearSource,
    used: Option<(YearSource, i32)>,
    /// The date of the last stamp.
    date: Date,
    /// When that day began, if the year has it.
    midnight: Option<Micros>,
    /// How far the writer's clock was ahead of its wrapper's, when that could last be told.
    offset: Option<Micros>,
    /// The first name of a zone whose meaning had to be guessed.
    guessed_zone: Option<&'static SharedName>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Date {
    month: u8,
    day: u8,
}

impl Date {
    #[inline]
    fn of(stamp: Yearless) -> Date {
        Date { month: stamp.month, day: stamp.day }
    }

    fn midnight_in(self, year: i32) -> Option<Micros> {
        midnight(year.into(), self.month.into(), self.day.into())
    }
}

impl Clock {
    /// A clock for the file called `name` that starts with `head`.
    pub(crate) fn new(head: &[u8], name: &str, hints: DateHints) -> Clock {
        let with_plain_spaces;
        let head = if memchr::memchr_iter(0xC2, head).any(|at| head.get(at + 1) == Some(&0xA0)) {
            with_plain_spaces = String::from_utf8_lossy(head).replace('\u{a0}', " ");
            with_plain_spaces.as_bytes()
        } else {
            head
        };
        let (year, basis) = match hints.year {
            Some(year) => (year, YearSource::Flag),
            None => Survey::of(head).first_year(head, name, hints),
        };
        Clock {
            zone: hints.zone.unwrap_or(Tz::UTC),
            year,
            basis,
            used: None,
            date: Date::default(),
            midnight: None,
            offset: None,
            guessed_zone: None,
        }
    }

    pub(crate) fn zone(&self) -> Tz {
        self.zone
    }

    /// Where the year came from and which it was, if a stamp needed one.
    pub(crate) fn year_used(&self) -> Option<(YearSource, i32)> {
        self.used
    }

    /// For `sources.note`, if the meaning of a zone's name was guessed.
    pub(crate) fn zone_note(&self) -> Option<String> {
        let zone = self.guessed_zone?;
        let minutes = zone.commonest() / (60 * SECOND);
        let (name, hours, minutes) = (zone.name, minutes / 60, minutes.abs() % 60);
        Some(format!(
            "the zone {name} has several meanings, and was read as {hours:+03}:{minutes:02}: --tz chooses another"
        ))
    }

    /// `near` is a full time from the record's wrapper.
    #[inline]
    pub(crate) fn resolve(&mut self, stamp: Stamp, near: Option<Micros>) -> Option<Micros> {
        let stamp = self.with_year(stamp, near)?;
        if let Stamp::Ambiguous(local, name) = stamp
            && name.is_doubtful
            && name.meaning_in(self.zone, local).is_none()
        {
            self.guessed_zone.get_or_insert(name);
        }
        stamp.in_zone(self.zone)
    }

    /// For a line that a runtime took at `taken`, as it was written: the two clocks differ by the writer's zone.
    #[inline]
    pub(crate) fn resolve_beside(&mut self, stamp: Stamp, taken: Micros) -> Option<Micros> {
        let stamp = self.with_year(stamp, Some(taken))?;
        let (Stamp::Local(local) | Stamp::Ambiguous(local, _)) = stamp else { return self.resolve(stamp, None) };
        let is_within = |offset: Micros, lag: u64| (local - offset).abs_diff(taken) <= lag;
        if !self.offset.is_some_and(|offset| is_within(offset, SAME_MOMENT)) {
            // A program that prints an older log does not change its zone, so a second offset must fit closely.
            let lag = if self.offset.is_none() { SAME_MOMENT } else { 5 * SECOND as u64 };
            let nearest = nearest_offset(local - taken);
            if is_within(nearest, lag) {
                self.offset = Some(nearest);
            }
        }
        match self.offset {
            Some(offset) => Some(local - offset),
            None => self.resolve(stamp, None),
        }
    }

    /// `None` if the year has no such day.
    #[inline]
    fn with_year(&mut self, stamp: Stamp, near: Option<Micros>) -> Option<Stamp> {
        let Stamp::Yearless(stamp) = stamp else { return Some(stamp) };
        let near = if self.basis == YearSource::Flag { None } else { near };
        let is_far = |near: Micros| self.midnight.is_none_or(|midnight| midnight.abs_diff(near) >= 2 * DAY as u64);
        if Date::of(stamp) != self.date || near.is_some_and(is_far) {
            self.turn_to(stamp, near);
        }
        Some(Stamp::Local(self.midnight? + stamp.time_of_day))
    }

    fn turn_to(&mut self, stamp: Yearless, near: Option<Micros>) {
        self.year = self.year.saturating_add(rollover(self.date.month, stamp.month));
        if let Some(near) = near {
            let years = [-1, 0, 1].map(|step| year_of(near) + step);
            self.year = years
                .into_iter()
                .min_by_key(|year| stamp.in_year(*year).map_or(u64::MAX, |ts| ts.abs_diff(near)))
                .unwrap_or(self.year);
            self.basis = YearSource::Content;
        }
        self.used.get_or_insert((self.basis, self.year));
        self.date = Date::of(stamp);
        self.midnight = self.date.midnight_in(self.year);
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
    days: BTreeMap<Date, i32>,
    last_stamp: Option<Yearless>,
    /// New years between the first stamp and the last.
    years_passed: i32,
    /// A full time that has not yet been compared with the stamp after it.
    waiting: Option<FullTime>,
    /// For each year, how many full times say that the first stamp is of it.
    votes: BTreeMap<i32, u32>,
}

#[derive(Clone, Copy)]
struct FullTime {
    year: i32,
    rest: Yearless,
}

impl Survey {
    fn of(head: &[u8]) -> Survey {
        let mut survey = Survey::default();
        // `0309 ` of the last klog stamp. Most stamps repeat it, and those matter only beside a full time.
        let mut klog_date = None;
        let mut last_repeat = None;
        let _ = each_pair(
            head,
            |byte| byte == b':',
            |colon| {
                let Some(hour) = colon.checked_sub(2) else { return Continue(()) };
                let before_hour = if survey.waiting.is_none() { head[..hour].last_chunk::<5>() } else { None };
                if before_hour.is_some() && before_hour == klog_date {
                    last_repeat = Some(colon);
                    return Continue(());
                }
                match stamp_at(head, colon) {
                    Some(Found::Stamp(stamp)) => {
                        survey.see_stamp(stamp);
                        klog_date = before_hour.filter(|date| date[..4].iter().all(u8::is_ascii_digit));
                        last_repeat = None;
                    }
                    Some(Found::FullTime(time)) => {
                        if let Some(Found::Stamp(stamp)) = last_repeat.take().and_then(|colon| stamp_at(head, colon)) {
                            survey.see_stamp(stamp);
                        }
                        survey.waiting = Some(time);
                        if survey.vote() >= ENOUGH_VOTES {
                            return Break(());
                        }
                    }
                    None => {}
                }
                Continue(())
            },
        );
        survey
    }

    fn see_stamp(&mut self, stamp: Yearless) {
        let last_date = self.last_stamp.map(Date::of).unwrap_or_default();
        if last_date != Date::of(stamp) {
            self.years_passed += rollover(last_date.month, stamp.month);
            self.days.entry(Date::of(stamp)).or_insert(self.years_passed);
        }
        self.last_stamp = Some(stamp);
        self.vote();
        self.waiting = None;
    }

    /// Counts the waiting time if it agrees with the last stamp; returns the votes that its year then has.
    fn vote(&mut self) -> u32 {
        let (Some(time), Some(stamp)) = (self.waiting, self.last_stamp) else { return 0 };
        if time.rest.comparable().abs_diff(stamp.comparable()) > SAME_MOMENT {
            return 0;
        }
        self.waiting = None;
        let votes = self.votes.entry(time.year - self.years_passed).or_default();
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
        let _ = each_pair(
            head,
            |byte| matches!(byte, b'-' | b'/'),
            |mark| {
                if let Some(at) = mark.checked_sub(4)
                    && let Some((year, month, day)) = head.get(at..at + 10).and_then(year_first)
                    && let Some(years) = self.days.get(&Date { month: month as u8, day: day as u8 })
                    && midnight(year, month, day).is_some_and(|date| date - DAY <= modified)
                    && !speaks_of_expiry(&head[..at + 10])
                {
                    *self.votes.entry(year as i32 - years).or_default() += 1;
                }
                Continue(())
            },
        );
    }

    /// The latest first year in which all the stamps are real dates, none after `limit`.
    fn latest_year(&self, limit: Micros) -> i32 {
        let dates = |year: i32| self.days.iter().map(move |(date, years_passed)| date.midnight_in(year + years_passed));
        let mut years = (year_of(limit) - 8..=year_of(limit)).rev();
        let all_real = years.clone().find(|year| dates(*year).all(|date| date.is_some_and(|date| date <= limit)));
        all_real
            .or_else(|| years.find(|year| dates(*year).flatten().all(|date| date <= limit)))
            .unwrap_or(year_of(limit))
    }
}

/// Shows `see` each place where a mark stands with another three bytes on, as in `10:00:00` and `2024-03-09`.
///
/// Logs are so full of single marks that a search for those takes twice as long. So the pairs of a block are flagged
/// first, in a loop that compiles to vector instructions, and the search is for flags.
#[inline]
fn each_pair(
    text: &[u8],
    is_mark: impl Fn(u8) -> bool,
    mut see: impl FnMut(usize) -> ControlFlow<()>,
) -> ControlFlow<()> {
    const BLOCK_BYTES: usize = 4096;
    let mut flags = [0; BLOCK_BYTES];
    for start in (0..text.len().saturating_sub(3)).step_by(BLOCK_BYTES) {
        let pairs = text[start..].iter().zip(&text[start + 3..]);
        let flags = &mut flags[..pairs.len().min(BLOCK_BYTES)];
        for (flag, (first, second)) in flags.iter_mut().zip(pairs) {
            *flag = u8::from(is_mark(*first) & is_mark(*second));
        }
        for at in memchr::memchr_iter(1, flags) {
            see(start + at)?;
        }
    }
    Continue(())
}

enum Found {
    Stamp(Yearless),
    FullTime(FullTime),
}

/// What the time of day whose first colon is at `colon` belongs to.
fn stamp_at(text: &[u8], colon: usize) -> Option<Found> {
    let (time, _) = time_of_day(str::from_utf8(text.get(colon - 2..colon + 6)?).ok()?)?;
    let before = &text[..colon - 2];
    if let Some(stamp) = yearless_before(before, &text[colon + 6..], time) {
        return Some(Found::Stamp(stamp));
    }
    let (year, month, day) = date_before(before)?;
    if speaks_of_expiry(before) {
        return None;
    }
    Some(Found::FullTime(FullTime { year: year as i32, rest: Yearless::new(month, day, time)? }))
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
    static FINDERS: LazyLock<[Finder<'_>; 7]> = LazyLock::new(|| SIGNS.map(Finder::new));
    // A date that opens its line leaves no room for a sign.
    words.len() > 12 && FINDERS.iter().any(|sign| sign.find(words).is_some())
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
    fn pairs_are_found_at_the_edges_of_blocks() {
        for place in (0..3).chain(4090..4100) {
            let text = format!("{}:00:", "x".repeat(place));
            let mut found = Vec::new();
            let _ = each_pair(
                text.as_bytes(),
                |byte| byte == b':',
                |at| {
                    found.push(at);
                    Continue(())
                },
            );
            assert_eq!(found, [place]);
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
