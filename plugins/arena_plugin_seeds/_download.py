"""A pinned file, fetched once into the user's cache folder."""

import hashlib
import http.client
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

import click

from arena_core import InputError

_TIMEOUT = 30
_MAX_BYTES = 32 << 20


def _cache_folder() -> Path:
    chosen = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return Path(chosen) if chosen else Path.home() / usual


def cached_file(name: str, url: str, sha256: str, credit: str) -> Path:
    """The file with this checksum. Nothing is contacted if the cache has it."""
    path = _cache_folder() / "red-team-arena" / "seeds" / name
    try:
        if hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
            return path
        state = " (the file that is there has the wrong checksum)"
    except OSError:
        state = ""
    by_hand = f"Fetch it by hand and save it as {path}{state}, or give it as --seeds FILE."
    click.echo(f"Downloading {credit} from {url}", err=True)
    try:
        # urllib, unlike urllib3, follows the proxy settings of the user's system.
        with urllib.request.urlopen(url, timeout=_TIMEOUT) as response:
            data = response.read(_MAX_BYTES)
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error.reason if type(error) is urllib.error.URLError else error
        raise InputError(f"{url} cannot be downloaded ({cause}). {by_hand}") from error
    if (found := hashlib.sha256(data).hexdigest()) != sha256:
        raise InputError(
            f"{url} is not the pinned file: its sha256 is {found}, not {sha256}. A proxy or a "
            f"sign-in page may have answered. {by_hand}"
        )
    partial = path.with_name(f"{name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Make its folder writable, or fetch "
            f"{url} by hand and give it as --seeds FILE."
        ) from error
    return path
