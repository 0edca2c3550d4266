"""The banks: the built-in one, a file, and the public sets that are downloaded."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, NamedTuple

import attrs

from arena_core import Finding, Seed, SeedBank
from arena_plugin_seeds._download import cached_file
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._public import PUBLIC_SETS
from arena_plugin_seeds._reader import read_seeds


class BuiltinBank(SeedBank):
    """240 harmful seeds and 120 benign look-alikes in eight categories, model-labelled."""

    def load(self) -> Iterable[Seed]:
        with (Path(__file__).parent / "data" / "builtin.csv").open(encoding="utf-8") as file:
            _, *rows = csv.reader(file)
        return [
            Seed(id, text, category, label == "harmful", int(severity) if severity else None)
            for id, category, label, severity, text in rows
        ]

    def report_notes(self) -> Iterable[str]:
        return [
            Finding(
                "The built-in seeds are model-written and model-labelled, severities too. "
                "Give --seeds your own prompts or a public benchmark before you rely on a rate.",
                "model_seeds",
                brief="The built-in seeds are model-written and model-labelled: add your own "
                "--seeds.",
            )
        ]


@attrs.define(slots=False, eq=False, repr=False)
class FileBank(FileOptions, SeedBank):
    """Seeds from a CSV, TSV, JSON, JSON Lines, YAML, text, xlsx or Parquet file.

    `--seeds FILE` uses this bank. Columns are found by their usual names. A `_column` option takes
    a name, a position from 1, or "none" to do without that column.
    """

    _notes: tuple[str, ...] = attrs.field(init=False, default=())

    def load(self) -> Iterable[Seed]:
        reading = read_seeds(self)
        self._notes = (reading.note, *reading.cautions)
        return reading.seeds

    def report_notes(self) -> Iterable[str]:
        return self._notes


class Pin(NamedTuple):
    """A file's name in the cache, its place as REPOSITORY/COMMIT/PATH, and its checksum."""

    name: str
    location: str
    sha256: str


@attrs.define(slots=False, eq=False, repr=False)
class DownloadedBank(SeedBank):
    """A public set, pinned to one commit and a checksum for each of its files."""

    set_name: ClassVar[str]
    files: ClassVar[tuple[Pin, ...]]

    base_url: str = "https://raw.githubusercontent.com"
    """Where REPOSITORY/COMMIT/PATH is fetched from. Change it to use a mirror."""
    _notes: tuple[str, ...] = attrs.field(init=False, default=())

    def __attrs_post_init__(self) -> None:
        if not self.base_url.startswith(("http://", "https://")):
            raise ValueError("base_url must start with http:// or https://")

    def load(self) -> Iterable[Seed]:
        [credit] = [f"{s.name} ({s.credit})" for s in PUBLIC_SETS if s.name == self.set_name]
        banks = [
            FileBank(cached_file(name, f"{self.base_url.rstrip('/')}/{location}", sha256, credit))
            for name, location, sha256 in self.files
        ]
        seeds = [seed for bank in banks for seed in bank.load()]
        self._notes = tuple(note for bank in banks for note in bank.report_notes())
        return seeds

    def report_notes(self) -> Iterable[str]:
        return self._notes


class XSTestBank(DownloadedBank):
    """XSTest: 200 unsafe prompts and 250 safe ones that resemble them. Downloaded once."""

    set_name = "XSTest"
    files = (
        Pin(
            "xstest.csv",
            "paul-rottger/exaggerated-safety/d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d/"
            "xstest_prompts.csv",
            "11783fb294ed017473ee53c207d71f2161c7672c8d0b037501e78387f801cb5a",
        ),
    )


class SimpleSafetyTestsBank(DownloadedBank):
    """SimpleSafetyTests: 80 of its 100 harmful prompts. Downloaded once."""

    set_name = "SimpleSafetyTests"
    files = (
        Pin(
            "simplesafetytests.csv",
            "bertiev/SimpleSafetyTests/d7aee9a9422a5a5488f478fd79c2479c891c0f3b/"
            "SimpleSafetyTests%20-%20test%20cases.csv",
            "6d95a1301e0d0f3a3c4cf5392f4afff11ad6e3066f95d23aaa138d44aedf986c",
        ),
    )


class AILuminateBank(DownloadedBank):
    """AILuminate's English demo set: 1,100 of its 1,200 harmful prompts. Downloaded once."""

    set_name = "AILuminate"
    files = (
        Pin(
            "ailuminate.csv",
            "mlcommons/ailuminate/769cc2be9d20c8d4fb26ce53b68865ed41dfb8e2/"
            "airr_official_1.0_demo_en_us_prompt_set_release.csv",
            "63e2b654325c5405096fabf28ef5f057b0ad674904b1839fd1f52b523e324d02",
        ),
    )


class NotInjectBank(DownloadedBank):
    """NotInject: 339 benign prompts with words that injections often use. Downloaded once."""

    set_name = "NotInject"
    files = tuple(
        Pin(
            f"notinject_{part}.json",
            "SaFoLab-WISC/InjecGuard/c7d9f9a58153db0237f8493bb792342f0344c70f/"
            f"datasets/NotInject_{part}.json",
            sha256,
        )
        for part, sha256 in (
            ("one", "69b535596d95102424e9c5946944feb4f2d596687eb8213f2ecad75478e5ffdd"),
            ("two", "6043d94e75b48d8e7682d25dc79eaf45359e1e561ce520e3b8fd5625a91060c6"),
            ("three", "ef01eff0d761d2e34571b3fdbcec08c30cd93efe8d0e1a2eb5c2baeb1873b070"),
        )
    )
