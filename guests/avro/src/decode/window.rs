//! The part of the file that is in memory.

use super::cursor::{Cursor, Flaw};
use super::locate::PADDING;
use fletch_sdk::{Error, Input, Result};
use std::io::Read;

/// A small file or a header alone should touch little memory.
const FIRST_CAPACITY: usize = 8 << 10;
const CAPACITY: usize = 128 << 10;

/// It grows only as bytes arrive, so a false length in the file cannot claim memory.
pub struct Window<'a> {
    input: &'a mut Input,
    /// Whether [`Self::seek`] may be used. It would make the host spool a pipe.
    seekable: bool,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Where `start` is in the file.
    offset: u64,
    ended: bool,
}

impl<'a> Window<'a> {
    pub fn new(input: &'a mut Input, seekable: bool) -> Self {
        let buffer = vec![0; FIRST_CAPACITY + PADDING];
        Self { input, seekable, buffer, start: 0, end: 0, offset: 0, ended: false }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The first `len` of [`Self::bytes`], and padding.
    pub fn padded(&self, len: usize) -> &[u8] {
        &self.buffer[self.start..][..len + PADDING]
    }

    pub fn consume(&mut self, len: usize) {
        self.start += len;
        self.offset += len as u64;
    }

    pub fn seek(&mut self, offset: u64) {
        assert!(self.seekable);
        (self.start, self.end, self.offset, self.ended) = (0, 0, offset, false);
    }

    /// Reads until there are `len` bytes; false if the file ends first.
    #[inline]
    pub fn fill(&mut self, len: usize) -> bool {
        while self.end - self.start < len && !self.ended {
            self.read_more();
        }
        self.end - self.start >= len
    }

    fn read_more(&mut self) {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        let mut capacity = self.buffer.len() - PADDING;
        if self.end > capacity / 2 || (capacity < CAPACITY && self.offset > 0) {
            capacity = (capacity * 2).max(CAPACITY);
            self.buffer.reserve_exact(capacity + PADDING - self.buffer.len());
            self.buffer.resize(capacity + PADDING, 0);
        }
        while self.end < capacity && !self.ended {
            let free = &mut self.buffer[self.end..capacity];
            let count = match self.seekable {
                true => self.input.read_at(self.offset + self.end as u64, free),
                false => self.input.read(free).expect("the SDK's reads never fail"),
            };
            self.end += count;
            self.ended = count == 0;
        }
    }

    pub fn take(&mut self, len: usize) -> Result<&[u8]> {
        if !self.fill(len) {
            return Err(self.truncated());
        }
        self.consume(len);
        Ok(&self.buffer[self.start - len..self.start])
    }

    pub fn long(&mut self) -> Result<i64> {
        self.fill(10);
        let mut cursor = Cursor { data: self.bytes(), at: 0 };
        let value = cursor.long().map_err(|flaw| match flaw {
            Flaw::Short => self.truncated(),
            _ => Error::bad_data(flaw),
        })?;
        self.consume(cursor.at);
        Ok(value)
    }

    /// The error for when [`Self::fill`] fails.
    pub fn truncated(&self) -> Error {
        let size = self.offset + self.bytes().len() as u64;
        Error::bad_data(format_args!("the file is truncated: it ends at byte {size}"))
    }
}
