"""Write one seeded benchmark table in every format: tables.py NAME DIR SCALE

pyarrow and fastavro write DIR/t.arrows, t.parquet, t.avro and, for a flat table, t.csv.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

BATCH_BYTES = 8 << 20
WORDS = ["amber", "birch", "cedar", "dune", "elm", "fjord", "glen", "heath", "isle", "juniper"]
AVRO_TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "int",
    pa.int64(): "long",
    pa.float64(): "double",
    pa.string(): "string",
    pa.timestamp("us"): {"type": "long", "logicalType": "local-timestamp-micros"},
}

rng = np.random.default_rng(1)


def phrases(rows: int, length: int, words: list[str] = WORDS) -> pa.Array:
    columns = (pa.array(words).take(rng.integers(0, len(words), rows)) for _ in range(length))
    return pc.binary_join_element_wise(*columns, " ")


def prices(rows: int) -> pa.Array:
    return pa.array(np.round(rng.lognormal(2.5, 0.6, rows), 2))


def counts(rows: int, most: int) -> pa.Array:
    return pa.array(rng.integers(0, most, rows), mask=rng.random(rows) < 0.05)


def orders(rows: int) -> pa.Table:
    micros = 1_600_000_000_000_000 + np.cumsum(rng.integers(1, 3_000_000, rows))
    return pa.table(
        {
            "id": np.arange(rows),
            "placed": pa.array(micros, pa.timestamp("us")),
            "shop": rng.integers(0, 300, rows, dtype="int32"),
            "items": counts(rows, 10),
            "net": prices(rows),
            "gross": prices(rows),
            "score": rng.normal(50, 10, rows),
            "region": phrases(rows, 1),
            "gift": rng.random(rows) < 0.2,
            "address": phrases(rows, 6),
        }
    )


def wide(rows: int) -> pa.Table:
    columns: list[pa.Array] = []
    while len(columns) < 500:
        columns += [prices(rows), counts(rows, 100_000), prices(rows), counts(rows, 50), phrases(rows, 1)]
    return pa.table({f"c{i}": column for i, column in enumerate(columns)})


def nested(rows: int) -> pa.Table:
    def lists(items: Callable[[int], pa.Array]) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(rng.integers(0, 6, rows))])
        return pa.ListArray.from_arrays(offsets, items(offsets[-1]))

    def lines(n: int) -> pa.Array:
        fields = {"product": phrases(n, 2), "count": counts(n, 10), "price": prices(n)}
        return pa.StructArray.from_arrays(list(fields.values()), list(fields))

    place = [rng.normal(50, 1, rows), rng.normal(8, 1, rows)]
    return pa.table(
        {
            "id": np.arange(rows),
            "place": pa.StructArray.from_arrays(place, ["lat", "lon"]),
            "tags": lists(lambda n: phrases(n, 1)),
            "lines": lists(lines),
        }
    )


def quoted(rows: int) -> pa.Table:
    words = [*WORDS, "well,", "then,", '"so"', '"no,"', "end.\n"]
    texts = {"title": phrases(rows, 4, words), "body": phrases(rows, 24, words)}
    return pa.table({"id": np.arange(rows), **texts})


TABLES: dict[str, tuple[Callable[[int], pa.Table], int]] = {
    "main": (orders, 2_000_000),
    "wide": (wide, 50_000),
    "nested": (nested, 1_000_000),
    "quoted": (quoted, 1_000_000),
}


def avro_type(kind: pa.DataType, name: str) -> object:
    if pa.types.is_list(kind):
        return {"type": "array", "items": avro_type(kind.value_type, name)}
    if pa.types.is_struct(kind):
        fields = [{"name": f.name, "type": ["null", avro_type(f.type, f.name)]} for f in kind]
        return {"type": "record", "name": name, "fields": fields}
    return AVRO_TYPES[kind]


def write(table: pa.Table, folder: Path) -> None:
    batches = table.to_batches(min(1 << 16, BATCH_BYTES * len(table) // table.nbytes))
    with pa.ipc.new_stream(folder / "t.arrows", table.schema) as stream:
        stream.write_table(pa.Table.from_batches(batches))
    pyarrow.parquet.write_table(table, folder / "t.parquet", row_group_size=1 << 18)
    if not any(pa.types.is_nested(kind) for kind in table.schema.types):
        pyarrow.csv.write_csv(table, folder / "t.csv")
    plain = pa.schema(f.with_type(pa.int64()) if pa.types.is_timestamp(f.type) else f for f in table.schema)
    records = (row for batch in batches for row in batch.cast(plain).to_pylist())
    with (folder / "t.avro").open("wb") as file:
        schema = avro_type(pa.struct(table.schema), "row")
        fastavro.writer(file, schema, records, sync_interval=64_000)


if __name__ == "__main__":
    make, full_rows = TABLES[sys.argv[1]]
    write(make(max(1, round(full_rows * float(sys.argv[3])))), Path(sys.argv[2]))
