"""From a name in the config to a checked description, and from that to an instance."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from arena_core._model.agents import Agent, Limits
from arena_core._model.errors import InputError, describe, did_you_mean
from arena_core._model.secrets import URL_WITH_PASSWORD, is_secret
from arena_core._plugins.components import kind_of
from arena_core._plugins.registry import Registry
from arena_core._settings.config import FromFile
from arena_core._settings.options import (
    REQUIRED,
    Context,
    Option,
    convert,
    expected,
    jsonable,
    options_of,
)
from arena_core._settings.targets import named_target

LIMIT_KEYS = {"concurrency": int, "timeout": float, "rpm": float}
PRICE_KEYS = {"price_per_call": float, "price_per_million_tokens": float}
ENGINE_KEYS = {**LIMIT_KEYS, **PRICE_KEYS, "cache": str}
"""The options of every agent. A class may have a price or a `cache` of its own, which wins."""
DEFAULT_TIMEOUT = 300.0


class Spec(NamedTuple):
    """A named component as a run stores it. `given` is what differs from the class's defaults.

    `engine` holds the options that are the engine's: limits, prices and the cache's label.
    """

    kind: str
    use: str
    given: dict[str, Any]
    defaults: dict[str, Any]
    engine: dict[str, Any]
    files: list[Path]

    def table(self) -> dict[str, Any]:
        return {"use": self.use, **self.defaults, **self.given, **self.engine}


class Assembly(NamedTuple):
    """An instance, with the agents that its options name."""

    name: str
    instance: Any
    parts: list["Assembly"]
    engine_options: Mapping[str, Any]

    @property
    def own_limits(self) -> dict[str, Any]:
        return {key: value for key, value in self.engine_options.items() if key in LIMIT_KEYS}

    def walk(self) -> Iterator["Assembly"]:
        """Parts first, as they must be open before the whole."""
        for part in self.parts:
            yield from part.walk()
        yield self


class Catalog:
    """Resolves names against the user's options. `specs` gathers all that it has resolved."""

    def __init__(
        self,
        registry: Registry,
        options: Mapping[str, Mapping[str, Any]],
        concurrency: int = 8,
        find_run: Callable[[str], str] = str,
    ) -> None:
        self.registry = registry
        self.options = dict(options)
        self.specs: dict[str, Spec] = {}
        self.targets: dict[str, dict[str, Any]] = {}
        """The options that each target, such as a function or a URL, gave to its defender."""
        self._concurrency = concurrency
        self._find_run = find_run
        self._resolving: list[str] = []

    def use_of(self, name: str) -> str:
        use = self.options.get(name, {}).get("use", name)
        return str(use.value if isinstance(use, FromFile) else use)

    def name_of(self, defender: str) -> str:
        """A defender's name. One that is given as a function or a URL gets a table of options."""
        name, table = named_target(defender, self.options, self.registry)
        if table:
            self.targets[name] = table
            self.options[name] = {**self.options.get(name, {}), **table}
        return name

    def names(self, kind: str) -> list[str]:
        """The installed names of a kind, but for any that the user gave to something else."""
        installed = self.registry.names(kind)
        others = set(self.registry.classes) - set(installed)
        return [name for name in installed if self.use_of(name) not in others]

    def check_tables(self) -> None:
        """A misspelt table or key would change nothing, in silence, so each one is checked."""
        complete = all(plugin.state == "ok" for plugin in self.registry.plugins)
        for name, table in list(self.options.items()):
            in_file = all(isinstance(value, FromFile) for value in table.values())
            if complete or not in_file or self.use_of(name) in self.registry.classes:
                self._class_and_options(name, None)

    def given_options(self, name: str) -> dict[str, Any]:
        _, options = self._class_and_options(name, None)
        given = {key: v for key, v in self.options.get(name, {}).items() if key in options}
        return {
            key: self._converted(name, key, v, options[key].hint, Context())
            for key, v in given.items()
        }

    def resolve(self, name: str, kind: str | None) -> Spec:
        cls, options = self._class_and_options(name, kind)
        if name in self.specs:
            return self.specs[name]
        if name in self._resolving:
            circle = " -> ".join([*self._resolving, name])
            raise InputError(f"{name!r} contains itself ({circle}). Name another agent.")
        self._resolving.append(name)
        try:
            spec = self.specs[name] = self._describe(name, cls, options)
        finally:
            self._resolving.pop()
        return spec

    def build(self, name: str, kind: str | None) -> Assembly:
        spec = self.resolve(name, kind)
        cls = self.registry.find(spec.use)
        parts: list[Assembly] = []

        def build_part(part: str, kind: str) -> Any:
            parts.append(self.build(part, kind))
            return parts[-1].instance

        options, context = options_of(cls), Context(agent=build_part)
        values = {key: convert(v, options[key].hint, context) for key, v in spec.given.items()}
        try:
            instance = cls(**values)
        except (Exception, SystemExit) as error:
            # An attrs validator adds the field and the value to its message, as further arguments.
            cause = error.args[0] if type(error) is ValueError and error.args else describe(error)
            raise InputError(
                f"{name}: {str(cause).rstrip('.')}. See `arena show {spec.use}`."
            ) from error
        assembly = Assembly(name, instance, parts, spec.engine)
        if isinstance(instance, Agent):
            object.__setattr__(instance, "limits", self._limits(assembly))
        return assembly

    def _class_and_options(self, name: str, kind: str | None) -> tuple[type, dict[str, Option]]:
        table = self.options.get(name, {})
        entry = next((value for value in table.values() if isinstance(value, FromFile)), None)
        try:
            others = set(self.options) - {name}
            wanted = entry.kind if entry else None if table else kind
            self.registry.find(self.use_of(name), wanted, also=others)
        except InputError as error:
            place = f"{entry.file}, [{entry.kind}s.{name}]" if entry else f"--set {name}"
            if not table or table.get("use") == name:
                raise
            known = "use" in table or name in self.registry.classes
            advice = "" if known else ' A name of your own needs `use = "..."`.'
            raise InputError(f"{place}: {error}{advice}") from None
        cls = self.registry.find(self.use_of(name), kind)
        try:
            options = options_of(cls)
        except Exception as error:
            raise InputError(f"{name}: its options cannot be read: {describe(error)}") from error
        engine_keys = ["use", *(ENGINE_KEYS if issubclass(cls, Agent) else ())]
        if clash := set(options) & set(engine_keys) & {"use", *LIMIT_KEYS}:
            raise InputError(
                f"{cls.__name__} has a field {clash.pop()!r}, a name that belongs to the engine. "
                "Rename it; an agent finds its limits in `self.limits`."
            )
        for key in table:
            if key not in options and key not in engine_keys:
                raise InputError(
                    f"{name} has no option {key!r}.{did_you_mean(key, [*options, *engine_keys])} "
                    f"See `arena show {self.use_of(name)}`."
                )
        return cls, options

    def _describe(self, name: str, cls: type, options: dict[str, Option]) -> Spec:
        defaults = {
            key: jsonable(o.default) for key, o in options.items() if o.default is not REQUIRED
        }
        spec = Spec(kind_of(cls), self.use_of(name), {}, defaults, {}, [])

        def resolve_part(part: str, kind: str) -> str:
            part = self.name_of(part) if kind == "defender" else part
            self.resolve(part, kind)
            return part

        for key, entry in self.options.get(name, {}).items():
            value = entry.value if isinstance(entry, FromFile) else entry
            default = defaults.get(key, REQUIRED)
            if key == "use" or (type(value) is type(default) and value == default):
                continue
            if re.search(URL_WITH_PASSWORD, str(value)):
                raise InputError(
                    f"{name}.{key} holds a password, and options are stored with the run. "
                    f"Put it in an environment variable; see `arena show {spec.use}`."
                )
            hint = options[key].hint if key in options else ENGINE_KEYS[key]
            context = Context(Path(), resolve_part, self._find_run, spec.files.append)
            converted = jsonable(self._converted(name, key, entry, hint, context))
            if key in options:
                spec.given[key] = converted
            elif key != "cache" or converted:  # An empty label switches the cache off.
                spec.engine[key] = _in_range(f"{name}.{key}", key, converted)
        for key in options.keys() - defaults.keys() - spec.given.keys():
            raise InputError(
                f"{name} needs the option {key!r}. Give it with --set {name}.{key}=VALUE; "
                f"see `arena show {spec.use}`."
            )
        return spec

    def _converted(self, name: str, key: str, value: Any, hint: Any, context: Context) -> Any:
        if isinstance(value, FromFile):
            value, context = value.value, context._replace(folder=value.file.parent)
        try:
            return convert(value, hint, context)
        except ValueError:
            shown = "" if _may_hold_key(key, str(value), hint) else f", not {value!r}"
            raise InputError(
                f"{name}.{key} must be {expected(hint)}{shown}. "
                f"See `arena show {self.use_of(name)}`."
            ) from None

    def _limits(self, assembly: Assembly) -> Limits:
        """Its own limits, else the strictest of its class's and its parts', else the defaults."""
        agent, limits = assembly.instance, assembly.own_limits
        inherited = [type(agent).limits]
        for part in (part for whole in assembly.parts for part in whole.walk()):
            inherited += [attrs.evolve(type(part.instance).limits, **part.own_limits)]
        for key in LIMIT_KEYS.keys() - limits.keys():
            stated = [value for each in inherited if (value := getattr(each, key))]
            limits[key] = (sum if key == "timeout" else min)(stated) if stated else None
        limits["concurrency"] = limits["concurrency"] or (self._concurrency if agent.remote else 1)
        limits["timeout"] = limits["timeout"] or (DEFAULT_TIMEOUT if agent.remote else None)
        return Limits(**limits)


def _may_hold_key(key: str, text: str, hint: Any) -> bool:
    is_table = "table" in expected(hint) or "{" in text
    return is_table or is_secret(key, text) or is_secret(text.partition(":")[0])


def _in_range(place: str, key: str, value: Any) -> Any:
    if key in LIMIT_KEYS and not 0 < value <= (4096 if key == "concurrency" else 1e9):
        raise InputError(f"{place} must be above 0 (concurrency: up to 4,096).")
    if key in PRICE_KEYS and value < 0:
        raise InputError(f"{place} must be 0 or more.")
    return value
