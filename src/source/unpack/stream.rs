//! The readers that archives are taken apart with.

use std::fmt;
use std::io::{self, BufRead, Read};

pub(super) const BUFFER_BYTES: usize = 64 << 10;

pub(in crate::source) type Reader<'a> = Box<dyn Read + Send + 'a>;

/// An error that is already worded for the user, which the layers above it pass on as it is.
#[derive(Debug)]
struct Damage(String);

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Damage {}

pub(in crate::source) fn damage(note: impl ToString) -> io::Error {
    io::Error::other(Damage(note.to_string()))
}

/// The note for an error met while reading data of this format.
pub(super) fn explain(format: &str, error: &io::Error) -> String {
    if error.get_ref().is_some_and(|inner| inner.is::<Damage>()) {
        error.to_string()
    } else if error.kind() == io::ErrorKind::UnexpectedEof {
        format!("cut off: the {format} data ends early")
    } else {
        format!("damaged {format} data: {error}")
    }
}

pub(super) fn drain(reader: &mut impl Read) -> io::Result<()> {
    io::copy(reader, &mut io::sink()).map(drop)
}

/// Returns how many there were.
pub(super) fn skip_zeros(reader: &mut impl BufRead) -> io::Result<u64> {
    let mut total = 0;
    loop {
        let zeros = crate::text::leading(reader.fill_buf()?, |byte| byte == 0);
        if zeros == 0 {
            return Ok(total);
        }
        reader.consume(zeros);
        total += zeros as u64;
    }
}

/// A buffered reader that knows its position and can look ahead.
pub(super) struct Stream<R> {
    inner: R,
    buffer: Box<[u8]>,
    unread: std::ops::Range<usize>,
    offset: u64,
}

impl<R: Read> Stream<R> {
    pub(super) fn new(inner: R) -> Self {
        Stream { inner, buffer: vec![0; BUFFER_BYTES].into(), unread: 0..0, offset: 0 }
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// At least `wanted` bytes, unless the data ends or fails before that.
    pub(super) fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        while self.unread.len() < wanted {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
            match self.inner.read(&mut self.buffer[self.unread.end..]) {
                Err(error) if self.unread.is_empty() => return Err(error),
                Ok(0) | Err(_) => break,
                Ok(length) => self.unread.end += length,
            }
        }
        Ok(&self.buffer[self.unread.clone()])
    }
}

impl<R: Read> BufRead for Stream<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, amount: usize) {
        self.unread.start += amount;
        self.offset += amount as u64;
    }
}

impl<R: Read> Read for Stream<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && out.len() >= BUFFER_BYTES {
            return self.inner.read(out).inspect(|&length| self.offset += length as u64);
        }
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}

/// So many bytes of an archive, and an error if it has fewer.
pub(super) struct Exactly<R> {
    data: io::Take<R>,
    format: &'static str,
}

impl<R: Read> Exactly<R> {
    pub(super) fn new(inner: R, size: u64, format: &'static str) -> Self {
        Exactly { data: inner.take(size), format }
    }
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.data.read(out)? {
            0 if self.data.limit() > 0 && !out.is_empty() => {
                Err(damage(explain(self.format, &io::ErrorKind::UnexpectedEof.into())))
            }
            length => Ok(length),
        }
    }
}
