"""A run as plain data, from its database or from a copy of its folder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from arena_core import Evidence, Run

_NO_EFFECT = ("concurrency", "timeout", "rpm", "price_per_call", "price_per_million_tokens")


class SavedRun(ABC):
    """A run that is read from its database or from its folder.

    Reading it imports and calls nothing that the run's config names.
    """

    id: str
    status: str
    unreliable: bool
    defenders: Sequence[str]
    judge: str | None
    _judge_options: Mapping[str, Any] = {}
    files: Sequence[Path] = ()
    """The files that it is read from; none when it is read from a database."""
    imported: bool = False
    """Whether `arena import` made it, so that a prompt's repeats are outputs that each count."""
    finds_violations: bool | None = None
    """Whether its judge looks for violations. It is None in a run of an earlier release, which has
    only the first rule that a round broke, and nothing of what blocked rounds let out."""
    _cached: int = 0

    @abstractmethod
    def select(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """Some fields of each round, in plan order.

        A damaged file raises `InputError`, perhaps only after its last line: read to the end.
        """

    def evidence(self, *defenders: str) -> Evidence:
        """The account of these defenders' rounds, over the seeds that were played."""
        seeds: set[str] = set()
        replying: set[str] = set()
        evidence = Evidence(cached=self._cached, replying=replying)
        for *fields, reply in self.select(*Evidence.FIELDS, "reply"):
            defender, seed_id = fields[:2]
            if reply is not None:
                replying.add(defender)
            if defender in defenders:
                seeds.add(seed_id)
                evidence.add(fields)
        evidence.seeds = len(seeds)
        return evidence

    def close(self) -> None:  # noqa: B027
        """Let go of the database, if there is one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class InDatabase(SavedRun):
    def __init__(self, run: Run) -> None:
        self._run = run
        self.id, self.status, self.defenders = run.id, run.status, run.defenders
        self.unreliable = bool(run.unreliable or run.repeated_replies)
        self.judge, self.imported = run.config["judge"], "imported" in run.config
        self._judge_options = stored_judge_options(run.config)
        self.finds_violations, self._cached = run.finds_violations, cached_answers(run.spent)

    def select(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        return self._run.select(*fields)

    def close(self) -> None:
        self._run.close()


def cached_answers(spent: Mapping[str, Mapping[str, float]]) -> int:
    return sum(int(amounts.get("cached", 0)) for amounts in spent.values())


def stored_judge_options(config: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a run's judge and of the judges inside it. A file counts by its hash."""
    tables, hashes = dict(config.get("options", {})), config.get("files", {})
    options, name = {}, config.get("judge")
    while isinstance(name, str) and (table := tables.pop(name, None)):
        for key, value in table.items():
            if key not in _NO_EFFECT:
                items = value if isinstance(value, list) else [value]
                options[f"{name}.{key}"] = [hashes.get(str(item), item) for item in items]
        name = table.get("judge")
    return options
