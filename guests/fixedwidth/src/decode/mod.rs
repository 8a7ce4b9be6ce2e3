//! From a file to a table.

mod cells;
mod records;
mod values;

use crate::FixedWidth;
use crate::charset::Charset;
use crate::options::Options;
use cells::Ruler;
use fletch_sdk::{Decoder, Error, Field, Input, Params, Result, Schema, TableWriter};
use records::Records;
use values::Cells;

/// A group has at most this many cells, or one record: short lines still fill every column.
const GROUP_CELLS: usize = 1 << 16;
const GROUP_ROWS: usize = 1024;

impl Decoder for FixedWidth {
    fn decode(params: &Params, input: &mut Input, table: &mut TableWriter) -> Result<()> {
        let options = Options::load(params)?;
        let charset = options.charset;
        let mut null = Vec::new();
        charset
            .encode(params.option::<String>("null")?.unwrap_or_default().trim(), &mut null)
            .map_err(|c| {
                Error::invalid_option(format_args!("option null: the encoding has no {c}"))
            })?;
        let columns: Vec<_> = options.columns.iter().filter(|c| params.wants(&c.name)).collect();
        let fields = columns.iter().map(|c| Field::new(&c.name, c.kind.data_type(), true));
        table.begin(&Schema::new(fields.collect()))?;
        if table.room() == 0 {
            return Ok(());
        }

        let split = params.split();
        let mut records = Records::open(input, &options, split.as_ref().map(|split| split.start))?;
        let end = split.map_or(u64::MAX, |split| split.end);
        let most = (GROUP_CELLS / columns.len().max(1)).clamp(1, GROUP_ROWS);
        let mut ruler = Ruler::new(&columns);
        let (mut group, mut spans, mut translated) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            records.next_group(most.min(table.room()), end, &mut group)?;
            if group.is_empty() {
                return Ok(());
            }
            let raw = records.group();
            let mut text = raw;
            if let Charset::Ebcdic(page) = charset {
                translated.clear();
                translated.extend(raw.iter().map(|&byte| page[usize::from(byte)]));
                text = &translated;
            }
            if options.counts_characters {
                ruler.measure(text, &group).map_err(|(row, at)| {
                    Error::bad_data(
                        "the text is not UTF-8: set encoding, to latin-1 or cp1252 for example",
                    )
                    .at(records.place(&group[row], at))
                })?;
            }
            for (index, column) in columns.iter().enumerate() {
                ruler.cut(column, &group, &mut spans);
                let mut cells = Cells { raw, text, spans: &mut spans, charset, null: &null };
                if let Err(failure @ (row, _)) = cells.append(column, table.column(index)) {
                    let place = records.place(&group[row], cells.spans[row].start);
                    let error = cells.explain(column, failure);
                    return Err(error.at(format_args!("{place}, column \"{}\"", column.name)));
                }
            }
            table.end_rows(group.len());
        }
    }
}
