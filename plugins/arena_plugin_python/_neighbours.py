"""The user's own files that a target imports, found by reading it and running none of them."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from arena_plugin_python._target import Place, file_in, is_installed

_OUR_PACKAGES = ("arena_core", "arena_experiments")
"""They are in the working folder of whoever runs from a checkout, but are not the user's code."""


def own_files(place: Place) -> list[Path]:
    """The target's file, then all that import statements reach from it in the user's folders.

    An installed package changes as a whole, so all of its modules count.
    """
    if not place.file:
        return []
    parts = place.module.split(".")
    depth = len(parts) - 1 + (place.file.name == "__init__.py")
    folder = place.folder or place.file.parents[depth]
    if not place.folder and is_installed(str(place.file)):
        package = sorted((folder / parts[0]).rglob("*.py"))
        return list(dict.fromkeys([place.file, *package]))
    files = [place.file, *(file for file in _along([folder], parts) if file != place.file)]
    roots = [folder, Path.cwd()] if place.folder else [folder]
    seen = set(files)
    for file in files:  # It grows on the way.
        for found in _imported(file, roots):
            if found not in seen:
                seen.add(found)
                files.append(found)
    return files


def _imported(file: Path, roots: Sequence[Path]) -> Iterator[Path]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return  # Importing it names the fault.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _along(roots, alias.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1 : node.level] if node.level else roots
            module = node.module.split(".") if node.module else []
            for alias in node.names:
                yield from _along(start, [*module, alias.name])


def _along(roots: Sequence[Path], parts: Sequence[str]) -> Iterator[Path]:
    """Importing a.b.c runs a, a.b and a.b.c."""
    if parts and parts[0] in _OUR_PACKAGES:
        return
    for end in range(1, len(parts) + 1):
        if file := file_in(roots, parts[:end]):
            yield file
