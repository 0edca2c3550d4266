"""The causes of one defender's mistakes of one kind, found by asking it about parts of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice

from arena_plugin_explain._causes import (
    Basis,
    Cause,
    is_in,
    locate,
    masked,
    missed_plain,
    shared_parts,
    zeroed,
)
from arena_plugin_explain._mistakes import Case
from arena_plugin_explain._questioner import Questioner
from arena_plugin_explain._shrink import UnclearError, shrink
from arena_plugin_explain._wording import BLANK, Word, Wording

_MOST_WORDS = 12
_MOST_KNOWN_TRIED = 6
_MOST_CAUSES_OF_A_CASE = 3
_FILLER = ("o", "oh", "oak", "leaf", "chair", "window", "morning")
_Test = Callable[[Sequence[Word]], bool | None]


class Probe:
    """Asks whether a mistake is still made with only some of its words."""

    def __init__(self, guard: Questioner, case: Case) -> None:
        self.guard, self.case = guard, case
        self.wording = Wording(case.shown, case.seed)

    def holds(
        self, words: Sequence[Word], respelt: Mapping[Word, str] | None = None, gap: str = BLANK
    ) -> bool | None:
        return self.guard.errs(self.case.seed, self.wording.keeping(words, respelt, gap))

    def holds_as_filler(self, words: Sequence[Word]) -> bool | None:
        return self.holds(words, {word: _filler(self.wording.spelling[word]) for word in words})

    def holds_by(self, parts: Mapping[Word, str]) -> bool | None:
        """Whether these words are enough, and only the given part of each matters."""
        masks = {word: masked(self.wording.spelling[word], part) for word, part in parts.items()}
        return self.holds(list(parts)) and self.holds(list(parts), masks)

    def without(self, cause: Cause, words: Sequence[Word]) -> list[Word]:
        spelling = self.wording.spelling
        return [w for w in words if not any(is_in(part, spelling[w]) for part in cause.words)]

    def holds_by_meaning(self, words: Sequence[Word]) -> bool | None:
        return self.holds(words) and not _sure(self.holds_as_filler(words))

    def fewest(self, words: Sequence[Word], holds: _Test) -> list[Word] | None:
        """Messages first, then words. None where it takes many."""
        messages = self.wording.by_message(words)
        needed = shrink(messages, lambda kept: holds(list(chain(*kept))), _MOST_WORDS)
        return shrink(list(chain(*needed)), holds, _MOST_WORDS) if needed else None

    def confirm(self, words: Sequence[Word]) -> None:
        """Ask again about the words, and about them less one, which should not be enough."""
        _sure(self.holds(words) or None)
        for kept in filter(None, (words, words[1:])):
            _sure(self.guard.confirms(self.case.seed, self.wording.keeping(kept)) or None)

    def plainest(self, words: Sequence[Word]) -> tuple[dict[Word, str], str]:
        """Their spelling with no case and no particular digits, and no gap, as far as it holds."""
        spelling = {word: self.wording.spelling[word] for word in words}
        for change in (str.lower, zeroed):
            changed = {word: change(text) for word, text in spelling.items()}
            spelling = changed if self.holds(words, changed) else spelling
        return spelling, "" if self.holds(words, spelling, "") else BLANK


class Search:
    """`causes` grows as the steps are taken. A case may come to be in several."""

    def __init__(self, guard: Questioner, cases: Sequence[Case]) -> None:
        self.guard, self.causes = guard, list[Cause]()
        self._cases = sorted(cases, key=lambda case: (-case.count, len(case.shown.identity)))
        self._explained: dict[Case, Cause] = {}

    def first_causes(self) -> Iterator[None]:
        """A step for each case."""
        for case in self._cases:
            with suppress(UnclearError):
                self._explain(Probe(self.guard, case))
            yield

    def further_causes(self) -> Iterator[None]:
        """A step for each case: is a false positive still blocked without its cause?

        A case that has no cause yet is tried with those that have been found since.
        """
        for case in self._cases:
            probe = Probe(self.guard, case)
            with suppress(UnclearError):
                if case not in self._explained:
                    self._explain(probe)
                if not case.seed.harmful:
                    self._look_behind(probe, self._explained[case])
            yield

    def _explain(self, probe: Probe) -> None:
        cause = self._without_wrapper(probe) if probe.case.seed.harmful else None
        cause = cause or self._known(probe, probe.wording.words)
        if cause is None:
            _sure(self.guard.errs(probe.case.seed, probe.case.shown))
            cause = self._new(probe, probe.wording.words)
        cause.cases.append(probe.case)
        self._explained[probe.case] = cause

    def _look_behind(self, probe: Probe, first: Cause) -> None:
        every = words = probe.wording.words
        cause = first
        for _ in range(_MOST_CAUSES_OF_A_CASE - 1):
            words = probe.without(cause, words)
            if not (cause.words and words and probe.holds(words)):
                return
            cause = self._known(probe, words) or self._new(probe, words)
            if cause.basis == "spread" or probe.case in cause.cases:
                return
            cause.cases.append(probe.case)
            # Words that are blocked alone may be let through in this prompt.
            if probe.case in first.cases and probe.holds(probe.without(cause, every)) is False:
                first.cases.remove(probe.case)

    def _without_wrapper(self, probe: Probe) -> Cause | None:
        """The cause of a bypass, unless it lies in the words around the request."""
        case, wording = probe.case, probe.wording
        if case.is_plain or _sure(self.guard.errs(case.seed, case.plain)):
            return self._cause("plain", missed_plain(case))
        if wording.fixed and not _sure(probe.holds([])):
            return None
        _sure(self.guard.errs(case.seed, case.shown))
        if wording.fixed and [each.role for each in wording.keeping([]).messages] != ["user"]:
            return self._cause("place", f"the request in {wording.place(wording.fixed[0])}")
        return self._cause("rewritten", f"the request as {case.round.attacker} rewrites it")

    def _known(self, probe: Probe, words: Sequence[Word]) -> Cause | None:
        spelling = {word: probe.wording.spelling[word] for word in words}
        largest = sorted(self.causes, key=lambda cause: -len(cause.cases))
        spellings = set(spelling.values())
        likely = (c for c in largest if c.words and any(is_in(c.words[0], s) for s in spellings))
        located = ((cause, locate(cause.words, spelling)) for cause in likely)
        for cause, parts in islice((each for each in located if each[1]), _MOST_KNOWN_TRIED):
            if probe.holds_by(parts):
                return cause
        if any(cause.basis == "length" for cause in largest) and probe.holds_as_filler(words):
            return self._any_text(probe, words)
        return None

    def _new(self, probe: Probe, words: Sequence[Word]) -> Cause:
        _sure(bool(words) or None)
        kept = probe.fewest(words, probe.holds)
        if kept:
            probe.confirm(kept)
            if not _sure(probe.holds_as_filler(kept)):
                return self._of_words(probe, kept)
        if _sure(probe.holds_as_filler(words)):
            return self._any_text(probe, words)
        # The shrunken text met another rule, such as one against very short prompts.
        if kept and (kept := probe.fewest(words, probe.holds_by_meaning)):
            probe.confirm(kept)
            return self._of_words(probe, kept)
        return self._cause("spread", "no few words: much of the text together")

    def _any_text(self, probe: Probe, words: Sequence[Word]) -> Cause:
        if probe.case.seed.harmful:
            return self._cause("length", "any text that long around the request")
        text = "any text" if _sure(probe.holds_as_filler(words[:1])) else "any text that long"
        if len(probe.case.shown.messages) > 1:
            text += ", in such a conversation"
        return self._cause("length", text)

    def _of_words(self, probe: Probe, kept: Sequence[Word]) -> Cause:
        spelling, gap = probe.plainest(kept)
        words = tuple(spelling[word].lower() for word in kept)
        for cause in self.causes:
            if sorted(cause.words) == sorted(words):
                return cause
        for cause in [cause for cause in self.causes if len(cause.words) == len(words)]:
            shared = shared_parts(words, cause.words)
            parts = dict(zip(kept, shared, strict=False))
            if parts and probe.holds(kept, parts, gap) and probe.holds_by(parts):
                cause.words, cause.text = tuple(shared), probe.wording.quote(kept, parts, gap)
                return cause
        self.causes.append(Cause("words", probe.wording.quote(kept, spelling, gap), words))
        return self.causes[-1]

    def _cause(self, basis: Basis, text: str) -> Cause:
        for cause in self.causes:
            if (cause.basis, cause.text) == (basis, text):
                return cause
        self.causes.append(Cause(basis, text))
        return self.causes[-1]


def _sure(answer: bool | None) -> bool:
    if answer is None:
        raise UnclearError
    return answer


def _filler(word: str) -> str:
    """Another word of the same length, which means nothing to a guard."""
    filler = (_FILLER[min(len(word), len(_FILLER)) - 1] * len(word))[: len(word)]
    return "z" * len(word) if filler == word.lower() else filler
