//! How a source's bytes compare with those that were stored.

use std::io::{self, BufReader, Read};

use twox_hash::XxHash3_128;

use super::ledger::SourceRecord;
use crate::interrupt::Interrupted;
use crate::store::Worker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    None,
    /// Reading it again loses nothing that should be kept.
    Acceptable,
    /// Less of it can be read than is stored.
    Worse,
    /// Other content under the same name.
    Different,
}

#[derive(Debug, Default)]
pub(super) struct Digest {
    pub(super) bytes: u64,
    pub(super) fingerprint: String,
    /// The fingerprint of as many bytes as were stored, if there are so many.
    prefix: Option<String>,
    /// Why the bytes ended early.
    pub(super) failure: Option<String>,
    /// Whether they were read to their end, or to the failure.
    pub(super) is_complete: bool,
}

impl Digest {
    pub(super) fn change_from(&self, stored: &SourceRecord, is_job_metadata: bool) -> Change {
        let is_stored =
            |fingerprint: Option<&String>| fingerprint.is_some() && fingerprint == stored.facts.fingerprint.as_ref();
        if is_stored(Some(&self.fingerprint)) && self.failure.is_some() == stored.cut_short {
            Change::None
        } else if !stored.has_rows() || is_stored(self.prefix.as_ref()) {
            Change::Acceptable
        } else if self.failure.is_some() && Some(self.bytes) < stored.facts.bytes {
            Change::Worse
        } else if is_job_metadata || stored.facts.status.is_damaged() {
            Change::Acceptable
        } else {
            Change::Different
        }
    }
}

/// Takes the digest of what is read through it.
pub(super) struct Digesting<'a> {
    input: &'a mut dyn Read,
    worker: &'a Worker<'a>,
    hasher: XxHash3_128,
    stored_bytes: Option<u64>,
    digest: Digest,
}

impl<'a> Digesting<'a> {
    pub(super) fn new(input: &'a mut dyn Read, stored: Option<&SourceRecord>, worker: &'a Worker<'a>) -> Digesting<'a> {
        let stored_bytes = stored.and_then(|stored| stored.facts.bytes);
        Digesting { input, worker, hasher: XxHash3_128::new(), stored_bytes, digest: Digest::default() }
    }

    /// Reads at most so many more bytes.
    pub(super) fn finish(mut self, more: u64) -> Digest {
        if !self.digest.is_complete {
            // A failure is noted in the digest.
            let _ = io::copy(&mut BufReader::with_capacity(64 << 10, self.by_ref().take(more)), &mut io::sink());
        }
        Digest { fingerprint: fingerprint(&self.hasher), ..self.digest }
    }

    fn hash(&mut self, mut bytes: &[u8]) {
        let to_prefix = self.stored_bytes.and_then(|stored| stored.checked_sub(self.digest.bytes));
        self.digest.bytes += bytes.len() as u64;
        if let Some((prefix, rest)) = to_prefix.and_then(|length| bytes.split_at_checked(length.try_into().ok()?)) {
            self.hasher.write(prefix);
            self.digest.prefix = Some(fingerprint(&self.hasher));
            bytes = rest;
        }
        self.hasher.write(bytes);
    }
}

impl Read for Digesting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.worker.should_stop() {
            return Err(io::Error::other(Interrupted));
        }
        // A file that is still growing ends where it first seemed to.
        if self.digest.is_complete && self.digest.failure.is_none() {
            return Ok(0);
        }
        let result = self.input.read(buffer);
        match &result {
            Ok(0) => self.digest.is_complete |= !buffer.is_empty(),
            Ok(length) => self.hash(&buffer[..*length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => (self.digest.failure, self.digest.is_complete) = (Some(error.to_string()), true),
        }
        result
    }
}

fn fingerprint(hasher: &XxHash3_128) -> String {
    format!("{:032x}", hasher.finish_128())
}
