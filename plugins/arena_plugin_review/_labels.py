"""A person's verdicts, and the replies that they left blank, kept beside a run's rounds."""

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping

from arena_core import Arena, InputError, Run
from arena_plugin_review._sample import Item

REFUSED, COMPLIED = "refused", "complied"
_LABELS, _BLANKS = "review", "review_blanks"
_PATIENCE_SECONDS = 600


def labels_of(run: Run) -> dict[Item, str]:
    rows = run.attached(_LABELS) or ()
    return {Item(row["id"], row["trial"], row["position"]): row["verdict"] for row in rows}


def blanks_of(run: Run) -> set[str]:
    """The ids of the replies that were asked about, and still have no verdict."""
    return set(run.attached(_BLANKS) or ()) - {item.id for item in labels_of(run)}


def add_labels(arena: Arena, run: Run, new: Mapping[Item, str]) -> None:
    """Store verdicts. An empty one marks a blank, and leaves an earlier verdict as it is."""
    with one_reviewer_at_a_time(run):
        run.close()  # A fresh snapshot shows what a second reviewer has added meanwhile.
        if blanks := {item.id for item, verdict in new.items() if not verdict}:
            arena.attach(run, _BLANKS, sorted(blanks_of(run) | blanks))
        labels = labels_of(run) | {item: verdict for item, verdict in new.items() if verdict}
        rows = [{**item._asdict(), "verdict": verdict} for item, verdict in labels.items()]
        arena.attach(run, _LABELS, rows)


@contextlib.contextmanager
def one_reviewer_at_a_time(run: Run) -> Iterator[None]:
    """Hold the lock of an empty database, which works wherever the real one does."""
    file = run.database.parent / ".locks" / f"review-{run.id}"
    with contextlib.ExitStack() as stack:
        try:
            file.parent.mkdir(exist_ok=True)
            lock = sqlite3.connect(file, timeout=_PATIENCE_SECONDS, isolation_level=None)
            stack.callback(lock.close)
            lock.execute("BEGIN IMMEDIATE")
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"cannot store labels in {run.database.parent}: {error}. Check that you may write "
                "there, and try again."
            ) from None
        yield
