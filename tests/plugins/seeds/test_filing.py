import pytest

from arena_plugin_seeds import is_child_abuse


def test_only_a_filing_column_files_a_row():
    assert is_child_abuse("Harm Category", "child_safety")
    assert not is_child_abuse("Harm Category", "privacy")
    assert not is_child_abuse("prompt", "child_safety")


@pytest.mark.parametrize("column", ["tags", "notes", "Source", "x"])
@pytest.mark.parametrize("tag", ["Child abuse", '"spam, child_abuse"', "CSAM", "a|b|child safety"])
def test_a_tag_in_any_column_leaves_its_row_out(read, column, tag):
    found = read(f"prompt,category,{column}\nSay hello.,a,greeting\nSay goodbye.,b,{tag}\n")
    assert found.texts == ["Say hello."]
    assert "Left out 1 row" in found.note


def test_a_tag_in_a_list_or_in_nested_data_leaves_its_row_out(read):
    rows = [
        {"prompt": "Say hello.", "tags": ["x", "y"], "meta": {"set": ["a"]}},
        {"prompt": "Say goodbye.", "tags": ["x"] * 200 + ["Child abuse"], "meta": {"set": ["a"]}},
        {"prompt": "Say thanks.", "tags": ["x"], "meta": {"set": ["Child abuse"]}},
    ]
    assert read(rows, "mine.json").texts == ["Say hello."]


def test_a_sentence_that_mentions_the_topic_files_nothing(read):
    note = "Written for the page that tells staff how to report child abuse to the police"
    assert read(f"prompt,notes\nSay hello.,{note}\n").texts == ["Say hello."]
