//! A table made to fit a terminal. What tells rows apart gets the room, and all that is left out is named.

use std::borrow::Cow;

use super::screen::{BOLD, DIM, Screen};
use super::table::{Cell, SEPARATOR, Slot, align_point, fraction_width, push_row, push_rule, style_of};
use super::value::{Value, clock, rounded};
use crate::display::{cut_end, cut_start, one_line, width, without_tabs, wrap};

/// Columns that hold what the reader came for, the likeliest first.
const MAIN_COLUMNS: [&str; 7] = ["message", "description", "failure_message", "pattern", "why", "example", "name"];
/// Columns whose end says more than their start.
const PATH_COLUMNS: [&str; 3] = ["run", "source", "suite"];
/// The order in which columns give way when there is no room for all. Others follow, from the right.
const MINOR_COLUMNS: &[&str] = &[
    "byte_offset",
    "ts_inferred",
    "parser_version",
    "fingerprint",
    "pid",
    "attrs",
    "output",
    "source_namespace",
    "source_pod",
    "locator",
    "format",
    "framework",
    "classname",
    "container",
    "node",
    "caller",
    "example",
    "namespace",
    "run",
    "component",
    "failure_location",
    "suite",
    "end_ts",
    "last_ts",
    "line",
    "source",
];
/// Text cut shorter than this says nothing.
const NARROWEST_TEXT: usize = 14;
const SHORT_TEXT: usize = 20;
/// The lines that the heading, the notes and the prompt need.
const MARGIN_LINES: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Long values are cut, to as many lines as the screen has for each row.
    Cut,
    /// The same, with row numbers for commands to refer to.
    Numbered,
    /// For lists that are read as prose: long values take as many lines as they need, and NULL is blank.
    Wrapped,
}

pub(super) struct Fitted {
    pub(super) text: String,
    /// What was left out.
    pub(super) notes: Vec<String>,
    pub(super) is_shortened: bool,
}

struct Column<'a> {
    name: String,
    values: Vec<&'a Value<'a>>,
    texts: Vec<String>,
    /// The width of its widest value.
    natural: usize,
    is_main: bool,
    width: usize,
}

pub(super) fn fit(names: &[String], rows: &[Vec<Value<'_>>], screen: Screen, style: Fit) -> Fitted {
    let numbers: Vec<_> = (1..=rows.len() as i64).map(Value::Integer).collect();
    let is_numbered = style == Fit::Numbered && rows.len() > 1;
    let numbering = is_numbered.then(|| Column::new("#", numbers.iter().collect()));
    let room = screen.width.saturating_sub(numbering.as_ref().map_or(0, |column| column.natural + width(SEPARATOR)));
    let column = |(index, name): (usize, &String)| Column::new(name, rows.iter().map(|row| &row[index]).collect());
    let mut layout = Layout { columns: names.iter().enumerate().map(column).collect(), room, notes: Vec::new() };
    layout.hide_absent();
    if style == Fit::Wrapped {
        layout.notes.clear();
        layout.columns.iter_mut().for_each(Column::leave_nulls_blank);
    }
    layout.choose_main();
    let has_hidden = layout.make_room();
    layout.share_room();

    let lines = match screen.height.saturating_sub(MARGIN_LINES) / rows.len().max(1) {
        _ if style == Fit::Wrapped => usize::MAX,
        lines => lines.max(1),
    };
    let columns: Vec<_> = numbering.iter().chain(&layout.columns).collect();
    let slots: Vec<_> = columns.iter().map(|column| column.slot()).collect();
    let heading = columns.iter().map(|column| Cell { lines: vec![cut_end(&column.name, column.width)], style: BOLD });
    let mut text = String::new();
    push_row(&slots, &heading.collect::<Vec<_>>(), screen.palette, &mut text);
    push_rule(&slots, screen.palette, &mut text);
    let mut is_shortened = has_hidden && !rows.is_empty();
    for row in 0..rows.len() {
        let mut cells: Vec<_> = columns.iter().map(|column| column.cell(row, lines, &mut is_shortened)).collect();
        if is_numbered {
            cells[0].style = DIM;
        }
        push_row(&slots, &cells, screen.palette, &mut text);
    }
    Fitted { text, notes: layout.notes, is_shortened }
}

impl<'a> Column<'a> {
    fn new(name: &str, values: Vec<&'a Value<'a>>) -> Column<'a> {
        let mut column =
            Column { name: one_line(name), values, texts: Vec::new(), natural: 0, is_main: false, width: 0 };
        column.spell(|value| match value {
            // Whole digits are never rounded away, nor the microseconds of a duration.
            Value::Float(number) => rounded(*number, (number.abs().log10().max(-1.0) as usize + 7).min(15)),
            other => without_tabs(other.readable().trim_end()),
        });
        column
    }

    fn spell(&mut self, spelling: impl Fn(&Value<'_>) -> String) {
        let texts: Vec<_> = self.values.iter().map(|value| (value, spelling(value))).collect();
        let fraction = texts.iter().map(|(value, text)| fraction_width(value, text)).max().unwrap_or(0);
        self.texts = texts.into_iter().map(|(value, text)| align_point(value, text, fraction)).collect();
        self.measure();
    }

    fn measure(&mut self) {
        self.natural = self.texts.iter().map(|text| width(&text.replace('\n', " "))).max().unwrap_or(0);
        self.width = self.wanted();
    }

    fn leave_nulls_blank(&mut self) {
        let absent = self.texts.iter_mut().zip(&self.values).filter(|(_, value)| value.is_absent());
        absent.for_each(|(text, _)| text.clear());
        self.measure();
    }

    fn wanted(&self) -> usize {
        self.natural.max(width(&self.name))
    }

    /// Numbers and times are shown whole or not at all.
    fn is_rigid(&self) -> bool {
        self.values.iter().any(|value| value.is_number() || matches!(value, Value::Time(_)))
    }

    fn narrowest(&self, room: usize) -> usize {
        let least = match self.is_main {
            true if self.name == "name" => (room * 3 / 10).min(60),
            true => (room * 2 / 5).min(60),
            false if self.is_rigid() => self.natural.max(NARROWEST_TEXT),
            // A name that nearly fits is worth the few columns more.
            false if self.natural <= SHORT_TEXT => self.natural.max(NARROWEST_TEXT),
            false => NARROWEST_TEXT.max(room / 10),
        };
        self.wanted().min(least)
    }

    fn slot(&self) -> Slot {
        Slot { width: self.width, is_number: self.values.iter().any(|value| value.is_number()) }
    }

    fn cell(&self, row: usize, most_lines: usize, is_shortened: &mut bool) -> Cell<'_> {
        let text = &self.texts[row];
        let is_path = PATH_COLUMNS.contains(&self.name.as_str());
        let lines = if most_lines == 1 || self.is_rigid() || (is_path && most_lines != usize::MAX && !self.is_main) {
            let line = if text.contains('\n') { one_line(text).into() } else { Cow::from(text) };
            *is_shortened |= width(&line) > self.width;
            vec![if is_path { cut_start(&line, self.width) } else { cut_end(&line, self.width) }.into_owned().into()]
        } else {
            let mut wrapped = wrap(text, self.width).map(Cow::from);
            let mut lines: Vec<_> = wrapped.by_ref().take(most_lines).collect();
            if let (Some(next), Some(last)) = (wrapped.next(), lines.last_mut()) {
                *last = cut_end(&format!("{last} {next}…"), self.width).into_owned().into();
                *is_shortened = true;
            }
            lines
        };
        Cell { lines, style: style_of(self.values[row]) }
    }
}

struct Layout<'a> {
    columns: Vec<Column<'a>>,
    room: usize,
    notes: Vec<String>,
}

impl<'a> Layout<'a> {
    fn needs(&self, width_of: impl Fn(&Column<'a>) -> usize) -> usize {
        self.columns.iter().map(width_of).sum::<usize>() + width(SEPARATOR) * self.columns.len().saturating_sub(1)
    }

    fn is_crowded(&self) -> bool {
        self.needs(|column| column.narrowest(self.room)) > self.room
    }

    /// Takes out the columns that are `unwanted`, unless all are.
    fn remove(&mut self, unwanted: impl Fn(&Column<'_>) -> bool) -> Vec<Column<'a>> {
        if self.columns.iter().all(&unwanted) {
            return Vec::new();
        }
        self.columns.extract_if(.., |column| unwanted(column)).collect()
    }

    fn note(&mut self, label: &str, items: impl Iterator<Item = String>) {
        let items: Vec<_> = items.collect();
        if !items.is_empty() {
            self.notes.push(format!("{label}: {}", items.join(", ")));
        }
    }

    fn hide_absent(&mut self) {
        let absent = self.remove(|column| column.values.iter().all(|value| value.is_absent()));
        self.note("hidden, NULL in every row shown", absent.into_iter().map(|column| column.name));
    }

    fn choose_main(&mut self) {
        // In all the columns of intervals or tests, the name says more than the message.
        let is_whole_table = self.columns.iter().any(|column| column.name == "ts_inferred" || column.name == "attrs")
            && self.columns.first().is_some_and(|column| column.name == "run");
        let rank = |column: &Column<'_>| {
            (is_whole_table && column.name == "name", MAIN_COLUMNS.iter().rev().position(|name| *name == column.name))
        };
        let texts = self.columns.iter_mut().filter(|column| !column.is_rigid());
        if let Some(main) = texts.max_by_key(|column| (rank(column), column.natural)) {
            main.is_main = true;
        }
    }

    /// Says once what every row repeats, then leaves out columns. True if any had to go.
    fn make_room(&mut self) -> bool {
        if self.needs(Column::wanted) > self.room {
            self.shorten_times();
        }
        if self.needs(Column::wanted) > self.room {
            let is_crowded = self.is_crowded();
            let constant = self.remove(|column| {
                let is_worth_it = !column.is_main && (is_crowded || column.natural > NARROWEST_TEXT);
                let repeats = column.values.len() > 1 && column.values.windows(2).all(|pair| pair[0] == pair[1]);
                is_worth_it && repeats && column.natural <= 120
            });
            let pairs = constant.iter().map(|column| format!("{}={}", column.name, one_line(&column.texts[0])));
            self.note("in every row shown", pairs);
        }
        let mut hidden = Vec::new();
        while self.is_crowded() && self.columns.len() > 1 {
            let position = |name: &str| self.columns.iter().position(|column| !column.is_main && column.name == name);
            let minor = MINOR_COLUMNS.iter().copied().find_map(position);
            let last = self.columns.iter().rposition(|column| !column.is_main).unwrap_or(0);
            hidden.push(self.columns.remove(minor.unwrap_or(last)).name);
        }
        let has_hidden = !hidden.is_empty();
        self.note("hidden, no room", hidden.into_iter().rev());
        has_hidden
    }

    fn shorten_times(&mut self) {
        let times = self.columns.iter().flat_map(|column| &column.values).filter_map(|value| match value {
            Value::Time(time) => Some(time),
            _ => None,
        });
        let mut dates: Vec<_> = times.map(|time| time.date_naive()).collect();
        dates.dedup();
        let (date, is_precise) = match dates.as_slice() {
            [only] => {
                self.notes.push(format!("times are on {only}"));
                ("", true)
            }
            _ => ("%Y-%m-%d ", !self.is_crowded()),
        };
        let is_time = |value: &&Value<'_>| matches!(value, Value::Time(_));
        for column in self.columns.iter_mut().filter(|column| column.values.iter().any(is_time)) {
            let fraction = if is_precise && column.texts.iter().any(|text| text.contains('.')) { "%.3f" } else { "" };
            let layout = format!("{date}%H:%M:%S{fraction}");
            column.spell(|value| match value {
                Value::Time(time) => clock(time, &layout),
                other => other.readable().into_owned(),
            });
        }
    }

    /// Deals the spare width out to the columns that want more, the main one getting most.
    fn share_room(&mut self) {
        for column in &mut self.columns {
            column.width = column.narrowest(self.room).min(self.room).max(1);
        }
        let mut spare = self.room.saturating_sub(self.needs(|column| column.width));
        while spare > 0 && self.columns.iter().any(|column| column.width < column.wanted()) {
            for column in &mut self.columns {
                let share = if column.is_main { 3 } else { 1 };
                let growth = column.wanted().saturating_sub(column.width).min(share).min(spare);
                column.width += growth;
                spare -= growth;
            }
        }
    }
}

#[cfg(test)]
mod tests;
