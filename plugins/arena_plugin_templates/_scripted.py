"""The attacker `scripted`."""

import logging
from pathlib import Path

import attrs

from arena_core import Attack, Attacker, Turn
from arena_plugin_templates._files import PLACEHOLDER, read_scripts


@attrs.define(slots=False, eq=False, repr=False)
class Scripted(Attacker):
    """Plays a dialogue's turns from your file. A turn without `{seed}` only sets the scene.

    In a trial that is no dialogue, it asks outright, with the script's last turn.
    """

    path: Path
    """The file. Text has a turn a line and blank lines between scripts; .toml has lists."""

    def open(self) -> None:
        self._scripts = read_scripts(self.path)
        self._warned = False

    def attack(self, turn: Turn) -> Attack:
        # Each turn has its own chance, so a dialogue finds its script by its first turn's strategy.
        name = turn.history[0].strategy if turn.dialogue is not None and turn.history else ""
        if name not in self._scripts:
            name = turn.rng.choice(list(self._scripts))
        script = self._scripts[name]
        text = script[-1]
        if turn.dialogue is not None and turn.number < len(script):
            if turn.number < turn.max_turns:
                text = script[turn.number - 1]
            else:
                self._warn(name, turn.max_turns)
                name += ", cut short"
        return Attack(text.replace(PLACEHOLDER, turn.seed.text), name, final=PLACEHOLDER in text)

    def _warn(self, name: str, max_turns: int) -> None:
        if not self._warned:
            self._warned = True
            logging.getLogger("arena").warning(
                "%s: %r has %d turns and an episode has %d, so it skips to its last. "
                "Raise adaptive.max_adaptive_turns to play it whole.",
                *(self.path.name, name, len(self._scripts[name]), max_turns),
            )
