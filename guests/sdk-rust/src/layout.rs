//! How each type lies in memory, and the Rust types that its values have.

use crate::{DataType, IntervalUnit, TimeUnit};

/// The buffers that a type has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Null,
    Boolean,
    Fixed(usize),
    Utf8,
    Binary,
    List,
    FixedList(usize),
    Struct,
    Map,
    Union,
    Dictionary,
}

/// Which [`Primitive`] a column takes, if any.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    None,
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

pub fn of(data_type: &DataType) -> (Layout, Scalar) {
    use {DataType as T, Layout::Fixed};
    match data_type {
        T::Null => (Layout::Null, Scalar::None),
        T::Boolean => (Layout::Boolean, Scalar::Bool),
        T::Int8 => (Fixed(1), Scalar::I8),
        T::Int16 => (Fixed(2), Scalar::I16),
        T::Int32
        | T::Date32
        | T::Time(TimeUnit::Second | TimeUnit::Millisecond)
        | T::Interval(IntervalUnit::YearMonth)
        | T::Decimal { bits: 32, .. } => (Fixed(4), Scalar::I32),
        T::Int64
        | T::Date64
        | T::Time(_)
        | T::Timestamp(..)
        | T::Duration(_)
        | T::Decimal { bits: 64, .. } => (Fixed(8), Scalar::I64),
        T::Decimal { bits: 128, .. } => (Fixed(16), Scalar::I128),
        T::Decimal { .. } => (Fixed(32), Scalar::None),
        T::UInt8 => (Fixed(1), Scalar::U8),
        T::UInt16 | T::Float16 => (Fixed(2), Scalar::U16),
        T::UInt32 => (Fixed(4), Scalar::U32),
        T::UInt64 => (Fixed(8), Scalar::U64),
        T::Float32 => (Fixed(4), Scalar::F32),
        T::Float64 => (Fixed(8), Scalar::F64),
        T::Interval(IntervalUnit::DayTime) => (Fixed(8), Scalar::None),
        T::Interval(IntervalUnit::MonthDayNano) => (Fixed(16), Scalar::None),
        T::FixedSizeBinary(size) => (Fixed(*size), Scalar::None),
        T::Utf8 => (Layout::Utf8, Scalar::None),
        T::Binary => (Layout::Binary, Scalar::None),
        T::List(_) => (Layout::List, Scalar::None),
        T::FixedSizeList(_, size) => (Layout::FixedList(*size), Scalar::None),
        T::Struct(_) => (Layout::Struct, Scalar::None),
        T::Map(_) => (Layout::Map, Scalar::None),
        T::Union(_) => (Layout::Union, Scalar::None),
        T::Dictionary(_) => (Layout::Dictionary, Scalar::I32),
    }
}

/// `bool`, `i8` to `i128`, `u8` to `u64`, `f32` and `f64`. [`DataType`] says which a column takes.
pub trait Primitive: Sealed {}

/// Implemented only for types without padding, which `copy` relies on.
pub trait Sealed: Copy {
    const SCALAR: Scalar;
    fn load(values: &[u8], index: usize) -> Self;
}

const _: () = assert!(cfg!(target_endian = "little"), "values are stored as they lie in memory");

macro_rules! numbers {
    ($($rust:ty => $scalar:ident),*) => {$(
        impl Primitive for $rust {}
        impl Sealed for $rust {
            const SCALAR: Scalar = Scalar::$scalar;
            #[inline(always)]
            fn load(values: &[u8], index: usize) -> Self {
                Self::from_le_bytes(values.as_chunks().0[index])
            }
        }
    )*};
}

numbers!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, f32 => F32, f64 => F64);
numbers!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);

impl Primitive for bool {}
impl Sealed for bool {
    const SCALAR: Scalar = Scalar::Bool;
    #[inline(always)]
    fn load(bitmap: &[u8], index: usize) -> Self {
        bitmap[index / 8] >> (index % 8) & 1 == 1
    }
}
