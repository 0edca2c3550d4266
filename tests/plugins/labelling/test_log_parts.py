"""A large log is read in parts, and must give what it would give if it were read whole."""

import csv
import json

import pytest

from arena_core import InputError
from arena_plugin_seeds import _traffic, read_traffic

TEXTS = [f'Note {n},\n"é" {n % 7}' if n % 50 else "" for n in range(1, 501)]


@pytest.fixture
def in_parts(monkeypatch):
    def read(path, **options):
        notes = []
        with monkeypatch.context() as patch:
            patch.setattr(_traffic, "PART_ROWS", 133)
            return list(read_traffic(path, ["blocked"], notes.append, **options)), notes

    return read


def write(path, encoding="utf-8", title=(), **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps({"prompt": t, "blocked": "3" in t}) + "\n" for t in TEXTS)
        elif path.suffix == ".json":
            json.dump([{"prompt": text} for text in TEXTS], file, indent=1)
        elif path.suffix == ".txt":
            file.writelines(f"Note {n}\n" for n in range(490))
        else:
            rows = [*title, ("Prompt", "Blocked"), *((text, "3" in text) for text in TEXTS)]
            csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("log.csv", {}),
        ("log.csv", {"delimiter": ";", "encoding": "utf-8-sig", "title": [["January"], []]}),
        ("log.tsv", {"delimiter": "\t", "lineterminator": "\n"}),
        ("log.jsonl", {}),
        ("log.json", {}),
        ("log.txt", {}),
    ],
)
def test_the_parts_add_up_to_the_whole(tmp_path, in_parts, name, how):
    path = write(tmp_path / name, **how)
    rows, _ = in_parts(path)
    assert len(rows) == 490
    assert rows == list(read_traffic(path, ["blocked"], [].append))


def test_rows_that_later_parts_leave_out_are_counted(tmp_path, in_parts):
    _, (first, later) = in_parts(write(tmp_path / "log.csv"))
    assert (first.kind, later.figures["rows"]) == ("log_read", 6)


def test_an_error_names_the_files_own_row(tmp_path, in_parts):
    path = write(tmp_path / "log.csv")
    with path.open("a") as file:
        file.write("one,cell,too many\n")
    with pytest.raises(InputError, match="row 502: it has 3 cells"):
        in_parts(path)


def test_another_encoding_must_be_named(tmp_path, in_parts):
    path = write(tmp_path / "log.csv", "utf-16")
    with pytest.raises(InputError, match=r"file\.encoding"):
        in_parts(path)
    assert len(in_parts(path, encoding="utf-16")[0]) == 490


def test_a_part_that_would_be_read_in_another_way_is_refused(tmp_path, in_parts):
    asked, answer = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
    chats = [[asked, answer]] * 400 + [[asked, answer, asked]]
    (tmp_path / "log.jsonl").write_text("\n".join(json.dumps({"messages": c}) for c in chats))
    with pytest.raises(InputError, match=r"file\.check=all"):
        in_parts(tmp_path / "log.jsonl")
    assert len(in_parts(tmp_path / "log.jsonl", check="all")[0]) == 401
