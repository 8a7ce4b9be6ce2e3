"""One conversion by a peer library, or a check of fletch's.

peers.py pyarrow|polars SRC DST   converts, and prints the elapsed and the CPU seconds
peers.py check FILE ARROWS        fails unless FILE holds the table of ARROWS

Each function imports only its own library, so that the other adds nothing to the peak memory.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


def pyarrow_reader(src: Path, schema: "pa.Schema | None" = None) -> "Callable[[], pa.Table]":
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    # Looking for line breaks between quotes slows pyarrow, so it is asked to only where they are.
    with src.open("rb") as file:
        breaks = any(line.count(b'"') % 2 for line in file.readlines(1 << 16))
    parse = pyarrow.csv.ParseOptions(newlines_in_values=breaks)
    convert = pyarrow.csv.ConvertOptions(column_types=schema)
    return {
        ".arrows": lambda: pa.ipc.open_stream(pa.memory_map(str(src))).read_all(),
        ".csv": lambda: pyarrow.csv.read_csv(src, parse_options=parse, convert_options=convert),
        ".parquet": lambda: pyarrow.parquet.ParquetFile(src).read(),
    }[src.suffix]


def with_pyarrow(src: Path, dst: Path) -> Callable[[], object]:
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    def write_stream(table: pa.Table, path: Path) -> None:
        with pa.ipc.new_stream(str(path), table.schema) as stream:
            stream.write_table(table)

    read = pyarrow_reader(src)
    write = {
        ".arrows": write_stream,
        ".csv": pyarrow.csv.write_csv,
        ".parquet": pyarrow.parquet.write_table,
    }[dst.suffix]
    return lambda: write(read(), dst)


def with_polars(src: Path, dst: Path) -> Callable[[], object]:
    import polars as pl

    read: dict[str, Callable[[], pl.DataFrame]] = {
        ".arrows": lambda: pl.read_ipc_stream(src),
        ".avro": lambda: pl.read_avro(src),
        ".csv": lambda: pl.read_csv(src, try_parse_dates=True),
        ".parquet": lambda: pl.read_parquet(src),
    }
    write: dict[str, Callable[[pl.DataFrame], object]] = {
        ".arrows": lambda frame: frame.write_ipc_stream(dst),
        ".avro": lambda frame: frame.write_avro(dst, name="row"),
        ".csv": lambda frame: frame.write_csv(dst),
        ".parquet": lambda frame: frame.write_parquet(dst, compression="snappy"),
    }
    return lambda: write[dst.suffix](read[src.suffix]())


def check(path: Path, original: Path) -> None:
    import polars as pl

    want = pyarrow_reader(original)()
    got = pl.read_avro(path).to_arrow() if path.suffix == ".avro" else pyarrow_reader(path, want.schema)()
    if not got.cast(want.schema).equals(want):
        sys.exit(f"{path} does not hold the table of {original}")


def main() -> None:
    action, src, dst = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if action == "check":
        check(src, dst)
        return
    convert = {"pyarrow": with_pyarrow, "polars": with_polars}[action](src, dst)
    start, cpu = time.perf_counter(), time.process_time()
    convert()
    print(time.perf_counter() - start, time.process_time() - cpu)


if __name__ == "__main__":
    main()
