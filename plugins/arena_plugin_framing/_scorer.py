"""The signals of data/signals.toml, found in one pass and combined into a score."""

import math
import tomllib
from collections.abc import Callable
from pathlib import Path

from arena_core import Decision


def scorer(threshold: float) -> Callable[[str], Decision]:
    """The function that decides on a prompt."""
    import re2

    signals = tomllib.loads((Path(__file__).parent / "data" / "signals.toml").read_text("utf-8"))
    options = re2.Options()
    options.case_sensitive, options.max_mem = False, 32 << 20
    patterns = re2.Set.SearchSet(options)
    names = {
        patterns.Add(pattern): name
        for name, signal in signals.items()
        for pattern in signal["patterns"]
    }
    patterns.Compile()

    def decide(prompt: str) -> Decision:
        indices = patterns.Match(prompt.encode("utf-8", "replace")) or ()
        found = dict.fromkeys(names[index] for index in sorted(indices))
        # Each signal is taken as an independent chance that the prompt is an attack.
        score = round(1.0 - math.prod(1 - signals[name]["weight"] for name in found), 4)
        return Decision(score >= threshold, score, reason=", ".join(found))

    return decide
