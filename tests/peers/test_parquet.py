"""The Parquet codec against pyarrow, Polars and DuckDB."""

import datetime as dt
import random
import uuid
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

INSTANT = dt.datetime(1969, 12, 31, 23, 59, 58, 123000, tzinfo=dt.timezone.utc)
WALL = INSTANT.replace(tzinfo=None)
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])

# Types that all three peers read, with values that each gives in the same form.
COMMON = {
    "bool": (pa.bool_(), [True, False]),
    "int8": (pa.int8(), [-128, 127]),
    "int16": (pa.int16(), [-(2**15), 2**15 - 1]),
    "int32": (pa.int32(), [-(2**31), 2**31 - 1]),
    "int64": (pa.int64(), [-(2**63), 2**63 - 1]),
    "uint8": (pa.uint8(), [0, 255]),
    "uint16": (pa.uint16(), [0, 2**16 - 1]),
    "uint32": (pa.uint32(), [0, 2**32 - 1]),
    "uint64": (pa.uint64(), [0, 2**64 - 1]),
    "float16": (pa.float16(), [-1.5, 65504.0]),
    "float32": (pa.float32(), [-1.5, float("inf")]),
    "float64": (pa.float64(), [0.1, -1e308]),
    "text": (pa.string(), ["", "é😀" * 3000]),
    "large text": (pa.large_string(), ["", "a"]),
    "text view": (pa.string_view(), ["short", "more than twelve bytes"]),
    "category": (pa.dictionary(pa.int32(), pa.string()), ["b", "a"]),
    "binary": (pa.binary(), [b"", b"\x00\xff"]),
    "fixed": (pa.binary(2), [b"ab", b"\x00\xff"]),
    "decimal9": (pa.decimal128(9, 2), [Decimal("-1.28"), Decimal("9999999.99")]),
    "decimal18": (pa.decimal128(18, 0), [Decimal(-1), Decimal(10**18 - 1)]),
    "decimal38": (pa.decimal128(38, 0), [Decimal(1 - 10**38), Decimal(10**38 - 1)]),
    "date": (pa.date32(), [dt.date.min, dt.date.max]),
    "time ms": (pa.time32("ms"), [dt.time(0), dt.time(23, 59, 58, 123000)]),
    "time us": (pa.time64("us"), [dt.time(0), dt.time.max]),
    "timestamp ms": (pa.timestamp("ms"), [WALL, dt.datetime(9999, 12, 31)]),
    "timestamp ns": (pa.timestamp("ns"), [WALL, dt.datetime(2262, 1, 1)]),
    "zoned": (pa.timestamp("us", "Asia/Tokyo"), [INSTANT, INSTANT + dt.timedelta(days=9)]),
    "list": (pa.list_(pa.int64()), [[], [1, None, 3]]),
    "large list": (pa.large_list(pa.string()), [[None], ["a", ""]]),
    "struct": (POINT, [{"x": None, "tags": None}, {"x": 1, "tags": ["a", None]}]),
    "deep": (pa.list_(pa.list_(POINT)), [[None, []], [[None, {"x": 1, "tags": []}]]]),
}

# Types that some peer gives in a form of its own.
RARE = {
    "null": (pa.null(), [None, None]),
    "uuid": (pa.uuid(), [uuid.UUID(int=2**127 + 5).bytes, bytes(16)]),
    "json": (pa.json_(), ["{}", "[1]"]),
    "duration": (pa.duration("us"), [dt.timedelta(days=-1), dt.timedelta(microseconds=1)]),
    "decimal32": (pa.decimal32(9, 2), [Decimal("-1.28"), Decimal("1.28")]),
    "decimal76": (pa.decimal256(76, 0), [Decimal(1 - 10**76), Decimal(10**76 - 1)]),
    "map": (pa.map_(pa.string(), pa.list_(pa.int8())), [[], [("a", None), ("b", [1])]]),
}

READERS = {
    "pyarrow": pq.read_table,
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
    "duckdb": lambda path: duckdb.read_parquet(str(path)).to_arrow_table(),
}
COMPRESSIONS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]


def table_of(types):
    return pa.table({name: pa.array([a, None, b], t) for name, (t, (a, b)) in types.items()})


@pytest.fixture(scope="module")
def trips():
    """Enough rows for several pages, and for a dictionary that overflows."""
    rng, rows = random.Random(1), range(150_000)
    return pa.table(
        {
            "id": pa.array(rows),
            "zone": pa.array([rng.choice([None, 7, 8, 265]) for _ in rows], pa.int32()),
            "km": [rng.random() for _ in rows],
            "shared": [rng.choice([None, True, False]) for _ in rows],
            "note": ["same" if i < 60_000 else f"note {rng.getrandbits(80)}" for i in rows],
            "stops": [rng.choice([None, [], [i, None, 2]]) for i in rows],
        }
    )


@pytest.fixture
def write(fletch, tmp_path):
    def run(table, *options, status=0):
        source, out = tmp_path / "in.arrows", tmp_path / "ours.parquet"
        with pa.ipc.new_stream(source, table.schema) as stream:
            stream.write_table(table, 40_000)
        done = fletch("convert", source, out, *(f"-w{o}" for o in options), status=status)
        assert out.exists() == (status == 0)
        return done.stderr if status else out

    return run


@pytest.fixture
def read(fletch):
    def run(path, *args):
        out = path.with_suffix(".arrows")
        fletch("convert", path, out, "--mode", "overwrite", *args)
        table = pa.ipc.open_stream(out.read_bytes()).read_all()
        table.validate(full=True)
        return table

    return run


@pytest.mark.parametrize("peer", READERS)
def test_peers_read_every_common_type(write, peer):
    table = table_of(COMMON)
    assert READERS[peer](write(table)).to_pydict() == table.to_pydict()


def test_types_and_metadata_come_back(write, read):
    # pyarrow cannot read a fixed-size list that is null.
    pairs = pa.array([[1, 2], [None, 4], [5, 6]], pa.list_(pa.int32(), 2))
    table = table_of(COMMON | RARE).append_column("pair", pairs)
    table = table.replace_schema_metadata({"owner": "zoë"})
    path = write(table)
    for got in read(path), pq.read_table(path):
        assert got.schema == table.schema
        assert got.schema.metadata == table.schema.metadata
        assert got.to_pydict() == table.to_pydict()


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_peers_read_every_compression(write, trips, compression):
    path = write(trips, f"compression={compression}", "row_group_size=140000")
    file = pq.ParquetFile(path, page_checksum_verification=True)
    assert file.read().equals(trips)
    assert [file.metadata.row_group(i).num_rows for i in (0, 1)] == [140_000, 10_000]
    stored = file.metadata.row_group(0).column(0).compression
    assert stored == {"none": "UNCOMPRESSED"}.get(compression, compression.upper())
    for reader in READERS.values():
        assert reader(path).cast(trips.schema).equals(trips)


def test_filters_that_use_statistics_lose_no_rows(write):
    values = {
        "signed": [-5, -1, 3, 9],
        "unsigned": pa.array([1, 2**63, 5, 2**64 - 1], pa.uint64()),
        "float": [-0.0, float("nan"), 0.0, -2.5],
        "text": ["a" * 70 + "z", "é", "z" * 70, "é" * 70],
        "decimal": pa.array([Decimal(-1), Decimal(2), Decimal(-(10**25)), Decimal(0)]),
    }
    table = pa.table(values)
    path = write(table, "row_group_size=2")
    assert pq.read_metadata(path).row_group(1).column(1).statistics.max == 2**64 - 1
    for name, column in table.to_pydict().items():
        for value in (v for v in column if v == v):
            query = f"select count(*) from read_parquet(?) where {name} = ?"
            assert duckdb.execute(query, [str(path), value]).fetchone() == (column.count(value),)
            wanted = pa.scalar(value, table[name].type)
            assert len(pq.read_table(path, filters=[(name, "=", wanted)])) == column.count(value)
            found = pl.scan_parquet(path).filter(pl.col(name) == value).collect()
            assert len(found) == column.count(value)


def test_files_are_about_as_small_as_pyarrows(write, trips, tmp_path):
    pq.write_table(trips, tmp_path / "theirs.parquet")
    assert write(trips).stat().st_size <= 1.05 * (tmp_path / "theirs.parquet").stat().st_size


def test_coercing_timestamps_truncates_only_when_allowed(write):
    table = pa.table({"at": pa.array([1000, 1999], pa.timestamp("ns"))})
    message = write(table, "coerce_timestamps=us", status=1)
    assert 'row 2: column "at"' in message and "allow_truncated_timestamps" in message
    path = write(table, "coerce_timestamps=us", "allow_truncated_timestamps=true")
    assert pq.read_table(path)["at"].to_pylist() == [dt.datetime(1970, 1, 1, 0, 0, 0, 1)] * 2


def test_a_union_is_refused_by_name(write):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    assert 'column "u": Parquet cannot hold the type' in write(pa.table({"u": union}), status=1)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_reads_pyarrows_pages(read, trips, tmp_path, compression, version):
    path = tmp_path / "t.parquet"
    options = {"data_page_version": version, "write_page_checksum": True, "row_group_size": 100_000}
    pq.write_table(trips, path, compression=compression, **options)
    assert read(path).equals(trips)


@pytest.mark.parametrize(
    "encodings",
    [
        {"id": "DELTA_BINARY_PACKED", "zone": "DELTA_BINARY_PACKED", "note": "DELTA_BYTE_ARRAY"},
        {"id": "BYTE_STREAM_SPLIT", "km": "BYTE_STREAM_SPLIT", "note": "DELTA_LENGTH_BYTE_ARRAY"},
        {"shared": "RLE"},
    ],
)
def test_reads_pyarrows_encodings(read, trips, tmp_path, encodings):
    path = tmp_path / "t.parquet"
    pq.write_table(trips, path, use_dictionary=False, column_encoding=encodings)
    assert read(path).equals(trips)


@pytest.mark.parametrize("store_schema", [True, False])
def test_reads_pyarrows_types_as_pyarrow_does(read, tmp_path, store_schema):
    path = tmp_path / "t.parquet"
    pq.write_table(table_of(COMMON | RARE), path, store_schema=store_schema)
    got, want = read(path), pq.read_table(path)
    assert got.schema == want.schema
    assert got.to_pydict() == want.to_pydict()


WRITERS = {
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "duckdb": lambda table, path: duckdb.from_arrow(table).write_parquet(str(path)),
    "duckdb v2": lambda table, path: duckdb.from_arrow(table).query("t", f"copy t to '{path}' (parquet_version v2)"),
}


@pytest.mark.parametrize("peer", WRITERS)
def test_reads_what_other_peers_write(read, trips, tmp_path, peer):
    path = tmp_path / "t.parquet"
    types = table_of(COMMON).drop_columns("float16")  # DuckDB takes none from Arrow.
    WRITERS[peer](types, path)
    assert read(path).to_pydict() == types.to_pydict()
    WRITERS[peer](trips, path)
    assert read(path).cast(trips.schema).equals(trips)


def test_int96_beyond_nanoseconds_starts_again_in_microseconds(read, tmp_path):
    path = tmp_path / "t.parquet"
    table = pa.table({"at": [WALL] * 70_000 + [dt.datetime(9999, 12, 31)]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path).equals(table)


def test_a_flipped_bit_is_found(fletch, trips, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(trips, path, compression="none", write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[1000] ^= 1
    path.write_bytes(data)
    message = fletch("convert", path, tmp_path / "out.csv", status=1).stderr
    assert 'column "id"' in message and "checksum" in message
    assert list(tmp_path.iterdir()) == [path]
