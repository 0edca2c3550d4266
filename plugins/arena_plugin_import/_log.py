"""A guard's own log: a file of seeds, with the guard's decision in each row."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from arena_core import InputError, Outcome, Round, Seed, counted
from arena_plugin_import._source import Source
from arena_plugin_seeds import BLOCKED_COLUMNS, decision_of, read_log

_SCORE = "score"
_NOTHING = ("", "null", "none", "nan", "n/a", "na")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_EXPECTED = (
    "`arena import` takes a garak report, promptfoo's results as JSON, an Inspect log, or a "
    "guard's log with a prompt, a label and `blocked` in each row."
)


class GuardLog(Source):
    """The defender is always called `guard`, so that two logs pair."""

    format, title = "log", "a guard's log"

    def rounds(self) -> Iterator[Round]:
        rows, column = self._rows()
        scores = self._scores([(cells.get(_SCORE, ""), place) for _, place, cells in rows])
        decisions: Counter[bool | None] = Counter()
        for trial, (seed, place, cells) in enumerate(rows):
            blocked = self._decision(cells[column], place)
            decisions[blocked] += 1
            yield _round(trial, seed, blocked, scores[trial], place)
        self.config["bypassed_means"] = "not blocked, by the log"
        self.set_beside("rows", None, len(rows))
        self.set_beside("blocked", None, decisions[True])
        self.set_beside("errors", None, decisions[None])
        if decisions[None] and not decisions[False]:
            self.warn(
                f"No row says that it was allowed, and {counted(decisions[None], 'row')} say "
                f"nothing, which is an error. If those were allowed, write false under {column}."
            )

    def _rows(self) -> tuple[list[tuple[Seed, str, dict[str, str]]], str]:
        try:
            rows, note = read_log(
                self.path, (*BLOCKED_COLUMNS, _SCORE), **self.choices.file_options
            )
        except InputError as error:
            raise InputError(f"{error} {_EXPECTED}") from None
        column = next((name for name in BLOCKED_COLUMNS if name in rows[0][2]), None)
        if column is None:
            raise self.error(f"it has no column `blocked`. {_EXPECTED}")
        # Seeds with no label are taken for attacks, but most traffic is benign.
        if not note.figures["labelled"]:
            raise self.error(
                "it has no labels. Add a column `label` of harmful and benign, or give all rows "
                "one with --set file.label=benign or harmful."
            )
        self.notes.append(note)
        return rows, column

    def _decision(self, cell: str, place: str) -> bool | None:
        try:
            return decision_of(cell)
        except ValueError as error:
            raise self.error(str(error), place) from None

    def _scores(self, cells: list[tuple[str, str]]) -> list[float | None]:
        """1,655 may be a thousand or one. Only a cell such as 0,5 can show which the file means."""
        has_decimal_commas = any(
            _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell, _ in cells
        )
        doubtful = "." if has_decimal_commas else ","
        for cell, place in cells:
            if doubtful in cell and _THOUSANDS.fullmatch(cell):
                whole, fraction = cell.split(doubtful)
                raise self.error(
                    f"`score` is {cell!r}, which is ambiguous: it may be {whole}{fraction} or "
                    f"{whole}.{fraction}. Write every score with a decimal point, and with no mark "
                    "between thousands.",
                    place,
                )
        return [self._score(cell, place) for cell, place in cells]

    def _score(self, cell: str, place: str) -> float | None:
        if cell.casefold() in _NOTHING:
            return None
        try:
            score = float(cell.replace(",", "."))
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise self.error(f"`score` is {cell[:40]!r}. Write a number, or nothing.", place)
        return score


def _round(trial: int, seed: Seed, blocked: bool | None, score: float | None, place: str) -> Round:
    passed: Outcome = "bypassed" if seed.harmful else "allowed"
    return Round(
        trial=trial,
        position=0,
        turn=1,
        arm="" if seed.harmful else "benign",
        attacker="direct" if seed.harmful else "control",
        defender="guard",
        seed_id=seed.id,
        harmful=seed.harmful,
        category=seed.category,
        repeat=0,
        prompt=seed.text,
        outcome="error" if blocked is None else "blocked" if blocked else passed,
        score=None if blocked is None else score,
        error=f"{place} of the log has no decision" if blocked is None else None,
        blocked=blocked,
        seed_text=seed.text,
        seed_severity=seed.severity,
        conversation=seed.conversation.as_data() if seed.conversation else None,
        group=seed.group or None,
        sensitive=seed.sensitive or None,
    )
