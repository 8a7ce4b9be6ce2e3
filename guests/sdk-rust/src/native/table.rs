//! A table as plain values, for a test to compare.

use crate::ipc::{Message, Origin, Shape, Stream};
use crate::layout::{self, Layout, Scalar};
use crate::{Array, Builder, DataType, Error, Field, Result, Schema, TableWriter};

/// A whole table, row by row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The columns and metadata.
    pub schema: Schema,
    /// One value for each column in each row.
    pub rows: Vec<Vec<Value>>,
    /// The number of rows in each batch that the decoder sent. Encoding ignores it.
    pub batches: Vec<usize>,
}

/// One value of any type. A dictionary's value is the entry that it points to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A null of any type but a union, whose nulls are inside a `Variant`.
    Null,
    /// A boolean.
    Bool(bool),
    /// Any type whose [`Primitive`](crate::Primitive) is an integer.
    Int(i128),
    /// A float of 32 or 64 bits.
    Float(f64),
    /// Text.
    Text(String),
    /// Binary, and the types of fixed width that have no `Primitive`.
    Bytes(Vec<u8>),
    /// A list's items.
    List(Vec<Value>),
    /// A struct's fields.
    Struct(Vec<Value>),
    /// A map's keys and values.
    Map(Vec<(Value, Value)>),
    /// A union's child number and value.
    Variant(usize, Box<Value>),
}

impl Table {
    /// A table to encode.
    pub fn new(schema: Schema, rows: Vec<Vec<Value>>) -> Self {
        Self { schema, rows, batches: Vec::new() }
    }

    /// Reads an Arrow IPC stream that this SDK wrote.
    pub fn from_ipc(bytes: Vec<u8>) -> Result<Self> {
        let mut stream = Stream::new(Origin::Bytes(bytes, 0));
        let (schema, shapes) = stream.schema()?;
        let (mut rows, mut batches) = (Vec::new(), Vec::new());
        let mut dictionaries = Dictionaries(Vec::new());
        dictionaries.find(&schema.fields);
        while let Some(message) = stream.next()? {
            match message {
                Message::Batch(data) => {
                    let batch = data.arrays(&shapes)?;
                    batches.push(batch.rows);
                    for row in 0..batch.rows {
                        rows.push(dictionaries.values(&schema.fields, &batch.columns, row));
                    }
                }
                Message::Dictionary { id, delta, data } => {
                    let data_type = dictionaries.0[id].0;
                    let shape = [Shape::leaf(data_type)];
                    let batch = data.arrays(&shape)?;
                    if !delta {
                        dictionaries.0[id].1.clear();
                    }
                    for row in 0..batch.rows {
                        let entry = dictionaries.value(data_type, batch.column(0), row);
                        dictionaries.0[id].1.push(entry);
                    }
                }
                Message::Schema(_) => return Err(Error::bad_data("a second schema")),
            }
        }
        Ok(Self { schema, rows, batches })
    }

    pub(super) fn write(&self, writer: &mut TableWriter) -> Result<()> {
        let mut schema = self.schema.clone();
        schema.fields.iter_mut().for_each(make_plain);
        writer.begin(&schema)?;
        for row in &self.rows {
            for (index, (field, value)) in schema.fields.iter().zip(row).enumerate() {
                push(writer.column(index), &field.data_type, value)?;
            }
            writer.end_row();
        }
        Ok(())
    }
}

/// Each dictionary's value type and entries, by id. The type's address identifies the field.
struct Dictionaries<'a>(Vec<(&'a DataType, Vec<Value>)>);

impl<'a> Dictionaries<'a> {
    fn find(&mut self, fields: &'a [Field]) {
        for field in fields {
            match &field.data_type {
                DataType::Dictionary(values) => self.0.push((values, Vec::new())),
                other => self.find(other.children()),
            }
        }
    }

    fn values(&self, fields: &[Field], arrays: &[Array], i: usize) -> Vec<Value> {
        fields.iter().zip(arrays).map(|(f, array)| self.value(&f.data_type, array, i)).collect()
    }

    fn value(&self, data_type: &DataType, array: &Array, i: usize) -> Value {
        let fields = data_type.children();
        let child = |n: usize, i| self.value(&fields[n].data_type, array.child(n), i);
        match data_type {
            DataType::Union(_) => {
                let (n, index) = array.variant(i);
                Value::Variant(n, Box::new(child(n, index)))
            }
            _ if array.is_null(i) => Value::Null,
            DataType::Dictionary(values) => {
                let found = self.0.iter().find(|entry| std::ptr::eq(entry.0, &**values));
                found.expect("find saw every field").1[array.get::<i32>(i) as usize].clone()
            }
            DataType::Utf8 => Value::Text(array.str(i).into()),
            DataType::List(_) | DataType::FixedSizeList(..) => {
                Value::List(array.items(i).map(|item| child(0, item)).collect())
            }
            DataType::Map(_) => {
                Value::Map(array.items(i).map(|entry| (child(0, entry), child(1, entry))).collect())
            }
            DataType::Struct(_) => Value::Struct(self.values(fields, &array.children, i)),
            _ => match array.scalar {
                Scalar::None => Value::Bytes(array.bytes(i).into()),
                Scalar::Bool => Value::Bool(array.get(i)),
                Scalar::I8 => Value::Int(array.get::<i8>(i).into()),
                Scalar::I16 => Value::Int(array.get::<i16>(i).into()),
                Scalar::I32 => Value::Int(array.get::<i32>(i).into()),
                Scalar::I64 => Value::Int(array.get::<i64>(i).into()),
                Scalar::I128 => Value::Int(array.get(i)),
                Scalar::U8 => Value::Int(array.get::<u8>(i).into()),
                Scalar::U16 => Value::Int(array.get::<u16>(i).into()),
                Scalar::U32 => Value::Int(array.get::<u32>(i).into()),
                Scalar::U64 => Value::Int(array.get::<u64>(i).into()),
                Scalar::F32 => Value::Float(array.get::<f32>(i).into()),
                Scalar::F64 => Value::Float(array.get(i)),
            },
        }
    }
}

fn make_plain(field: &mut Field) {
    match &mut field.data_type {
        DataType::Dictionary(values) => field.data_type = (**values).clone(),
        DataType::List(item) | DataType::FixedSizeList(item, _) => make_plain(item),
        DataType::Struct(all) | DataType::Union(all) => all.iter_mut().for_each(make_plain),
        DataType::Map(entry) => entry.iter_mut().for_each(make_plain),
        _ => {}
    }
}

fn push(builder: &mut Builder, data_type: &DataType, value: &Value) -> Result<()> {
    let child = |builder: &mut Builder, n: usize, value| {
        push(builder.child(n), &data_type.children()[n].data_type, value)
    };
    match value {
        Value::Null => builder.push_null(),
        Value::Bool(value) => builder.push(*value),
        Value::Int(value) => match layout::of(data_type) {
            (_, Scalar::None | Scalar::F32 | Scalar::F64) => builder.push(*value),
            (Layout::Fixed(width), _) => builder.push_bytes(&value.to_le_bytes()[..width])?,
            _ => builder.push(*value),
        },
        Value::Float(value) if *data_type == DataType::Float32 => builder.push(*value as f32),
        Value::Float(value) => builder.push(*value),
        Value::Text(text) => builder.push_str(text),
        Value::Bytes(bytes) => builder.push_bytes(bytes)?,
        Value::List(items) => {
            items.iter().try_for_each(|item| child(builder, 0, item))?;
            builder.end_nested();
        }
        Value::Struct(values) => {
            values.iter().enumerate().try_for_each(|(n, value)| child(builder, n, value))?;
            builder.end_nested();
        }
        Value::Map(entries) => {
            for (key, value) in entries {
                child(builder, 0, key)?;
                child(builder, 1, value)?;
            }
            builder.end_nested();
        }
        Value::Variant(n, value) => {
            push(builder.variant(*n), &data_type.children()[*n].data_type, value)?;
        }
    }
    Ok(())
}
