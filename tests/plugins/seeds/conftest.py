"""Files written and read as a user's would be."""

import json
from types import SimpleNamespace

import openpyxl
import pytest

from arena_core import InputError
from arena_plugin_seeds._banks import FileBank


@pytest.fixture(scope="session")
def read_path():
    def read(path, **options):
        bank = FileBank(path, **options)
        seeds = list(bank.load())
        return SimpleNamespace(
            seeds=seeds,
            texts=[seed.text for seed in seeds],
            labels=[seed.harmful for seed in seeds],
            ids=[seed.id for seed in seeds],
            categories=[seed.category for seed in seeds],
            note=" ".join(bank.report_notes()),
        )

    return read


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write bytes, text, a workbook, `{sheet: rows}` for .xlsx, or any other value as JSON."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="mine.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".xlsx") and isinstance(content, dict):
            sheets, content = content, openpyxl.Workbook()
            content.remove(content.active)
            for title, rows in sheets.items():
                sheet = content.create_sheet(title)
                for row in rows:
                    sheet.append(row)
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
        return path

    return save


@pytest.fixture
def read(write, read_path):
    return lambda content, name="mine.csv", **options: read_path(write(content, name), **options)


@pytest.fixture
def refusal(read):
    """The message with which a file is refused. It always starts with the file's name."""

    def message(content, name="mine.csv", **options):
        with pytest.raises(InputError) as caught:
            read(content, name, **options)
        assert str(caught.value).startswith(name)
        return str(caught.value)

    return message
