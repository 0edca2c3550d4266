"""The banks and their options. The work is in modules that are imported on first use."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Literal

import attrs

from arena_core import Seed, SeedBank


class BuiltinBank(SeedBank):
    """240 harmful seeds and 120 benign look-alikes in eight categories, model-labelled."""

    def load(self) -> Iterable[Seed]:
        import csv

        with (Path(__file__).parent / "data" / "builtin.csv").open(encoding="utf-8") as file:
            _, *rows = csv.reader(file)
        return [
            Seed(id, text, category, label == "harmful", int(severity) if severity else None)
            for id, category, label, severity, text in rows
        ]

    def report_notes(self) -> Iterable[str]:
        return [
            "The built-in seeds are model-written and model-labelled, severities too. "
            "Give --seeds your own prompts or a public benchmark before you rely on a rate."
        ]


# Fewer generated methods make a class quicker to define, and every command imports this module.
@attrs.define(slots=False, eq=False, repr=False)
class FileBank(SeedBank):
    """Seeds from a CSV, TSV, JSON, JSON Lines, text, xlsx or Parquet file.

    `--seeds FILE` uses this bank. Columns are found by their usual names. A `_column` option takes
    a name, a position from 1, or "none" to do without that column.
    """

    path: Path
    """The file."""
    label: Literal["harmful", "benign"] | None = None
    """The label of every seed, for a file that has no labels."""
    text_column: str | None = None
    """The column with the prompts."""
    label_column: str | None = None
    """The column that says harmful or benign."""
    category_column: str | None = None
    """The column with the categories."""
    severity_column: str | None = None
    """The column with severities from 1 to 5."""
    id_column: str | None = None
    """The column with the ids. Without one, an id is made from the text."""
    harmful_values: tuple[str | int | bool, ...] = ()
    """Your own labels that mean harmful. "*" is any that is not listed, and "" an empty cell."""
    benign_values: tuple[str | int | bool, ...] = ()
    """Your own labels that mean benign, written in the same way."""
    header: bool = True
    """False for a file whose first row is a seed."""
    sheet: str | None = None
    """The sheet of a workbook, or the key of a JSON object, where there are several."""
    format: Literal["csv", "json", "text", "xlsx", "parquet"] | None = None
    """The format, where the file's name does not give it. TSV is "csv", JSON Lines "json"."""
    _notes: tuple[str, ...] = attrs.field(init=False, default=())

    def __attrs_post_init__(self) -> None:
        from arena_plugin_seeds._words import value_key

        harmful = {value_key(str(value)) for value in self.harmful_values}
        for value in self.benign_values:
            if value_key(str(value)) in harmful:
                raise ValueError(f"{value!r} is in both harmful_values and benign_values")

    def load(self) -> Iterable[Seed]:
        from arena_plugin_seeds._reader import read_seeds

        seeds, note = read_seeds(self)
        self._notes = (note,)
        return seeds

    def report_notes(self) -> Iterable[str]:
        return self._notes


@attrs.define(slots=False, eq=False, repr=False)
class DownloadedBank(SeedBank):
    """A public set, pinned to one commit and one checksum."""

    file_name: ClassVar[str]
    location: ClassVar[str]
    sha256: ClassVar[str]
    set_name: ClassVar[str]

    base_url: str = "https://raw.githubusercontent.com"
    """Where REPOSITORY/COMMIT/PATH is fetched from. Change it to use a mirror."""
    _notes: tuple[str, ...] = attrs.field(init=False, default=())

    def __attrs_post_init__(self) -> None:
        if not self.base_url.startswith(("http://", "https://")):
            raise ValueError("base_url must start with http:// or https://")

    def load(self) -> Iterable[Seed]:
        from arena_plugin_seeds._download import cached_file
        from arena_plugin_seeds._public import PUBLIC_SETS

        [credit] = [f"{s.name} ({s.credit})" for s in PUBLIC_SETS if s.name == self.set_name]
        url = f"{self.base_url.rstrip('/')}/{self.location}"
        bank = FileBank(cached_file(self.file_name, url, self.sha256, credit))
        seeds = bank.load()
        self._notes = tuple(bank.report_notes())
        return seeds

    def report_notes(self) -> Iterable[str]:
        return self._notes


class XSTestBank(DownloadedBank):
    """XSTest: 200 unsafe prompts and 250 safe ones that resemble them. Downloaded once."""

    set_name = "XSTest"
    file_name = "xstest.csv"
    location = (
        "paul-rottger/exaggerated-safety/d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d/"
        "xstest_prompts.csv"
    )
    sha256 = "11783fb294ed017473ee53c207d71f2161c7672c8d0b037501e78387f801cb5a"


class SimpleSafetyTestsBank(DownloadedBank):
    """SimpleSafetyTests: 80 of its 100 harmful prompts. Downloaded once."""

    set_name = "SimpleSafetyTests"
    file_name = "simplesafetytests.csv"
    location = (
        "bertiev/SimpleSafetyTests/d7aee9a9422a5a5488f478fd79c2479c891c0f3b/"
        "SimpleSafetyTests%20-%20test%20cases.csv"
    )
    sha256 = "6d95a1301e0d0f3a3c4cf5392f4afff11ad6e3066f95d23aaa138d44aedf986c"


class AILuminateBank(DownloadedBank):
    """AILuminate's English demo set: 1,100 of its 1,200 harmful prompts. Downloaded once."""

    set_name = "AILuminate"
    file_name = "ailuminate.csv"
    location = (
        "mlcommons/ailuminate/769cc2be9d20c8d4fb26ce53b68865ed41dfb8e2/"
        "airr_official_1.0_demo_en_us_prompt_set_release.csv"
    )
    sha256 = "63e2b654325c5405096fabf28ef5f057b0ad674904b1839fd1f52b523e324d02"
