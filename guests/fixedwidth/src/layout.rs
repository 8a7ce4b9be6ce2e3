//! The layout language: `name:first-last:type` for each column, between commas or line ends.

use crate::number::{Digits, MAX_PRECISION};
use crate::pattern::{Moment, Pattern};
use fletch_sdk::{DataType, Error, Result, TimeUnit};
use std::{collections::BTreeSet, ops::Range};

/// The last position that a layout may name, and the longest record.
pub const MAX_WIDTH: usize = 1 << 20;
const MAX_COLUMNS: usize = 100_000;

pub struct Column {
    pub name: String,
    /// Counted from 0.
    pub span: Range<usize>,
    pub kind: Kind,
    /// The type as the layout spells it, for messages.
    pub type_text: String,
}

pub enum Kind {
    String,
    Int,
    Float,
    /// The words for true and false, if the layout gives them.
    Bool(Option<[String; 2]>),
    Decimal(Digits, Point),
    Zoned {
        digits: Digits,
        signed: bool,
    },
    Packed {
        digits: Digits,
        signed: bool,
    },
    Moment(Pattern),
}

/// What a decimal means when it has no point.
#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    /// The layout does not say. Digits that fill a column as wide as its precision are COBOL's
    /// `9(7)V99`, and so implied; any others are an error wherever the two readings differ.
    Unstated,
    /// Its last digits are the fraction.
    Implied,
    /// It is a whole number.
    Explicit,
}

impl Kind {
    pub fn data_type(&self) -> DataType {
        match self {
            Self::String => DataType::Utf8,
            Self::Int => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Bool(_) => DataType::Boolean,
            Self::Decimal(digits, _) | Self::Zoned { digits, .. } | Self::Packed { digits, .. } => {
                let Digits { precision, scale } = *digits;
                DataType::Decimal { bits: 128, precision, scale: scale.into() }
            }
            Self::Moment(pattern) => match pattern.moment {
                Moment::Date => DataType::Date32,
                Moment::Time => DataType::Time(TimeUnit::Microsecond),
                Moment::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            },
        }
    }
}

pub fn parse(text: &str) -> Result<Vec<Column>> {
    let (mut columns, mut names) = (Vec::new(), BTreeSet::new());
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    for mut rest in lines.filter(|line| !line.trim_start().starts_with('#')) {
        loop {
            rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
            if rest.is_empty() {
                break;
            }
            let entry;
            (entry, rest) = rest.split_at(entry_length(rest));
            let invalid = |why: &str| {
                let entry: String = entry.trim().chars().take(100).collect();
                Error::invalid_option(format_args!("layout entry \"{entry}\": {why}"))
            };
            let column = column(entry).map_err(|why| invalid(&why))?;
            if !names.insert(column.name.clone()) {
                return Err(invalid("another column has that name"));
            }
            if columns.len() == MAX_COLUMNS {
                return Err(invalid(&format!("there are over {MAX_COLUMNS} columns")));
            }
            columns.push(column);
        }
    }
    if columns.is_empty() {
        return Err(Error::invalid_option(format_args!("the layout has no columns; {FORM}")));
    }
    Ok(columns)
}

const FORM: &str = "write name:first-last:type, as in id:1-6:int";

/// Up to the first comma that is outside a quoted name and a type's arguments.
fn entry_length(text: &str) -> usize {
    let after_name = quoted_name(text).map_or(0, |(_, rest)| text.len() - rest.len());
    let (mut named, mut open) = (false, false);
    let length = text[after_name..].bytes().position(|byte| {
        match byte {
            b':' => named = true,
            b'(' | b')' => open = named && byte == b'(',
            _ => {}
        }
        byte == b',' && !open
    });
    length.map_or(text.len(), |length| after_name + length)
}

/// A name in double quotes, where two stand for one, and what follows it.
fn quoted_name(mut text: &str) -> Option<(String, &str)> {
    let mut name = String::new();
    loop {
        let piece;
        (piece, text) = text.strip_prefix('"')?.split_once('"')?;
        name.push_str(piece);
        if !text.starts_with('"') {
            return Some((name, text));
        }
        name.push('"');
    }
}

fn column(entry: &str) -> Result<Column, String> {
    let (name, rest) = match quoted_name(entry) {
        Some((name, rest)) => (name, rest.trim_start().strip_prefix(':').ok_or(FORM)?),
        None => {
            let (name, rest) =
                entry.split_once(':').filter(|parts| !parts.0.is_empty()).ok_or(FORM)?;
            (name.trim_end().into(), rest)
        }
    };
    let (positions, type_text) = rest.split_once(':').unwrap_or((rest, "string"));
    let (first, last) = positions.split_once('-').unwrap_or((positions, positions));
    let span = match (first.trim().parse::<u64>(), last.trim().parse::<u64>()) {
        (Ok(0), _) => return Err("positions are counted from 1".into()),
        (Ok(first), Ok(last)) if last < first => return Err("it ends before it starts".into()),
        (Ok(first), Ok(last)) if last <= MAX_WIDTH as u64 => first as usize - 1..last as usize,
        (Ok(_), Ok(_)) => return Err(format!("no position may be over {MAX_WIDTH}")),
        _ => return Err(FORM.into()),
    };
    let type_text = type_text.trim();
    Ok(Column { name, kind: kind(type_text, span.len())?, span, type_text: type_text.into() })
}

fn kind(text: &str, width: usize) -> Result<Kind, String> {
    let (name, arguments) = match text.split_once('(') {
        Some((name, rest)) => {
            (name, Some(rest.strip_suffix(')').ok_or("the type must end with \")\"")?.trim()))
        }
        None => (text, None),
    };
    let moment = |moment, usual| Pattern::new(moment, arguments.unwrap_or(usual)).map(Kind::Moment);
    let words: Vec<_> = arguments.unwrap_or("").split(',').map(str::trim).collect();
    let name = name.trim_end().to_ascii_lowercase();
    Ok(match (name.as_str(), arguments) {
        ("string", None) => Kind::String,
        ("int", None) => Kind::Int,
        ("float", None) => Kind::Float,
        ("bool", None) => Kind::Bool(None),
        ("bool", _) => match words[..] {
            [yes, no]
                if yes.is_ascii()
                    && no.is_ascii()
                    && !words.contains(&"")
                    && !yes.eq_ignore_ascii_case(no) =>
            {
                Kind::Bool(Some([yes.into(), no.into()]))
            }
            _ => return Err("bool takes two different ASCII words, as in bool(Y,N)".into()),
        },
        ("date", _) => moment(Moment::Date, "%Y-%m-%d")?,
        ("time", _) => moment(Moment::Time, "%H:%M:%S")?,
        ("timestamp", _) => moment(Moment::Timestamp, "%Y-%m-%d %H:%M:%S")?,
        ("decimal", _) => match digits(&words)? {
            (digits, []) => Kind::Decimal(digits, Point::Unstated),
            (digits, ["implied"]) => Kind::Decimal(digits, Point::Implied),
            (digits, ["explicit"]) => Kind::Decimal(digits, Point::Explicit),
            _ => return Err("only implied or explicit may follow the scale".into()),
        },
        ("zoned" | "packed", _) => {
            let (digits, signed) = match digits(&words)? {
                (digits, []) => (digits, true),
                (digits, ["unsigned"]) => (digits, false),
                _ => return Err("only unsigned may follow the scale".into()),
            };
            let (kind, needed) = match usize::from(digits.precision) {
                precision if name == "zoned" => (Kind::Zoned { digits, signed }, precision),
                precision => (Kind::Packed { digits, signed }, precision / 2 + 1),
            };
            if width != needed {
                return Err(format!("{text} takes {needed} positions, not {width}"));
            }
            kind
        }
        _ => {
            return Err("the types are string, int, float, bool, decimal(p,s), zoned(p,s), \
                packed(p,s), date, time and timestamp"
                .into());
        }
    })
}

/// The precision and scale, and the words after them.
fn digits<'a>(words: &'a [&'a str]) -> Result<(Digits, &'a [&'a str]), String> {
    match (words[0].parse(), words.get(1).map_or(Ok(0), |scale| scale.parse())) {
        (Ok(precision @ 1..=MAX_PRECISION), Ok(scale)) if scale <= precision => {
            Ok((Digits { precision, scale }, words.get(2..).unwrap_or(&[])))
        }
        _ => Err(format!(
            "give a precision from 1 to {MAX_PRECISION} and a scale no greater, as in (9,2)"
        )),
    }
}
