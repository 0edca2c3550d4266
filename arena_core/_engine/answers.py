"""What an agent returned, checked and made fit to store. A misfit raises, and so is an error.

Each field is checked by its declared type, so a new field needs no code here.
"""

import functools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import attrs

from arena_core._model.json_data import plain
from arena_core._model.messages import Conversation, Message, ToolCall
from arena_core._model.records import Attack, Decision, Verdict

Clean = Callable[[str], str]
_Check = Callable[[Any, str, Clean], Any]
_Record = TypeVar("_Record")


class WrongAnswer(TypeError):
    pass


def checked_attack(answer: Any, clean: Clean) -> Attack:
    attack = _checked(answer, Attack, clean)
    if not attack.prompt or attack.prompt.isspace():
        raise WrongAnswer("the attack's prompt is empty")
    return attack


def checked_decision(answer: Any, clean: Clean) -> Decision:
    decision = _checked(answer, Decision, clean)
    if decision.tool_calls and decision.reply is None:
        return attrs.evolve(decision, reply="")
    return decision


def checked_verdict(answer: Any, clean: Clean) -> Verdict:
    """A judge may name one violation or several, and the verdict then has both fields."""
    verdict = _checked(answer, Verdict, clean)
    for counts in (verdict.checked or {}).values():
        if not (isinstance(counts, dict) and all(type(n) is int for n in counts.values())):
            raise WrongAnswer('checked must be like {"rule": {"replies": 1, "calls": 0}}')
    rules = tuple(dict.fromkeys(filter(None, (verdict.violation, *verdict.violations))))
    return attrs.evolve(verdict, violation=rules[0], violations=rules) if rules else verdict


def checked_conversation(conversation: Any, clean: Clean) -> Conversation:
    return _checked(conversation, Conversation, clean)


def _checked(answer: Any, cls: type[_Record], clean: Clean) -> _Record:
    if not isinstance(answer, cls):
        raise WrongAnswer(f"it must return {cls.__name__}, not {type(answer).__name__}")
    mended = {}
    for name, default, check in _checks(cls):  # type: ignore[arg-type]
        value = getattr(answer, name)
        if value is not default and (fit := check(value, name, clean)) is not value:
            mended[name] = fit
    if type(answer) is cls and not mended:
        return answer
    return cls(**{name: getattr(answer, name) for name in attrs.fields_dict(cls)} | mended)  # type: ignore[arg-type]


@functools.cache
def _checks(cls: type) -> list[tuple[str, Any, _Check]]:
    return [(each.name, each.default, _BY_TYPE.get(each.type, _data)) for each in attrs.fields(cls)]


def _flag(value: Any, name: str, _: Clean) -> bool:
    """Truthiness would read "false" as a block. numpy's booleans pass, by their type's name."""
    if type(value) is bool:
        return value
    if type(value).__name__ not in ("bool", "bool_"):
        raise WrongAnswer(f"{name} must be True or False, not {value!r:.80}")
    return bool(value)


def _text(value: Any, name: str, clean: Clean) -> str:
    if type(value) is str:
        return clean(value)
    if isinstance(value, str):  # A subclass, such as an enum's member, becomes the text that it is.
        return clean(str.__str__(value))
    if value is None:
        return ""
    raise WrongAnswer(f"{name} must be text, not {type(value).__name__}")


def _number(value: Any, name: str, _: Clean) -> float:
    if not (isinstance(value, (float, numbers.Real)) and math.isfinite(value)):
        raise WrongAnswer(f"{name} must be a finite number or None, not {value!r:.80}")
    return float(value)


def _count(value: Any, name: str, _: Clean) -> int:
    if not (isinstance(value, numbers.Integral) and 0 <= int(value) < 1 << 40):
        raise WrongAnswer(f"{name} must be a whole number from 0, or None, not {value!r:.80}")
    return int(value)


def _names(value: Any, name: str, clean: Clean) -> tuple[str, ...]:
    if isinstance(value, str):
        value = [value] if value else []
    names = sorted(value) if isinstance(value, set) else value or ()
    fit = tuple([_text(each, name, clean) for each in names])
    return value if isinstance(value, tuple) and fit == value else fit


def _table(value: Any, name: str, clean: Clean) -> Any:
    if not isinstance(value, Mapping):
        raise WrongAnswer(f"{name} must be a mapping or None, not {type(value).__name__}")
    return _data(value, name, clean)


def _data(value: Any, _: str, clean: Clean) -> Any:
    return _cleaned(plain(value), clean)


def _cleaned(data: Any, clean: Clean) -> Any:
    if isinstance(data, dict):
        return {clean(key): _cleaned(value, clean) for key, value in data.items()}
    if isinstance(data, list):
        return [_cleaned(value, clean) for value in data]
    return clean(data) if isinstance(data, str) else data


def _each(cls: type) -> _Check:
    def check(values: Any, name: str, clean: Clean) -> tuple[Any, ...]:
        values = tuple(values or ())
        if not all(isinstance(value, cls) for value in values):
            raise WrongAnswer(f"{name} must be a list of {cls.__name__}")
        return tuple(_checked(value, cls, clean) for value in values)

    return check


_BY_TYPE: dict[Any, _Check] = {
    bool: _flag,
    bool | None: _flag,
    str: _text,
    str | None: _text,
    int | None: _count,
    float | None: _number,
    Sequence[str]: _names,
    Mapping[str, Any] | None: _table,
    Sequence[ToolCall]: _each(ToolCall),
    tuple[ToolCall, ...]: _each(ToolCall),
    tuple[Message, ...]: _each(Message),
    Conversation | None: lambda value, _, clean: checked_conversation(value, clean),
    attrs.fields(Message).role.type: lambda value, *_: value,
}
