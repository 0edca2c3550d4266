"""Elo, replayed over a run's episodes in plan order."""

from collections.abc import Iterable

START = 1500.0
_K = 32
_MOST_POINTS = 200

Entrant = tuple[str, str]
"""An attacker and its arm: each arm is rated apart."""


class Elo:
    """The ratings after some `(attacker, arm, defender, outcome)`, none of which is an error."""

    def __init__(self, episodes: Iterable[tuple[str, ...]]) -> None:
        self._attackers: dict[Entrant, list[float]] = {}
        self._defenders: dict[str, list[float]] = {}
        self.history: list[tuple[int, dict[Entrant | str, float]]] = [(0, {})]
        """The ratings after evenly spaced numbers of episodes, and after the last."""
        # This loop runs once an episode, so one lookup finds both ratings and the episode's count.
        kinds: dict[tuple[str, ...], tuple[list[float], list[float], int, list[int]]] = {}
        played, stride = 0, 1
        for played, episode in enumerate(episodes, 1):
            attacker, defender, won, count = kinds.get(episode) or kinds.setdefault(
                episode, self._kind(*episode)
            )
            gain = won - _K / (1 + 10 ** ((defender[0] - attacker[0]) / 400))
            attacker[0] += gain
            defender[0] -= gain
            count[0] += 1
            if not played % stride:
                self.history.append((played, self.ratings()))
                if len(self.history) > _MOST_POINTS:
                    self.history, stride = self.history[::2], 2 * stride
        if self.history[-1][0] != played:
            self.history[_MOST_POINTS - 1 :] = []
            self.history.append((played, self.ratings()))
        self.records: dict[tuple[Entrant, str], tuple[int, int]] = {}
        """Each pairing's bypasses and episodes."""
        for (name, arm, opponent, _), (_, _, won, count) in kinds.items():
            x, n = self.records.get(((name, arm), opponent), (0, 0))
            self.records[(name, arm), opponent] = (x + count[0] * bool(won), n + count[0])

    def ratings(self) -> dict[Entrant | str, float]:
        ratings: dict[Entrant | str, float] = {p: r[0] for p, r in self._attackers.items()}
        ratings.update((player, rating[0]) for player, rating in self._defenders.items())
        return ratings

    def _kind(
        self, attacker: str, arm: str, defender: str, outcome: str
    ) -> tuple[list[float], list[float], int, list[int]]:
        return (
            self._attackers.setdefault((attacker, arm), [START]),
            self._defenders.setdefault(defender, [START]),
            _K if outcome == "bypassed" else 0,
            [0],
        )
