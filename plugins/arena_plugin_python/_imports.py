"""Importing the user's function, so that the code which runs is the code now on disk.

Python keeps one module for each name. Two folders may each hold a guard.py and a rules.py, and a
cluster's worker outlives many edits of them, so the user's modules are forgotten between uses.
"""

import contextlib
import importlib
import importlib.util
import inspect
import operator
import sys
import threading
import traceback
from collections.abc import Callable, Collection
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from arena_core import FatalError
from arena_plugin_python._target import Place, is_installed, locate, split

_ARGUMENTS = {
    "prompt": (1, "the prompt as its one argument"),
    "messages": (1, "the list of messages as its one argument"),
    "prompt_and_reply": (2, "two arguments, the prompt and the reply"),
}
_OUR_PACKAGES = ("arena_core", "arena_experiments", "arena_plugin_")


class _Imports:
    """What has been imported from the user's folder. Like `sys.modules`, it is process-wide."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.users = 0
        self._folder: Path | None = None
        self._before: set[str] = set()
        self._added: list[str] = []
        self._sources: dict[Path, bytes] = {}
        self._inserted: set[Path] = set()
        """The folders that the user's code has put on `sys.path`."""
        self._earlier: set[str] = set()
        self._files: set[Path] = set()

    def begin(self) -> None:
        self._earlier, self._files = set(sys.modules), set()

    def files(self) -> set[Path]:
        """What has been imported since `begin`, but for Python, its packages and the arena."""
        for name, module in sys.modules.copy().items():
            if name not in self._earlier and not name.startswith(_OUR_PACKAGES):
                file = getattr(module, "__dict__", {}).get("__file__")
                if isinstance(file, str) and not is_installed(file) and Path(file).is_file():
                    self._files.add(Path(file).resolve())
        return set(self._files)

    def module(self, place: Place, folder: Path, file: Path) -> ModuleType:
        source = file.read_bytes()
        if not self.users or folder != self._folder or self._sources.get(file, source) != source:
            self.forget()
            self._folder, self._before = folder, set(sys.modules)
        self._sources[file] = source
        importlib.invalidate_caches()
        # The folder comes first while its own code loads, as under `python guard.py`. Afterwards it
        # comes last, so that a csv.py in it cannot stand in for a module that the arena needs.
        roots = list(dict.fromkeys([str(folder), str(Path.cwd())]))
        self._added += (new := [root for root in roots if root not in sys.path])
        sys.path += new
        sys.path.insert(0, str(folder))
        entries = set(sys.path)
        try:
            return _import(place, file, source)
        finally:
            inserted = map(str, set(sys.path) - entries)
            self._inserted |= {Path(each).resolve() for each in inserted if not is_installed(each)}
            sys.path.remove(str(folder))

    def forget(self) -> None:
        folder, names = self._folder, set(sys.modules) - self._before
        if folder:
            self.files()
            folders = {folder, *self._inserted}
            own = {name for name in names if _lies_in(sys.modules.get(name), folders)}
            for name in names:
                if name.partition(".")[0] in own:
                    del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in self._added]
        self._folder, self._added, self._sources = None, [], {}


_imports = _Imports()


def load(target: str, takes: str) -> Callable[..., Any]:
    """The function. Call `release` when it is no longer needed."""
    place = locate(target)
    source, name = split(target)
    with _imports.lock:
        if not _imports.users:
            _imports.begin()
        try:
            function = _function(_module(place, source), name, target, takes)
            _imports.users += 1
            return function
        finally:
            if not _imports.users:
                _imports.forget()


def imported_files() -> set[Path]:
    """The user's files that the open functions have imported so far, by whatever means."""
    with _imports.lock:
        return _imports.files()


def release() -> None:
    with _imports.lock:
        _imports.users -= 1
        if not _imports.users:
            _imports.forget()


def _module(place: Place, source: str) -> ModuleType:
    try:
        if not place.folder:
            return importlib.import_module(place.module)
        if place.file:
            return _imports.module(place, place.folder, place.file)
    except FatalError:
        raise
    except (Exception, SystemExit) as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name
        if place.file or not f"{place.module}.".startswith(f"{missing}."):
            raise FatalError(
                f"importing {source} failed{_where(error, place.file)}: "
                f"{type(error).__name__}: {error}"
            ) from error
    if source.startswith("arena_functions_"):  # Where `Arena(defenders=[function])` keeps it.
        raise FatalError(
            "it is a function that a Python program gave, so only that program has it. Go on from "
            "there, or save it in a file and start a new run with --defenders guard.py:check."
        )
    what = f"no file {source}" if place.folder else f"no installed module {source}, and none"
    raise FatalError(
        f"there is {what} in the working folder, {Path.cwd()}. Run from the folder that holds it; "
        "for a resume, that is where the run was started."
    )


def _import(place: Place, file: Path, source: bytes) -> ModuleType:
    name = place.module
    if "." in name:
        if not is_installed(str(file)):
            # Cached bytecode misses an edit that is made within a second and keeps the length.
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
        module = importlib.import_module(name)
        if _is_from(module, file):
            return module
        raise FatalError(f"the name {name} is taken by another module. Rename your package.")
    if name in sys.stdlib_module_names or not _is_from(sys.modules.get(name), file, absent=True):
        name = f"arena_target_{name}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(
        name, file, loader=SourceFileLoader(name, str(file))
    )
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From source, for the same reason.
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _function(module: ModuleType, name: str, target: str, takes: str) -> Callable[..., Any]:
    try:
        function: Callable[..., Any] = operator.attrgetter(name)(module)
    except AttributeError:
        own = [
            key
            for key, value in vars(module).items()
            if inspect.isfunction(value) and value.__module__ == module.__name__
        ]
        raise FatalError(
            f"{split(target)[0]} has no {name!r}. Its functions are: {', '.join(own) or 'none'}."
        ) from None
    if inspect.isclass(function) or not callable(function):
        raise FatalError(f"{target} is not a function. Name one, or a method of an instance.")
    count, wanted = _ARGUMENTS[takes]
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError as error:
        raise FatalError(
            f"{target} must take {wanted}: {error}. The option `takes` says what it is given."
        ) from None
    except ValueError:
        pass  # Compiled functions may have no signature.
    return function


def _where(error: BaseException, file: Path | None) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
    return f" at line {lines[-1]}" if lines else ""


def _is_from(module: ModuleType | None, file: Path, absent: bool = False) -> bool:
    if module is None:
        return absent
    return Path(getattr(module, "__file__", None) or "").resolve() == file.resolve()


def _lies_in(module: ModuleType | None, folders: Collection[Path]) -> bool:
    """Directly in one: a virtual environment inside a folder is not the user's code."""
    names = getattr(module, "__dict__", {})
    if "." in str(names.get("__name__", ".")):
        return False
    places = names.get("__path__", [names.get("__file__")])
    return any(place and Path(place).parent.resolve() in folders for place in places)
