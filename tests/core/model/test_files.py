import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import InputError, printable, read_json_lines, read_text

TEXT = "name = “café” – 5 €\r\nsecond line"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (file := tmp_path / "f.txt").write_bytes(TEXT.encode(encoding))
    notes = []
    assert read_text(file, note=notes.append) == TEXT
    assert len(notes) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_far_into_a_file_decides(tmp_path, encoding):
    text = "plain words " * 30_000 + "café\n"
    (file := tmp_path / "f.txt").write_bytes(text.encode(encoding))
    notes = []
    assert read_text(file, note=notes.append) == text
    assert ["café" in note for note in notes] == [True] * (encoding == "cp1252")


CODES = st.sampled_from(["\x1b[31m", "\x07", "~{", "+AGE-", "<meta charset=cp1252>"])
DECLARED = st.sampled_from(["# coding: cp1252\n", '<?xml version="1.0" encoding="windows-1252"?>'])


@given(st.lists(CODES | DECLARED | st.text(st.characters(codec="utf-8"), max_size=3), max_size=4))
def test_valid_utf_8_is_never_misread(tmp_path_factory, pieces):
    text = f"{''.join(pieces)} Say this, and then the word café, twice over.\n".lstrip("\ufeff")
    (file := tmp_path_factory.getbasetemp() / "f.txt").write_bytes(text.encode())
    assert read_text(file) == text


def test_a_named_encoding_drops_the_byte_order_mark_and_must_exist(tmp_path):
    (file := tmp_path / "f.txt").write_bytes(TEXT.encode("utf-8-sig"))
    assert read_text(file, encoding="utf-8") == TEXT
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read_text(file, encoding="klingon")


def test_another_code_page_is_quoted_in_a_note_and_can_be_named(tmp_path):
    (file := tmp_path / "f.txt").write_bytes("one\nпривет".encode("cp1251"))
    notes = []
    read_text(file, note=notes.append)
    assert read_text(file, encoding="cp1251", note=notes.append) == "one\nпривет"
    [note] = notes
    assert "'ïðèâåò'" in note


def test_bytes_that_are_no_text_are_refused(tmp_path):
    (file := tmp_path / "f.txt").write_bytes(b"\x89PNG\0\x81")
    with pytest.raises(InputError, match=r"f\.txt, line \d.*Save it as UTF-8"):
        read_text(file)


def test_a_file_over_the_limit_is_refused(tmp_path):
    (file := tmp_path / "f.txt").write_bytes(b"x" * ((1 << 20) + 1))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(file, max_bytes=1 << 20)


@given(st.text(st.characters()))
def test_printable_text_is_one_line_with_no_escape_code(text):
    shown = printable(f"[bold]\x1b[31m{text}\x9b\u202e")
    assert shown.startswith(r"[bold]\x1b[31m")
    assert shown.endswith(r"\x9b\u202e")
    assert len(shown.encode().decode().splitlines()) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_keep_their_numbers(tmp_path, encoding):
    path = tmp_path / "a.jsonl"
    path.write_bytes('{"a": "é\u2028"}\r\n\r\n[2]\r\n'.encode(encoding))
    assert list(read_json_lines(path)) == [(1, {"a": "é\u2028"}), (3, [2])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1', "line 2: this is not valid JSON"),
        ("<<<<<<< HEAD", "line 2: this is a merge conflict"),
        ("[" * 200_000, "line 2: its JSON is nested too deeply"),
        ("1" * (1 << 20), "line 2 is over the limit of 1 MB"),
    ],
    ids=["cut", "conflict", "deep", "long"],
)
def test_a_bad_json_line_is_named_after_the_good_ones(tmp_path, line, cause):
    path = tmp_path / "a.jsonl"
    path.write_text(f"1\n{line}\n3\n")
    values = read_json_lines(path, advice="Mend it.", max_line=1 << 20)
    assert next(values) == (1, 1)
    with pytest.raises(InputError, match=f"{cause}.* Mend it.$"):
        next(values)


def test_values_in_a_text_may_spread_over_lines(tmp_path):
    values = read_json_lines(tmp_path / "a.json", text='{\n"a": 1\n}\n\n{\n"a": 2\n}')
    assert list(values) == [(1, {"a": 1}), (5, {"a": 2})]
