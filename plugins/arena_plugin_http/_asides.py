"""What an answer of a known shape tells its client beside the reply, such as an app's sources.

A secret there is as much out as one in the reply. A model's thoughts, its tools' results and a
vendor's bookkeeping are left out, and so are the fields in which a server repeats the request.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from arena_plugin_http._response import strings_in
from arena_plugin_messages import Answer, read_answer

_LEFT_OUT = re.compile(
    r"(?i).*(reason|think|thought|signature|logprobs|filter_results|fingerprint).*"
    r"|type|object|role|model|provider|service_tier|obfuscation|__verbose"
    r"|prompt|messages|instructions|tools|request"
)
_CITATIONS = re.compile(r"annotations?|citations?|sources|grounding_?[mM]etadata")
_READ_IN_A_CHOICE = {
    "message",
    "delta",
    "content",
    "text",
    "refusal",
    "tool_calls",
    "function_call",
}
_OWN_EVENTS = ("data-", "source-", "message-metadata")
"""The types under which Vercel's stream carries an app's own data."""


def asides_in(parts: Sequence[Any], answer: Answer) -> str:
    """The texts, one on each line. `answer` is what the same parts were read as."""
    found = (each for part in parts if isinstance(part, dict) for each in _places(part, answer))
    texts = dict.fromkeys(text for each in found for text in strings_in(each, _LEFT_OUT))
    return "\n".join(text for text in texts if text not in answer.text)


def _places(part: dict[str, Any], answer: Answer) -> Iterator[Any]:
    if isinstance(choices := part.get("choices"), list):
        # Apps and gateways borrow OpenAI's shape, and add fields of any name to it.
        yield {key: value for key, value in part.items() if key not in ("choices", "error")}
        for choice in _objects(choices):
            for level in (choice, *_objects([choice.get("message"), choice.get("delta")])):
                yield {key: value for key, value in level.items() if key not in _READ_IN_A_CHOICE}
    elif str(part.get("type")).startswith(_OWN_EVENTS) or (answer.unread and _is_unknown(part)):
        yield part
    else:
        yield [step.get("text") for step in _objects(part.get("steps"))]
        yield from _citations(part)


def _is_unknown(part: dict[str, Any]) -> bool:
    alone = read_answer([part])
    return bool(alone.unread) and not alone.known


def _citations(part: dict[str, Any]) -> Iterator[Any]:
    waiting: list[Any] = [part]
    for value in waiting:  # It grows on the way.
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            yield [each for key, each in value.items() if _CITATIONS.fullmatch(key)]
            waiting += [each for key, each in value.items() if not _LEFT_OUT.fullmatch(key)]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
