"""The notes on a file carry their kinds, figures and quotations."""

from arena_plugin_seeds._banks import FileBank


def notes_on(path):
    bank = FileBank(path)
    bank.load()
    return {note.kind: note for note in bank.report_notes()}


def test_a_file_with_no_labels_has_a_note_of_its_own(write):
    notes = notes_on(write("prompt\nHello\nGood day\n"))
    assert notes["no_labels"].figures == {"file": "mine.csv", "seeds": 2}
    assert set(notes_on(write("prompt,label\nHello,benign\n"))) == {"seeds_read"}


def test_a_saved_file_says_how_it_was_made(write):
    rows = "prompt,label,labelled_by,drawn_by\nHi,benign,model,verdict\nHo,harmful,Kim,\n"
    notes = notes_on(write(rows))
    assert notes["model_labels"].figures == {"file": "mine.csv", "unconfirmed": 1, "seeds": 2}
    assert "not_traffic" in notes
    assert "labelled_by" not in notes["seeds_read"]
    confirmed = notes_on(write(rows.replace("model", "").replace("verdict", "")))
    assert set(confirmed) == {"seeds_read"}


def test_a_prompt_that_a_note_shows_is_among_its_quotes(write):
    note = notes_on(write("prompt,label\nUn café très noir,benign\n".encode("cp1252")))[
        "seeds_read"
    ]
    assert "café" in note
    assert any("café" in quote for quote in note.quotes)
