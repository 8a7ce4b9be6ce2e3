//! Tables through the IPC writer and reader. `tests/peers` checks both against other libraries.

use crate::testkit::{Random, for_seeds, tables};
use fletch_sdk::native::{Host, Table};
use fletch_sdk::{DataType as T, *};

/// Reads a stream to its end, and writes its schema.
struct Describe;

impl Encoder for Describe {
    fn encode(_: &Params, table: &mut TableReader, output: &mut Output) -> Result<()> {
        while table.next_batch()?.is_some() {}
        output.put(format!("{:?}", table.schema()).as_bytes());
        Ok(())
    }
}

fn any_table(random: &mut Random, most_rows: usize) -> Table {
    let pair = vec![Field::new("a", T::Int8, false), Field::new("b", T::Utf8, true)];
    let mut leaves = tables::common_leaves();
    leaves.extend([T::Float16, T::Date64, T::Time(TimeUnit::Second), T::Union(pair.clone())]);
    leaves.extend([T::FixedSizeList(Box::new(pair[1].clone()), 2), T::Struct(Vec::new())]);
    leaves.push(T::Interval(random.pick(&[
        IntervalUnit::YearMonth,
        IntervalUnit::DayTime,
        IntervalUnit::MonthDayNano,
    ])));
    let mut table = tables::table(random, &leaves, most_rows);
    table.schema.metadata.push(("owner".into(), "é".into()));
    table.schema.fields[0].metadata.push(("unit".into(), String::new()));
    table
}

#[test]
fn any_table_survives_a_stream() {
    for_seeds(300, |random| {
        let table = any_table(random, 70);
        let host = Host::new().batch(1 + random.below(40), 1 << random.below(20));
        let stream = host.to_ipc(&table).unwrap();
        let back = Table::from_ipc(stream.clone()).unwrap();
        assert_eq!((&back.schema, &back.rows), (&table.schema, &table.rows));
        let described = host.read_size(1 + random.below(999)).encode_from_ipc::<Describe>(stream);
        assert_eq!(described.unwrap(), format!("{:?}", table.schema).as_bytes());
    });
}

#[test]
fn a_damaged_stream_never_panics() {
    for_seeds(100, |random| {
        let stream = Host::new().to_ipc(&any_table(random, 3)).unwrap();
        let read = |stream| Host::new().encode_from_ipc::<Describe>(stream);
        assert!((0..60).filter(|_| read(random.mutate(&stream)).is_err()).count() > 0);
    });
}
