"""A URL as a defender, as in `arena check https://guard.example/v1`."""

import re

from arena_core import Target

_HOST_AND_PORT = re.compile(r"(?i)https?://(?:[^/@]*@)?(\[.*?]|[^/:?#]*)(?::(\d+))?")


def url_target(target: str) -> Target | None:
    """The defender is named after its host, and after its port too where that name is taken."""
    if not (found := _HOST_AND_PORT.match(target)):
        return None
    host, port = found.groups()
    return Target("http", {"url": target}, [host, f"{host}_{port or 2}"])
