//! An encoder's input: a schema, then batches.

use crate::ipc::{Message, Origin, Shape, Stream};
use crate::{Batch, Error, Result, Schema, imports};

/// The table to encode. The host has turned views, large and run-end types and dictionaries into
/// their plain equivalents.
pub struct TableReader {
    stream: Stream,
    schema: Schema,
    shapes: Vec<Shape>,
}

impl TableReader {
    pub(crate) fn open() -> Result<Self> {
        let mut stream = Stream::new(Origin::Sequential);
        let (schema, shapes) = stream.schema()?;
        Ok(Self { stream, schema, shapes })
    }

    /// The table's columns and metadata.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The next batch, or `None` at the end. Its memory is reused for the one after.
    pub fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        match self.stream.next()? {
            None => Ok(None),
            Some(Message::Batch(data)) => data.arrays(&self.shapes).map(Some),
            Some(_) => Err(Error::unsupported("the host sent a message that is not a batch")),
        }
    }

    /// Starts again from the first batch, for a format whose header needs the row count or the
    /// longest value. It fails unless the manifest says `spool = true`.
    pub fn rewind(&mut self) -> Result<()> {
        if imports::size().is_none() {
            return Err(Error::unsupported("reading twice needs spool = true in the manifest"));
        }
        // The host takes batches left unread in the first pass for lost rows.
        while self.stream.next()?.is_some() {}
        self.stream = Stream::new(Origin::At(0));
        self.stream.schema().map(drop)
    }
}
