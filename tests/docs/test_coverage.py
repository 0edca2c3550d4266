"""The reference is what the code gives today, and leaves nothing out."""

import importlib
import importlib.util
import re
import sys

import attrs
import click
import importlib_metadata
import pytest

from arena_core import Defender, Run, Seed
from arena_core._cli.main import arena
from arena_core._settings.config import Config
from arena_core._settings.options import options_of


@pytest.fixture(scope="module")
def reference(repository):
    spec = importlib.util.spec_from_file_location("reference", repository / "docs/reference.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def entries(page, start):
    """`{name: its lines}`, where `start` matches the first line of each entry up to its name."""
    found = re.findall(rf"(?ms)^({start}.*?)(?=^{start}|^#|\Z)", page.text)
    return {groups[1].strip(): groups[0] for groups in found}


def named_in(name, found):
    """The words that an entry shows as code, with those of any whose parts it takes whole."""
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", found[name]))))
    lenders = re.findall(r"All of `([^`]+)`'s", found[name])
    return words.union(*(named_in(lender, found) for lender in lenders))


@pytest.mark.parametrize("name", ["cli.md", "components.md", "api.md"])
def test_a_page_of_the_reference_is_up_to_date(reference, manual, name):
    assert manual[name].text == reference.renewed(manual[name].path), "Run `make docs`."


def test_every_flag_is_under_its_command(manual, commands):
    found = entries(manual["cli.md"], r"## (arena[a-z -]*|Shared flags)")
    shared = named_in("Shared flags", found) | {"--json"}
    for words, command in commands.items():
        if not isinstance(command, click.Group):
            flags = {flag for each in command.params for flag in each.opts if flag[0] == "-"}
            assert flags - shared <= named_in(" ".join(["arena", *words]), found), words


def test_every_option_is_under_its_class(manual, classes):
    found = entries(manual["components.md"], r"- \*\*`(\w+)")
    assert found.keys() == classes.keys()
    for name, cls in classes.items():
        assert options_of(cls).keys() <= named_in(name, found), name


def test_every_public_name_has_an_entry_with_its_members(repository, manual, classes):
    points = importlib_metadata.distribution("red-team-arena").entry_points
    modules = ["arena_core", "arena_core.hookspecs", "arena_core.stats", "arena_core.testing"]
    modules += [point.module for point in points.select(group="arena.plugins")]
    # A package may be public and have no entry point.
    modules += [path.parent.name for path in repository.glob("plugins/*/__init__.py")]
    public = {
        name: getattr(module, name)
        for module in map(importlib.import_module, modules)
        for name in getattr(module, "__all__", ())
    }
    found = entries(manual["api.md"], r"- \*\*`(\w+)")
    assert found.keys() == public.keys()
    for name, cls in public.items():
        if isinstance(cls, type) and cls not in classes.values():
            bases = [
                base
                for base in cls.__mro__[1:]
                if base in public.values() or base.__module__ in sys.stdlib_module_names
            ]
            own = set(dir(cls)).difference(*map(dir, bases))
            assert {member for member in own if member[0] != "_"} <= named_in(name, found), name


def test_every_command_class_option_and_function_says_what_it_is(reference, classes):
    silent = [name for name, command in reference.commands().items() if not command.help]
    silent += [name for name, cls in classes.items() if not cls.__doc__]
    for name, cls in classes.items():
        silent += [f"{name}.{part.name}" for part in reference.options(cls) if not part.text]
    for names in reference.public_names().values():
        silent += [
            name for name, value in names.items() if not (value.__doc__ or reference.choices(value))
        ]
    assert silent == []


def test_every_setting_is_a_flag_of_run(commands):
    flags = {flag for param in commands["run",].params for flag in param.opts}
    keys = {flag.removeprefix("--").replace("-", "_") for flag in flags} | {"plugins"}
    assert options_of(Config).keys() <= keys


def test_a_new_member_outdates_the_page_even_if_another_class_has_its_name(
    reference, manual, monkeypatch
):
    def rates(self, *by, within=None):
        """How often. The rest is left to `help`."""

    assert hasattr(Run, "rates")
    before = reference.renewed(manual["api.md"].path).splitlines()
    monkeypatch.setattr(Seed, "rates", rates, raising=False)
    after = reference.renewed(manual["api.md"].path).splitlines()
    [added] = set(after) - set(before)
    assert added == "  - `rates(*by, within=)`: How often."
    assert after[after.index(added) - 1].startswith("- **`Seed(id, text, category=,")


def test_a_new_flag_outdates_the_page(reference, manual, monkeypatch):
    command = arena.get_command(click.Context(arena), "runs")
    flag = click.Option(["--last"], metavar="N", help="Only <N>. More.  [default: 5]")
    monkeypatch.setattr(command, "params", [*command.params, flag])
    assert "- `--last N` (5): Only \\<N>.\n" in reference.renewed(manual["cli.md"].path)


def test_shared_options_are_explained_once_and_keep_their_own_defaults(reference):
    @attrs.define
    class First(Defender):
        size: int = attrs.field(default=1, metadata={"help": "The size."})
        mode: str = attrs.field(default="", metadata={"help": "The mode."})

    @attrs.define
    class Second(Defender):
        size: int = attrs.field(default=2, metadata={"help": "The size."})
        mode: str = attrs.field(default="", metadata={"help": "Something else."})

    earlier = {}
    first, second = (
        reference.items(c.__name__, reference.options(c), earlier) for c in (First, Second)
    )
    assert first == ["- `size=1`: The size.", "- `mode`: The mode."]
    assert second == ["- `mode`: Something else.", "- As for `First`: `size=2`"]
