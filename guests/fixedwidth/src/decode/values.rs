//! Turns one column's cells into values, in a loop made for its type.

use super::cells::{self, is_ascii, is_blank};
use crate::calendar::MICROS_A_DAY;
use crate::charset::Charset;
use crate::cobol;
use crate::layout::{Column, Kind, Point};
use crate::number::{self, Digits, Number};
use crate::pattern::{Moment, Pattern};
use fletch_sdk::{Builder, Error, Primitive};
use std::ops::Range;

/// A group of records, and one column's place in each.
pub struct Cells<'a> {
    /// The bytes as the file has them.
    pub raw: &'a [u8],
    /// The same, but Latin-1 in place of EBCDIC.
    pub text: &'a [u8],
    pub spans: &'a mut [Range<usize>],
    pub charset: Charset,
    pub null: &'a [u8],
}

/// The index of a cell that is not a value of its type, and why.
type Failure = (usize, Flaw);

#[derive(Clone, Copy)]
pub enum Flaw {
    Syntax,
    TooLarge,
    NoPoint(Digits),
    Negative,
}

impl Cells<'_> {
    pub fn append(&mut self, column: &Column, out: &mut Builder) -> Result<(), Failure> {
        match column.kind {
            Kind::Packed { .. } => self.empty_those(|bytes| {
                bytes.iter().all(|&byte| byte == bytes[0]) && is_blank(bytes[0])
            }),
            // The last position holds the sign, so a blank or a line's end there is not padding.
            Kind::Zoned { .. } => {
                let null = self.null;
                self.empty_those(|bytes| {
                    bytes.iter().all(|&b| is_blank(b)) || bytes.trim_ascii() == null
                });
            }
            _ => cells::trim(self.text, self.null, self.spans),
        }
        match &column.kind {
            Kind::String => self.strings(out)?,
            Kind::Int => self.each(self.text, out, |text| match Number::read(text) {
                Some((number, false)) => number.to_i64().ok_or(Flaw::TooLarge),
                _ => Err(Flaw::Syntax),
            })?,
            Kind::Float => {
                self.each(self.text, out, |text| number::read_float(text).ok_or(Flaw::Syntax))?
            }
            Kind::Bool(words) => self.each(self.text, out, |text| boolean(words, text))?,
            &Kind::Decimal(digits, point) => {
                let width = column.span.len();
                self.each(self.text, out, |text| decimal(digits, point, width, text))?;
            }
            &Kind::Zoned { digits, signed } => {
                let ascii = !self.charset.is_ebcdic();
                self.each(self.text, out, |text| {
                    let whole = text.len() == usize::from(digits.precision);
                    let number = cobol::read_zoned(text.trim_ascii_start(), digits, ascii);
                    checked(number.filter(|_| whole), digits, signed)
                })?;
            }
            &Kind::Packed { digits, signed } => self.each(self.raw, out, |bytes| {
                checked(cobol::read_packed(bytes, digits), digits, signed)
            })?,
            Kind::Moment(pattern) => self.moments(pattern, out)?,
        }
        let mut back = self.spans.len();
        for span in &*self.spans {
            back -= 1;
            if span.is_empty() {
                out.set_null(back);
            }
        }
        Ok(())
    }

    fn empty_those(&mut self, is_null: impl Fn(&[u8]) -> bool) {
        for span in self.spans.iter_mut() {
            if span.start < span.end && is_null(&self.text[span.clone()]) {
                span.end = span.start;
            }
        }
    }

    /// Appends each cell's value, and zero for an empty one.
    #[inline(never)]
    fn each<T: Primitive + Default>(
        &self,
        source: &[u8],
        out: &mut Builder,
        read: impl Fn(&[u8]) -> Result<T, Flaw>,
    ) -> Result<(), Failure> {
        let mut failure = None;
        out.extend(self.spans.iter().enumerate().map(|(index, span)| {
            if span.is_empty() {
                return T::default();
            }
            read(&source[span.clone()]).unwrap_or_else(|flaw| {
                failure.get_or_insert((index, flaw));
                T::default()
            })
        }));
        failure.map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn strings(&self, out: &mut Builder) -> Result<(), Failure> {
        let ascii = |span: &Range<usize>| is_ascii(&self.text[span.clone()]);
        if self.charset == Charset::Utf8 || self.spans.iter().all(ascii) {
            let appended = out.extend_bytes(self.text, self.spans.iter().cloned());
            return appended.map_err(|index| (index, Flaw::Syntax));
        }
        let mut value = String::new();
        for span in &*self.spans {
            value.clear();
            self.charset.decode(&self.text[span.clone()], &mut value);
            out.push_str(&value);
        }
        Ok(())
    }

    fn moments(&mut self, pattern: &Pattern, out: &mut Builder) -> Result<(), Failure> {
        if pattern.moment != Moment::Time {
            // Zeros are how many systems write no date, and no date has month or year zero.
            self.empty_those(|text| {
                text[0] == b'0'
                    && text.iter().all(|byte| matches!(byte, b' '..=b'0' | b':'))
                    && read_moment(pattern, text).is_err()
            });
        }
        if pattern.moment == Moment::Date {
            return self.each(self.text, out, |text| Ok(pattern.read(text).ok_or(Flaw::Syntax)?.0));
        }
        self.each(self.text, out, |text| read_moment(pattern, text))
    }

    /// The error for a cell that [`Self::append`] failed on.
    #[cold]
    pub fn explain(&self, column: &Column, (index, flaw): Failure) -> Error {
        let span = self.spans[index].clone();
        let mut value = String::new();
        if let Kind::Packed { .. } = column.kind {
            value = self.raw[span].iter().map(|byte| format!("{byte:02X}")).collect();
            value.insert_str(0, "hex ");
        } else {
            self.charset.decode(&self.text[span.start..span.end.min(span.start + 80)], &mut value);
            value = format!("\"{value}\"");
        }
        let spelled = &column.type_text;
        Error::bad_data(match (flaw, &column.kind) {
            (_, Kind::String) => {
                format!("{value} is not UTF-8: check the positions, or set encoding")
            }
            (Flaw::Syntax, Kind::Moment(Pattern { text, .. })) if !spelled.contains('(') => {
                format!("{value} is not a valid {spelled}({text})")
            }
            (Flaw::Syntax, _) => format!("{value} is not a valid {spelled}"),
            (Flaw::TooLarge, _) => format!("{value} has too many digits for {spelled}"),
            (Flaw::Negative, _) => format!("{value} is negative, but the type is {spelled}"),
            (Flaw::NoPoint(Digits { precision, scale }), _) => format!(
                "{value} has no decimal point: use decimal({precision},{scale},implied) if its last \
                 digits are the fraction, or decimal({precision},{scale},explicit) if it is whole"
            ),
        })
    }
}

#[inline(never)]
fn read_moment(pattern: &Pattern, text: &[u8]) -> Result<i64, Flaw> {
    let (days, micros) = pattern.read(text).ok_or(Flaw::Syntax)?;
    Ok(i64::from(days) * MICROS_A_DAY + micros)
}

#[inline(always)]
fn boolean(words: &Option<[String; 2]>, text: &[u8]) -> Result<bool, Flaw> {
    let is = |word: &str| word.as_bytes().eq_ignore_ascii_case(text);
    match (words, text) {
        (Some([yes, no]), _) if is(yes) || is(no) => Ok(is(yes)),
        (None, b"T" | b"t" | b"Y" | b"y" | b"1") => Ok(true),
        (None, b"F" | b"f" | b"N" | b"n" | b"0") => Ok(false),
        (None, _) if is("true") || is("yes") => Ok(true),
        (None, _) if is("false") || is("no") => Ok(false),
        _ => Err(Flaw::Syntax),
    }
}

#[inline(always)]
fn decimal(digits: Digits, point: Point, width: usize, text: &[u8]) -> Result<i128, Flaw> {
    let (mut number, has_point) = Number::read(text).ok_or(Flaw::Syntax)?;
    match point {
        _ if has_point || digits.scale == 0 || number.magnitude == 0 => {}
        Point::Unstated if text.len() != width || width != digits.precision.into() => {
            return Err(Flaw::NoPoint(digits));
        }
        Point::Unstated | Point::Implied => number.scale = digits.scale.into(),
        Point::Explicit => {}
    }
    number.fit(digits).map(Number::unscaled).ok_or(Flaw::TooLarge)
}

#[inline(always)]
fn checked(number: Option<Number>, digits: Digits, signed: bool) -> Result<i128, Flaw> {
    match number.ok_or(Flaw::Syntax)?.fit(digits).ok_or(Flaw::TooLarge)?.unscaled() {
        ..0 if !signed => Err(Flaw::Negative),
        value => Ok(value),
    }
}
