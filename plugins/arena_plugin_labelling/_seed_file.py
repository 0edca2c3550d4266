"""The file that `--save` names, which says in a column where its seeds came from."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from arena_core import InputError, Seed
from arena_plugin_export import seed_file_text
from arena_plugin_review import write_keeping_old


def check_destination(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a name that could not be used, before any work is done."""
    seed_file_text(path, [])  # This refuses a suffix that names no format.
    if path.resolve() in (each.resolve() for each in inputs if each):
        raise InputError(f"--save {path}: this command reads that file. Choose another name.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"--save {path}: there is no folder {path.parent}. Make it first.")


def save_seeds(path: Path, seeds: Iterable[Seed], origin: Mapping[str, str]) -> None:
    """`origin` holds the columns from which every run on the file takes its warning."""
    # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
    encoding = "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8"
    write_keeping_old(path, seed_file_text(path, seeds, **origin).encode(encoding))
