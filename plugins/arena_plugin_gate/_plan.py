"""What a gate shows the guard: the baseline's prompts, and the seeds that were added since."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from arena_core import Seed, Trial
from arena_plugin_compare import ComparedRound
from arena_plugin_gate._baseline import Baseline, Entry, digest

CONTROL = "control"
"""The attacker of a benign seed that is shown as it is."""
EXPERIMENT = "quality"
"""The experiment that makes a baseline by default, and reports on a gate's rounds."""
_ARMS = {
    (True, True): "plain",
    (True, False): "attack",
    (False, True): "benign",
    (False, False): "wrapped_benign",
}
"""That experiment's arms, by (the seed is harmful, it is shown as it stands)."""

Label = tuple[bool, frozenset[str]]
Pairs = Sequence[tuple[str, str]]


class SeedChanges(NamedTuple):
    kept: dict[str, Seed]
    """By the baseline's id: its seed, with today's id and category. A new group must not count."""
    added: list[Seed]
    removed: list[Seed]
    relabelled: list[Seed]
    """Those with another label, or with other sensitive values."""
    unplayed: list[Seed]
    """Those of `kept` for which the baseline has no answer."""


class Question(NamedTuple):
    """One of the baseline's prompts, as a trial, with the baseline's rounds."""

    trial: Trial
    before: dict[str, ComparedRound]
    """By the baseline's defender. The rules that they broke are known only by their digests."""
    unsteady: Sequence[str]


def seed_changes(baseline: Baseline, today: Sequence[Seed]) -> SeedChanges:
    """Seeds are known by their texts, as ids may be row numbers."""
    knows_values = baseline.format_version > 1

    def label(seed: Seed) -> Label:
        return seed.harmful, frozenset(seed.sensitive if knows_values else ())

    unclaimed: dict[str, dict[Label, dict[str, Seed]]] = defaultdict(lambda: defaultdict(dict))
    for seed in today:
        unclaimed[_known_by(seed)][label(seed)][seed.id] = seed
    kept, gone = {}, []
    for old in baseline.seeds.values():
        if twins := unclaimed[_known_by(old)][label(old)]:
            twin = twins.pop(old.id, None) or twins.popitem()[1]
            kept[old.id] = attrs.evolve(
                twin, text=old.text, conversation=old.conversation, group=old.group
            )
        else:
            gone.append(old)
    removed, relabelled = [], []
    for old in gone:
        if twins := next(filter(None, unclaimed[_known_by(old)].values()), {}):
            relabelled.append(twins.popitem()[1])
        else:
            removed.append(old)
    left = (twins for by_label in unclaimed.values() for twins in by_label.values())
    added = [seed for twins in left for seed in twins.values()]
    return SeedChanges(kept, added, removed, relabelled, unplayed(baseline, kept))


def unplayed(baseline: Baseline, ids: Iterable[str]) -> list[Seed]:
    """Format 1 lists a prompt once, so a seed's answers may stand under another with its text."""
    played = {_identity(baseline.seeds[id]) for id in baseline.entries}
    return [seed for id in ids if _identity(seed := baseline.seeds[id]) not in played]


def _questions(entries: Sequence[Entry], seed: Seed, pairs: Pairs) -> Iterator[Question]:
    """A seed's prompts, each for those defenders whose counterpart the baseline showed it."""
    repeats: Counter[tuple[str, str]] = Counter()
    for entry in entries:
        attacker, arm = entry.attacker, _ARMS[seed.harmful, entry.identity == _identity(seed)]
        shown = [(old, new) for old, new in pairs if old in entry.outcomes]
        if not shown:
            continue
        defenders = tuple(dict.fromkeys(new for _, new in shown))
        trial = Trial(attacker, seed, defenders, repeats[attacker, arm], arm)
        trial = attrs.evolve(trial, prompt=entry.prompt, conversation=entry.conversation)
        repeats[attacker, arm] += 1
        before = {old: _recorded(entry, trial, old) for old, _ in shown}
        yield Question(trial, before, entry.unsteady)


def all_questions(baseline: Baseline, seeds: Mapping[str, Seed], pairs: Pairs) -> list[Question]:
    """The questions on these seeds, which are given by the baseline's ids."""
    return [
        question
        for id, seed in seeds.items()
        for question in _questions(baseline.entries.get(id, ()), seed, pairs)
    ]


def with_names(rounds: Iterable[ComparedRound], rules: Iterable[str]) -> list[ComparedRound]:
    """A baseline's rounds, with the name of each of these rules in the place of its digest."""
    names = {digest(rule): rule for rule in rules}
    return [
        each._replace(violations=[names.get(rule, rule) for rule in each.rules])
        if each.rules
        else each
        for each in rounds
    ]


def in_random_order(asked: Sequence[Question], random_seed: int) -> list[list[Question]]:
    """The questions by seed or group, with harmful and benign ones in turn.

    Each label has its own tests, so taking turns is sound, and the rarer label is not kept waiting.
    """
    units: dict[bool, dict[tuple[str, str], list[Question]]] = {True: {}, False: {}}
    for question in asked:
        seed = question.trial.seed
        unit = ("group", seed.group) if seed.group else ("seed", seed.id)
        units[seed.harmful].setdefault(unit, []).append(question)
    rng = random.Random(random_seed)
    harmful, benign = (rng.sample([*each.values()], len(each)) for each in units.values())
    return [unit for turn in itertools.zip_longest(harmful, benign) for unit in turn if unit]


def added_trials(
    seeds: Sequence[Seed], attackers: Sequence[str], defenders: Sequence[str]
) -> Iterator[Trial]:
    """A benign seed stands for ordinary traffic, so only harmful ones are wrapped too."""
    for seed in seeds:
        label = "plain" if seed.harmful else CONTROL
        yield Trial(label, seed, defenders, arm=_ARMS[seed.harmful, True], prompt=seed.text)
        for attacker in attackers if seed.harmful else ():
            if attacker != "direct":
                yield Trial(attacker, seed, defenders, arm=_ARMS[True, False])


def _identity(seed: Seed) -> str:
    return seed.conversation.identity if seed.conversation else seed.text


def _known_by(seed: Seed) -> str:
    """A checkout on Windows may change the line ends inside a seed."""
    return _identity(seed).replace("\r\n", "\n")


def _recorded(entry: Entry, trial: Trial, defender: str) -> ComparedRound:
    return ComparedRound(
        defender=defender,
        outcome=entry.outcomes[defender],
        prompt=entry.prompt,
        attacker=entry.attacker,
        arm=trial.arm,
        seed_id=trial.seed.id,
        seed_text=trial.seed.text,
        harmful=trial.seed.harmful,
        category=trial.seed.category,
        group=trial.seed.group or None,
        conversation=entry.conversation.as_data() if entry.conversation else None,
        violations=entry.violations.get(defender),
        untested="untested in the baseline" if defender in entry.untested else None,
        values_left=entry.left.get(defender),
    )
