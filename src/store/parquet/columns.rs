//! The values of one column, waiting to be encoded.

use super::bits::Deltas;
use super::dictionary::Dictionary;
use crate::schema::ColumnKind;

/// Values in order, each with how often it repeats.
#[derive(Default)]
pub(super) struct Repeats<T> {
    ended: Vec<(T, u32)>,
    /// Most rows only add to this count, which is 0 before the first value.
    last: (T, u32),
}

impl<T: Copy + PartialEq> Repeats<T> {
    #[inline(always)]
    pub(super) fn push(&mut self, value: T) {
        if self.last.0 == value { self.last.1 += 1 } else { self.begin(value) }
    }

    #[inline]
    fn begin(&mut self, value: T) {
        if self.last.1 > 0 {
            self.ended.push(self.last);
        }
        self.last = (value, 1);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (T, usize)> + Clone {
        let last = Some(self.last).filter(|(_, count)| *count > 0);
        self.ended.iter().copied().chain(last).map(|(value, count)| (value, count as usize))
    }

    fn clear(&mut self) {
        self.ended.clear();
        self.last.1 = 0;
    }
}

#[derive(Default)]
pub(super) struct Texts {
    pub(super) dictionary: Dictionary,
    /// The id of each text, or [`Texts::NULL`].
    pub(super) ids: Repeats<u32>,
}

impl Texts {
    pub(super) const NULL: u32 = u32::MAX;

    #[inline(always)]
    pub(super) fn push(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.ids.push(self.dictionary.id(text.as_bytes())),
            None => self.ids.push(Self::NULL),
        }
    }

    pub(super) fn presence(&self) -> impl Iterator<Item = (bool, usize)> + Clone {
        self.ids.iter().map(|(id, count)| (id != Self::NULL, count))
    }

    fn clear(&mut self) {
        self.dictionary.clear();
        self.ids.clear();
    }
}

#[derive(Default)]
pub(super) struct Integers {
    /// Those that are not NULL.
    pub(super) values: Deltas,
    pub(super) presence: Repeats<bool>,
}

impl Integers {
    #[inline(always)]
    pub(super) fn push(&mut self, value: Option<i64>) {
        self.presence.push(value.is_some());
        if let Some(value) = value {
            self.values.push(value);
        }
    }

    fn clear(&mut self) {
        self.values.clear();
        self.presence.clear();
    }
}

#[derive(Default)]
pub(super) struct Scalars<T> {
    /// Those that are not NULL.
    pub(super) values: Vec<T>,
    pub(super) presence: Repeats<bool>,
}

impl<T> Scalars<T> {
    #[inline(always)]
    pub(super) fn push(&mut self, value: Option<T>) {
        self.presence.push(value.is_some());
        if let Some(value) = value {
            self.values.push(value);
        }
    }

    fn clear(&mut self) {
        self.values.clear();
        self.presence.clear();
    }
}

#[derive(Default)]
pub(super) struct Maps {
    /// How many pairs each row has.
    pub(super) sizes: Repeats<u32>,
    pub(super) keys: Texts,
    pub(super) values: Texts,
}

#[repr(u8)]
pub(super) enum Column {
    Text(Texts),
    /// Timestamps too.
    Integer(Integers),
    Double(Scalars<f64>),
    Boolean(Scalars<bool>),
    Map(Box<Maps>),
}

impl Column {
    pub(super) fn new(kind: ColumnKind) -> Column {
        match kind {
            ColumnKind::Text => Column::Text(Texts::default()),
            ColumnKind::Integer | ColumnKind::Timestamp => Column::Integer(Integers::default()),
            ColumnKind::Double => Column::Double(Scalars::default()),
            ColumnKind::Boolean => Column::Boolean(Scalars::default()),
            ColumnKind::Map => Column::Map(Box::default()),
        }
    }

    pub(super) fn clear(&mut self) {
        match self {
            Column::Text(texts) => texts.clear(),
            Column::Integer(integers) => integers.clear(),
            Column::Double(scalars) => scalars.clear(),
            Column::Boolean(scalars) => scalars.clear(),
            Column::Map(maps) => {
                maps.sizes.clear();
                maps.keys.clear();
                maps.values.clear();
            }
        }
    }
}
