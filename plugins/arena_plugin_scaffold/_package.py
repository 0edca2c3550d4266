"""Filling in the templates, and writing them where nothing is yet."""

import shutil
from importlib.resources import files
from pathlib import Path
from string import Template

from arena_core import InputError
from arena_plugin_scaffold._names import Names

_FLAGS = {
    "attacker": "--experiment transferability --attackers",
    "defender": "--defenders",
    "judge": "--judge",
    "experiment": "--experiment",
    "writer": "--writers",
}
_JUDGE_NOTE = (
    "\nThis judge reads replies, and the default defenders give none. To see it at work, add a"
    "\nchat model with --defenders; `arena plugins` lists them."
)


def write_package(names: Names) -> None:
    folder, source = Path(names.distribution), Path("src", names.module)
    contents = {
        Path("pyproject.toml"): _filled("package/pyproject.toml", names),
        Path("README.md"): _filled("package/README.md", names),
        Path(".gitignore"): _filled("package/gitignore", names),
        source / "__init__.py": _filled(f"{names.kind}/plugin.py", names),
        source / "py.typed": "",
        Path("tests", f"test_{names.module}.py"): _filled(f"{names.kind}/test.py", names),
    }
    made = False
    try:
        folder.mkdir()
        made = True
        for path, text in contents.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except FileExistsError:
        raise InputError(
            f"{folder} exists already, and is left as it is. Move it, or choose another name."
        ) from None
    except OSError as error:
        if made:
            shutil.rmtree(folder, ignore_errors=True)
        raise InputError(
            f"{folder} cannot be written: {error.strerror}. Try in another folder."
        ) from None


def next_steps(names: Names) -> str:
    steps = _filled("next-steps.txt", names)
    return steps + _JUDGE_NOTE if names.kind == "judge" else steps.rstrip()


def _filled(template: str, names: Names) -> str:
    text = files(__package__).joinpath("data", f"{template}.tmpl").read_text(encoding="utf-8")
    run = f"arena run {_FLAGS[names.kind]} {names.name}"
    return Template(text).substitute(names._asdict(), run=run)
