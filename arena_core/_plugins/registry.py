"""The installed plugins, loaded one by one, and the names that they provide."""

import functools
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import importlib_metadata

from arena_core._model.agents import Component
from arena_core._model.errors import InputError, describe, did_you_mean
from arena_core._plugins.components import KINDS, kind_of
from arena_core._plugins.manager import Manager
from arena_core._plugins.plugin import DISTRIBUTION, Plugin

GROUP = "arena.plugins"
Claims = list[tuple[Plugin, Any]]
# A name that a later release bundles may be one that a user's plugin already has, and then it
# gives way. These were there from the start, so to claim one is a conflict.
_FIRST_NAMES = """
    adaptive ailuminate base64 builtin category charts check-judge compare dashboard dask direct
    export false_positives feedback_mutator file framing_heuristic hf_classifier homoglyph html http
    keyword_baseline leaderboard leetspeak new ollama_attacker ollama_chat ollama_guard ollama_judge
    openai_attacker openai_chat openai_guard openai_judge openai_moderation pipeline power python
    quality ratings refusal rejudge rerun results rounds seeds simplesafetytests spacing summary
    tables template template_dan template_escalating template_hypothetical template_random
    template_roleplay template_system timing transferability xstest
""".split()  # noqa: SIM905


class Registry:
    """Entry points, then plugin files, then classes handed over in process."""

    def __init__(
        self,
        files: Iterable[Path] = (),
        disable: Iterable[str] = (),
        classes: Mapping[str, type[Component]] | None = None,
    ) -> None:
        self.plugins: list[Plugin] = []
        self.classes: dict[str, Claims] = {}
        self.commands: dict[str, Claims] = {}
        self._disable = set(disable)
        self._manager = Manager()
        points = importlib_metadata.entry_points(group=GROUP)
        for point in sorted(points, key=lambda point: (point.name, point.value)):
            self._add(Plugin(point.name, point.dist), point.load)
        for file in files:
            self._add(Plugin(_existing(file).name, file), functools.partial(_import_file, file))
        self._manager.apply_wrappers()
        for plugin in self.plugins:
            if plugin.error and isinstance(plugin.source, Path):
                raise InputError(
                    f"the plugin file {plugin.source} cannot be loaded: {plugin.error}"
                )
            for kind, provided in plugin.provides.items():
                for name, value in provided.items():
                    _claim(
                        self.commands if kind == "command" else self.classes, name, plugin, value
                    )
        if classes:
            self._add_classes(classes)

    def names(self, kind: str | None = None) -> list[str]:
        base = KINDS[kind] if kind else Component
        claimed = self.classes.items()
        return [name for name, claims in claimed if any(issubclass(c, base) for _, c in claims)]

    def find(self, name: str, kind: str | None = None, *, also: Iterable[str] = ()) -> type[Any]:
        """The class with this name. `also` are further names that the user may have meant."""
        if name not in self.classes:
            message = f"no {kind or 'plugin class'} is named {name!r}."
            message += did_you_mean(name, [*self.names(kind), *also])
            raise InputError(f"{message}{self.absences()} See `arena plugins`.")
        cls: type[Any] = only_claim(name, self.classes[name])
        if kind and not issubclass(cls, KINDS[kind]):
            raise InputError(
                f"{name!r} is among the {kind_of(cls)}s, not the {kind}s. See `arena plugins`."
            )
        return cls

    def absences(self) -> str:
        """Sentences on the plugins that are not loaded, each with a leading space."""
        text = ""
        for state, words in (("broken", "failed to load"), ("disabled", "switched off")):
            if absent := [plugin.name for plugin in self.plugins if plugin.state == state]:
                text += f" Plugins {words}: {', '.join(absent)}."
        return text

    def ask(self, hook: str, **arguments: object) -> object:
        """Put a hook's question to the plugins. Raises `InputError` if one of them fails."""
        return self._manager.ask(hook, **arguments)

    def is_bundled(self, name: str) -> bool:
        return all(plugin.is_bundled for plugin, _ in self.classes[name])

    def check_disabled(self, names: Iterable[str]) -> None:
        known = {word for plugin in self.plugins for word in (plugin.name, plugin.origin()[0])}
        for name in sorted(set(names) - known):
            raise InputError(
                f"no plugin is named {name!r}, so it cannot be switched off."
                f"{did_you_mean(name, known)} See `arena plugins`."
            )

    def versions(self, names: Iterable[str]) -> dict[str, str]:
        """The version of the core, and of each distribution or file behind these names."""
        found = dict(self.classes[name][0][0].origin() for name in names)
        found.pop("in process", None)
        return {DISTRIBUTION: importlib_metadata.version(DISTRIBUTION), **found}

    def _add(self, plugin: Plugin, load: Callable[[], object]) -> None:
        twins = [p for p in self.plugins if p.name == plugin.name and p.state == "ok"]
        twins = [twin for twin in twins if not (twin.is_bundled or plugin.is_bundled)]
        self.plugins.append(plugin)
        if self._disable and self._disable & {plugin.name, plugin.origin()[0]}:
            plugin.state = "disabled"
        elif twins:
            plugin.fail(f"its name is taken by the plugin {twins[0]}. Rename one.")
        else:
            try:
                module = load()
                # A plugin that was split off from another is still switched off with it.
                if getattr(module, "PART_OF", None) in self._disable:
                    plugin.state = "disabled"
                else:
                    self._manager.add(plugin, module)
            except (Exception, SystemExit) as error:
                plugin.fail(describe(error))

    def _add_classes(self, classes: Mapping[str, type[Component]]) -> None:
        self.plugins.append(plugin := Plugin("classes", None))
        for name, cls in classes.items():
            if not (isinstance(cls, type) and issubclass(cls, tuple(KINDS.values()))):
                raise InputError(
                    f"classes: {name!r} must be a class, such as a subclass of Defender."
                )
            _claim(self.classes, name, plugin, cls)


def _claim(table: dict[str, Claims], name: str, plugin: Plugin, value: Any) -> None:
    claims = [*table.get(name, ()), (plugin, value)]
    if len(claims) > 1 and name not in _FIRST_NAMES:
        claims = [claim for claim in claims if not claim[0].is_bundled] or claims
    table[name] = claims


def _existing(file: Path) -> Path:
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name its .py file, or `pip install` it.")
    if not file.is_file():
        raise InputError(f"the plugin file {file} does not exist. Check the path.")
    return file


def only_claim(name: str, claims: Claims) -> Any:
    if len(claims) > 1:
        raise InputError(
            f"the name {name!r} is claimed by the plugins "
            f"{' and '.join(str(plugin) for plugin, _ in claims)}. "
            "Switch one off with --disable PLUGIN, or uninstall it."
        )
    return claims[0][1]


def _import_file(file: Path) -> types.ModuleType:
    """Compiled from source, so that an edit is never hidden by cached bytecode."""
    module = types.ModuleType(f"arena_file_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module
