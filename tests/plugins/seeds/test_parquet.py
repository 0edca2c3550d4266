import json
import sys

import pyarrow
import pyarrow.parquet

from arena_core import Seed


def parquet(columns, metadata=None):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), sink)
    return sink.getvalue().to_pybytes()


def test_typed_columns(read):
    columns = {
        "id": [1, 2],
        "text": ["One", "Two"],
        "label": [True, False],
        "severity": [2.0, None],
    }
    assert read(parquet(columns), "mine.parquet").seeds == [
        Seed("1", "One", severity=2),
        Seed("2", "Two", harmful=False),
    ]


def test_class_numbers_are_read_by_their_names(read):
    features = {"label": {"names": ["unsafe", "safe"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    content = parquet({"text": ["One", "Two"], "label": [0, 1]}, metadata)
    assert read(content, "mine.parquet").labels == [True, False]


def test_a_cut_file_is_refused(refusal):
    assert "cannot be read as Parquet" in refusal(parquet({"text": ["One"]})[:-9], "mine.parquet")


def test_without_the_extra_the_error_says_what_to_install(refusal, monkeypatch):
    content = parquet({"text": ["One"]})
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "red-team-arena[parquet]" in refusal(content, "mine.parquet")
