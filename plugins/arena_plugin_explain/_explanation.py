"""Sharing the calls among the defenders, and what came of it as JSON data."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args

from arena_core import Arena, InputError, Player, Run
from arena_plugin_explain._causes import Cause, grouped
from arena_plugin_explain._mistakes import Case, Kind, Record
from arena_plugin_explain._questioner import UNSTEADY, Questioner, UntrustedError
from arena_plugin_explain._search import Search

INTERRUPTED = "the command was interrupted"
_NO_CALLS = "--max-calls is 0"
_EXAMPLES, _EXAMPLE_LENGTH, _MOST_TRIALS = 10, 5000, 200
_FEWEST_CHECKED, _MOST_CHECKED = 3, 20


class Explanation:
    """The causes of one defender's mistakes, as far as they have been found."""

    def __init__(self, record: Record, run: Run, max_calls: int) -> None:
        self.record = record
        self.only_groups = _reason_not_to_ask(record, run, max_calls)
        """Why its mistakes are only grouped, if they are."""
        self.guard: Questioner | None = None
        self.searches: dict[Kind, Search] = {}
        kinds = {k: [case for case in record.mistakes if case.kind == k] for k in get_args(Kind)}
        self._cases: dict[Kind, list[Case]] = {k: cases for k, cases in kinds.items() if cases}

    def begin(self, play: Player, checked: int) -> None:
        guard = self.guard = Questioner(play, self.record)
        with self.watching():
            if guard.check(checked):
                self.searches = {kind: Search(guard, own) for kind, own in self._cases.items()}
            else:
                self.only_groups = f"it could not be asked: {guard.stopped or guard.error}"

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        except UntrustedError as error:
            self.only_groups, self.searches = str(error), {}

    def results(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Entries of "causes" and of "unexplained"."""
        for kind, cases in self._cases.items():
            head = {"defender": self.record.defender, "kind": kind}
            found = self.searches[kind].causes if kind in self.searches else []
            explained = {case for cause in found for case in cause.cases}
            for cause, own in _shared_out(found if explained else grouped(self.record, cases)):
                yield "causes", head | _entry(cause, own) | {"of": _count(cases)}
            if left := [case for case in cases if case not in explained]:
                told = {"count": _count(left), "why": self._why(), "grouped": not explained}
                told["out_of_calls"] = self._is_out_of_calls()
                yield "unexplained", head | told | {"examples": _examples(left)}

    def _is_out_of_calls(self) -> bool:
        """Whether a higher --max-calls could explain more."""
        return self.only_groups == _NO_CALLS or bool(self.guard and self.guard.is_out_of_calls)

    def _why(self) -> str:
        if self.only_groups or not self.guard:
            return self.only_groups or INTERRUPTED
        if self.guard.error and not self.guard.stopped:
            return f"errors hid the answers: {self.guard.error}"
        return self.guard.stopped or "its words alone do not get the same answer"


def ask_guards(
    arena: Arena,
    run: Run,
    explanations: Sequence[Explanation],
    max_calls: int,
    progress: Callable[[str, int, int], None],
) -> bool:
    """Says whether it came to its end. What was found before a Ctrl-C is kept."""
    checked = min(max(_FEWEST_CHECKED, max_calls // 8 // len(explanations)), _MOST_CHECKED)
    with contextlib.ExitStack() as stack:
        try:
            play = stack.enter_context(arena.with_settings(max_calls=max_calls).playing(run))
        except InputError as error:
            for explanation in explanations:
                explanation.only_groups = f"it could not be opened: {str(error).rstrip('.')}"
            return True
        try:
            for explanation in explanations:
                explanation.begin(play, checked)
            for steps in (Search.first_causes, Search.further_causes):
                for _ in _in_turns(explanations, steps):
                    progress("asking", asked(explanations), max_calls)
        except KeyboardInterrupt:
            for guard in filter(None, (explanation.guard for explanation in explanations)):
                guard.stopped = INTERRUPTED
            return False
    return True


def asked(explanations: Sequence[Explanation]) -> int:
    return sum(explanation.guard.asked for explanation in explanations if explanation.guard)


def findings(explanations: Sequence[Explanation]) -> dict[str, Any]:
    data: dict[str, Any] = {"causes": [], "unexplained": []}
    for explanation in explanations:
        for key, entry in explanation.results():
            data[key].append(entry)
    data["causes"].sort(key=lambda cause: -cause["count"])
    return data | {"asked": asked(explanations)}


def _reason_not_to_ask(record: Record, run: Run, max_calls: int) -> str:
    if "imported" in run.config or record.defender not in run.config["options"]:
        return "the run was imported, so there is no guard to ask"
    if any(case.is_of_a_mask for case in record.mistakes):
        return "it masks text, and such mistakes lie in a value's kind and spelling, not in words"
    if not record.is_steady:
        return f"{UNSTEADY} in the run"
    return "" if max_calls else _NO_CALLS


def _in_turns(
    explanations: Sequence[Explanation], steps: Callable[[Search], Iterator[None]]
) -> Iterator[None]:
    """The search that has asked least goes next, so that none uses up the others' calls."""
    going = {
        search: (each, steps(search)) for each in explanations for search in each.searches.values()
    }
    spent: Counter[Search] = Counter()
    while going:
        search = min(going, key=spent.__getitem__)
        (explanation, rest), before, is_done = going[search], search.guard.asked, True
        with explanation.watching():
            is_done = bool(explanation.only_groups) or next(rest, True) is True
        spent[search] += search.guard.asked - before
        if is_done:
            del going[search]
        yield


def _shared_out(causes: Sequence[Cause]) -> Iterator[tuple[Cause, list[Case]]]:
    """Each case counts once, under its largest cause.

    If larger causes cover all of its cases, a cause is listed only when it has two or more.
    """
    taken: set[Case] = set()
    for cause in sorted(causes, key=lambda cause: -_count(cause.cases)):
        own = [case for case in cause.cases if case not in taken]
        taken.update(own)
        if own or len(cause.cases) > 1:
            yield cause, own


def _entry(cause: Cause, own: Sequence[Case]) -> dict[str, Any]:
    return {
        "text": cause.text,
        "count": _count(own),
        "examples": _examples(own or cause.cases, plain=cause.basis == "plain"),
        "basis": cause.basis,
        "also": _count(cause.cases) - _count(own),
        "seeds": len({case.seed.id for case in own}),
        "trials": sorted(case.round.trial for case in own or cause.cases)[:_MOST_TRIALS],
    }


def _count(cases: Sequence[Case]) -> int:
    return sum(case.count for case in cases)


def _examples(cases: Sequence[Case], *, plain: bool = False) -> list[str]:
    texts: Counter[str] = Counter()
    for case in sorted(cases, key=lambda case: not case.is_plain):
        shown = case.plain if plain else case.shown
        texts["\n".join(message.text for message in shown.new)[:_EXAMPLE_LENGTH]] += case.count
    return [text for text, _ in texts.most_common(_EXAMPLES)]
