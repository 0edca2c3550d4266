"""A new venv outside the checkout, holding a wheel that was built from the sdist."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_NOT_INHERITED = ("PYTHONPATH", "PYTHONHOME", "MYPYPATH", "ARENA_DISABLE", "PYTEST_ADDOPTS")


class Venv:
    def __init__(self, folder):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        self.env = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
        self.env["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.env |= {"VIRTUAL_ENV": str(folder), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        # Modules are compiled as they are first used, and must then stay compiled.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env["MYPY_CACHE_DIR"] = str(folder / "mypy-cache")

    def run(self, program, *words, cwd=None, status=0):
        done = subprocess.run(
            [self.folder / "bin" / program, *map(str, words)],
            cwd=cwd or self.folder,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            timeout=1200,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert program != "arena" or "Traceback" not in done.stderr, done.stderr
        return done

    def pip(self, *words):
        return self.run("python", "-m", "pip", *words).stdout

    def packages(self):
        return {entry["name"] for entry in json.loads(self.pip("list", "--format", "json"))}

    def site_packages(self):
        code = "import sysconfig; print(sysconfig.get_path('purelib'))"
        return Path(self.run("python", "-c", code).stdout.strip())


@pytest.fixture(scope="session")
def copy_source(repository):
    """Copy what git lists, so that no stale build/ gets in and nothing is written at home."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=repository, encoding="utf-8").split("\0")

    def copy(folder):
        for name in names:
            if (repository / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(repository / name, folder / name)
        return folder

    return copy


@pytest.fixture(scope="session")
def source(copy_source, tmp_path_factory):
    return copy_source(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="session")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    # With no flag, `build` makes the sdist and then the wheel from it.
    command = [sys.executable, "-m", "build", "--outdir", folder, source]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def venv(wheel, tmp_path_factory):
    made = Venv(tmp_path_factory.mktemp("venv"))
    bare = made.packages()
    made.pip("install", "--no-compile", wheel)
    made.base_packages = made.packages() - bare
    yield made
    shutil.rmtree(made.folder)


@pytest.fixture
def empty_venv(tmp_path):
    return Venv(tmp_path / "venv")


@pytest.fixture
def arena(venv, tmp_path):
    """The venv's `arena`, in `tmp_path`. Plugins that a test installs are removed after it."""
    yield lambda *words, status=0: venv.run("arena", *words, cwd=tmp_path, status=status)
    left = [path.name.split("-")[0] for path in venv.site_packages().glob("arena_plugin_*-info")]
    if left:
        venv.pip("uninstall", "--yes", *left)
