//! The values of one column, waiting to be encoded.

use crate::schema::ColumnKind;

/// The size of the length that precedes each text in Parquet's plain encoding.
pub(super) const LENGTH_BYTES: usize = 4;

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
    /// The text of each repeat that is not NULL, in the plain encoding.
    pub(super) plain: Vec<u8>,
    /// The length of each text, or [`Texts::NULL`].
    pub(super) lengths: Repeats<u32>,
}

impl Texts {
    pub(super) const NULL: u32 = u32::MAX;

    #[inline(always)]
    pub(super) fn push(&mut self, text: Option<&str>) {
        let Some(text) = text else { return self.lengths.push(Self::NULL) };
        match &mut self.lengths.last {
            (length, count @ 1..) if *length as usize == text.len() && ends_with(&self.plain, text.as_bytes()) => {
                *count += 1;
            }
            _ => self.push_other(text),
        }
    }

    #[inline]
    fn push_other(&mut self, text: &str) {
        let length = text.len() as u32;
        self.lengths.begin(length);
        self.plain.extend_from_slice(&length.to_le_bytes());
        self.plain.extend_from_slice(text.as_bytes());
    }

    pub(super) fn presence(&self) -> impl Iterator<Item = (bool, usize)> + Clone {
        self.lengths.iter().map(|(length, count)| (length != Self::NULL, count))
    }

    fn clear(&mut self) {
        self.plain.clear();
        self.lengths.clear();
    }
}

/// Without a call for the four letters of `info` and `klog`.
#[inline(always)]
fn ends_with(plain: &[u8], text: &[u8]) -> bool {
    match <&[u8; 4]>::try_from(text) {
        Ok(word) => plain.last_chunk() == Some(word),
        Err(_) => plain.ends_with(text),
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
    Integer(Scalars<i64>),
    Double(Scalars<f64>),
    Boolean(Scalars<bool>),
    Map(Box<Maps>),
}

impl Column {
    pub(super) fn new(kind: ColumnKind) -> Column {
        match kind {
            ColumnKind::Text => Column::Text(Texts::default()),
            ColumnKind::Integer | ColumnKind::Timestamp => Column::Integer(Scalars::default()),
            ColumnKind::Double => Column::Double(Scalars::default()),
            ColumnKind::Boolean => Column::Boolean(Scalars::default()),
            ColumnKind::Map => Column::Map(Box::default()),
        }
    }

    pub(super) fn clear(&mut self) {
        match self {
            Column::Text(texts) => texts.clear(),
            Column::Integer(scalars) => scalars.clear(),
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
