"""Calling the plugins' hooks through pluggy, so that a fault is laid at one plugin's door."""

import inspect
from collections.abc import Mapping
from typing import Any

import click
import pluggy

from arena_core._model.errors import InputError, describe, did_you_mean
from arena_core._plugins import hooks
from arena_core._plugins.components import KINDS
from arena_core._plugins.plugin import Plugin

CORE_COMMANDS = ("run", "replay", "runs", "plugins", "show", "try")
_HOOKS = {f"arena_{kind}s": kind for kind in (*KINDS, "command") if kind not in ("writer", "bank")}
_HOOKS |= {"arena_artifact_writers": "writer", "arena_seed_banks": "bank"}
_QUESTIONS = ("arena_target", "arena_summary")
_RESERVED = ("all", "none", "local")


class Manager:
    def __init__(self) -> None:
        self._pluggy = pluggy.PluginManager("arena")
        self._pluggy.add_hookspecs(hooks)
        self._plugins: dict[str, Plugin] = {}

    def add(self, plugin: Plugin, module: object) -> None:
        """Register a module and call its plain hooks. Raises where it is faulty."""
        name = str(len(self._plugins))
        self._plugins[name] = plugin
        self._pluggy.register(module, name)
        callers = self._pluggy.get_hookcallers(module) or []
        for hook in (*_HOOKS, *_QUESTIONS):
            is_marked = any(caller.name == hook for caller in callers)
            if callable(getattr(module, hook, None)) and not is_marked:
                raise InputError(f"{hook} is not marked as a hook. Put @hookimpl above it.")
        wraps = False
        for caller in (each for each in callers if each.name not in _QUESTIONS):
            if caller.name not in _HOOKS:
                hint = did_you_mean(caller.name, (*_HOOKS, *_QUESTIONS))
                raise InputError(f"there is no hook {caller.name!r}.{hint}")
            for impl in (each for each in caller.get_hookimpls() if each.plugin is module):
                if _is_wrapper(impl):
                    wraps = True
                elif (answer := impl.function()) is not None:
                    provided = plugin.provides.setdefault(_HOOKS[caller.name], {})
                    provided |= _checked(caller.name, answer)
        if not (plugin.provides or wraps or any(each.name in _QUESTIONS for each in callers)):
            raise InputError("it provides nothing. Mark a hook with @hookimpl, and return a dict.")

    def ask(self, hook: str, **arguments: object) -> object:
        """The first answer that a working plugin gives, or None."""
        broken = [self._pluggy.get_plugin(n) for n, p in self._plugins.items() if p.state != "ok"]
        try:
            return self._pluggy.subset_hook_caller(hook, list(filter(None, broken)))(**arguments)
        except (InputError, BrokenPipeError):
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"a plugin's {hook} failed: {describe(error)}") from error

    def apply_wrappers(self) -> None:
        """Each wrapper, from the innermost, gets the others' results. One that fails is skipped."""
        for hook in _HOOKS:
            for impl in filter(_is_wrapper, getattr(self._pluggy.hook, hook).get_hookimpls()):
                plugin = self._plugins[impl.plugin_name]
                try:
                    if plugin.state == "ok":
                        self._wrap(hook, impl, plugin)
                except (Exception, SystemExit) as error:
                    plugin.fail(describe(error))

    def _wrap(self, hook: str, wrapper: pluggy.HookImpl, owner: Plugin) -> None:
        """What a wrapper takes out is gone, and what it adds or replaces is its own."""
        kind = _HOOKS[hook]
        before = [p.provides[kind] for p in self._plugins.values() if kind in p.provides]
        others = self._pluggy.get_plugins() - {wrapper.plugin}
        answers = self._pluggy.subset_hook_caller(hook, others).call_extra(
            [lambda table=table: dict(table) for table in before],
            {},
        )
        after = [entry for answer in answers for entry in _checked(hook, answer).items()]
        added = {name: v for name, v in after if all(t.get(name) is not v for t in before)}
        for table in before:
            for name in [name for name, value in table.items() if (name, value) not in after]:
                del table[name]
        if added:
            owner.provides[kind] = {**owner.provides.get(kind, {}), **added}


def _is_wrapper(impl: pluggy.HookImpl) -> bool:
    return bool(impl.wrapper or impl.hookwrapper)


def _checked(hook: str, answer: object) -> dict[str, Any]:
    kind = _HOOKS[hook]
    if not isinstance(answer, Mapping):
        raise InputError(f"{hook} must return {{name: class}}, not {type(answer).__name__}.")
    for name, value in answer.items():
        taken = CORE_COMMANDS if kind == "command" else _RESERVED
        if not isinstance(name, str) or not name or name in taken or set(name) & set(",.="):
            raise InputError(
                f"{hook}: the name {name!r} is reserved, or holds , . or =. Rename it."
            )
        if kind == "command":
            if not isinstance(value, click.Command):
                raise InputError(f"{hook}: {name!r} must be a click command.")
        elif not (isinstance(value, type) and issubclass(value, KINDS[kind])):
            raise InputError(f"{hook}: {name!r} must be a subclass of {KINDS[kind].__name__}.")
        elif inspect.isabstract(value):
            missing = ", ".join(sorted(vars(value)["__abstractmethods__"]))
            raise InputError(f"{hook}: {value.__name__} must define {missing}.")
    return dict(answer)
