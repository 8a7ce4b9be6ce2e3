//! Logical types. One that is unknown or invalid is read as the type under it, as Avro requires.

use super::decimal::Decimal;
use super::plan::{Integer, Kind};
use crate::annotation;
use crate::json::Json;
use fletch_sdk::{DataType, TimeUnit};

/// `base` is `int` or `long`.
pub fn integer(base: &str, json: &Json) -> Integer {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond};
    let int = |data_type| (data_type, i32::MIN.into(), i32::MAX.into());
    let long = |data_type| (data_type, i64::MIN, i64::MAX);
    let zone = json.text_at(annotation::ZONE).filter(|zone| !zone.is_empty()).unwrap_or("UTC");
    let instant = |unit| long(DataType::Timestamp(unit, Some(zone.into())));
    let local = |unit| long(DataType::Timestamp(unit, None));
    let annotated = json.text_at(annotation::TYPE);
    let (data_type, min, max) = match (base, json.text_at("logicalType").unwrap_or("")) {
        ("int", "date") => int(DataType::Date32),
        ("int", "time-millis") => (DataType::Time(Millisecond), 0, 86_400_000 - 1),
        ("long", "time-micros") => (DataType::Time(Microsecond), 0, 86_400_000_000 - 1),
        ("long", "timestamp-millis") => instant(Millisecond),
        ("long", "timestamp-micros") => instant(Microsecond),
        ("long", "timestamp-nanos") => instant(Nanosecond),
        ("long", "local-timestamp-millis") => local(Millisecond),
        ("long", "local-timestamp-micros") => local(Microsecond),
        ("long", "local-timestamp-nanos") => local(Nanosecond),
        _ => match annotation::INTEGERS.iter().find(|known| Some(known.0) == annotated) {
            Some((_, data_type, min, max)) => (data_type.clone(), *min, *max),
            None if base == "int" => int(DataType::Int32),
            None => long(DataType::Int64),
        },
    };
    let width = match data_type {
        DataType::Int8 | DataType::UInt8 => 1,
        DataType::Int16 | DataType::UInt16 => 2,
        DataType::Int32 | DataType::UInt32 | DataType::Date32 | DataType::Time(Millisecond) => 4,
        _ => 8,
    };
    Integer { data_type, width, min, max }
}

pub fn bytes(json: &Json) -> Kind {
    decimal(json).map_or(Kind::Bytes, Kind::Decimal)
}

pub fn fixed(json: &Json, size: usize) -> Kind {
    match (json.text_at("logicalType"), size) {
        (Some("uuid"), 16) => Kind::Uuid,
        (Some("duration"), 12) => Kind::Duration,
        _ => decimal(json).map_or(Kind::Fixed(size), Kind::Decimal),
    }
}

fn decimal(json: &Json) -> Option<Decimal> {
    if json.text_at("logicalType")? != "decimal" {
        return None;
    }
    let precision = json.count_at("precision").filter(|digits| (1..=76).contains(digits))?;
    let scale = if json.get("scale").is_some() { json.count_at("scale")? } else { 0 };
    let bits = match (json.text_at(annotation::TYPE), precision) {
        _ if scale > precision => return None,
        (Some(annotation::UINT64), 20) if scale == 0 => return Some(Decimal::uint64()),
        (Some("decimal32"), ..=9) => 32,
        (Some("decimal64"), ..=18) => 64,
        (Some("decimal256"), _) | (_, 39..) => 256,
        _ => 128,
    };
    Some(Decimal::new(bits, precision as u8, scale as i32))
}
