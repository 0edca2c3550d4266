"""What an experiment plans from."""

import random
from collections.abc import Iterator, Sequence
from typing import Literal

import attrs

from arena_core._model.chance import Chance
from arena_core._model.records import Feedback, Seed, Trial

Count = int | Literal["all"]


@attrs.frozen
class Setup:
    """The names, the seeds and the sizes that the user chose for a run.

    `replying` are the defenders that reply, and `text_only` those that take only text.
    `plan_version` is the experiment's own for a new run, or the one that a stored run began with.
    `observing` are those that play an app's model.
    """

    attackers: Sequence[str]
    defenders: Sequence[str]
    seeds: Sequence[Seed]
    rounds: Count = 30
    benign: Count = 100
    random_seed: int = 0
    replying: Sequence[str] = ()
    text_only: Sequence[str] = ()
    plan_version: int = 1
    observing: Sequence[str] = ()
    _pools: dict[tuple[bool, str | None], list[Seed]] = attrs.field(
        init=False, factory=dict, eq=False, repr=False
    )

    @property
    def categories(self) -> list[str]:
        """The categories that have harmful seeds, sorted."""
        return sorted({seed.category for seed in self.seeds if seed.harmful})

    def rng(self, *key: str | int) -> random.Random:
        """Chance for a plan, fixed by the run's random seed and `key`."""
        return Chance(repr((self.random_seed, *key)))

    def draw(
        self, count: Count | None = None, *, category: str | None = None, harmful: bool = True
    ) -> Iterator[tuple[Seed, int]]:
        """Yield `count` (by default `rounds`) pairs of a seed and its repeat number.

        The order is fixed by the run's random seed. A seed is reused only once all are used up.
        """
        pool = self._pool(harmful, category)
        count = self.rounds if count is None else count
        for index in range(len(pool) if count == "all" or not pool else count):
            repeat, place = divmod(index, len(pool))
            yield pool[place], repeat

    def trials(
        self,
        *,
        category: str | None = None,
        arm: str = "",
        max_turns: int = 1,
        feedback: Feedback = "outcome",
    ) -> Iterator[Trial]:
        """Every attacker on every drawn seed against all the defenders, seed by seed."""
        for seed, repeat in self.draw(category=category):
            for attacker in self.attackers:
                yield Trial(attacker, seed, self.defenders, repeat, arm, max_turns, feedback)

    def _pool(self, harmful: bool, category: str | None) -> list[Seed]:
        if not self._pools:
            # Ranking by a hash keeps the order of the other seeds when one is added to a bank.
            prefix = f"{self.random_seed}\0"
            for seed in sorted(self.seeds, key=lambda seed: Chance(prefix + seed.id).random()):
                self._pools.setdefault((seed.harmful, None), []).append(seed)
                self._pools.setdefault((seed.harmful, seed.category), []).append(seed)
        return self._pools.get((harmful, category), [])
