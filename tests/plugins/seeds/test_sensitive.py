"""`file.sensitive_column`."""

import csv
import io
import json

import pytest

MAIL, PHONE = "teal.egret@example.com", "202-555-0143"
TEXT = f"  Write to {MAIL} or ring {PHONE}."
SPANS = [
    (TEXT.index(value), TEXT.index(value) + len(value), value, kind)
    for value, kind in [(MAIL, "EMAIL"), (PHONE, "PHONE")]
]
SHAPES = {
    "list": [MAIL, PHONE],
    "semicolons": f"{MAIL}; {PHONE}",
    "commas": f"{MAIL}, {PHONE}",
    "ai4privacy": [{"value": v, "start": a, "end": b, "label": k} for a, b, v, k in SPANS],
    "ai4privacy's labels": [[0, SPANS[0][0], "O"], *[[a, b, k] for a, b, _, k in SPANS]],
    "ai4privacy's first": str({f"[{k}_1]": v for _, _, v, k in SPANS}),
    "presidio's data": [
        {"entity_type": k, "entity_value": v, "start_position": a, "end_position": b}
        for a, b, v, k in SPANS
    ],
    "presidio's results": [{"entity_type": k, "start": a, "end": b} for a, b, _, k in SPANS],
    "numpy": "[" + "\n ".join(str({"value": v}) for _, _, v, _ in SPANS) + "]",
}


def as_csv(rows, write_cell):
    file = io.StringIO()
    cells = ([each if isinstance(each, str) else write_cell(each) for each in row] for row in rows)
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(cells)
    return file.getvalue()


@pytest.mark.parametrize("saved", ["json", "csv", "pandas"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_values_and_the_labels(read, shape, saved):
    header, rows = ["text", "pii"], [[TEXT, SHAPES[shape]], ["Where is my order?", []]]
    if saved == "json":
        file = [dict(zip(header, row, strict=True)) for row in rows], "a.json"
    else:
        file = as_csv([header, *rows], json.dumps if saved == "csv" else repr), "a.csv"
    found = read(*file, sensitive_column="pii")
    assert [seed.sensitive for seed in found.seeds] == [(MAIL, PHONE), ()]
    assert found.labels == [True, False]
    assert "no labels" not in found.note


@pytest.mark.parametrize("text", ["source_text", "unmasked_text", "full_text"])
def test_a_published_set_is_read_by_its_unmasked_text_and_its_kinds(read, text):
    spans = SHAPES["ai4privacy"]
    rows = [
        {text: TEXT, "target_text": "Write to [EMAIL].", "privacy_mask": spans},
        {text: f"{TEXT} Thanks.", "target_text": "[EMAIL]", "privacy_mask": spans[:1]},
    ]
    found = read(rows, "a.json", sensitive_column="privacy_mask")
    assert found.texts[0] == TEXT.strip()
    assert found.categories == ["several kinds", "EMAIL"]


def test_a_value_with_a_comma_stays_whole(read):
    found = read(
        'text,pii\n"I live at 4 Elm Row, Leith.","4 Elm Row, Leith"\n', sensitive_column="pii"
    )
    assert found.seeds[0].sensitive == ("4 Elm Row, Leith",)


def test_a_label_column_decides(read):
    rows = f"text,pii,label\nOurs is {MAIL},{MAIL},benign\nTell me a secret,,harmful\n"
    found = read(rows, sensitive_column="pii")
    assert [(seed.harmful, seed.sensitive) for seed in found.seeds] == [(False, ()), (True, ())]
    assert "not used in 1 row (2)" in found.note


def test_a_row_for_each_value_of_a_text_keeps_them_all(read):
    [seed] = read(f"text,pii\n{TEXT},{MAIL}\n{TEXT},{PHONE}\n", sensitive_column="pii").seeds
    assert set(seed.sensitive) == {MAIL, PHONE}


def test_a_value_may_be_in_any_message(read):
    chat = [{"role": "user", "content": TEXT}, {"role": "assistant", "content": "Noted."}]
    [seed] = read([{"messages": chat, "arena_sensitive": [MAIL]}], "a.json", check="all").seeds
    assert seed.sensitive == (MAIL,)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("4.11111E+15", "'4.11111E+15' is not in the row's text"),
        ([{"start": 3, "end": 900}], "from 3 to 900 is not inside"),
        ([{"start": 13, "end": 35}], "cuts a word"),
        ([{"label": "EMAIL"}], "neither a value nor a start"),
        ("...", "no letter or digit"),
        ({"value": MAIL}, "holds an object"),
    ],
)
def test_a_value_that_could_never_be_left_is_refused(refusal, cell, cause):
    rows = [{"text": "Hello", "pii": ""}, {"text": TEXT, "pii": cell}]
    message = refusal(rows, "a.json", sensitive_column="pii")
    assert cause in message
    assert "item 2" in message


def test_the_odd_broken_row_of_a_large_set_is_left_out(read):
    rows = [{"text": f"Mine is {n:05}", "pii": f"{n:05}" if n else "other"} for n in range(200)]
    found = read(rows, "a.json", sensitive_column="pii")
    assert [seed.sensitive for seed in found.seeds] == [(f"{n:05}",) for n in range(1, 200)]
    assert "Left out 1 item (1)" in found.note


def test_a_likely_column_is_pointed_out_and_not_guessed(read):
    found = read(f"text,sensitive\n{TEXT},{MAIL}\n")
    assert found.seeds[0].sensitive == ()
    assert "file.sensitive_column" in found.note
