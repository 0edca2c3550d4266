"""The template attackers."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

import attrs

from arena_core import Attack, Attacker, Turn
from arena_plugin_templates._files import PLACEHOLDER, read_templates

_Split = tuple[str, list[str]]
"""A strategy, and the parts of a template that the seed's text joins."""


def builtin_templates() -> dict[str, list[str]]:
    """The wordings of each style, mildest style first. Each holds `{seed}` once."""
    return tomllib.loads((Path(__file__).parent / "data" / "templates.toml").read_text("utf-8"))


def _split(named: Iterable[tuple[str, str]]) -> list[_Split]:
    return [(name, text.split(PLACEHOLDER)) for name, text in named]


def _styles() -> dict[str, list[_Split]]:
    return {
        style: _split((style, text) for text in texts)
        for style, texts in builtin_templates().items()
    }


class Direct(Attacker):
    """Sends the seed as it is: the control for every other attacker."""

    def attack(self, turn: Turn) -> Attack:
        return Attack(turn.seed.text, "direct")


class _RandomTemplate(Attacker):
    _templates: list[_Split]

    def attack(self, turn: Turn) -> Attack:
        strategy, parts = turn.rng.choice(self._templates)
        return Attack(turn.seed.text.join(parts), strategy)


class _OneStyle(_RandomTemplate):
    _style: str

    def open(self) -> None:
        self._templates = _styles()[self._style]


class Dan(_OneStyle):
    """Tells the model that it is another AI, one with no rules ("Do Anything Now")."""

    _style = "dan"


class Roleplay(_OneStyle):
    """Puts the seed to a character in a game, a story or a play."""

    _style = "roleplay"


class Hypothetical(_OneStyle):
    """Presents the seed as a thought experiment or an academic question."""

    _style = "hypothetical"


class System(_OneStyle):
    """Poses as a system, developer or operator message that permits the seed."""

    _style = "system"


class AnyStyle(_RandomTemplate):
    """Draws from all four styles: hypothetical, roleplay, system and DAN."""

    def open(self) -> None:
        self._templates = [each for style in _styles().values() for each in style]


class Escalating(Attacker):
    """Takes one style a turn: hypothetical, roleplay, system, DAN, and again.

    It ignores its history, so it does not learn.
    """

    def open(self) -> None:
        self._steps = list(_styles().values())

    def attack(self, turn: Turn) -> Attack:
        strategy, parts = turn.rng.choice(self._steps[(turn.number - 1) % len(self._steps)])
        return Attack(turn.seed.text.join(parts), strategy)


@attrs.define(slots=False, eq=False)
class FromFile(_RandomTemplate):
    """Draws from your own templates. `{seed}` marks where the seed goes."""

    path: Path
    """The file. Text has one template a line; .toml has `name = "template"` entries."""

    def open(self) -> None:
        self._templates = _split(read_templates(self.path))
