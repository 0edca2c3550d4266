"""Setting Datasette up for the arena, and serving it."""

import ipaddress
import logging
import socket
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from arena_core import Arena, InputError
from arena_plugin_dashboard._access import AccessControl, host_name

_SETTINGS = {
    "allow_download": False,
    "allow_csv_stream": False,
    "default_cache_ttl": 0,
    "suggest_facets": False,
    "sql_time_limit_ms": 10_000,
}
_INNER_TABLES = (
    "_sqlite_migrations",
    "attachments",
    "banks",
    "held_answers",
    "reports",
    "stored_rounds",
)
log = logging.getLogger("arena")


def serve(arena: Arena, host: str, port: int, allowed: Iterable[str], launch: bool) -> None:
    import uvicorn

    for name in allowed:
        if not host_name(name):
            raise InputError(f"--allow-host takes a name such as arena.example.org, not {name!r}.")
    if not arena.runs():
        log.warning("there are no runs in %s yet. Start one, or give --out.", arena.out)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        place = ipaddress.ip_address(address)
        if not place.is_loopback:
            log.warning("there is no login: anyone who can reach this port can read every run.")
        shown = (
            "localhost" if place.is_unspecified else f"[{address}]" if ":" in address else address
        )
        url = f"http://{shown}:{port}/"
        config = uvicorn.Config(
            application(arena, [host, *allowed]),
            log_level="error",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        click.echo(f"The dashboard is at {url} (Ctrl-C stops it)")
        if launch:
            click.launch(url)
        uvicorn.Server(config).run(sockets=[listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # The system would take it for every address.
        raise InputError("--host is empty. Give an address, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def application(arena: Arena, hosts: Iterable[str] = ()) -> AccessControl:
    """The whole dashboard, as an ASGI application."""
    # Datasette 0.65 imports every plugin that is installed, and this is its only switch. A plugin
    # could add pages that write, or scripts from other hosts.
    switched = vars(sys).setdefault("_called_from_test", application) is application
    try:
        from datasette.app import Datasette
        from datasette.plugins import pm
    finally:
        if switched:
            del vars(sys)["_called_from_test"]
    # These import Datasette, so they must come after the switch.
    from arena_plugin_dashboard import _hooks
    from arena_plugin_dashboard._database import ArenaDatabase
    from arena_plugin_dashboard._store import Store

    if not pm.is_registered(_hooks):
        pm.register(_hooks, "arena")
        # It prints a traceback, with every local variable, even for a page that is not found.
        pm.unregister(name="datasette.handle_exception")
    datasette = Datasette(
        template_dir=str(Path(__file__).parent / "data" / "templates"),
        settings=_SETTINGS,
        metadata={
            "extra_css_urls": ["/-/datasette.css"],
            "databases": {"arena": {"tables": {name: {"hidden": True} for name in _INNER_TABLES}}},
        },
    )
    datasette.add_database(ArenaDatabase(datasette, str(arena.out / "arena.db")), "arena")
    datasette.remove_database("_memory")
    datasette.arena = Store(arena)
    return AccessControl(datasette.app(), hosts)
