"""From the name that a user typed to the names of a package, none of them taken."""

import importlib.util
import re
from collections.abc import Iterator
from typing import NamedTuple

import importlib_metadata

from arena_core import Arena, InputError

LONGEST = 30  # Any longer, and an import line of the tests would need wrapping.
_KINDS = ("attacker", "defender", "judge", "experiment", "reporter", "writer", "bank", "executor")
_RESERVED = ("all", "none", "local")


class Names(NamedTuple):
    """The placeholders of the templates."""

    kind: str
    name: str
    distribution: str
    module: str
    cls: str


def names_for(kind: str, typed: str) -> Names:
    """The name stays as it was typed wherever it will be typed again."""
    name = re.sub(r"(?i)\Aarena[-_]plugin[-_]", "", typed)
    if not re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name) or len(name) > LONGEST:
        raise InputError(
            f"{typed[:100]!r} cannot name a plugin. Use up to {LONGEST} ASCII letters and digits, "
            "with - or _ between words, as in my_guard."
        )
    module = f"arena_plugin_{_folded(name)}"
    for owner in _owners(name, module):
        raise InputError(f"the name {name!r} is taken by {owner}. Choose another.")
    return Names(kind, name, f"arena-plugin-{name}", module, _class_name(kind, name))


def _folded(name: str) -> str:
    """pip, and some file systems, take names that differ only in this way for the same."""
    return name.lower().replace("-", "_")


def _owners(name: str, module: str) -> Iterator[str]:
    wanted, arena = _folded(name), Arena()
    if wanted in _RESERVED:
        yield "`arena run`, which gives it a meaning of its own"
    for kind in _KINDS:
        yield from (f"the {kind} {n!r}" for n in arena.names(kind) if _folded(n) == wanted)
    for point in importlib_metadata.entry_points(group="arena.plugins"):
        if _folded(point.name) == wanted:
            yield f"the installed plugin {point.name!r}"
    if importlib.util.find_spec(module) or any(importlib_metadata.distributions(name=module)):
        yield f"the installed package {module}"


def _class_name(kind: str, name: str) -> str:
    words = [word[0].upper() + word[1:] for word in re.split("[-_]", name)]
    if words[-1].lower() != kind:
        words.append(kind.title())
    cls = "".join(words)
    # pytest would collect a class called Test..., and the module imports the other two names.
    unfit = cls[0].isdigit() or cls.startswith("Test") or cls in (kind.title(), "ArtifactWriter")
    return f"My{cls}" if unfit else cls
