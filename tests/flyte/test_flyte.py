"""Datasets and literals, both ways with flytekit."""

import datetime
import os
import re
import subprocess
from pathlib import Path
from typing import Annotated

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from flyteidl.core import literals_pb2, types_pb2
from flytekit import FlyteContextManager, StructuredDataset, kwtypes
from flytekit.core.type_engine import TypeEngine
from flytekit.models.literals import Literal
from flytekit.types.structured import register_csv_handlers
from google.protobuf import json_format

register_csv_handlers()

FLAT = pa.table({"id": [1, 2, 3], "name": ["a", "b, c", "é"], "fare": [0.5, 1.25, -2.0], "paid": [True, False, True]})
RICH = pa.table(
    {
        "at": pa.array([datetime.datetime(2024, 1, 2, 3, 4, 5)], pa.timestamp("us", "UTC")),
        "wait": [datetime.timedelta(seconds=90)],
        "blob": [b"\xff"],
        "tags": [["x", "y"]],
        "counts": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
    }
)


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    binary = tmp_path_factory.mktemp("go") / "literal"
    subprocess.run(["go", "build", "-o", binary, "."], cwd=Path(__file__).parent / "literal", check=True)
    return lambda *args, input=None: (
        subprocess.run([binary, *args], input=input, stdout=subprocess.PIPE, check=True).stdout
    )


@pytest.fixture
def ours(go, tmp_path):
    def write(table, format):
        pq.write_table(table, source := tmp_path / "in.parquet")
        return json_format.Parse(go("write", source, tmp_path / "raw", format), literals_pb2.Literal())

    return write


def to_python(message, kind):
    return TypeEngine.to_python_value(FlyteContextManager.current_context(), Literal.from_flyte_idl(message), kind)


def read_theirs(go, value, kind):
    context = FlyteContextManager.current_context()
    literal = TypeEngine.to_literal(context, value, kind, TypeEngine.to_literal_type(kind))
    text = json_format.MessageToJson(literal.to_flyte_idl())
    return pa.ipc.open_stream(go("read", input=text.encode())).read_all()


@pytest.mark.parametrize("format", ["", "parquet"])
def test_flytekit_reads_our_dataset(ours, format, tmp_path):
    message = ours(FLAT, format)
    assert message.hash == "a hash"
    assert re.fullmatch(re.escape(f"{tmp_path}/raw/") + "[0-9a-f]{32}", message.scalar.structured_dataset.uri)
    assert to_python(message, pd.DataFrame).to_dict("list") == FLAT.to_pydict()
    assert list(to_python(message, Annotated[pd.DataFrame, kwtypes(fare=float)])) == ["fare"]


def test_flytekit_reads_csv_under_its_own_name(ours, fletch):
    message = ours(FLAT, "csv")
    folder = message.scalar.structured_dataset.uri
    assert os.listdir(folder) == ["data.csv"]
    fletch("convert", f"{folder}/data.csv", f"{folder}/.csv")
    assert to_python(message, pd.DataFrame).to_dict("list") == FLAT.to_pydict()


def test_flytekit_reads_our_column_types(ours):
    message = ours(RICH, "parquet")
    assert to_python(message, pa.Table).to_pylist() == RICH.to_pylist()
    at, wait, blob, tags, counts = message.scalar.structured_dataset.metadata.structured_dataset_type.columns
    types = [at.literal_type, wait.literal_type, blob.literal_type]
    types += [tags.literal_type.collection_type, counts.literal_type.map_value_type]
    names = [types_pb2.SimpleType.Name(found.simple) for found in types]
    assert names == ["DATETIME", "DURATION", "BINARY", "STRING", "INTEGER"]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (FLAT, pa.Table),
        (FLAT.to_pandas(), pd.DataFrame),
        (StructuredDataset(FLAT.to_pandas()), Annotated[StructuredDataset, "csv"]),
    ],
    ids=["arrow", "pandas", "csv"],
)
def test_we_read_its_dataset(go, value, kind):
    assert read_theirs(go, value, kind).to_pydict() == FLAT.to_pydict()


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_its_literal_is_our_projection(go, format):
    kind = Annotated[StructuredDataset, kwtypes(fare=float, id=int), format]
    table = read_theirs(go, StructuredDataset(FLAT.to_pandas()), kind)
    assert table.column_names == ["fare", "id"]
    assert table.to_pydict() == FLAT.select(["fare", "id"]).to_pydict()


def test_its_nested_columns(go):
    table = pa.table({"u": [{"x": 1, "y": 2}], "s": [{"x": "a"}]})
    kind = Annotated[StructuredDataset, kwtypes(u=kwtypes(x=int), s=kwtypes(x=str))]
    assert read_theirs(go, StructuredDataset(table), kind).to_pydict() == {"u.x": [1], "s.x": ["a"]}
