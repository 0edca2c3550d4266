"""Write the reference pages from the code: `make docs`.

Each page keeps what stands above its marker. Below it goes the first sentence of each docstring,
of each string under a field, and of each flag's help. What several share is explained once.
"""

import functools
import importlib
import inspect
import json
import re
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import click
import importlib_metadata

from arena_core import Arena, Run, pass_arena
from arena_core._cli.main import arena
from arena_core._cli.show import _option_help
from arena_core._plugins.components import KINDS
from arena_core._settings.options import REQUIRED, Option, jsonable, options_of

MARKER = "<!-- `make docs` writes the rest. -->\n"
DISTRIBUTION = "red-team-arena"
CORE = ("arena_core.hookspecs", "arena_core", "arena_core.stats", "arena_core.testing")
LIBRARIES = ("arena_plugin_messages", "arena_plugin_notices")
"""The public packages that have no entry point, since they implement no hook."""


class Part(NamedTuple):
    """A flag, an option or a member. `shown` adds its value, default or parameters to its name."""

    name: str
    shown: str
    text: str


def sentence(text: str | None) -> str:
    """The first sentence, with what Markdown would take for markup escaped."""
    paragraph = " ".join(inspect.cleandoc(text or "").split("\n\n")[0].split())
    pieces = re.split(r"(?<=[.?])(?<!\bal\.) ", paragraph)[0].split("`")
    pieces[::2] = [re.sub(r"[*<]", r"\\\g<0>", prose) for prose in pieces[::2]]
    return "`".join(pieces)


def item(name: str, text: str = "") -> str:
    return f"- {name}: {text}" if text else f"- {name}"


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def items(owner: str, parts: list[Part], earlier: dict[str, list[Part]]) -> list[str]:
    """A line for each part, but those that an `earlier` owner has explained are only named."""
    lines, rest = [], {(part.name, part.text): part for part in parts if part.text}
    while True:
        shared = {
            other: [part for part in theirs if (part.name, part.text) in rest]
            for other, theirs in earlier.items()
        }
        other = max(shared, key=lambda other: len(shared[other]), default="")
        if not shared.get(other):
            break
        pairs = [(rest.pop((theirs.name, theirs.text)), theirs) for theirs in shared[other]]
        if len(pairs) > 2 and shared[other] == earlier[other]:
            changed = ", ".join(mine.shown for mine, theirs in pairs if mine != theirs)
            lines.append(item(f"All of `{other}`'s{', with ' * bool(changed)}{changed}"))
        else:
            names = [f"`{mine.name}`" if mine == theirs else mine.shown for mine, theirs in pairs]
            lines.append(item(f"As for `{other}`", ", ".join(names)))
    earlier[owner] = parts
    bare = [item(names)] if (names := ", ".join(p.shown for p in parts if not p.text)) else []
    return [*(item(part.shown, part.text) for part in rest.values()), *bare, *lines]


def commands(command: click.Command = arena, name: str = "arena") -> dict[str, click.Command]:
    """Each command that does something, by the words that start it."""
    if not isinstance(command, click.Group):
        return {name: command}
    context, found = click.Context(command), {}
    for word in command.list_commands(context):
        if (inner := command.get_command(context, word)) and not inner.hidden:
            found |= commands(inner, f"{name} {word}")
    return dict(sorted(found.items()))


def flags(command: click.Command) -> Iterator[Part]:
    for flag in command.params:
        if isinstance(flag, click.Option) and not flag.hidden:
            usage, described = flag.get_help_record(click.Context(command))
            default = re.search(r"\[default: ([^];]*)", described)
            shown = f"`{usage}` ({default[1]})" if default else f"`{usage}`"
            yield Part(flag.opts[0], shown, sentence((flag.help or "").partition("[default")[0]))


def cli_page() -> Iterator[str]:
    shared = list(flags(click.command()(pass_arena(lambda arena: None))))
    yield "\n## Shared flags\n"
    yield from items("arena", shared, {})
    earlier: dict[str, list[Part]] = {}
    found = commands()
    # `run` goes first, as the others borrow its flags.
    for name, command in ({"arena run": found["arena run"]} | found).items():
        arguments = command.collect_usage_pieces(click.Context(command))[1:]
        yield f"\n## {' '.join([name, *arguments])}\n\n{sentence(command.help)}"
        own = [flag for flag in flags(command) if flag not in shared and flag.name != "--json"]
        yield from ["", *items(name, own, earlier)] if own else []


def components() -> dict[str, dict[str, type]]:
    """The bundled classes, as `{kind: {name: class}}`."""
    installed = Arena()._registry().plugins  # noqa: SLF001
    plugins = [plugin for plugin in installed if plugin.origin()[0] == DISTRIBUTION]
    if broken := [f"{plugin}: {plugin.error}" for plugin in plugins if plugin.error]:
        raise RuntimeError(f"Mend these plugins first: {broken}")
    return {
        kind: dict(sorted(entry for p in plugins for entry in p.provides.get(kind, {}).items()))
        for kind in KINDS
    }


def choices(hint: Any) -> list[str]:
    if typing.get_origin(hint) is typing.Literal:
        return [str(choice) for choice in typing.get_args(hint)]
    return [choice for inner in typing.get_args(hint) for choice in choices(inner)]


def with_default(key: str, option: Option) -> str:
    """An option as `--set` takes it, with its default and then its other choices."""
    if option.default is REQUIRED:
        return f"`{key}` (required)"
    default = jsonable(option.default)
    values = [] if default in (None, "", {}) else default if type(default) is list else [default]
    words = [value if isinstance(value, str) else json.dumps(value) for value in values]
    shown = f"`{key}={','.join(words)}`" if words else f"`{key}`"
    others = [choice for choice in choices(option.hint) if choice not in words]
    return f"{shown} ({code(others)})" if others else shown


def options(cls: type) -> list[Part]:
    helps = _option_help(cls)
    return [
        Part(key, with_default(key, option), sentence(helps.get(key)))
        for key, option in options_of(cls).items()
    ]


def components_page() -> Iterator[str]:
    earlier: dict[str, list[Part]] = {}
    for kind, classes in components().items():
        yield f"\n## {kind.capitalize()}s\n"
        for name, cls in classes.items():
            yield item(f"**`{name}`**", sentence(cls.__doc__))
            yield from (f"  {line}" for line in items(name, options(cls), earlier))


@functools.cache
def public_names() -> dict[str, dict[str, Any]]:
    """`{module: {name: value}}`, with each name under the first module that exports it."""
    points = importlib_metadata.distribution(DISTRIBUTION).entry_points
    bundled = sorted(point.module for point in points.select(group="arena.plugins"))
    found: dict[str, dict[str, Any]] = {}
    for module in map(importlib.import_module, (*CORE, *LIBRARIES, *bundled)):
        earlier = [pair for names in found.values() for pair in names.items()]
        pairs = [(name, getattr(module, name)) for name in getattr(module, "__all__", ())]
        found[module.__name__] = {name: v for name, v in pairs if (name, v) not in earlier}
    return {module: names for module, names in found.items() if names}


def call(name: str, function: Any) -> str:
    """A call with its parameters, where an optional one ends in `=`."""
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return name + str(inspect.Signature(parameters)).replace("=0", "=")


def members(cls: type) -> list[Part]:
    """The public members that a class does not inherit from a public class."""
    public = [value for names in public_names().values() for value in names.values()]
    inherited = {name for base in cls.__mro__[1:] if base in public for name in dir(base)}
    names = []
    for base in (base for base in cls.__mro__ if base.__module__.startswith("arena_")):
        names += [*inspect.get_annotations(base), *vars(base)]
        if "__init__" in vars(base) and not attrs.has(base):
            names += re.findall(r"self\.(\w+)(?:: [^=\n]+)? = ", inspect.getsource(base.__init__))
    helps, parts = _option_help(cls), []
    for name in (n for n in dict.fromkeys(names) if n[0] != "_" and n not in inherited):
        value = getattr(cls, name, None)
        is_method = inspect.isfunction(value) or inspect.ismethod(value)
        has_docstring = is_method or isinstance(value, property | functools.cached_property)
        text = sentence(inspect.getdoc(value) if has_docstring else helps.get(name))
        parts.append(Part(name, f"`{call(name, value) if is_method else name}`", text))
    return parts


def class_entry(name: str, cls: type, earlier: dict[str, list[Part]]) -> Iterator[str]:
    """A class and its members. Those of a plugin's class are only named."""
    is_made_by_users = vars(cls).keys() & {"__init__", "__new__"} and cls is not Run
    given = inspect.signature(cls).parameters if is_made_by_users else {}
    parts = [part for part in members(cls) if part.name not in given]
    if not cls.__module__.startswith("arena_core"):
        parts = [part._replace(text="") for part in parts]
    yield item(f"**`{call(name, cls) if is_made_by_users else name}`**", sentence(cls.__doc__))
    yield from (f"  {line}" for line in items(name, parts, earlier))


def api_page() -> Iterator[str]:
    bundled = {
        cls: f"The {kind} `{name}`."
        for kind, classes in components().items()
        for name, cls in classes.items()
    }
    earlier: dict[str, list[Part]] = {}
    for module, names in public_names().items():
        yield f"\n## {module}\n"
        for name, value in names.items():
            if inspect.isfunction(inspect.unwrap(value)):
                yield item(f"**`{call(name, value)}`**", sentence(value.__doc__))
            elif not isinstance(value, type):
                yield item(f"**`{name}`**", code(choices(value)))
            elif value in bundled:
                yield item(f"**`{name}`**", bundled[value])
            else:
                yield from class_entry(name, value, earlier)


PAGES = {"cli.md": cli_page, "components.md": components_page, "api.md": api_page}


def renewed(path: Path) -> str:
    """The text that a page should have."""
    head = path.read_text(encoding="utf-8").partition(MARKER)[0]
    return head + MARKER + "\n".join(PAGES[path.name]()) + "\n"


if __name__ == "__main__":
    for page in map(Path(__file__).with_name, PAGES):
        page.write_text(renewed(page), encoding="utf-8")
