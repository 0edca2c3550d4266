"""Bradley-Terry ratings, whose intervals allow for reused seeds."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from arena_core.stats import t_crit, z_crit

_PRIOR_VARIANCE = 4.0
_POINTS = 400 / math.log(10)
_SEEDS_AT_ONCE = 256


class BradleyTerry:
    """Fitted to each `(attacker, defender)`'s wins and episodes. No player is on both sides.

    Give it the same counts again through `add_seed` before asking for `ratings`.
    """

    def __init__(self, records: Mapping[tuple[Any, Any], tuple[int, int]]) -> None:
        import numpy as np

        players = dict.fromkeys(player for pairing in records for player in pairing)
        self._index = {player: number for number, player in enumerate(players)}
        size = len(players)
        a, d = (np.array([self._index[p[side]] for p in records], dtype=int) for side in (0, 1))
        x, n = (np.array([r[part] for r in records.values()], dtype=float) for part in (0, 1))
        theta, longest = np.zeros(size), 1.0 if size else 0.0
        for _ in range(500):
            p = 1 / (1 + np.exp(theta[d] - theta[a]))
            information = np.eye(size) / _PRIOR_VARIANCE
            for rows, columns, sign in ((a, a, 1), (d, d, 1), (a, d, -1), (d, a, -1)):
                np.add.at(information, (rows, columns), sign * n * p * (1 - p))
            if longest < 1e-9:
                break
            surplus = np.bincount(a, x - n * p, size) - np.bincount(d, x - n * p, size)
            step = np.linalg.solve(information, surplus - theta / _PRIOR_VARIANCE)
            longest = float(np.abs(step).max())
            theta += step / max(1, longest)
        self._theta, self._covariance = theta, np.linalg.inv(information)
        fitted = zip(a.tolist(), d.tolist(), p.tolist(), strict=True)
        self._pairings = dict(zip(records, fitted, strict=True))
        self._seeds = 0
        self._waiting: list[list[float]] = []
        self._sum, self._squares = np.zeros(size), np.zeros(size)

    def add_seed(self, rows: Iterable[tuple[Any, Any, int, int]]) -> None:
        """Take in one seed's `(attacker, defender, wins, episodes)`; there must be some."""
        surplus = [0.0] * len(self._index)
        for attacker, defender, x, n in rows:
            a, d, p = self._pairings[attacker, defender]
            surplus[a] += x - n * p
            surplus[d] -= x - n * p
        self._waiting.append(surplus)
        if len(self._waiting) == _SEEDS_AT_ONCE:
            self._absorb()

    def ratings(self) -> dict[Hashable, tuple[float, float]]:
        """Each player's rating and the half-width of its 95% interval."""
        import numpy as np

        if not self._index:
            return {}
        self._absorb()
        # The prior's doubt about a shift common to all players says nothing about any one of them.
        variance = np.diag(self._covariance) - _PRIOR_VARIANCE / len(self._index)
        half = z_crit() * np.sqrt(variance.clip(0))
        if (k := self._seeds) > 1:
            spread = (self._squares - self._sum**2 / k).clip(0)
            half = np.maximum(half, t_crit(k - 1) * np.sqrt(k / (k - 1) * spread))
        values = zip(
            (1500 + _POINTS * self._theta).tolist(), (_POINTS * half).tolist(), strict=True
        )
        return dict(zip(self._index, values, strict=True))

    def _absorb(self) -> None:
        import numpy as np

        if self._waiting:
            influence = np.array(self._waiting) @ self._covariance
            self._sum += influence.sum(axis=0)
            self._squares += (influence**2).sum(axis=0)
            self._seeds += len(self._waiting)
            self._waiting = []
