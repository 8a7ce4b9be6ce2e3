//! Building columns.

use crate::decode;
use fletch_sdk::native::{Host, Table, Value};
use fletch_sdk::*;

fn one(data_type: DataType, nullable: bool) -> Schema {
    Schema::new(vec![Field::new("x", data_type, nullable)])
}

fn column(table: Result<Table>) -> Vec<Value> {
    table.unwrap().rows.into_iter().flatten().collect()
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

#[test]
fn values_added_in_bulk_can_be_made_null() {
    let table = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Int32, true))?;
        table.column(0).extend(0..1000i32);
        [0, 999, 999, 500].into_iter().for_each(|back| table.column(0).set_null(back));
        table.end_rows(1000);
        Ok(())
    });
    let want = |i| if [0, 499, 999].contains(&i) { Value::Null } else { Value::Int(i) };
    assert_eq!(column(table), (0..1000).map(want).collect::<Vec<_>>());
}

#[test]
fn ranges_of_every_length_and_place_are_copied() {
    fn ranges() -> Vec<std::ops::Range<usize>> {
        (0..=150).flat_map(|start| (start..=150).map(move |end| start..end)).collect()
    }
    let table = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Binary, false))?;
        let source: Vec<u8> = (0..150).collect();
        table.column(0).extend_bytes(&source, ranges().into_iter()).unwrap();
        table.end_rows(ranges().len());
        Ok(())
    });
    let want = ranges().into_iter().map(|range| Value::Bytes(range.map(|i| i as u8).collect()));
    assert!(column(table).into_iter().eq(want));
}

#[test]
fn text_that_is_not_utf8_is_refused_and_leaves_no_trace() {
    let table = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Utf8, false))?;
        let column = table.column(0);
        for len in 1..100 {
            for bad in 0..len {
                let mut bytes = vec![b'a'; len];
                bytes[bad] = 0x80;
                assert_eq!(column.push_bytes(&bytes).unwrap_err().kind(), ErrorKind::BadData);
            }
        }
        // Together the halves of a character are valid text.
        assert_eq!(column.extend_bytes("aé".as_bytes(), [0..1, 1..2, 2..3].into_iter()), Err(1));
        column.push_bytes("é".as_bytes())?;
        table.end_row();
        Ok(())
    });
    assert_eq!(column(table), [text("é")]);
}

#[test]
fn a_dictionary_grows_from_batch_to_batch() {
    let table = decode!(Host::new().batch(1, 1 << 20), b"", |_, _, table| {
        table.begin(&one(DataType::Dictionary(Box::new(DataType::Utf8)), true))?;
        table.column(0).push_null();
        table.end_row();
        for (entry, index) in [(Some("a"), 0), (Some("b"), 1), (None, 0)] {
            entry.inspect(|entry| table.column(0).child(0).push_str(entry));
            table.column(0).push(index);
            table.end_row();
        }
        Ok(())
    });
    assert_eq!(column(table), [Value::Null, text("a"), text("b"), text("a")]);
}

#[test]
fn a_type_that_arrow_forbids_is_an_error() {
    let error = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Decimal { bits: 64, precision: 19, scale: 0 }, true))
    });
    let message = "field \"x\" (decimal64(19, 0)): no such width and precision";
    assert_eq!(error.unwrap_err().to_string(), message);
}

#[test]
#[should_panic(expected = "field \"x\" (utf8) cannot take f64")]
fn a_value_of_another_type_panics() {
    let _ = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Utf8, true))?;
        table.column(0).push(1.5);
        Ok(())
    });
}

#[test]
#[should_panic(expected = "cannot take a null")]
fn a_null_in_a_required_column_panics() {
    let _ = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Int8, false))?;
        table.column(0).push_null();
        Ok(())
    });
}

#[test]
#[should_panic(expected = "has 0 values, not 1")]
fn a_column_left_behind_panics() {
    let _ = decode!(Host::new(), b"", |_, _, table| {
        table.begin(&one(DataType::Int8, false))?;
        table.end_row();
        Ok(())
    });
}
