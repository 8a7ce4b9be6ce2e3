//! From a table to a file.

mod cell;
mod line;
mod source;

use crate::FixedWidth;
use crate::layout::{Column, Kind};
use crate::options::{self, Options};
use fletch_sdk::{Encoder, Error, Output, Params, Result, Schema, TableReader};
use line::Line;
use source::{Source, Value};
use std::collections::BTreeMap;

impl Encoder for FixedWidth {
    fn encode(params: &Params, table: &mut TableReader, output: &mut Output) -> Result<()> {
        let options = Options::load(params)?;
        let bindings = bind(&options.columns, table.schema())?;
        let mut line = Line::new(&options, options::choose(params, "line_ending", ["lf", "crlf"])?);
        if options.header > 0 {
            for Binding { column, .. } in &bindings {
                let place =
                    |error: Error| error.at(format_args!("name of column \"{}\"", column.name));
                line.put_name(column).map_err(place)?;
            }
            (0..options.header).for_each(|_| line.send(output));
        }
        let (mut text, mut number) = (Vec::new(), 0u64);
        while let Some(batch) = table.next_batch()? {
            for row in 0..batch.rows() {
                number += 1;
                for &Binding { column, field, source } in &bindings {
                    let value = source.value(batch.column(field), row);
                    if let Value::Null = value {
                        continue;
                    }
                    let place = |error: Error| {
                        error.at(format_args!("row {number}, column \"{}\"", column.name))
                    };
                    let positions =
                        cell::spell(&options, column, &value, &mut text).map_err(place)?;
                    match column.kind {
                        Kind::Packed { .. } => line.put_binary(column, &text),
                        _ => line.put(column, &text, positions),
                    }
                }
                line.send(output);
            }
        }
        Ok(())
    }
}

/// A column of the layout, and the table's field of the same name.
#[derive(Clone, Copy)]
struct Binding<'a> {
    column: &'a Column,
    field: usize,
    source: Source,
}

/// Pairs every column with a field and every field with a column, in order of position.
fn bind<'a>(columns: &'a [Column], schema: &Schema) -> Result<Vec<Binding<'a>>> {
    let mut unbound = BTreeMap::new();
    for column in columns {
        unbound.insert(column.name.as_str(), column);
    }
    let mut bindings = Vec::new();
    for (index, field) in schema.fields.iter().enumerate() {
        let name = &field.name;
        let column = unbound.remove(name.as_str()).ok_or_else(|| {
            Error::invalid_option(format_args!(
                "the layout has no place for column \"{name}\": add one, or leave the column out"
            ))
        })?;
        let source = Source::new(&field.data_type, &column.kind).ok_or_else(|| {
            Error::unsupported(format_args!(
                "column \"{name}\" is {}, which cannot be written as {}",
                field.data_type, column.type_text
            ))
        })?;
        bindings.push(Binding { column, field: index, source });
    }
    if let Some(name) = unbound.keys().next() {
        return Err(Error::invalid_option(format_args!(
            "the layout has a column \"{name}\", but the table does not"
        )));
    }
    bindings.sort_unstable_by_key(|binding| binding.column.span.start);
    for (left, right) in bindings.iter().zip(&bindings[1..]) {
        if left.column.span.end > right.column.span.start {
            return Err(Error::invalid_option(format_args!(
                "columns \"{}\" and \"{}\" overlap in the layout, so both cannot be written",
                left.column.name, right.column.name
            )));
        }
    }
    Ok(bindings)
}
