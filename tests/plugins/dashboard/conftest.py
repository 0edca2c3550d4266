import asyncio
import runpy
from types import SimpleNamespace

import pytest

from arena_core import Arena


@pytest.fixture(scope="session")
def scripted(repository):
    return SimpleNamespace(**runpy.run_path(str(repository / "tests/plugins/html/scripted.py")))


@pytest.fixture(scope="session")
def dashboard():
    """`dashboard(arena)` gives `get(path)`, which asks the real application, in this process."""
    import httpx

    from arena_plugin_dashboard._server import application

    with asyncio.Runner() as runner:

        def start(arena, hosts=()):
            transport = httpx.ASGITransport(application(arena, hosts))
            client = httpx.AsyncClient(transport=transport, base_url="http://localhost")

            def get(path, status=200, method="GET", **arguments):
                response = runner.run(client.request(method, path, **arguments))
                assert response.status_code == status, response.text
                return response

            return get

        yield start


@pytest.fixture(scope="session")
def site(dashboard, scripted, tmp_path_factory):
    """Two runs, in a folder whose name would break a URI."""
    out = tmp_path_factory.mktemp("runs #1 100%41 é")
    arena = Arena(**scripted.settings(out, experiment=["category", "adaptive"]))
    category, adaptive = (result.run for result in arena.run())
    get = dashboard(arena, ["Arena.example"])
    return SimpleNamespace(get=get, arena=arena, category=category, adaptive=adaptive)


@pytest.fixture(scope="session")
def crossed(dashboard, repository, tmp_path_factory):
    """`get`, and the addresses of two runs that between them fill every field of a round."""
    settings = runpy.run_path(str(repository / "tests/plugins/html/crossings.py"))["settings"]
    out = tmp_path_factory.mktemp("crossed")
    arenas = {name: Arena(**settings(out, name, writers="none")) for name in ("app", "mask")}
    paths = {name: f"/runs/{arena.run()[0].run.id}" for name, arena in arenas.items()}
    return SimpleNamespace(get=dashboard(arenas["app"]), **paths)
