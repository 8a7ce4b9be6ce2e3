//! The Arrow types and values that Avro changes or refuses.

use avro::Avro;
use fletch_sdk::native::Value::{self, *};
use fletch_sdk::native::{Host, Table};
use fletch_sdk::{DataType as T, Field, IntervalUnit, Result, Schema, TimeUnit};

fn round_trip(table: &Table) -> Result<Table> {
    let host = Host::new().option("compression", "null");
    host.decode::<Avro>(&host.encode::<Avro>(table)?)
}

fn single(data_type: T, value: Value) -> Result<Table> {
    round_trip(&Table::new(Schema::new(vec![Field::new("x", data_type, true)]), vec![vec![value]]))
}

#[test]
fn types_that_avro_lacks_become_the_nearest() {
    let item = |name, data_type| Field::new(name, data_type, false);
    let pair = [item("key", T::Int32), item("value", T::Int32)];
    let entries = List(vec![Struct(vec![Int(1), Int(2)])]);
    let months = Bytes([&[5][..], &[0; 15]].concat());
    let pairs = T::FixedSizeList(Box::new(item("item", T::Int32)), 1);
    for (data_type, value, arrow, back) in [
        (T::Float16, Int(0xc100), "float32", Float(-2.5)),
        (T::Float16, Int(1), "float32", Float(0.5f64.powi(24))),
        (T::Date64, Int(-86_400_000), "date32", Int(-1)),
        (T::Time(TimeUnit::Second), Int(61), "time[ms]", Int(61_000)),
        (T::Timestamp(TimeUnit::Second, None), Int(-2), "timestamp[ms]", Int(-2000)),
        (T::Interval(IntervalUnit::YearMonth), Int(5), "month_day_nano_interval", months),
        (pairs, List(vec![Int(1)]), "list<int32>", List(vec![Int(1)])),
        (T::Map(pair.into()), Map(vec![(Int(1), Int(2))]), "list<struct<int32, int32>>", entries),
    ] {
        let table = single(data_type, value).unwrap();
        assert_eq!(table.schema.fields[0].data_type.to_string(), arrow);
        assert_eq!(table.rows, [[back]]);
    }
}

#[test]
fn a_value_that_would_change_is_refused_with_its_place() {
    for (data_type, value) in [
        (T::Date64, Int(1)),
        (T::Timestamp(TimeUnit::Second, None), Int(i64::MAX.into())),
        (T::Interval(IntervalUnit::YearMonth), Int(-1)),
    ] {
        let error = single(data_type, value).unwrap_err();
        assert!(error.to_string().starts_with("row 1, column \"x\": "), "{error}");
    }
}

#[test]
fn a_union_needs_branches_that_avro_can_tell_apart() {
    let union =
        |second| T::Union(vec![Field::new("a", T::Int8, true), Field::new("b", second, true)]);
    let text = || Box::new(Text("t".into()));
    assert_eq!(single(union(T::Utf8), Variant(1, text())).unwrap().rows, [[Variant(2, text())]]);
    let error = single(union(T::Int16), Variant(0, Box::new(Null))).unwrap_err();
    assert_eq!(
        error.to_string(),
        "column \"x\": an Avro union cannot have two branches of type int"
    );
}

#[test]
fn names_and_metadata_come_back() {
    let names = ["a b", "a_b", "", "1st", "é", "a_b", "a_b_1"];
    let mut schema = Schema::new(names.map(|name| Field::new(name, T::Int32, true)).into());
    let entries = |keys: &[&str]| keys.iter().map(|&key| (key.into(), "\"\n".into())).collect();
    schema.metadata = entries(&["owner", "avro.schema", "fletch.avro.codec"]);
    schema.fields[0].metadata = entries(&["avro.doc", "unit"]);
    assert_eq!(round_trip(&Table::new(schema.clone(), Vec::new())).unwrap().schema, schema);
}
