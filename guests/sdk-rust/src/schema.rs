//! Arrow's types, fields and schemas.

use std::fmt;

/// Keys and values on a table or a field, in order. Bytes from the host that are not UTF-8
/// arrive as U+FFFD.
pub type Metadata = Vec<(String, String)>;

/// A table's columns and metadata.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schema {
    /// The columns, in order.
    pub fields: Vec<Field>,
    /// The table's metadata.
    pub metadata: Metadata,
}

impl Schema {
    /// A schema with no metadata.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, metadata: Vec::new() }
    }
}

/// A column, or a part of a nested one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Any text; it need not be unique.
    pub name: String,
    /// The type of the values.
    pub data_type: DataType,
    /// Whether a value may be null.
    pub nullable: bool,
    /// An extension type is its storage type with the key `ARROW:extension:name` here.
    pub metadata: Metadata,
}

impl Field {
    /// A field with no metadata.
    pub fn new(name: impl Into<String>, data_type: DataType, nullable: bool) -> Self {
        Self { name: name.into(), data_type, nullable, metadata: Vec::new() }
    }

    /// The metadata value under `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.metadata.iter().find(|entry| entry.0 == key).map(|entry| entry.1.as_str())
    }
}

/// What a time, timestamp or duration counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Seconds.
    Second,
    /// Thousandths of a second.
    Millisecond,
    /// Millionths of a second.
    Microsecond,
    /// Billionths of a second.
    Nanosecond,
}

/// The parts of a calendar interval, each little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    /// Months as `i32`.
    YearMonth,
    /// 8 bytes: days and milliseconds, each `i32`.
    DayTime,
    /// 16 bytes: months and days as `i32`, then nanoseconds as `i64`.
    MonthDayNano,
}

/// An Arrow type. Each variant names the [`Primitive`](crate::Primitive) that it is pushed and
/// read as. Any type of fixed width can also be pushed and read as its little-endian bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// Only nulls. The field must be nullable.
    Null,
    /// `bool`.
    Boolean,
    /// `i8`.
    Int8,
    /// `i16`.
    Int16,
    /// `i32`.
    Int32,
    /// `i64`.
    Int64,
    /// `u8`.
    UInt8,
    /// `u16`.
    UInt16,
    /// `u32`.
    UInt32,
    /// `u64`.
    UInt64,
    /// The IEEE bits as `u16`.
    Float16,
    /// `f32`.
    Float32,
    /// `f64`.
    Float64,
    /// Text.
    Utf8,
    /// Bytes.
    Binary,
    /// Exactly this many bytes.
    FixedSizeBinary(usize),
    /// An unscaled integer: `i32`, `i64`, `i128` or 32 bytes, according to `bits`.
    Decimal {
        /// 32, 64, 128 or 256.
        bits: u16,
        /// Digits in all: at most 9, 18, 38 or 76, according to `bits`.
        precision: u8,
        /// Digits after the point.
        scale: i32,
    },
    /// Days since 1970 as `i32`.
    Date32,
    /// Whole days since 1970, in milliseconds, as `i64`.
    Date64,
    /// Time since midnight: `i32` for seconds and milliseconds, else `i64`.
    Time(TimeUnit),
    /// Time since 1970 as `i64`. With a zone it is an instant in UTC; without, a wall clock.
    Timestamp(TimeUnit, Option<String>),
    /// Elapsed time as `i64`.
    Duration(TimeUnit),
    /// A calendar interval.
    Interval(IntervalUnit),
    /// Any number of items, which are child 0.
    List(Box<Field>),
    /// Exactly this many items, which are child 0.
    FixedSizeList(Box<Field>, usize),
    /// One value of each child.
    Struct(Vec<Field>),
    /// Entries, with keys as child 0 and values as child 1. Keys must not be nullable.
    Map(Box<[Field; 2]>),
    /// A value of one of 1 to 128 children. It is written dense; sparse and dense read alike.
    Union(Vec<Field>),
    /// An `i32` index into the values pushed to child 0 so far, in this batch or an earlier one.
    /// The values' type must not be nested. An encoder is sent the values, never this type.
    Dictionary(Box<DataType>),
}

impl DataType {
    /// The fields of a list, struct, map or union; otherwise none.
    pub fn children(&self) -> &[Field] {
        match self {
            Self::List(item) | Self::FixedSizeList(item, _) => std::slice::from_ref(item),
            Self::Struct(fields) | Self::Union(fields) => fields,
            Self::Map(entry) => &entry[..],
            _ => &[],
        }
    }
}

/// A short name for messages, such as `list<timestamp[us]>`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = |unit: &TimeUnit| ["s", "ms", "us", "ns"][*unit as usize];
        f.write_str(match self {
            Self::Null => "null",
            Self::Boolean => "bool",
            Self::Int8 => "int8",
            Self::Int16 => "int16",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::UInt8 => "uint8",
            Self::UInt16 => "uint16",
            Self::UInt32 => "uint32",
            Self::UInt64 => "uint64",
            Self::Float16 => "float16",
            Self::Float32 => "float32",
            Self::Float64 => "float64",
            Self::Utf8 => "utf8",
            Self::Binary => "binary",
            Self::Date32 => "date32",
            Self::Date64 => "date64",
            Self::Interval(IntervalUnit::YearMonth) => "month_interval",
            Self::Interval(IntervalUnit::DayTime) => "day_time_interval",
            Self::Interval(IntervalUnit::MonthDayNano) => "month_day_nano_interval",
            Self::List(_) => "list",
            Self::FixedSizeList(..) => "fixed_size_list",
            Self::Struct(_) => "struct",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::FixedSizeBinary(size) => return write!(f, "fixed_size_binary[{size}]"),
            Self::Decimal { bits, precision, scale } => {
                return write!(f, "decimal{bits}({precision}, {scale})");
            }
            Self::Time(u) => return write!(f, "time[{}]", unit(u)),
            Self::Timestamp(u, None) => return write!(f, "timestamp[{}]", unit(u)),
            Self::Timestamp(u, Some(zone)) => return write!(f, "timestamp[{}, {zone}]", unit(u)),
            Self::Duration(u) => return write!(f, "duration[{}]", unit(u)),
            Self::Dictionary(values) => return write!(f, "dictionary<{values}>"),
        })?;
        for (i, child) in self.children().iter().enumerate() {
            write!(f, "{}{}", if i == 0 { "<" } else { ", " }, child.data_type)?;
        }
        f.write_str(if self.children().is_empty() { "" } else { ">" })
    }
}
