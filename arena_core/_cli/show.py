"""`arena show`."""

import ast
import contextlib
import inspect
import itertools
import json
import sys
import textwrap

import attrs
import click

from arena_core._cli.flags import pass_arena
from arena_core._cli.terminal import print_json
from arena_core._model.agents import Agent
from arena_core._model.text import printable
from arena_core._plugins.components import kind_of
from arena_core._session.arena import Arena
from arena_core._settings.options import REQUIRED, expected, jsonable, options_of


@click.command("show")
@click.argument("name")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
@pass_arena
def command(arena: Arena, name: str, as_json: bool) -> None:
    """Describe an agent, experiment, bank or writer, and its options."""
    catalog = arena._catalog()
    use = catalog.use_of(name)
    cls = catalog.registry.find(use, also=catalog.options)
    plugin = catalog.registry.classes[use][0][0]
    helps = _option_help(cls)
    options = [
        {
            "name": key,
            "type": expected(option.hint),
            "required": option.default is REQUIRED,
            "default": None if option.default is REQUIRED else jsonable(option.default),
            "help": helps.get(key, ""),
        }
        for key, option in options_of(cls).items()
    ]
    kind, description = kind_of(cls), inspect.cleandoc(cls.__doc__ or "")
    if as_json:
        about = {"name": name, "use": use, "kind": kind, "plugin": plugin.name}
        print_json(about | {"description": description, "options": options})
        return
    lines = [f"{use}: {kind}, from the plugin {plugin}", "", description, ""]
    lines.append(
        f"Options (--set {name}.KEY=VALUE):" if options else "It has no options of its own."
    )
    for option in options:
        default = "required" if option["required"] else f"default {json.dumps(option['default'])}"
        default = "optional" if default == "default null" else default
        lines.append(f"  {option['name']} ({option['type']}; {default})")
        lines += textwrap.wrap(
            str(option["help"]), 94, initial_indent=" " * 6, subsequent_indent=" " * 6
        )
    if issubclass(cls, Agent):
        lines += [
            "",
            "Like every agent, it also takes concurrency, timeout (seconds) and rpm; cache (a",
            "label for the version behind it); price_per_call and price_per_million_tokens.",
        ]
    click.echo(printable("\n".join(lines), keep="\n"))


def _option_help(cls: type) -> dict[str, str]:
    """The string under each field in the source, or its `metadata={"help": ...}`."""
    helps = {}
    for base in reversed(cls.__mro__):
        # Found by name, because attrs replaces a class with a copy that `inspect` can lose.
        with contextlib.suppress(OSError, TypeError, KeyError, SyntaxError):
            for node in ast.walk(ast.parse(inspect.getsource(sys.modules[base.__module__]))):
                if isinstance(node, ast.ClassDef) and node.name == base.__name__:
                    for field, after in itertools.pairwise(node.body):
                        match field, after:
                            case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                                helps[key] = " ".join(text.split())
    for each in attrs.fields(cls) if attrs.has(cls) else ():
        if "help" in each.metadata:
            helps[each.alias] = each.metadata["help"]
    return helps
