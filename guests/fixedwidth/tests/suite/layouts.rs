//! The layout language, and options that contradict it.

use crate::{host, refuses};
use fixedwidth::FixedWidth;
use fletch_sdk::ErrorKind;

fn columns(layout: &str) -> Vec<String> {
    let schema = host(layout).decode::<FixedWidth>(b"").unwrap().schema;
    schema.fields.iter().map(|field| format!("{} {}", field.name, field.data_type)).collect()
}

#[test]
fn entries_go_between_commas() {
    assert_eq!(
        columns("id:1-6:int,name:7-26:string,paid:27-35:decimal(9,2),on:36-43:date(%Y%m%d)"),
        ["id int64", "name utf8", "paid decimal128(9, 2)", "on date32"]
    );
}

#[test]
fn a_layout_file_may_have_comments_and_quoted_names() {
    let layout = "\u{feff}# Accounts\r\n\r\n \"a:b, \"\"c\"\"\" : 1 - 2 : INT\r\nnet (kg):3,\r\n\
                  at:4-30:timestamp(%b %d, %Y %H:%M)\r\n";
    assert_eq!(columns(layout), ["a:b, \"c\" int64", "net (kg) utf8", "at timestamp[us]"]);
}

#[test]
fn a_mistake_is_named() {
    for (layout, part) in [
        ("", "has no columns"),
        ("a", "write name:first-last:type"),
        ("a:0-3", "counted from 1"),
        ("a:4-3", "ends before it starts"),
        ("a:1-9999999", "no position may be over"),
        ("a:1,a:2", "\"a:2\": another column has that name"),
        ("a:1:integer", "the types are"),
        ("a:1-5:decimal(2,3)", "a scale no greater"),
        ("a:1-5:decimal(5,2", "must end with"),
        ("a:1-5:zoned(6,2)", "takes 6 positions, not 5"),
        ("a:1-4:packed(9,2)", "takes 5 positions, not 4"),
        ("a:1-5:packed(9,2)", "set record_length"),
        ("a:1:bool(Y,y)", "two different"),
        ("a:1-8:date(%Q)", "a pattern may use"),
        ("a:1-8:date(%Y%H)", "use timestamp"),
        ("a:1-8:date(%m%d)", "needs %Y"),
    ] {
        refuses(&host(layout), "", part);
        let error = host(layout).decode::<FixedWidth>(b"").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidOption);
    }
    refuses(&host("a:1-5").option("record_length", 4), "", "reaches position 5");
    refuses(&host("a:1-5").option("header", -1), "", "option header must be from 0");
}
