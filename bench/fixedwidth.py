"""Time fletch beside pandas.read_fwf on one generated file: fixedwidth.py FLETCH DIR [ROWS]

fletch is timed as a whole process that also writes an Arrow stream; pandas only reads, inside
this process. Runs alternate, the best of each is kept, and the two tables must be equal.
Put DIR on a RAM disk to leave the disk out of the figures.
"""

import datetime
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa

ROUNDS = 3
COLUMNS = {
    "id": (1, 9, "int"),
    "name": (10, 29, "string"),
    "state": (30, 31, "string"),
    "visits": (32, 35, "int"),
    "paid": (36, 45, "float"),
    "on": (46, 53, "date(%Y%m%d)"),
    "note": (54, 83, "string"),
}
WORDS = ["amber", "birch", "cedar", "dune", "elm", "fjord", "glen", "heath", "isle", "juniper"]


def generate(path: Path, rows: int) -> None:
    rng = random.Random(7)
    with path.open("w", encoding="ascii") as file:
        for row in range(rows):
            name, note = (" ".join(rng.choices(WORDS, k=count)) for count in (2, 3))
            state = rng.choice(["CA", "NY", "TX", "WA"])
            visits = "" if rng.random() < 0.05 else rng.randrange(1000)
            day = datetime.date.fromordinal(rng.randrange(730_000, 740_000))
            paid = rng.uniform(-100, 99_999)
            file.write(f"{row:9}{name:20}{state}{visits:>4}{paid:10.2f}{day:%Y%m%d}{note:30}\n")


def read_with_pandas(path: Path) -> pd.DataFrame:
    spans = [(first - 1, last) for first, last, _ in COLUMNS.values()]
    return pd.read_fwf(path, colspecs=spans, names=list(COLUMNS))


def compare(fletch: str, folder: Path, rows: int) -> None:
    source, out = folder / "t.fwf", folder / "out.arrows"
    generate(source, rows)
    layout = ",".join(f"{name}:{a}-{b}:{kind}" for name, (a, b, kind) in COLUMNS.items())
    ours = theirs = float("inf")
    for _ in range(ROUNDS):
        out.unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run([fletch, "convert", source, out, "-r", f"layout={layout}"], check=True)
        middle = time.perf_counter()
        frame = read_with_pandas(source)
        ours, theirs = min(ours, middle - start), min(theirs, time.perf_counter() - middle)
    # pandas' own time leaves the dates as integers.
    frame["on"] = pd.to_datetime(frame["on"], format="%Y%m%d")
    table = pa.ipc.open_stream(out).read_all()
    if not table.equals(pa.Table.from_pandas(frame).cast(table.schema)):
        sys.exit("fixedwidth: fletch and pandas read different values")
    print(
        f"fixedwidth-read, {rows} rows: fletch {ours * 1e3:.0f} ms; "
        f"pandas {theirs * 1e3:.0f} ms ({theirs / ours:.1f} times as long)"
    )


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    rows = int(sys.argv[3]) if len(sys.argv) > 3 else 1_000_000
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
        compare(sys.argv[1], Path(folder), rows)


if __name__ == "__main__":
    main()
