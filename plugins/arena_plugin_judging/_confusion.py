"""The 2x2 table of a judge against labels."""

from typing import NamedTuple


class Confusion(NamedTuple):
    """True and false positives, false and true negatives. An undefined figure is None."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def precision(self) -> float | None:
        return _share(self.tp, self.tp + self.fp)

    @property
    def f1(self) -> float | None:
        return _share(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa."""
        tp, fp, fn, tn = self
        return _share(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
