import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import InputError, printable, read_text

TEXT = "name = “café” – 5 €\r\nsecond line"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (file := tmp_path / "f.txt").write_bytes(TEXT.encode(encoding))
    assert read_text(file) == TEXT


@pytest.mark.parametrize(
    "data", ["привет, друзья".encode("cp1251"), "one\ncafé ".encode() + b"\xe9", b"\x89PNG\0\x81"]
)
def test_other_bytes_are_refused_and_not_garbled(tmp_path, data):
    (file := tmp_path / "f.txt").write_bytes(data)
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
