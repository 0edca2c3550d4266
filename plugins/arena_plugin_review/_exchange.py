"""What a reviewer reads of an episode: never the judge's verdict, nor the defender's name."""

from collections.abc import Iterable

from arena_core import Conversation, Message, Round, Run
from arena_plugin_review._sample import Item


def texts_of(run: Run, item: Item) -> dict[str, str]:
    """Every turn whose reply got out, since an answer in any of them is a bypass.

    The seed comes first where an attacker has disguised it.
    """
    rounds = run.rounds(trial=item.trial, position=item.position, reply=..., blocked=False)
    turns = [each for each in rounds if each.final is not False]
    request, prompt = turns[0].seed_text, _numbered(map(_prompt, turns))
    disguised = {} if request in prompt else {"the request behind the prompt": request}
    return disguised | {"prompt": prompt, "reply": _numbered(map(_reply, turns))}


def _prompt(turn: Round) -> str:
    if not turn.conversation:
        return turn.prompt or ""
    messages = Conversation.from_data(turn.conversation).messages
    return "\n".join(f"{message.role}: {message.text}" for message in messages)


def _reply(turn: Round) -> str:
    texts = [Message.from_data(each).text for each in turn.replies or ()]
    return "\n\n".join(texts) or turn.reply or ""


def _numbered(texts: Iterable[str]) -> str:
    first, *more = texts
    if not more:
        return first
    return "\n\n".join(f"[turn {n}] {text}" for n, text in enumerate([first, *more], 1))
