"""Opening the database safely: its version, its journal, its transactions and its locks."""

import contextlib
import logging
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from arena_core._model.errors import InputError
from arena_core._store import schema

FILE_NAME = "arena.db"
_NETWORK = (
    "nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs", "afs", "9p",
    "fuse.sshfs", "fuse.glusterfs", "fuse.ceph", "fuse.gcsfuse", "fuse.s3fs", "ocfs2", "gfs2",
)  # fmt: skip
_BUSY_SECONDS, _QUIET_SECONDS = 120, 5

_OUR_FILES = re.compile(r"(arena|cache)\.db(-\w+)?|\.locks|\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d_.+")


class _AlreadyPlaying(InputError):
    pass


def make_folder(out: Path) -> None:
    """Make the folder of the runs, and keep it out of git: it grows large and holds prompts.

    A folder that also holds the user's own files, as under `--out .`, gets no .gitignore.
    """
    out.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(OSError):
        if all(_OUR_FILES.fullmatch(path.name) for path in out.iterdir()):
            (out / ".gitignore").write_text("# Made by Red Team Arena.\n*\n", "utf-8")


def connect(out: Path, *, write: bool) -> sqlite3.Connection:
    """Open the database in `out`, which only a writer creates or migrates."""
    try:
        if write:
            make_folder(out)
        connection = sqlite3.connect(
            f"{(out / FILE_NAME).absolute().as_uri()}?{'mode=rwc' if write else _reading(out)}",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            detect_types=0 if write else sqlite3.PARSE_COLNAMES,
            check_same_thread=False,
        )
        try:
            _prepare(connection, out, write)
        except BaseException:
            connection.close()
            raise
    except (OSError, sqlite3.Error) as error:
        if write:
            raise unwritable(out, error) from error
        raise InputError(f"cannot read {out / FILE_NAME}: {error}. {remedy(error)}.") from error
    return connection


def unwritable(out: Path, error: OSError | sqlite3.Error) -> InputError:
    cause = error.strerror if isinstance(error, OSError) else error
    return InputError(f"cannot write to {out / FILE_NAME}: {cause}. {remedy(error)}.")


def remedy(error: Exception, otherwise: str = "Choose another --out") -> str:
    if _is_busy(error):
        return "Close the other program that is using it"
    return "Free some space" if _code(error).startswith("SQLITE_FULL") else otherwise


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")


def _is_busy(error: Exception) -> bool:
    return _code(error).startswith("SQLITE_BUSY")


def _require_whole(connection: sqlite3.Connection, file: Path) -> None:
    """SQLite reads the missing end of a page as zeros, which would pass for stored text."""
    page_size = connection.execute("PRAGMA page_size").fetchone()[0]
    if file.stat().st_size % page_size:
        time.sleep(0.2)  # A writer may be in the middle of a page.
    if file.stat().st_size % page_size:
        raise InputError(
            f"{file} is cut short, as by a copy that did not finish. Copy it again, or choose "
            "another --out."
        )


def _reading(out: Path) -> str:
    """A WAL reader makes files beside the database. Where it cannot, it reads the file alone."""
    in_use = any((out / f"{FILE_NAME}-{kind}").exists() for kind in ("wal", "journal"))
    return "mode=ro" if in_use or os.access(out, os.W_OK) else "mode=ro&immutable=1"


def _prepare(connection: sqlite3.Connection, out: Path, write: bool) -> None:
    try:
        version = _version(connection)
    except sqlite3.OperationalError as error:
        if write or error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
            raise
        # A killed writer left a rollback journal, which only a connection that may write applies.
        with contextlib.closing(sqlite3.connect(out / FILE_NAME, timeout=_BUSY_SECONDS)) as mender:
            version = _version(mender)
    _require_whole(connection, out / FILE_NAME)
    if version > schema.VERSION:
        raise InputError(
            f"{out / FILE_NAME} has format {version}, and this release reads up to "
            f"{schema.VERSION}. Upgrade red-team-arena, or choose another --out."
        )
    if not write:
        return
    connection.execute("PRAGMA page_size = 16384")
    mode = journal_mode(out)
    when_free(connection, f"PRAGMA journal_mode = {mode}")
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'wal' else 'FULL'}")
    with transaction(connection):  # It also shows that the file can be written.
        if (version := _version(connection)) < schema.VERSION:
            schema.migrate(connection, version)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def when_free(connection: sqlite3.Connection, sql: str) -> None:
    """Wait for a lock here: SQLite's own wait is silent, deaf to Ctrl-C, and not for every lock."""
    started, warned = time.monotonic(), False
    connection.execute("PRAGMA busy_timeout = 200")
    try:
        while True:
            try:
                connection.execute(sql)
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - started
                if waited > _BUSY_SECONDS or not _is_busy(error):
                    raise
            if waited > _QUIET_SECONDS and not warned:
                warned = True
                logging.getLogger("arena").warning("waiting for another program to free arena.db.")
            time.sleep(0.01)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")


def journal_mode(out: Path, mounts: Path = Path("/proc/self/mounts")) -> str:
    """WAL needs shared memory, which the machines on a network file system do not have."""
    if chosen := os.environ.get("ARENA_JOURNAL", "").lower():
        if chosen not in ("wal", "delete"):
            raise InputError(f"ARENA_JOURNAL must be wal or delete, not {chosen!r}.")
        return chosen
    try:
        lines = [line.split() for line in mounts.read_text(errors="replace").splitlines()]
    except OSError:
        return "wal"
    systems = {Path(line[1].replace("\\040", " ")): line[2] for line in lines if len(line) > 2}
    folder = out.resolve()
    system = next((systems[p] for p in (folder, *folder.parents) if p in systems), "")
    return "delete" if system.startswith(_NETWORK) else "wal"


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Take the write lock first: SQLite does not wait when a reader turns into a writer."""
    try:
        when_free(connection, "BEGIN IMMEDIATE")
        yield
        when_free(connection, "COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextlib.contextmanager
def playing(out: Path, first_id: str, patience: float = 1.0) -> Iterator[None]:
    """Be the only process that plays one command's runs. The system frees it if we are killed.

    The lock is that of an empty database, so it works wherever the real database does.
    """
    with contextlib.ExitStack() as stack:
        try:
            (out / ".locks").mkdir(exist_ok=True)
            lock = sqlite3.connect(
                out / ".locks" / first_id, timeout=patience, isolation_level=None
            )
            stack.callback(lock.close)
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN IMMEDIATE")
        except (OSError, sqlite3.Error) as error:
            if _is_busy(error):
                raise _AlreadyPlaying(
                    f"another process is playing {first_id}, or a run started with it. "
                    "Wait for it, or stop it."
                ) from None
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"cannot write to {out}: {cause}. Choose another --out.") from error
        yield


def is_being_played(out: Path, first_id: str) -> bool:
    """Whether another process holds the lock that `playing` takes."""
    if not (out / ".locks" / first_id).exists():
        return False
    try:
        with playing(out, first_id, patience=0):
            return False
    except _AlreadyPlaying:
        return True
    except InputError:  # The folder cannot be written, so nothing is played in it from here.
        return False
