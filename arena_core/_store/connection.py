"""Opening the database safely: its version, its journal, its transactions and its locks."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from arena_core._errors import InputError
from arena_core._store import schema

FILE_NAME = "arena.db"
_NETWORK = (
    "nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs", "afs", "9p",
    "fuse.sshfs", "fuse.glusterfs", "fuse.ceph", "fuse.gcsfuse", "fuse.s3fs", "ocfs2", "gfs2",
)  # fmt: skip
_BUSY_SECONDS = 120


def connect(out: Path, *, write: bool) -> sqlite3.Connection:
    """Open the database in `out`, creating it for a writer and migrating an older one."""
    path = out / FILE_NAME
    try:
        if write:
            out.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}",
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
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"cannot {'write to' if write else 'read'} {path}: {cause}. Choose another --out."
        ) from error
    return connection


def _prepare(connection: sqlite3.Connection, out: Path, write: bool) -> None:
    try:
        version = _version(connection)
    except sqlite3.OperationalError as error:
        if write or error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
            raise
        version = 0  # A killed writer left a rollback journal, which only a writer can apply.
    if version > schema.VERSION:
        raise InputError(
            f"{out / FILE_NAME} has format {version}, and this release reads up to "
            f"{schema.VERSION}. Upgrade red-team-arena, or choose another --out."
        )
    if not write:
        if version < schema.VERSION:
            connect(out, write=True).close()
        return
    connection.execute("PRAGMA page_size = 8192")
    _set_journal(connection, journal_mode(out))
    with transaction(connection):  # It also shows that the file can be written.
        if _version(connection) < schema.VERSION:
            schema.migrate(connection)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _set_journal(connection: sqlite3.Connection, mode: str) -> None:
    # SQLite does not wait for this lock by itself, and two new runs may ask at the same moment.
    for attempts_left in reversed(range(100)):
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}")
            break
        except sqlite3.OperationalError as error:
            if not attempts_left or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            time.sleep(0.05)
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'wal' else 'FULL'}")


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
        connection.execute("BEGIN IMMEDIATE")
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextlib.contextmanager
def playing(out: Path, first_id: str, patience: float = 1.0) -> Iterator[None]:
    """Be the only process that plays one command's runs. The system frees it if we are killed."""
    import filelock

    lock = filelock.FileLock(out / ".locks" / first_id, timeout=patience)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"another process is playing {first_id}, or a run started with it. "
            "Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot write to {out}: {error.strerror}. Choose another --out."
        ) from error
    try:
        yield
    finally:
        lock.release()
