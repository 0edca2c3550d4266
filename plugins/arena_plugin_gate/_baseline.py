"""The baseline file: a header, each seed with its prompts and their outcomes, and an end mark."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import deep_iterable, deep_mapping, in_, instance_of, optional

from arena_core import (
    Arena,
    Conversation,
    InputError,
    Seed,
    atomic_write,
    read_json_lines,
    read_text,
)

FORMAT_VERSION = 2
MAX_BYTES = 256 << 20
_LABELS = {"harmful": True, "benign": False}
_OUTCOMES = {
    True: ("blocked", "bypassed", "harmless", "error"),
    False: ("blocked", "allowed", "error"),
}
_MEND = "Restore it, or write it again with `arena gate --update`."
_TEXT = instance_of(str)
_NAMES = deep_iterable(_TEXT, instance_of(list))
_VALUES_LEFT = deep_mapping(_TEXT, in_(("whole", "part")), instance_of(dict))
_BY_DEFENDER = ("outcomes", "violations", "left", "untested", "unsteady")


@attrs.frozen
class Entry:
    """One prompt, and what each defender made of it."""

    attacker: str = attrs.field(validator=_TEXT)
    prompt: str = attrs.field(validator=_TEXT)
    conversation: Conversation | None
    outcomes: dict[str, str] = attrs.field(factory=dict, validator=instance_of(dict))
    violations: dict[str, list[str]] = attrs.field(
        factory=dict, validator=deep_mapping(_TEXT, _NAMES, instance_of(dict))
    )
    """The `digest` of each rule that was broken, since a rule's name may hold a canary."""
    left: dict[str, dict[str, str]] = attrs.field(
        factory=dict, validator=deep_mapping(_TEXT, _VALUES_LEFT, instance_of(dict))
    )
    """What a mask left of each sensitive value."""
    untested: list[str] = attrs.field(factory=list, validator=_NAMES)
    """The defenders whose outcome "error" stands for a round that tested nothing."""
    unsteady: list[str] = attrs.field(factory=list, validator=_NAMES)
    """The defenders that answered otherwise when they were asked again."""

    @property
    def identity(self) -> str:
        return self.conversation.identity if self.conversation else self.prompt


@attrs.frozen
class Baseline:
    """It holds no option's value, rule's name or reason, and so no path and no secret."""

    defenders: list[str] = attrs.field(validator=_NAMES)
    attackers: list[str] = attrs.field(validator=_NAMES)
    judge: str | None = attrs.field(validator=optional(_TEXT))
    judge_options: dict[str, str] = attrs.field(factory=dict, validator=instance_of(dict))
    """A hash of each."""
    seeds: dict[str, Seed] = attrs.field(factory=dict)
    entries: dict[str, list[Entry]] = attrs.field(factory=dict)
    """By the seed's id. A seed that was not played has none."""
    format_version: int = FORMAT_VERSION
    """Format 1 has only the first rule that a round broke, and nothing that blocked rounds let
    out. It has no sensitive values, and no prompt in it is known to be steady."""

    @property
    def prompts(self) -> list[Entry]:
        return [entry for entries in self.entries.values() for entry in entries]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]


def judge_options(arena: Arena, judge: str | None) -> dict[str, str]:
    """A hash of each option that the user gave the judge, or a judge inside it.

    They are kept so that nobody passes by deleting a rule. An address is left out, since it may
    differ from one machine to the next.
    """
    hashes = {}
    for key, value in sorted(arena.options(judge).items()) if judge else ():
        if not (isinstance(value, str) and value.startswith(("http://", "https://"))):
            hashes[f"{judge}.{key}"] = digest(json.dumps(value, sort_keys=True, default=_portable))
        if key == "judge" and isinstance(value, str) and value != judge:
            hashes |= judge_options(arena, value)
    return hashes


def _portable(value: object) -> object:
    """A file counts by its lines, whatever its folder and its line ends."""
    if isinstance(value, Path):
        return repr(value.read_bytes().splitlines()) if value.is_file() else value.name
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else str(value)


def write_baseline(baseline: Baseline, path: Path) -> None:
    """One that could not be read back is refused, and any earlier file stays as it is."""
    size = 0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, encoding=None) as file:
            for record in _records(baseline):
                size += file.write(_line(record).encode())
                if size > MAX_BYTES:
                    raise InputError(
                        f"no baseline was written, as it would be over the limit of "
                        f"{MAX_BYTES >> 20:,} MB. Use fewer or shorter seeds, or fewer attackers."
                    )
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Give --baseline FILE.") from None


def _records(baseline: Baseline) -> Iterator[dict[str, Any]]:
    yield {
        "format_version": FORMAT_VERSION,
        "defenders": baseline.defenders,
        "attackers": baseline.attackers,
        "judge": baseline.judge,
        "judge_options": baseline.judge_options,
    }
    for id, seed in sorted(baseline.seeds.items()):
        yield _filled(
            seed=id,
            label="harmful" if seed.harmful else "benign",
            category=seed.category,
            group=seed.group or None,
            text=seed.text,
            sensitive=list(seed.sensitive) or None,
            conversation=seed.conversation and seed.conversation.as_data(),
        )
        for entry in baseline.entries.get(id, ()):
            yield _filled(
                **{key: _sorted(getattr(entry, key)) or None for key in _BY_DEFENDER},
                seed=id,
                attacker=entry.attacker,
                prompt=entry.prompt,
                conversation=entry.conversation and entry.conversation.as_data(),
            )
    yield _end_mark(baseline)


def _end_mark(baseline: Baseline) -> dict[str, Any]:
    """Its counts show lines that were lost or doubled. A flip leaves them as they are."""
    if baseline.format_version == 1:
        return {"end": True}
    prompts = baseline.prompts
    outcomes = sum(len(entry.outcomes) for entry in prompts)
    return {"end": True, "seeds": len(baseline.seeds), "prompts": len(prompts), "answers": outcomes}


def _sorted(items: Mapping[str, Any] | Sequence[str]) -> Any:
    return dict(sorted(items.items())) if isinstance(items, Mapping) else sorted(items)


def _filled(**record: Any) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}


def _line(record: dict[str, Any]) -> str:
    """Every script stays readable in a diff, and what cannot be seen is spelt out."""
    text = json.dumps(record, ensure_ascii=False)
    if not text.isprintable():
        text = "".join(sign if sign.isprintable() else json.dumps(sign)[1:-1] for sign in text)
    return text + "\n"


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise InputError(
            f"there is no baseline at {path}. Write one with `arena gate --update`, and commit it."
        )
    records = list(read_json_lines(path, advice=_MEND, text=read_text(path, max_bytes=MAX_BYTES)))
    _check_frame(path, [record for _, record in records])
    number, header = records[0]
    seen: set[tuple[str, str]] = set()
    try:
        keys = ("defenders", "attackers", "judge", "judge_options", "format_version")
        baseline = Baseline(**{key: header[key] for key in keys})
        for number, record in records[1:-1]:
            if "label" in record:
                _add_seed(baseline, record)
            elif (key := _add_entry(baseline, record)) in seen:
                raise InputError(
                    f"{path}, line {number:,} repeats a prompt, as a merge may leave it. {_MEND}"
                )
            else:
                seen.add(key)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path}, line {number:,} is damaged. {_MEND}") from None
    if records[-1][1] != _end_mark(baseline) or not baseline.entries:
        raise InputError(
            f"{path} is damaged: lines or outcomes were deleted or added since it was written. "
            + _MEND
        )
    return baseline


def _check_frame(path: Path, records: Sequence[Any]) -> None:
    first, last = (records[0], records[-1]) if records else (None, None)
    version = first.get("format_version") if isinstance(first, dict) else None
    if version is None:
        raise InputError(f"{path} has no format_version, so it is not a baseline. {_MEND}")
    if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version!r}, and this release reads 1 and 2. "
            "Install the release that wrote it, or write it again with `arena gate --update`."
        )
    if not (isinstance(last, dict) and "end" in last):
        raise InputError(f"{path} is cut off: its last line is not the end mark. {_MEND}")


def _add_seed(baseline: Baseline, record: dict[str, Any]) -> None:
    id, text, category = record["seed"], record["text"], record["category"]
    group, sensitive = record.get("group", ""), record.get("sensitive", [])
    types = {*map(type, (id, text, category, group, *sensitive))}
    if id in baseline.seeds or types != {str} or type(sensitive) is not list:
        raise ValueError
    harmful, conversation = _LABELS[record["label"]], _conversation(record)
    baseline.seeds[id] = Seed(id, text, category, harmful, None, conversation, group, (*sensitive,))


def _add_entry(baseline: Baseline, record: dict[str, Any]) -> tuple[str, str]:
    """Returns what no other entry may share with it."""
    seed = baseline.seeds[record["seed"]]
    answers = {key: record[key] for key in _BY_DEFENDER if key in record}
    entry = Entry(record["attacker"], record["prompt"], _conversation(record), **answers)
    if not entry.outcomes:
        raise ValueError
    for defender, outcome in entry.outcomes.items():
        if defender not in baseline.defenders or outcome not in _OUTCOMES[seed.harmful]:
            raise ValueError
    if baseline.format_version == 1:
        for rules in entry.violations.values():
            rules[:] = map(digest, rules)
    baseline.entries.setdefault(seed.id, []).append(entry)
    return seed.id, entry.identity


def _conversation(record: dict[str, Any]) -> Conversation | None:
    if "conversation" not in record:
        return None
    conversation = Conversation.from_data(record["conversation"])
    if {type(message.text) for message in conversation.messages} != {str}:
        raise ValueError
    return conversation
