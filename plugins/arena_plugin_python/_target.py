"""Where a target's code is, found without running any of it."""

import functools
import importlib.util
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """`folder` is where the import starts, and is None for an installed module."""

    module: str
    file: Path | None
    folder: Path | None = None


def split(target: str) -> tuple[str, str]:
    """The module or file, and the function."""
    source, _, function = (part.strip() for part in target.rpartition(":"))
    if not (_is_dotted(function) and (source.lower().endswith(".py") or _is_dotted(source))):
        raise ValueError(
            f"target must be module:function or path/to/file.py:function, not {target!r}"
        )
    return source, function


def locate(target: str) -> Place:
    source, _ = split(target)
    if source.lower().endswith(".py"):
        return _of_file(Path(source).expanduser().resolve())
    top, *rest = parts = source.split(".")
    if file := file_in([Path.cwd()], parts):
        return Place(source, file, Path.cwd())
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # It is imported already and has no spec, as a script's __main__.
        spec = None
    if spec and rest:
        return Place(source, file_in(map(Path, spec.submodule_search_locations or ()), rest))
    return Place(source, Path(spec.origin) if spec and spec.has_location and spec.origin else None)


def _of_file(file: Path) -> Place:
    """A file inside a package is imported as a part of it, so that its relative imports work."""
    if not file.is_file():
        return Place(str(file), None, file.parent)
    folder, parts = file.parent, [] if file.name == "__init__.py" else [file.stem]
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder, parts = folder.parent, [folder.name, *parts]
    if _is_dotted(".".join(parts)) and "." not in file.stem:
        return Place(".".join(parts), file, folder)
    return Place(file.stem.replace(".", "_"), file, file.parent)


def file_in(folders: Iterable[Path], parts: Sequence[str]) -> Path | None:
    for folder in folders:
        base = folder.joinpath(*parts)
        for file in (base / "__init__.py", base.with_suffix(".py")):
            if file.is_file():
                return file
    return None


@functools.cache
def is_installed(path: str) -> bool:
    """Whether a file belongs to Python or to an installed package, and not to the user."""
    in_packages = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return bool(in_packages) or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def _is_dotted(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))
