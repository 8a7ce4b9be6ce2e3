//! Cuts the file into lines or fixed-length records, a group at a time.

use crate::charset::Charset;
use crate::layout::MAX_WIDTH;
use crate::options::Options;
use fletch_sdk::{Error, Input, Result};
use std::{io::Read, ops::Range};

const FIRST_CAPACITY: usize = 16 << 10;
const CAPACITY: usize = 128 << 10;

/// Enough for the widest layout in UTF-8's widest characters.
const MAX_LINE: usize = 4 * MAX_WIDTH;

/// A group should stay in the processor's cache while each column is taken from it.
const GROUP_BYTES: usize = 24 << 10;

/// What DOS programs leave at the end of a text file.
const END_OF_FILE: u8 = 0x1a;

/// A line without its end, or a record.
pub struct Record {
    /// In [`Records::group`].
    pub span: Range<usize>,
    /// Counted from 1, if the lines before it were read.
    number: Option<u64>,
}

pub struct Records<'a> {
    input: &'a mut Input,
    options: &'a Options,
    /// Without a split, reads are sequential so that the host need not spool a pipe.
    seekable: bool,
    buffer: Vec<u8>,
    /// The file's offset of `buffer[0]`.
    base: u64,
    group_start: usize,
    at: usize,
    filled: usize,
    ended: bool,
    next_number: Option<u64>,
}

impl<'a> Records<'a> {
    /// Moves to the first record after the header that starts at or after `split_start`.
    pub fn open(
        input: &'a mut Input,
        options: &'a Options,
        split_start: Option<u64>,
    ) -> Result<Self> {
        let mut records = Self {
            input,
            options,
            seekable: split_start.is_some(),
            buffer: vec![0; FIRST_CAPACITY],
            base: 0,
            group_start: 0,
            at: 0,
            filled: 0,
            ended: false,
            next_number: Some(1),
        };
        records.read_more();
        records.skip_byte_order_mark()?;
        let first = records.offset();
        for line in 0..options.header {
            records.skip()?;
            if line == 0 {
                let start = first.saturating_sub(records.base) as usize;
                records.check_has_line_ends(&records.buffer[start..records.at])?;
            }
        }
        let start = split_start.unwrap_or(0);
        if start > records.offset() {
            match options.record_length.map(|length| length as u64) {
                Some(length) => {
                    let before = (start - first).div_ceil(length);
                    records.seek(
                        before.saturating_mul(length).saturating_add(first),
                        Some(before + 1),
                    );
                }
                None => {
                    records.seek(start - 1, None);
                    records.skip()?;
                }
            }
        }
        Ok(records)
    }

    /// Replaces `group` with up to `most` records that start before `end`; none only at the end.
    pub fn next_group(&mut self, most: usize, end: u64, group: &mut Vec<Record>) -> Result<()> {
        group.clear();
        self.group_start = self.at;
        while group.len() < most && self.offset() < end {
            if group.is_empty() {
                self.group_start = self.at;
            } else if self.at - self.group_start >= GROUP_BYTES {
                break;
            }
            let (start, number) = (self.at, self.next_number);
            match self.take() {
                Some(len) if self.is_filler(&self.buffer[start..start + len]) => {}
                Some(len) => {
                    let start = start - self.group_start;
                    group.push(Record { span: start..start + len, number });
                }
                None if group.is_empty() && self.refill()? => {}
                None => break,
            }
        }
        match group[..] {
            [Record { number: Some(1), .. }] => self.check_has_line_ends(self.group()),
            _ => Ok(()),
        }
    }

    /// The bytes of the latest group.
    pub fn group(&self) -> &[u8] {
        &self.buffer[self.group_start..self.at]
    }

    /// Names the place `at` in the latest group, which is within `record`.
    pub fn place(&self, record: &Record, at: usize) -> String {
        self.describe(record.number, self.group_start + at)
    }

    fn describe(&self, number: Option<u64>, at: usize) -> String {
        let offset = self.base + at as u64;
        let noun = if self.options.record_length.is_some() { "record" } else { "line" };
        match number {
            Some(number) => format!("{noun} {number}, byte {offset}"),
            None => format!("byte {offset}"),
        }
    }

    fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    /// Moves past the next record if all of it is in the buffer, and returns its length.
    #[inline(always)]
    fn take(&mut self) -> Option<usize> {
        let rest = &self.buffer[self.at..self.filled];
        let ends @ [cr, lf, _] = self.options.charset.line_ends();
        let (len, ending) = match self.options.record_length {
            Some(length) => (rest.get(..length)?.len(), 0),
            None => match find_any(rest, ends) {
                Some(len) if rest[len] != cr => (len, 1),
                Some(len) => match rest.get(len + 1) {
                    Some(next) => (len, 1 + usize::from(*next == lf || *next == ends[2])),
                    None => self.ended.then_some((len, 1))?,
                },
                None => (self.ended && !rest.is_empty()).then_some((rest.len(), 0))?,
            },
        };
        self.at += len + ending;
        self.next_number = self.next_number.map(|number| number + 1);
        Some(len)
    }

    #[inline(never)]
    fn skip(&mut self) -> Result<()> {
        while self.take().is_none() && self.refill()? {}
        Ok(())
    }

    /// A blank line as wide as the layout is a row of nulls, since that is how one is written.
    #[inline(always)]
    fn is_filler(&self, line: &[u8]) -> bool {
        if self.options.record_length.is_some() {
            return false;
        }
        let blanks = if self.options.charset.is_ebcdic() { [0x40, 0x05] } else { *b" \t" };
        matches!(line, [END_OF_FILE])
            || line.len() < self.options.width && line.iter().all(|byte| blanks.contains(byte))
    }

    /// Reads on after [`Self::take`] has failed; false at the end of the file.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        let rest = &self.buffer[self.at..self.filled];
        let problem = match self.options.record_length {
            _ if !self.ended && rest.len() <= MAX_LINE + 1 => {
                self.read_more();
                return Ok(true);
            }
            None if self.ended => return Ok(false),
            None => Error::unsupported(format_args!(
                "a line is over {} MiB; if the file has no line ends, set record_length",
                MAX_LINE >> 20
            )),
            Some(_) if matches!(rest, [] | [END_OF_FILE] | b"\n" | b"\r\n") => return Ok(false),
            Some(length) => Error::bad_data(format_args!(
                "the last record has {} of its {length} bytes: the file is truncated, or record_length is wrong",
                rest.len()
            )),
        };
        Err(problem.at(self.describe(self.next_number, self.at)))
    }

    fn read_more(&mut self) {
        self.buffer.copy_within(self.at..self.filled, 0);
        (self.base, self.filled) = (self.offset(), self.filled - self.at);
        (self.at, self.group_start) = (0, 0);
        if self.filled > self.buffer.len() / 2 || (self.base > 0 && self.buffer.len() < CAPACITY) {
            self.buffer.resize((self.buffer.len() * 2).clamp(CAPACITY, MAX_LINE + 2), 0);
        }
        while self.filled < self.buffer.len() && !self.ended {
            let free = &mut self.buffer[self.filled..];
            let count = match self.seekable {
                true => self.input.read_at(self.base + self.filled as u64, free),
                false => self.input.read(free).expect("the SDK's reads never fail"),
            };
            self.filled += count;
            self.ended = count == 0;
        }
    }

    fn seek(&mut self, offset: u64, next_number: Option<u64>) {
        (self.base, self.at, self.filled, self.ended) = (offset, 0, 0, false);
        self.next_number = next_number;
    }

    fn skip_byte_order_mark(&mut self) -> Result<()> {
        let problem = match (&self.buffer[..self.filled], self.options.charset) {
            (_, Charset::Ebcdic(_)) => return Ok(()),
            ([0xef, 0xbb, 0xbf, ..], Charset::Utf8) => {
                self.at = 3;
                return Ok(());
            }
            ([0xef, 0xbb, 0xbf, ..], _) => "the file is marked as UTF-8: set encoding=utf-8",
            ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => "the file is UTF-16: save it as UTF-8",
            _ => return Ok(()),
        };
        Err(Error::bad_data(problem).at("byte 0"))
    }

    /// Records that are taken for lines would pass as one row, and the others be lost. `line` is
    /// the file's first, with any ending.
    fn check_has_line_ends(&self, line: &[u8]) -> Result<()> {
        let ends = self.options.charset.line_ends();
        if self.options.record_length.is_some() || line.iter().any(|byte| ends.contains(byte)) {
            return Ok(());
        }
        let positions = match self.options.counts_characters {
            true => line.iter().filter(|&&byte| crate::charset::starts_character(byte)).count(),
            false => line.len(),
        };
        if positions < 2 * self.options.width {
            return Ok(());
        }
        Err(Error::bad_data(format_args!(
            "the file has {} bytes and no line end, and the layout only {} positions: set record_length, or encoding if it is EBCDIC",
            line.len(),
            self.options.width
        )))
    }
}

/// The first of three control characters, which are all below every printable one.
#[inline(always)]
fn find_any(bytes: &[u8], wanted: [u8; 3]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let bound = ONES * (u64::from(wanted[0].max(wanted[1]).max(wanted[2])) + 1);
    let is_wanted = |byte: u8| byte == wanted[0] || byte == wanted[1] || byte == wanted[2];
    let mut at = 0;
    while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*word);
        // The lowest flag is exact: it is on the first byte that is below the bound.
        let below = word.wrapping_sub(bound) & !word & (ONES << 7);
        if below == 0 {
            at += 8;
            continue;
        }
        at += below.trailing_zeros() as usize / 8;
        if is_wanted(bytes[at]) {
            return Some(at);
        }
        at += 1;
    }
    bytes[at..].iter().position(|&byte| is_wanted(byte)).map(|found| at + found)
}
