"""Real runs, the real `arena dashboard`, and a real Chromium that records what goes wrong."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from arena_core import Arena

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


@pytest.fixture(scope="session")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    path = shutil.which("chromium") or missing("chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def scripted(repository):
    return SimpleNamespace(**runpy.run_path(str(repository / "tests/plugins/html/scripted.py")))


@pytest.fixture(scope="session")
def runs(scripted, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    arena = Arena(**scripted.settings(out, experiment="all", writers="html"))
    return {result.run.experiment: result.run for result in arena.run()}


@pytest.fixture(scope="session")
def dashboard(runs):
    """Its address."""
    out = runs["category"].database.parent
    command = [sys.executable, "-P", "-m", "arena_core", "dashboard", "--port", "0", "--out", out]
    with subprocess.Popen(command, cwd=out, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.fixture
def visit(browser):
    """`visit(address, width)` gives a page. Any console error, dialog or request that leaves the
    address fails the test."""
    problems, pages = [], []

    def open_page(address, width=1200):
        page = browser.new_page(viewport={"width": width, "height": 800})
        pages.append(page)

        def check(route):
            if route.request.url.startswith(address):
                route.continue_()
            else:
                problems.append(f"request to {route.request.url}")
                route.abort()

        page.route("**/*", check)
        page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []
