//! Messages from the host. It is trusted for the values; framing and sizes are still checked.

use super::flatbuffer::{Table, malformed};
use super::{CONTINUATION, header, tag};
use crate::layout::{self, Layout, Scalar, Sealed};
use crate::{Array, Batch, DataType, Error, Field, IntervalUnit, Metadata, Result};
use crate::{Schema, TimeUnit, imports};

/// Where a stream's bytes come from.
pub enum Origin {
    Sequential,
    At(u64),
    Bytes(Vec<u8>, usize),
}

impl Origin {
    /// Fills `buf`; false if the input had already ended.
    fn fill(&mut self, buf: &mut [u8]) -> Result<bool> {
        let mut filled = 0;
        while filled < buf.len() {
            let rest = &mut buf[filled..];
            let n = match self {
                Self::Sequential => imports::read(rest),
                Self::At(offset) => {
                    let n = imports::read_at(*offset, rest);
                    *offset += n as u64;
                    n
                }
                Self::Bytes(bytes, at) => {
                    let n = rest.len().min(bytes.len() - *at);
                    rest[..n].copy_from_slice(&bytes[*at..][..n]);
                    *at += n;
                    n
                }
            };
            if n == 0 {
                return if filled == 0 { Ok(false) } else { Err(cut_short()) };
            }
            filled += n;
        }
        Ok(true)
    }

    fn take<'a>(&mut self, len: i64, buf: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let len = count(len)?;
        if buf.len() < len {
            *buf = Vec::new();
            *buf = vec![0; len];
        }
        if self.fill(&mut buf[..len])? { Ok(&buf[..len]) } else { Err(cut_short()) }
    }
}

fn cut_short() -> Error {
    Error::bad_data("the Arrow stream ends inside a message")
}

fn count(value: i64) -> Result<usize> {
    if (0..=i32::MAX.into()).contains(&value) { Ok(value as usize) } else { Err(malformed()) }
}

pub struct Stream {
    origin: Origin,
    metadata: Vec<u8>,
    body: Vec<u8>,
    ended: bool,
}

pub enum Message<'a> {
    Schema(Table<'a>),
    Batch(BatchData<'a>),
    /// Only the native host reads these, from a decoder's output.
    #[cfg_attr(target_arch = "wasm32", allow(dead_code))]
    Dictionary {
        id: usize,
        delta: bool,
        data: BatchData<'a>,
    },
}

impl Stream {
    pub fn new(origin: Origin) -> Self {
        Self { origin, metadata: Vec::new(), body: Vec::new(), ended: false }
    }

    pub fn schema(&mut self) -> Result<(Schema, Vec<Shape>)> {
        let Some(Message::Schema(table)) = self.next()? else {
            return Err(Error::bad_data("the Arrow stream does not start with a schema"));
        };
        let (fields, shapes) = fields(table, 1)?;
        Ok((Schema { fields, metadata: metadata(table, 2)? }, shapes))
    }

    pub fn next(&mut self) -> Result<Option<Message<'_>>> {
        let mut prefix = [0; 8];
        if self.ended || !self.origin.fill(&mut prefix)? {
            return Ok(None);
        }
        if prefix[..4] != CONTINUATION {
            return Err(malformed());
        }
        let len = i32::load(&prefix, 1);
        if len == 0 {
            self.ended = true;
            return Ok(None);
        }
        let message = Table::root(self.origin.take(len.into(), &mut self.metadata)?)?;
        let body = self.origin.take(message.int(3, 8, 0)?, &mut self.body)?;
        let table = message.table(2)?.ok_or_else(malformed)?;
        Ok(Some(match message.int(1, 1, 0)? {
            header::SCHEMA => Message::Schema(table),
            header::RECORD_BATCH => Message::Batch(BatchData::new(table, body)?),
            header::DICTIONARY_BATCH => Message::Dictionary {
                id: count(table.int(0, 8, 0)?)?,
                delta: table.int(2, 1, 0)? != 0,
                data: BatchData::new(table.table(1)?.ok_or_else(malformed)?, body)?,
            },
            _ => return Err(malformed()),
        }))
    }
}

/// What it takes to find a field's values in a batch, with the details that [`DataType`] hides.
pub struct Shape {
    layout: Layout,
    scalar: Scalar,
    dense: bool,
    variants: Vec<u8>,
    children: Vec<Shape>,
}

impl Shape {
    /// The shape of a type with no children.
    pub fn leaf(data_type: &DataType) -> Self {
        let (layout, scalar) = layout::of(data_type);
        Self { layout, scalar, dense: false, variants: Vec::new(), children: Vec::new() }
    }
}

fn metadata(table: Table, slot: usize) -> Result<Metadata> {
    let mut entries = Vec::new();
    for entry in table.tables(slot)? {
        entries.push((entry.string(0)?, entry.string(1)?));
    }
    Ok(entries)
}

fn fields(parent: Table, slot: usize) -> Result<(Vec<Field>, Vec<Shape>)> {
    let (mut list, mut shapes) = (Vec::new(), Vec::new());
    for table in parent.tables(slot)? {
        let name = table.string(0)?;
        let parameters = table.table(3)?.ok_or_else(malformed)?;
        let (children, child_shapes) = fields(table, 5)?;
        let mut data_type = data_type(table.int(2, 1, 0)?, parameters, children)
            .map_err(|error| error.at(format_args!("field \"{name}\"")))?;
        if table.table(4)?.is_some() {
            data_type = DataType::Dictionary(Box::new(data_type));
        }
        let mut shape = Shape::leaf(&data_type);
        shape.children = child_shapes;
        if shape.layout == Layout::Union {
            shape.dense = parameters.int(0, 2, 0)? == 1;
            shape.variants = (0..128).collect();
            for (child, id) in parameters.vector(1, 4)?.as_chunks().0.iter().enumerate() {
                let id = u32::from_le_bytes(*id) as usize;
                *shape.variants.get_mut(id).ok_or_else(malformed)? = child as u8;
            }
        }
        let nullable = table.int(1, 1, 0)? != 0;
        list.push(Field { name, data_type, nullable, metadata: metadata(table, 6)? });
        shapes.push(shape);
    }
    Ok((list, shapes))
}

fn data_type(tag: i64, table: Table, mut children: Vec<Field>) -> Result<DataType> {
    use DataType as T;
    let unit = |default| match table.int(0, 2, default)? {
        0 => Ok(TimeUnit::Second),
        1 => Ok(TimeUnit::Millisecond),
        2 => Ok(TimeUnit::Microsecond),
        3 => Ok(TimeUnit::Nanosecond),
        _ => Err(malformed()),
    };
    let mut only_child = || children.pop().map(Box::new).ok_or_else(malformed);
    Ok(match tag {
        tag::NULL => T::Null,
        tag::BOOL => T::Boolean,
        tag::INT => match (table.int(0, 4, 0)?, table.int(1, 1, 0)? != 0) {
            (8, true) => T::Int8,
            (16, true) => T::Int16,
            (32, true) => T::Int32,
            (64, true) => T::Int64,
            (8, false) => T::UInt8,
            (16, false) => T::UInt16,
            (32, false) => T::UInt32,
            (64, false) => T::UInt64,
            _ => return Err(malformed()),
        },
        tag::FLOAT => match table.int(0, 2, 0)? {
            0 => T::Float16,
            1 => T::Float32,
            _ => T::Float64,
        },
        tag::UTF8 => T::Utf8,
        tag::BINARY => T::Binary,
        tag::FIXED_SIZE_BINARY => T::FixedSizeBinary(count(table.int(0, 4, 0)?)?),
        tag::DECIMAL => T::Decimal {
            precision: table.int(0, 4, 0)?.try_into().map_err(|_| malformed())?,
            scale: table.int(1, 4, 0)? as i32,
            bits: table.int(2, 4, 128)? as u16,
        },
        tag::DATE if table.int(0, 2, 1)? == 0 => T::Date32,
        tag::DATE => T::Date64,
        tag::TIME => T::Time(unit(1)?),
        tag::TIMESTAMP => T::Timestamp(unit(0)?, Some(table.string(1)?).filter(|z| !z.is_empty())),
        tag::DURATION => T::Duration(unit(1)?),
        tag::INTERVAL => T::Interval(match table.int(0, 2, 0)? {
            0 => IntervalUnit::YearMonth,
            1 => IntervalUnit::DayTime,
            _ => IntervalUnit::MonthDayNano,
        }),
        tag::LIST => T::List(only_child()?),
        tag::FIXED_SIZE_LIST => T::FixedSizeList(only_child()?, count(table.int(0, 4, 0)?)?),
        tag::MAP => match only_child()?.data_type {
            T::Struct(entry) => T::Map(entry.try_into().map_err(|_| malformed())?),
            _ => return Err(malformed()),
        },
        tag::STRUCT => T::Struct(children),
        tag::UNION => T::Union(children),
        _ => return Err(Error::unsupported(format_args!("Arrow type number {tag} is unknown"))),
    })
}

/// The nodes and buffers of a batch that have not yet been given to an array.
pub struct BatchData<'a> {
    rows: usize,
    nodes: &'a [u8],
    spans: &'a [u8],
    body: &'a [u8],
}

impl<'a> BatchData<'a> {
    fn new(table: Table<'a>, body: &'a [u8]) -> Result<Self> {
        if table.table(3)?.is_some() {
            return Err(Error::unsupported("the Arrow stream is compressed"));
        }
        let rows = count(table.int(0, 8, 0)?)?;
        Ok(Self { rows, nodes: table.vector(1, 16)?, spans: table.vector(2, 16)?, body })
    }

    pub fn arrays(mut self, shapes: &'a [Shape]) -> Result<Batch<'a>> {
        Ok(Batch { rows: self.rows, columns: self.each(shapes)? })
    }

    fn each(&mut self, shapes: &'a [Shape]) -> Result<Vec<Array<'a>>> {
        let mut arrays = Vec::with_capacity(shapes.len());
        for shape in shapes {
            let (len, nulls) = next_pair(&mut self.nodes)?;
            let layout = shape.layout;
            let (mut validity, mut offsets, mut values) = (&[][..], &[][..], &[][..]);
            if !matches!(layout, Layout::Null | Layout::Union) {
                validity = self.buffer(if nulls == 0 { 0 } else { len.div_ceil(8) })?;
            }
            if matches!(layout, Layout::Utf8 | Layout::Binary | Layout::List | Layout::Map) {
                offsets = self.buffer(if len == 0 { 0 } else { (len + 1).saturating_mul(4) })?;
            }
            match layout {
                Layout::Boolean => values = self.buffer(len.div_ceil(8))?,
                Layout::Fixed(width) => values = self.buffer(len.saturating_mul(width))?,
                Layout::Dictionary => values = self.buffer(len.saturating_mul(4))?,
                Layout::Utf8 | Layout::Binary => {
                    let end = if len == 0 { 0 } else { i32::load(offsets, len) };
                    values = self.buffer(end as usize)?;
                }
                Layout::Union => values = self.buffer(len)?,
                _ => {}
            }
            if shape.dense {
                offsets = self.buffer(len.saturating_mul(4))?;
            }
            let mut children = self.each(&shape.children)?;
            if layout == Layout::Map {
                children = children.pop().ok_or_else(malformed)?.children;
            }
            let (scalar, variants) = (shape.scalar, &shape.variants[..]);
            arrays.push(Array { layout, scalar, validity, offsets, values, variants, children });
        }
        Ok(arrays)
    }

    /// The first `needed` bytes of the next buffer.
    #[inline(never)]
    fn buffer(&mut self, needed: usize) -> Result<&'a [u8]> {
        let (offset, len) = next_pair(&mut self.spans)?;
        self.body.get(offset..offset + len).and_then(|b| b.get(..needed)).ok_or_else(malformed)
    }
}

fn next_pair(structs: &mut &[u8]) -> Result<(usize, usize)> {
    let pair = structs.split_off(..16).ok_or_else(malformed)?;
    Ok((count(i64::load(pair, 0))?, count(i64::load(pair, 1))?))
}
