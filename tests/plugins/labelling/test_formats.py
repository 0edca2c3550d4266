"""Labels cost a person's time, so each released format of their store must go on opening."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

[FORMAT_1] = Path(__file__).with_name("format_1").glob("*.sql")
"""Its name is the hash by which the store of log.csv is found."""


def test_the_labels_of_format_1_are_found_and_give_their_estimates(desk):
    desk.log(40, lambda text: "flag" in text)
    (store := Path("runs/labels", f"{FORMAT_1.stem}.db")).parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.executescript(FORMAT_1.read_text())
    found = json.loads(desk.label("--json").stdout)
    rates = {key: rate["value"] for key, rate in found["estimates"]["logged"].items()}
    assert found["labels"] == 40
    assert rates == pytest.approx({"false_positive_rate": 1 / 18, "precision": 0.5, "recall": 0.5})
    assert all(row["label"] for row in desk.exported("--size", 300))
