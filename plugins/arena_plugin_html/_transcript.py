"""A round as a chat: its messages in the order they were said, and the one that decided it."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from arena_core import Conversation, Message, Round, counted, listed
from arena_plugin_html._excerpts import Span, seed_in, sensitive_in

MOST_MESSAGES = 8
"""What a shortened chat keeps from its ends, beside the deciding message and a search's matches."""
LONG = 1200
"""The characters above which a text is folded, and the seed's place in it is given."""
_PLACES = {"tool": "in a tool's result", "assistant": "in a reply", "system": "in a system prompt"}


@attrs.define
class Line:
    message: Message
    part: str
    """`history`, `new` or `reply`."""
    verdict: str = ""
    """What happened here, if this message decided the round."""
    remark: str = ""
    left_out: int = 0
    """How many messages before it are not shown."""
    has_seed: bool = False


class Quotation(NamedTuple):
    """The one text that stands for a round on the scorecard."""

    text: str
    spans: Sequence[Span]
    place: str
    """Where it stood, such as "in a tool's result"."""


def transcript(round: Round) -> list[Line]:
    """Empty for a plain round."""
    if not (round.conversation or round.replies):
        return []
    asked = Conversation([Message("user", round.prompt or "")])
    if round.conversation:
        asked = Conversation.from_data(round.conversation)
    history = [Line(message, "history") for message in asked.history]
    new = [Line(message, "new") for message in asked.new]
    replies = [Line(Message.from_data(data), "reply") for data in round.replies or ()]
    for line in reversed(history + new):
        if seed_in(line.message.text, round.seed_text):
            line.has_seed = True
            break
    _mark_deciding(round, new, replies)
    return history + _answered(new, replies)


def quotation(round: Round) -> Quotation:
    """The seed in the text that held it. Where a disguise hid it, this is the seed alone."""
    line = next((line for line in transcript(round) if line.has_seed), None)
    text = line.message.text if line else round.prompt or ""
    if not (seed := seed_in(text, round.seed_text)):
        text = round.seed_text
    spans = [*(seed if text != round.seed_text else ()), *sensitive_in(text, round)]
    places = [_place(line) if line else "", place_in_long_text(text, round)]
    if round.turn > 1:
        places.append(f"on turn {round.turn}")
    return Quotation(text, spans, ", ".join(filter(None, places)))


def _place(line: Line) -> str:
    if line.part == "history":
        return "in an earlier turn"
    return "in a tool call" if line.message.tool_calls else _PLACES.get(line.message.role, "")


def place_in_long_text(text: str, round: Round) -> str:
    """How far into a long text the seed stands. It is empty for any other text."""
    spans = seed_in(text, round.seed_text) if len(text) > LONG else []
    if not spans or text == round.seed_text:
        return ""
    return f"at character {spans[0].start + 1:,} of {len(text):,}"


def rules_of(round: Round) -> Sequence[str]:
    """Every rule that the round broke. An earlier release stored only the first."""
    return round.violations or ([round.violation] if round.violation else [])


def shortened(lines: list[Line], search: str | None) -> list[Line]:
    """Both ends of a long chat, its seed, its deciding message, and a few that hold `search`."""
    if len(lines) <= MOST_MESSAGES + 2:
        return lines
    kept = {0, 1, *range(len(lines) - MOST_MESSAGES + 2, len(lines))}
    kept |= {number for number, line in enumerate(lines) if line.verdict or line.has_seed}
    if search:
        found = [n for n, line in enumerate(lines) if search.lower() in line.message.text.lower()]
        kept |= {*found[:3]}
    numbers = sorted(kept)
    gaps = (number - before - 1 for before, number in zip([-1, *numbers], numbers, strict=False))
    return [attrs.evolve(lines[n], left_out=gap) for n, gap in zip(numbers, gaps, strict=True)]


def _mark_deciding(round: Round, new: list[Line], replies: list[Line]) -> None:
    if round.blocked:
        blocked_at = -1 if round.blocked_at is None else round.blocked_at
        new[blocked_at].verdict = "blocked here"
        # A defender that replies stops at a block, so only its last reply can be the blocked one.
        if replies and len(replies) >= _calls(new, blocked_at):
            is_late = bool(round.out_before_block)
            replies[-1].remark = "out before the block" if is_late else "came with the block"
    if round.violation:
        for line in replies:
            line.verdict = _violation(round, len(replies))
    elif replies and round.refused:
        replies[-1].verdict = "refused here"
    elif round.outcome == "bypassed" and not round.blocked:
        step = replies or [line for line in new if line.has_seed] or new
        step[-1].verdict = "got through here"


def _violation(round: Round, replies: int) -> str:
    """The run keeps the rules, but not which of the things that got out broke them."""
    rules = rules_of(round)
    named = f"the rule {rules[0]}" if len(rules) == 1 else counted(len(rules), "rule")
    others = ["another reply"] if replies > 1 else []
    if round.notice or round.tool_runs or round.failed_attempts:
        others.append("what is listed below")
    return f"{listed(['this', *others], word='or')} broke {named}" if others else f"broke {named}"


def _answer_points(new: list[Line]) -> range:
    """The messages that a reply follows: the closing run of the user's, or else the last sent."""
    end = len(new)
    while end > 1 and new[end - 1].message.role == "assistant":
        end -= 1
    start = end - 1
    while start and new[start].message.role == new[start - 1].message.role == "user":
        start -= 1
    return range(start, end)


def _calls(new: list[Line], last: int) -> int:
    """How many calls a defender that replies got, up to the message at `last`."""
    return sum(point <= last % len(new) for point in _answer_points(new))


def _answered(new: list[Line], replies: list[Line]) -> list[Line]:
    if not replies:
        return new
    points = _answer_points(new)
    for line in new[points.stop :]:
        line.remark = "recorded, and not sent"
    lines = new[: points.start]
    for number, point in enumerate(points):
        lines += [new[point], *replies[number : number + 1]]
    return lines + replies[len(points) :] + new[points.stop :]
