//! One big log on several threads, with the rows that one thread gives.
//!
//! The log is cut into pieces of whole lines, at places that depend on its bytes alone. One reader goes through them
//! in order. Free threads read the next pieces ahead of their turn, each from a guess at what that reader will carry
//! over into it, such as the open record and the year:
//!
//! ```text
//! piece     1               2                         3
//! helpers                   from the guess "2024"     from the guess "2024"
//! reader    reads it        carries 2024, so it       carries 2025, so it drops
//!                           takes the helper's rows   the helper's rows and reads it
//! ```
//!
//! A wrong guess costs time, and never changes a row. `ahead` makes and checks the guesses.

mod ahead;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use memchr::{memchr, memchr_iter, memrchr};

use self::ahead::{Job, ReadAhead};
use super::LogReader;
use crate::model::limits::{MAX_RECORD_BYTES, YEAR_SEARCH_BYTES};
use crate::model::{PieceSink, Position};
use crate::parse::Opened;
use crate::text::decode::Encoding;
use crate::text::lines::LineReader;

/// Bounds memory. The one thread that loads the pieces cannot feed more helpers anyway.
const MAX_LOADED_PIECES: usize = 16;
/// With more helpers than these, the reader leaves the jobs to them and stays free to load pieces.
const FEW_HELPERS: usize = 3;
/// After failures in a row, as in a test runner's console, up to 2 to this power pieces are read without a guess.
const MAX_PAUSE_POWER: u32 = 6;

/// Gives the reader all the lines of the text.
pub(super) fn read(opened: Opened<'_>, reader: &mut LogReader<'_, '_>) {
    let piece_bytes = reader.assembler.emitter.sink.pieces().map(|sink| sink.piece_bytes());
    let may_be_cut = |bytes: &usize| opened.head.len() >= YEAR_SEARCH_BYTES.min(*bytes);
    let Some(piece_bytes) = piece_bytes.filter(|bytes| may_be_cut(bytes) && opened.head.contains(&b'\n')) else {
        return opened.read_lines(reader);
    };
    let Opened { mut head, rest, encoding, start } = opened;
    let unread = head.split_off(head.len().min(piece_bytes - 1));
    let (jobs, waiting_jobs) = unbounded();
    let input = Input { text: BufReader::new(Cursor::new(unread).chain(rest)), piece_bytes, left: 0, is_cut: false };
    let mut pieces = Pieces {
        reader,
        input,
        encoding,
        next: Some((start, head)),
        loaded: VecDeque::new(),
        spare: Vec::new(),
        jobs,
        waiting_jobs,
        failures: 0,
        pause: 0,
    };
    pieces.read();
}

/// Ends at each cut, until the next piece is begun.
struct Input<R> {
    text: R,
    piece_bytes: usize,
    /// How many bytes are still to come before a line break ends the piece.
    left: usize,
    is_cut: bool,
}

impl<R> Input<R> {
    /// Begins a piece of which so many bytes have been read.
    fn begin(&mut self, read: usize) {
        (self.left, self.is_cut) = ((self.piece_bytes - 1).saturating_sub(read), false);
    }
}

impl<R: BufRead> Read for Input<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.left > 0 {
            let wanted = out.len().min(self.left);
            let length = self.text.read(&mut out[..wanted])?;
            self.left -= length;
            return Ok(length);
        }
        if self.is_cut {
            return Ok(0);
        }
        let buffered = self.text.fill_buf()?;
        let length = memchr(b'\n', buffered).map_or(buffered.len(), |at| at + 1).min(out.len());
        out[..length].copy_from_slice(&buffered[..length]);
        self.is_cut = out[..length].ends_with(b"\n");
        self.text.consume(length);
        Ok(length)
    }
}

/// Whole lines.
struct Text {
    bytes: Vec<u8>,
    encoding: Encoding,
    start: Position,
}

impl Text {
    fn read(&self, reader: &mut LogReader<'_, '_>) {
        line_reader(self.encoding, self.start).read_all(&self.bytes, reader);
    }

    fn end(&self) -> Position {
        Position {
            line: self.start.line + lines_in(&self.bytes),
            byte_offset: self.start.byte_offset + self.encoding.width(&self.bytes),
        }
    }

    /// Its last lines, which show a reader most of what there is to carry over. It ends at `end`.
    fn tail(&self, end: Position) -> Text {
        const SHARE: usize = 256;
        const MIN_BYTES: usize = 512;
        let before = self.bytes.len().saturating_sub(MIN_BYTES.max(self.bytes.len() / SHARE));
        let bytes = &self.bytes[memrchr(b'\n', &self.bytes[..before]).map_or(0, |at| at + 1)..];
        let start =
            Position { line: end.line - lines_in(bytes), byte_offset: end.byte_offset - self.encoding.width(bytes) };
        Text { bytes: bytes.to_vec(), encoding: self.encoding, start }
    }
}

fn lines_in(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

/// Only a text that has line feeds is cut.
fn line_reader(encoding: Encoding, start: Position) -> LineReader {
    LineReader::new(b"\n", encoding, start)
}

struct Piece {
    text: Arc<Text>,
    /// False if the log ends inside it.
    is_cut: bool,
    /// Set once it has a job.
    result: Option<Receiver<ReadAhead>>,
}

struct Pieces<'r, 'a, 'b, R> {
    reader: &'r mut LogReader<'a, 'b>,
    input: Input<R>,
    encoding: Encoding,
    /// Where the first piece starts that is not loaded, and what has been read of it. `None` at the end of the log.
    next: Option<(Position, Vec<u8>)>,
    /// In their order. It is the turn of the first.
    loaded: VecDeque<Piece>,
    spare: Vec<Vec<u8>>,
    jobs: Sender<Job>,
    waiting_jobs: Receiver<Job>,
    /// How many guesses in a row were of no use.
    failures: u32,
    /// How many pieces to read before the next guess.
    pause: usize,
}

impl<R: BufRead> Pieces<'_, '_, '_, R> {
    fn sink(&mut self) -> &mut dyn PieceSink {
        self.reader.assembler.emitter.sink.pieces().expect("the sink took pieces before")
    }

    fn read(&mut self) {
        while self.next.is_some() || !self.loaded.is_empty() {
            let may_guess = self.pause == 0 && self.reader.may_take_piece();
            self.pause = self.pause.saturating_sub(1);
            let helpers = if may_guess { self.sink().helpers() } else { 0 };
            if helpers > 0 {
                self.start_jobs();
                while self.loaded.len() < MAX_LOADED_PIECES.min(2 * helpers + 2) && self.load().is_some() {
                    self.start_jobs();
                }
            }
            match self.loaded.pop_front() {
                Some(piece) => self.take(piece, helpers),
                None => self.stream(),
            }
        }
    }

    /// Reads the next piece block by block, which is quicker where no thread could help.
    fn stream(&mut self) {
        let Some((start, mut buffer)) = self.next.take() else { return };
        self.input.begin(buffer.len());
        let end = line_reader(self.encoding, start).read(&mut buffer, &mut self.input, self.reader);
        if self.input.is_cut {
            self.sink().end_piece();
            buffer.clear();
            self.next = Some((end, buffer));
        }
    }

    /// `None` if there is no next piece, or if its last line is so long that it must be streamed.
    fn load(&mut self) -> Option<()> {
        let most = self.input.piece_bytes + MAX_RECORD_BYTES.min(self.input.piece_bytes);
        let (_, bytes) = self.next.as_mut()?;
        self.input.begin(bytes.len());
        let room = most - bytes.len();
        bytes.reserve_exact(room);
        // A failure ends the text, and is noted where it is read.
        drop(self.input.by_ref().take(room as u64).read_to_end(bytes));
        let is_cut = self.input.is_cut;
        if !is_cut && bytes.len() == most {
            return None;
        }
        let (start, bytes) = self.next.take()?;
        let text = Text { bytes, encoding: self.encoding, start };
        self.next = is_cut.then(|| (text.end(), self.spare.pop().unwrap_or_default()));
        self.loaded.push_back(Piece { text: Arc::new(text), is_cut, result: None });
        Some(())
    }

    /// Gives a job to each loaded piece that has to wait for its turn.
    fn start_jobs(&mut self) {
        for index in 1..self.loaded.len() {
            let piece = &self.loaded[index];
            if piece.result.is_some() {
                continue;
            }
            let (text, is_cut) = (Arc::clone(&piece.text), piece.is_cut);
            let run_up = self.loaded[index - 1].text.tail(text.start);
            let (reply, result) = bounded(1);
            let branch = self.sink().branch();
            self.loaded[index].result = Some(result);
            drop(self.jobs.send(Job::new(self.reader, run_up, text, is_cut, branch, reply)));
            // Whoever comes first does the job: a helper or the reader.
            let waiting_jobs = self.waiting_jobs.clone();
            self.sink().hand_off(Box::new(move || waiting_jobs.try_recv().into_iter().for_each(Job::run)));
        }
    }

    fn take(&mut self, piece: Piece, helpers: usize) {
        let is_joined = self.wait_for(&piece, helpers).map(|found| found.is_some_and(|found| found.join(self.reader)));
        match is_joined {
            Some(true) => self.failures = 0,
            Some(false) => self.drop_guesses(),
            None => {}
        }
        if is_joined != Some(true) {
            piece.text.read(self.reader);
            if piece.is_cut {
                self.sink().end_piece();
            }
        }
        if let Some(Text { mut bytes, .. }) = Arc::into_inner(piece.text) {
            bytes.clear();
            self.spare.push(bytes);
        }
    }

    /// `None` if nobody has begun to read the piece, and `Some(None)` if that came to nothing.
    fn wait_for(&self, piece: &Piece, helpers: usize) -> Option<Option<ReadAhead>> {
        let result = piece.result.as_ref()?;
        while helpers <= FEW_HELPERS
            && result.is_empty()
            && let Ok(job) = self.waiting_jobs.try_recv()
        {
            if job.is_for(&piece.text) {
                return None;
            }
            job.run();
        }
        Some(result.recv().ok())
    }

    /// The later guesses were made from the same knowledge as the one that failed.
    fn drop_guesses(&mut self) {
        self.waiting_jobs.try_iter().for_each(drop);
        self.loaded.iter_mut().for_each(|piece| piece.result = None);
        self.pause = (1 << self.failures.min(MAX_PAUSE_POWER)) - 1;
        self.failures += 1;
    }
}
