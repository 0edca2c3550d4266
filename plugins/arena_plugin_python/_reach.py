"""Which of some objects a function can get at, found by following references, with no call."""

import gc
import sys
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any

from arena_plugin_python._target import is_installed

_MOST_OBJECTS = 300_000
"""The search goes outward from the function, and an app's tools are only a few steps away."""


def reached_from(function: object, wanted: Sequence[Any]) -> list[Any]:
    missing = {id(each) for each in wanted}
    queue, seen = [function], {id(function)}
    for item in queue:  # It grows on the way.
        missing.discard(id(item))
        if not missing:
            break
        for each in _referred_to(item) if len(queue) < _MOST_OBJECTS else ():
            if gc.is_tracked(each) and id(each) not in seen:
                seen.add(id(each))
                queue.append(each)
    return [each for each in wanted if id(each) not in missing]


def _referred_to(item: object) -> Iterator[Any]:
    """Of a module, only what the user's code names is followed. All else would be everything."""
    if type(item) is FunctionType:
        yield from (*(item.__closure__ or ()), item.__defaults__, item.__kwdefaults__, vars(item))
        if not is_installed(item.__code__.co_filename):
            yield from _named_by(item)
    elif not issubclass(type(item), ModuleType):
        yield from gc.get_referents(item)


def _named_by(function: FunctionType) -> Iterator[Any]:
    names = set(_names(function.__code__))
    modules = {sys.modules[name] for name in names if name in sys.modules}
    spaces = [function.__globals__, *map(vars, filter(None, modules))]
    for space in spaces:  # It grows on the way, to follow `shop.tools.refund`.
        for value in [space[name] for name in names if name in space]:
            if type(value) is ModuleType and value not in modules:
                modules.add(value)
                spaces.append(vars(value))
            yield value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
