//! The second pass over a group of rows: one column's values, in a loop made for its type.

use super::cursor::{Cursor, Flaw, unzigzag};
use super::locate::{CONTINUES, Locator, Place, short_length, word_at};
use super::plan::{Kind, Plan};
use super::value;
use fletch_sdk::{Builder, Primitive};
use std::ops::Range;

/// One column of the rows that were last located in `padded`.
pub struct Values<'a> {
    pub padded: &'a [u8],
    pub locator: &'a Locator,
    pub place: Place,
    pub rows: usize,
}

impl Values<'_> {
    /// Appends the values to `column`, or returns the first bad one's position and flaw.
    pub fn extract(&self, plan: &Plan, column: &mut Builder) -> Result<(), (usize, Flaw)> {
        let done = match &plan.kind {
            Kind::Optional(tag, inner) => {
                self.flat::<true>(*tag, inner, column) && self.set_nulls(*tag, column)
            }
            _ => self.flat::<false>(0, plan, column),
        };
        if done {
            return Ok(());
        }
        // If a fast loop met a bad value, this finds it, and the doubled values are never sent.
        for at in self.positions() {
            let mut cursor = Cursor { data: self.padded, at };
            value::read_one(plan, &mut cursor, column).map_err(|flaw| (at, flaw))?;
        }
        Ok(())
    }

    /// False if the type has no fast loop, or a value is bad. A null is appended as zero.
    fn flat<const OPTIONAL: bool>(&self, tag: u8, plan: &Plan, column: &mut Builder) -> bool {
        match &plan.kind {
            Kind::Integer(n) if n.width == 8 => {
                self.integers::<OPTIONAL, _>(tag, n.min, n.max, column, |value| value)
            }
            Kind::Integer(n) if n.width == 4 && n.max <= i32::MAX.into() => {
                self.integers::<OPTIONAL, _>(tag, n.min, n.max, column, |value| value as i32)
            }
            Kind::Enum(symbols) if !symbols.is_empty() => {
                let last = symbols.len() as i64 - 1;
                self.integers::<OPTIONAL, _>(tag, 0, last, column, |value| value as i32)
            }
            Kind::Double => self.words::<OPTIONAL, _>(tag, column, f64::from_bits, 0),
            Kind::Float => {
                self.words::<OPTIONAL, _>(tag, column, |word| f32::from_bits(word as u32), 0)
            }
            Kind::Boolean => self.words::<OPTIONAL, _>(tag, column, |word| word & 1 == 1, 0xfe),
            Kind::Bytes | Kind::String => self.strings::<OPTIONAL>(tag, column),
            _ => false,
        }
    }

    #[inline(never)]
    fn integers<const OPTIONAL: bool, T: Primitive>(
        &self,
        tag: u8,
        min: i64,
        max: i64,
        column: &mut Builder,
        narrow: impl Fn(i64) -> T,
    ) -> bool {
        let (padded, span) = (self.padded, max.wrapping_sub(min) as u64);
        let mut valid = true;
        column.extend(self.positions().map(|at| {
            let word = value_word::<OPTIONAL>(padded, at, tag);
            let value = unzigzag(varint(word, padded, at + usize::from(OPTIONAL)));
            valid &= value.wrapping_sub(min) as u64 <= span;
            narrow(value)
        }));
        valid
    }

    /// Values that are a word's low bytes as they stand, and have none of the `forbidden` bits.
    #[inline(never)]
    fn words<const OPTIONAL: bool, T: Primitive>(
        &self,
        tag: u8,
        column: &mut Builder,
        convert: impl Fn(u64) -> T,
        forbidden: u64,
    ) -> bool {
        let (padded, mut seen) = (self.padded, 0);
        column.extend(self.positions().map(|at| {
            let word = value_word::<OPTIONAL>(padded, at, tag);
            seen |= word;
            convert(word)
        }));
        seen & forbidden == 0
    }

    #[inline(never)]
    fn strings<const OPTIONAL: bool>(&self, tag: u8, column: &mut Builder) -> bool {
        let padded = self.padded;
        let ranges = self.positions().map(move |at| {
            let start = at + usize::from(OPTIONAL);
            match short_length(value_word::<OPTIONAL>(padded, at, tag)) {
                Some((prefix, length)) => start + prefix..start + prefix + length,
                None => long_string(padded, start),
            }
        });
        column.extend_bytes(padded, ranges).is_ok()
    }

    #[inline(never)]
    fn set_nulls(&self, tag: u8, column: &mut Builder) -> bool {
        let (padded, mut back) = (self.padded, self.rows);
        for at in self.positions() {
            back -= 1;
            if padded[at] != tag {
                column.set_null(back);
            }
        }
        true
    }

    #[inline(always)]
    fn positions(&self) -> impl ExactSizeIterator<Item = usize> {
        self.locator.positions(self.place, self.rows)
    }
}

/// The first 8 bytes of the value at `at`, after any union index; zero for a null.
#[inline(always)]
fn value_word<const OPTIONAL: bool>(padded: &[u8], at: usize, tag: u8) -> u64 {
    let word = word_at(padded, at + usize::from(OPTIONAL)).expect("the data is padded");
    if OPTIONAL && padded[at] != tag { 0 } else { word }
}

/// The bits of the located varint at `at`, which starts with `word`.
#[inline(always)]
fn varint(word: u64, padded: &[u8], at: usize) -> u64 {
    let ends = !word & CONTINUES;
    // Keeps the bytes up to the last one, then closes the gaps between their groups of 7 bits.
    let mut bits = word & (ends ^ ends.wrapping_sub(1)) & !CONTINUES;
    bits -= (bits & 0x7f00_7f00_7f00_7f00) >> 1;
    bits = bits & 0x0000_3fff_0000_3fff | (bits & 0x3fff_0000_3fff_0000) >> 2;
    bits = bits & 0x0fff_ffff | bits >> 32 << 28;
    if ends == 0 {
        let (ninth, tenth) = (u64::from(padded[at + 8]), u64::from(padded[at + 9]));
        bits |= (ninth & 0x7f | ninth & tenth << 7) << 56;
    }
    bits
}

#[cold]
#[inline(never)]
fn long_string(padded: &[u8], at: usize) -> Range<usize> {
    let mut cursor = Cursor { data: padded, at };
    let length = cursor.bytes().expect("the value was located").len();
    cursor.at - length..cursor.at
}
