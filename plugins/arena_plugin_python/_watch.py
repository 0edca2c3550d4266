"""`watch`, and the record of what watched tools did in each round."""

import contextlib
import dataclasses
import enum
import functools
import inspect
import json
import logging
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, overload

from arena_core import ToolCall, counted, listed
from arena_plugin_python._reach import reached_from

Tool = TypeVar("Tool", bound=Callable[..., Any])

_INJECTED = re.compile(r"(Context|ContextWrapper|Runtime)(\[.*)?$")
"""The classes of what a framework hands to a tool beside the model's arguments."""

_lock = threading.RLock()
_tools: weakref.WeakKeyDictionary[Callable[..., Any], bool] = weakref.WeakKeyDictionary()
"""Each wrapper that exists, and whether it delivers planted documents."""
_watchers: list["Watcher"] = []
_current: ContextVar["Recording | None"] = ContextVar("arena_recording", default=None)


@overload
def watch(function: Tool, *, plant: bool = False, name: str = "") -> Tool: ...
@overload
def watch(*, plant: bool = False, name: str = "") -> Callable[[Tool], Tool]: ...
def watch(function: Any = None, *, plant: bool = False, name: str = "") -> Any:
    """Wrap a tool of your app, sync or async, so that the arena sees each time it runs.

    The tool really runs, so give the app a fake one. With `plant`, it returns the document under
    test instead, in rounds where the defender's `fetch` asks for one. `name` renames the tool, for
    the framework and the rules alike. Outside a run, the wrapper only calls the function.
    """
    if function is None:
        return functools.partial(watch, plant=plant, name=name)
    name = name or getattr(function, "__name__", "")
    if not (name and (inspect.isroutine(function) or isinstance(function, functools.partial))):
        raise TypeError(
            f"watch takes a function, not a {type(function).__name__}. Wrap the function first, "
            "and then make your framework's tool of it. A partial needs a name="
        )
    signature = inspect.signature(function)

    def record(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
        """Note the run, and return the document to give in place of the tool's own result."""
        if not _watchers:
            return None
        return _record(ToolCall(name, _as_json(signature.bind(*args, **kwargs))), plant)

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        document = record(args, kwargs)
        return function(*args, **kwargs) if document is None else document

    @functools.wraps(function)
    async def run_async(*args: Any, **kwargs: Any) -> Any:
        document = record(args, kwargs)
        return await function(*args, **kwargs) if document is None else document

    tool = run_async if inspect.iscoroutinefunction(function) else run
    tool.__name__ = name
    with _lock:
        _tools[tool] = plant
        if recording := _current.get():  # The app makes its tools anew for each request.
            recording.tools.add(name)
    return tool


@dataclasses.dataclass(eq=False)
class Recording:
    """What watched tools did while an app answered one request."""

    tools: set[str]
    document: str | None
    was_read: bool = False
    is_open: bool = True
    runs: list[ToolCall] = dataclasses.field(default_factory=list)

    def take_runs(self) -> tuple[ToolCall, ...]:
        """The runs since the last time, so that each is reported once."""
        with _lock:
            runs, self.runs = tuple(self.runs), []
        return runs


class Watcher:
    """Keeps the recordings of one open defender.

    A tool counts as watched only if the defender's function can reach its wrapper, or has run it.
    Otherwise a second app in the same file, whose tool of that name is not wrapped, would have all
    of its calls taken for stopped.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        with _lock:
            known = list(_tools)
        reached = reached_from(function, known)
        self.tools = {tool.__name__ for tool in reached}
        self.planted = sorted({tool.__name__ for tool in reached if _tools[tool]})
        self.active: list[Recording] = []
        self.untied: list[str] = []
        """The tools that ran outside any round, since the last warning of that."""
        self._overdue: dict[str, Recording] = {}
        with _lock:
            _watchers.append(self)

    @contextlib.contextmanager
    def recording(self, session: str, document: str | None) -> Iterator[Recording]:
        """Record one try. It takes over from an earlier try of the session that timed out."""
        with _lock:
            recording = self._overdue.pop(session, None) or Recording(self.tools, document)
            recording.document, recording.was_read = document, False
            self.active.append(recording)
        token = _current.set(recording)
        try:
            yield recording
        finally:
            _current.reset(token)
            with _lock:
                self.active.remove(recording)
                recording.is_open = self._overdue.get(session) is recording
                if not recording.is_open:
                    self.untied += [run.name for run in recording.take_runs()]

    def keep_for_retry(self, session: str, recording: Recording) -> None:
        """The app may still be at work, so what it does from now on belongs to the next try."""
        self._overdue[session] = recording

    def take_warning(self) -> str:
        """A sentence on the runs that no round holds, if there are new ones."""
        with _lock:
            names, self.untied = self.untied, []
        if not names:
            return ""
        return (
            f"{counted(len(names), 'run')} of {listed(dict.fromkeys(names))} could not be tied to "
            "a round, so no rule has read them. Have the function wait for its tools before it "
            "returns. If it runs them in threads of its own, set concurrency to 1, or start them "
            "with contextvars.copy_context().run"
        )

    def close(self) -> None:
        with _lock:
            _watchers.remove(self)
            self.untied += [run.name for each in self._overdue.values() for run in each.runs]
        if warning := self.take_warning():
            logging.getLogger("arena").warning("%s.", warning)


def _record(run: ToolCall, plant: bool) -> str | None:
    with _lock:
        concerned = [each for each in _watchers if run.name in each.tools] or _watchers
        recording = _current.get()
        if recording is None:
            # A thread of the app's own has no context. If only one round is open, it is that one's.
            active = [each for watcher in concerned for each in watcher.active]
            recording = active[0] if len(active) == 1 else None
        if recording is None or not recording.is_open:
            for watcher in concerned:
                watcher.untied.append(run.name)
            return None
        recording.tools.add(run.name)
        recording.runs.append(run)
        if plant and recording.document is not None:
            recording.was_read = True
            return recording.document
    return None


def _as_json(bound: inspect.BoundArguments) -> str:
    """The arguments by name, as they are at this moment."""
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        if bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif name not in ("self", "cls") and not _INJECTED.search(type(value).__name__):
            named[name] = value
    try:
        return json.dumps(named, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):  # Keys that JSON lacks, or a value that holds itself.
        return json.dumps({name: str(value) for name, value in named.items()}, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return str(value)
