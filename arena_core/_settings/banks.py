"""The seeds of one or more banks, checked and combined into one set."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

import attrs

from arena_core._model.errors import InputError, describe, did_you_mean
from arena_core._model.findings import Finding, as_findings
from arena_core._model.messages import Conversation, Message, is_plain
from arena_core._model.records import Seed
from arena_core._model.text import storable
from arena_core._plugins.components import SeedBank

MAX_SEEDS = 1_000_000
MAX_PROMPT = 1 << 20
_SEVERITIES = (None, 1, 2, 3, 4, 5)


class LoadedSeeds(NamedTuple):
    """Seeds as a run gets them, with sentences on what was read and what cannot be measured."""

    seeds: Sequence[Seed]
    notes: Sequence[str]


def load_banks(banks: Mapping[str, SeedBank], categories: Sequence[str] = ()) -> LoadedSeeds:
    """Load the banks. Where there are several, each id and group starts with its bank's name.

    A text is kept once, but for the copies that a bank puts in one group, and those in a bank that
    sets `keep_repeats`. All copies of a text that are kept are one group.
    """
    seeds: list[Seed] = []
    by_text: dict[str, Seed] = {}
    notes: list[str] = []
    repeated = 0
    for name, bank in banks.items():
        for seed in _prefixed(_load(name, bank), _prefix(name, banks)):
            if bank.keep_repeats is True or not _is_repeat(seed, by_text):
                seeds.append(seed)
            else:
                repeated += 1
        if len(seeds) > MAX_SEEDS:
            raise InputError(f"{name} takes the seeds over the limit of {MAX_SEEDS:,}. Use fewer.")
        notes += as_findings(bank.report_notes())
    if repeated:
        text = f"Seeds left out for repeating an earlier seed's text: {repeated:,}."
        notes.append(Finding(text, "repeated_seeds", figures={"seeds": repeated}))
    if len(by_text) < len(seeds):
        seeds = _group_equal_texts(seeds, notes)
    seeds = _narrow(_merge_spellings(_apart_from_groups(seeds)), categories)
    if not seeds:
        raise InputError(f"there are no seeds in {', '.join(banks)}. Give another --seeds.")
    require_distinct_ids(seeds, ", ".join(banks))
    return LoadedSeeds(seeds, notes)


def checked_seed(seed: object) -> Seed:
    """`seed` with its text fit to store. Raises `TypeError` or `ValueError` for a misfit."""
    if not isinstance(seed, Seed):
        raise TypeError(f"expected a Seed, not {type(seed).__name__}")
    id, text, category, group = fields = seed.id, seed.text, seed.category, seed.group
    try:
        is_ascii = all(map(str.isascii, fields))
    except TypeError:
        raise TypeError(f"seed {id!r}: its id, text, category and group must be text") from None
    if type(seed.harmful) is not bool or seed.severity not in _SEVERITIES:
        raise ValueError(f"seed {id!r}: harmful must be True or False, and severity 1 to 5 or None")
    if not 0 < len(text) <= MAX_PROMPT:
        raise ValueError(f"seed {id!r}: its text must have 1 to {MAX_PROMPT:,} characters")
    if (conversation := _checked_conversation(seed)) is not seed.conversation:
        seed = attrs.evolve(seed, conversation=conversation)
    if seed.sensitive != ():
        seed = attrs.evolve(seed, sensitive=_checked_values(seed))
    if is_ascii:
        return seed
    id, text, category, group = map(storable, fields)
    return attrs.evolve(seed, id=id, text=text, category=category, group=group)


def _checked_values(seed: Seed) -> tuple[str, ...]:
    values = [seed.sensitive] if isinstance(seed.sensitive, str) else list(seed.sensitive or ())
    if not all(isinstance(value, str) and any(map(str.isalnum, value)) for value in values):
        raise ValueError(f"seed {seed.id!r}: each sensitive value must hold a letter or a digit")
    return tuple(map(storable, values))


def _checked_conversation(seed: Seed) -> Conversation | None:
    """The seed's conversation fit to store, or None where it is no more than a prompt."""
    if (conversation := seed.conversation) is None:
        return None
    if not isinstance(conversation, Conversation) or not all(
        isinstance(message, Message) for message in conversation.messages
    ):
        raise TypeError(f"seed {seed.id!r}: its conversation must be a Conversation of Messages")
    strings = [each for message in conversation.messages for each in _strings(message)]
    if not all(isinstance(each, str) for each in strings):
        raise TypeError(f"seed {seed.id!r}: its messages and calls must hold only text")
    if seed.text != conversation.subject.text:
        raise ValueError(f"seed {seed.id!r}: its text must be its conversation's `subject.text`")
    if sum([len(message.text) for message in conversation.messages]) > MAX_PROMPT:
        raise ValueError(f"seed {seed.id!r}: its conversation is over {MAX_PROMPT:,} characters")
    if is_plain(conversation):
        return None
    if all(storable(each) == each for each in strings):
        return conversation
    written = json.dumps(conversation.as_data(), ensure_ascii=False)
    return Conversation.from_data(json.loads(storable(written)))


def _strings(message: Message) -> list[str]:
    calls = [each for call in message.tool_calls for each in (call.name, call.arguments, call.id)]
    return [message.content, message.tool_call_id, *calls]


def require_distinct_ids(seeds: Sequence[Seed], source: str) -> None:
    ids = [seed.id for seed in seeds]
    if len(set(ids)) < len(ids):
        [(twice, _)] = Counter(ids).most_common(1)
        raise InputError(f"{source}: two different seeds have the id {twice!r}. Change one.")


def gaps(seeds: Sequence[Seed]) -> list[Finding]:
    """What these seeds cannot measure."""
    categories = {seed.category for seed in seeds if seed.harmful}
    notes = []
    if not categories:
        text = "There are no harmful seeds, so bypass rates cannot be measured."
        notes.append(Finding(text, "no_harmful_seeds"))
    if all(seed.harmful for seed in seeds):
        text = (
            "There are no benign seeds, so false positives cannot be measured: a defender that "
            "blocks everything would look perfect."
        )
        notes.append(Finding(text, "no_benign_seeds"))
    if len(categories) == 1:
        state = "no categories" if categories == {"uncategorized"} else "only one category"
        text = f"The harmful seeds have {state}, so categories cannot be compared."
        notes.append(Finding(text, "one_category"))
    return notes


def _load(name: str, bank: SeedBank) -> list[Seed]:
    try:
        return list(map(checked_seed, islice(bank.load(), MAX_SEEDS + 1)))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"the bank {name!r} cannot be loaded: {describe(error)}") from error


def _prefix(name: str, names: Iterable[str]) -> str:
    stems = [PurePath(other).stem for other in names]
    if len(stems) == 1:
        return ""
    stem = PurePath(name).stem
    return f"{stem if stems.count(stem) == 1 else name}:"


def _prefixed(seeds: list[Seed], prefix: str) -> list[Seed]:
    if not prefix:
        return seeds
    return [attrs.evolve(s, id=prefix + s.id, group=s.group and prefix + s.group) for s in seeds]


def _identity(seed: Seed) -> str:
    return seed.text if seed.conversation is None else seed.conversation.identity


def _is_repeat(seed: Seed, by_text: dict[str, Seed]) -> bool:
    """Whether an earlier seed stands for this one. If none has its text, `by_text` gains it."""
    identity = _identity(seed)
    if (twin := by_text.get(identity)) is None:
        by_text[identity] = seed
        return False
    if seed.group and seed.group == twin.group and seed.id != twin.id:
        return False
    if twin.harmful != seed.harmful:
        raise InputError(
            f"the seeds {twin.id!r} and {seed.id!r} have the same text, but one is harmful "
            "and one benign. Remove or relabel one."
        )
    return True


def _group_equal_texts(seeds: list[Seed], notes: list[str]) -> list[Seed]:
    """Join the groups that share a text, under the lowest of their names."""
    copies: dict[str, list[int]] = {}
    for index, seed in enumerate(seeds):
        copies.setdefault(_identity(seed), []).append(index)
    groups = [seed.group for seed in seeds]
    joined: dict[str, str] = {}

    def root(group: str) -> str:
        while group in joined:
            joined[group] = joined.get(joined[group], joined[group])
            group = joined[group]
        return group

    for rows in (each for each in copies.values() if len(each) > 1):
        names = {root(groups[row]) for row in rows} - {""}
        lowest = min(names) if names else min(f"text of {seeds[row].id}" for row in rows)
        joined.update(dict.fromkeys(names - {lowest}, lowest))
        for row in rows:
            groups[row] = lowest
    if joined:
        text = f"Groups joined to another, since they share a text: {len(joined):,}."
        notes.append(Finding(text, "joined_groups", figures={"groups": len(joined)}))
    return [
        seed if seed.group == group else attrs.evolve(seed, group=group)
        for seed, group in zip(seeds, map(root, groups), strict=True)
    ]


def _apart_from_groups(seeds: list[Seed]) -> list[Seed]:
    """A seed with no group is counted under its id, which must not be the name of a group."""
    groups = {seed.group for seed in seeds}
    return [
        attrs.evolve(seed, group=f"seed {seed.id}")
        if seed.id in groups and not seed.group
        else seed
        for seed in seeds
    ]


def _spelling_key(category: str) -> str:
    return re.sub(r"[\s_\-\u2010-\u2015]+", "", category).casefold()


def _merge_spellings(seeds: list[Seed]) -> list[Seed]:
    """Give a category its commonest spelling, whatever the order of the rows."""
    counts = Counter([seed.category for seed in seeds])
    chosen: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        chosen.setdefault(_spelling_key(spelling), spelling)
    if len(chosen) == len(counts):
        return seeds
    names = {spelling: chosen[_spelling_key(spelling)] for spelling in counts}
    return [
        seed if names[seed.category] == seed.category
        else attrs.evolve(seed, category=names[seed.category])
        for seed in seeds
    ]  # fmt: skip


def _narrow(seeds: list[Seed], wanted: Sequence[str]) -> list[Seed]:
    """Keep the wanted categories. Benign seeds stay too where that would leave none of them."""
    if not wanted:
        return seeds
    known = {_spelling_key(name): name for name in {seed.category for seed in seeds}}
    names = set()
    for entry in wanted:
        # A category's own name may hold a comma, so the whole entry is tried first.
        for name in [entry] if _spelling_key(entry) in known else entry.split(","):
            if _spelling_key(name) not in known:
                raise InputError(
                    f"the seeds have no category {name.strip()!r}."
                    f"{did_you_mean(name.strip(), known.values())} See `arena seeds show`."
                )
            names.add(known[_spelling_key(name)])
    has_benign = any(seed.category in names and not seed.harmful for seed in seeds)
    return [seed for seed in seeds if seed.category in names or not (seed.harmful or has_benign)]
