//! Random tables of nested types.

use super::Random;
use fletch_sdk::native::{Table, Value};
use fletch_sdk::{DataType as T, Field, IntervalUnit, Schema, TimeUnit as U};

/// A table whose columns are made of `leaves`.
pub fn table(random: &mut Random, leaves: &[T], most_rows: usize) -> Table {
    let fields = fields(random, leaves, 3);
    let rows = (0..random.below(most_rows + 1)).map(|_| values(random, &fields)).collect();
    Table::new(Schema::new(fields), rows)
}

fn fields(random: &mut Random, leaves: &[T], depth: usize) -> Vec<Field> {
    (0..=random.below(depth + 3)).map(|i| field(random, &format!("f{i}"), leaves, depth)).collect()
}

fn field(random: &mut Random, name: &str, leaves: &[T], depth: usize) -> Field {
    let data_type = match random.below(12) {
        0 if depth > 0 => T::List(Box::new(field(random, "item", leaves, depth - 1))),
        1 if depth > 0 => T::Struct(fields(random, leaves, depth - 1)),
        2 if depth > 0 => {
            let value = field(random, "value", leaves, depth - 1);
            T::Map(Box::new([Field::new("key", T::Utf8, false), value]))
        }
        _ => random.pick(leaves),
    };
    let nullable = match &data_type {
        T::Null => true,
        T::Union(children) => children.iter().any(|child| child.nullable),
        _ => random.one_in(2),
    };
    Field::new(name, data_type, nullable)
}

fn values(random: &mut Random, fields: &[Field]) -> Vec<Value> {
    fields.iter().map(|field| value(random, field)).collect()
}

fn value(random: &mut Random, field: &Field) -> Value {
    let mut signed =
        |bits: u32| Value::Int(random.integer(-1 << (bits - 1), (1 << (bits - 1)) - 1));
    let present = match &field.data_type {
        T::Int8 => signed(8),
        T::Int16 => signed(16),
        T::Int32 | T::Date32 | T::Interval(IntervalUnit::YearMonth) => signed(32),
        T::Int64 | T::Date64 | T::Timestamp(..) | T::Duration(_) => signed(64),
        T::UInt8 => Value::Int(random.integer(0, u8::MAX.into())),
        T::UInt16 | T::Float16 => Value::Int(random.integer(0, u16::MAX.into())),
        T::UInt32 => Value::Int(random.integer(0, u32::MAX.into())),
        T::UInt64 => Value::Int(random.integer(0, u64::MAX.into())),
        T::Time(unit) => Value::Int(random.integer(0, 86_400 * 1000i128.pow(*unit as u32) - 1)),
        T::Decimal { bits, precision, .. } => decimal(random, *bits, *precision),
        T::Null => Value::Null,
        T::Boolean => Value::Bool(random.one_in(2)),
        T::Float32 => Value::Float((random.word() as i32 as f32 / 7.0).into()),
        T::Float64 => Value::Float(random.word() as i64 as f64 / 7.0),
        T::Utf8 => text(random),
        T::Binary => {
            let len = length(random);
            Value::Bytes(random.bytes(len))
        }
        T::FixedSizeBinary(size) => Value::Bytes(random.bytes(*size)),
        T::Interval(IntervalUnit::DayTime) => Value::Bytes(random.bytes(8)),
        T::Interval(IntervalUnit::MonthDayNano) => Value::Bytes(random.bytes(16)),
        T::List(item) => Value::List((0..random.below(4)).map(|_| value(random, item)).collect()),
        T::FixedSizeList(item, n) => Value::List((0..*n).map(|_| value(random, item)).collect()),
        T::Struct(fields) => Value::Struct(values(random, fields)),
        T::Map(entry) => Value::Map(
            (0..random.below(4)).map(|_| (text(random), value(random, &entry[1]))).collect(),
        ),
        T::Union(children) => {
            let child = random.below(children.len());
            return Value::Variant(child, Box::new(value(random, &children[child])));
        }
        other => panic!("no values of {other}"),
    };
    if field.nullable && random.one_in(4) { Value::Null } else { present }
}

fn decimal(random: &mut Random, bits: u16, precision: u8) -> Value {
    let most = 10i128.pow(precision.min(38).into()) - 1;
    let value = random.integer(-most, most);
    match bits {
        256 => Value::Bytes([value.to_le_bytes(), (value >> 127).to_le_bytes()].concat()),
        _ => Value::Int(value),
    }
}

fn text(random: &mut Random) -> Value {
    let (len, alphabet) = (length(random), random.pick(&["abc xyz", "aé€😀\0\n"]));
    Value::Text(random.text(len, alphabet))
}

/// Mostly short, but past every size at which a copy or a length's encoding changes.
fn length(random: &mut Random) -> usize {
    match random.below(400) {
        0 => 8100 + random.below(200),
        1..80 => random.below(140),
        _ => random.below(18),
    }
}

/// The types without children that survive any format with Arrow's range of numbers and times.
pub fn common_leaves() -> Vec<T> {
    let decimal = |bits, precision, scale| T::Decimal { bits, precision, scale };
    let mut leaves = vec![T::Null, T::Boolean, T::Float32, T::Float64, T::Date32];
    leaves.extend([T::Int8, T::Int16, T::Int32, T::Int64, T::UInt8, T::UInt16, T::UInt32]);
    leaves.extend([T::UInt64, T::Utf8, T::Utf8, T::Utf8, T::Binary]);
    leaves.extend([T::FixedSizeBinary(3), T::FixedSizeBinary(1030), T::Duration(U::Second)]);
    leaves.extend([decimal(32, 9, 2), decimal(64, 18, 0), decimal(128, 38, 38)]);
    leaves.extend([decimal(128, 5, 1), decimal(256, 50, 3)]);
    for unit in [U::Millisecond, U::Microsecond, U::Nanosecond] {
        let zone = [Some("UTC".into()), None, Some("Asia/Tokyo".into())][unit as usize - 1].clone();
        leaves.extend([T::Time(unit), T::Timestamp(unit, zone)]);
    }
    leaves
}
