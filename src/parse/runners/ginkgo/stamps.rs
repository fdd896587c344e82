//! The lines of a spec's timeline, which end in their stamp.

use chrono_tz::Tz;

use super::GINKGO;
use crate::model::{Level, Micros};
use crate::parse::runners::{Claim, ConsoleLine};
use crate::text::number;
use crate::text::time::{Stamp, midnight, time_of_day};

const FAILURES: [&str; 4] = ["[FAILED] in [", "[PANICKED] in [", "[TIMEDOUT] in [", "[INTERRUPTED] in ["];
const EVENTS: [&str; 6] = ["STEP: ", "END STEP: ", "> Enter [", "< Exit [", "In [", "[SKIPPED] in ["];

pub(super) fn claim(line: &ConsoleLine<'_>) -> Option<Claim> {
    let text = line.trimmed();
    if line.is_log_record || !text.starts_with(['S', 'E', '>', '<', 'I', '[']) {
        return None;
    }
    let is_failure = FAILURES.iter().any(|start| text.starts_with(start));
    let is_event = EVENTS.iter().any(|start| text.starts_with(start));
    let stamp = (is_failure || is_event).then(|| stamp(text, line.zone))?;
    let claim = Claim { stamp, level: is_failure.then_some(Level::Error), ..GINKGO };
    (stamp.is_some() || text.starts_with("STEP: ")).then_some(claim)
}

/// The last `month/day/year time` in the text.
fn stamp(text: &str, zone: Tz) -> Option<Micros> {
    text.rmatch_indices('/').find_map(|(at, _)| {
        let &[b' ', m1, m2, b'/', d1, d2, b'/', y1, y2, b' '] = text.as_bytes().get(at.checked_sub(6)?..at + 4)? else {
            return None;
        };
        let day = midnight(2000 + number(&[y1, y2])?, number(&[m1, m2])?, number(&[d1, d2])?)?;
        Stamp::Local(day + time_of_day(&text[at + 4..])?.0).in_zone(zone)
    })
}
