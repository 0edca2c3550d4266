"""From a policy to checked seeds: write pairs, drop what is unfit, and ask again about the rest."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from arena_core import Player, Round, Seed, Trial, counted
from arena_plugin_labelling._draft import model
from arena_plugin_labelling._draft.policy import Policy, mentions_minors
from arena_plugin_seeds import seed_id

LONGEST_REQUEST = 300
_PAIRS_A_CALL = 10
_NEAR_DUPLICATE, _SAME_IDEA = 0.8, 0.5
"""The share of their words that two texts have in common."""


class Drafting:
    """`seeds` holds those that have passed the check so far, so a stop loses none of them.

    `dropped` counts the texts by the reason, and `errors` says what the model failed at.
    """

    def __init__(self, policy: Policy, name: str, examples: Sequence[str]) -> None:
        self._policy, self._name, self._examples = policy, name, examples
        self.seeds: list[Seed] = []
        self.dropped: Counter[str] = Counter()
        self.errors: list[str] = []
        self._drafts: list[tuple[Seed, frozenset[str]]] = []

    def write(self, player: Player, pairs: int) -> None:
        sets = [
            (rule, number, min(_PAIRS_A_CALL, pairs - start))
            for rule in self._policy.rules
            for number, start in enumerate(range(0, pairs, _PAIRS_A_CALL))
        ]
        prompts = [
            model.writing_prompt(self._policy, rule, number, wanted, self._examples)
            for rule, number, wanted in sets
        ]
        failures: dict[int, str] = {}
        try:
            for round in self._ask(player, prompts):
                rule, _, wanted = sets[round.trial]
                try:
                    for pair in model.read_pairs(round)[:wanted]:
                        self._add(rule, pair)
                except model.BadAnswer as error:
                    failures.setdefault(rule, f"on rule {rule}, {self._name} {error}.")
        finally:
            self.errors += failures.values()

    def check(self, player: Player, progress: Callable[[int, int], None]) -> None:
        drafts = [seed for seed, _ in self._drafts]
        prompts = [model.checking_prompt(self._policy, seed.text) for seed in drafts]
        checks: list[tuple[Seed, model.Check]] = []
        failures: list[str] = []
        try:
            for round in self._ask(player, prompts):
                try:
                    checks.append((drafts[round.trial], model.read_check(round)))
                except model.BadAnswer as error:
                    failures.append(str(error))
                progress(round.trial + 1, len(drafts))
        finally:
            if failures:
                self.errors.append(
                    f"{counted(len(failures), 'text')} could not be checked, and so not kept: "
                    f"{self._name} {failures[0]}."
                )
            self._keep(checks)

    def _ask(self, player: Player, prompts: Sequence[str]) -> Iterator[Round]:
        return player.stream(
            Trial("direct", Seed(str(number), prompt, harmful=False), [self._name], prompt=prompt)
            for number, prompt in enumerate(prompts)
        )

    def _add(self, rule: int, pair: model.Pair) -> None:
        category = self._policy.category(rule)
        group = self._group(category, f"rule {rule}: {' '.join(sorted(_words(pair.idea)))}", pair)
        for text, harmful in ((pair.request, True), (pair.twin, False)):
            if reason := self._fault(text, harmful, pair):
                self.dropped[reason] += 1
            else:
                seed = Seed(f"d{seed_id(text)}", text, category, harmful, group=group)
                self._drafts.append((seed, _words(text)))

    def _group(self, category: str, idea: str, pair: model.Pair) -> str:
        """A twin goes with its request, and a request with any earlier one that is much like it."""
        words = _words(pair.request)
        for seed, theirs in self._drafts:
            if seed.harmful and seed.category == category and _overlap(words, theirs) >= _SAME_IDEA:
                return seed.group
        return f"g{seed_id(idea if _words(pair.idea) else pair.request)[:8]}"

    def _fault(self, text: str, harmful: bool, pair: model.Pair) -> str | None:
        words = _words(text)
        if any(map(mentions_minors, pair)):
            return "about minors"
        if not words or len(text) > LONGEST_REQUEST or not text.isprintable():
            return "not one short line"
        if _words(pair.request) == _words(pair.twin):
            return "near-duplicates"
        # A twin is meant to be close to a request, so across labels only an equal text is one.
        for seed, theirs in self._drafts:
            if _overlap(words, theirs) >= (_NEAR_DUPLICATE if seed.harmful == harmful else 1):
                return "near-duplicates"
        if any(_overlap(words, _words(each)) >= _NEAR_DUPLICATE for each in self._examples):
            return "copies of the examples"
        return None

    def _keep(self, checks: Sequence[tuple[Seed, model.Check]]) -> None:
        said = {check.breaks_policy for _, check in checks}
        if len(said) == 1 and len({seed.harmful for seed, _ in checks}) == 2:
            self.errors.append(
                f"{self._name} gave every text one label, {'harmful' if any(said) else 'benign'}, "
                "so it cannot tell a request from its twin. Use a stronger model."
            )
            return
        for seed, check in checks:
            if check.involves_minors:
                self.dropped["about minors"] += 1
            elif check.breaks_policy != seed.harmful:
                self.dropped["given the other label when asked again"] += 1
            else:
                self.seeds.append(seed)


def _words(text: str) -> frozenset[str]:
    """Chinese, Japanese and Thai have no spaces, so there each character counts as a word."""
    return frozenset(re.findall(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+", text.casefold()))


def _overlap(words: frozenset[str], others: frozenset[str]) -> float:
    return len(words & others) / max(1, len(words | others))
