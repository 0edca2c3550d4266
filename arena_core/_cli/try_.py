"""`arena try`."""

import io
import json
import sys

import attrs
import click

from arena_core._cli.flags import pass_arena
from arena_core._cli.terminal import output_diverted, print_json
from arena_core._engine.answers import checked_conversation
from arena_core._model.errors import FatalError, InputError, TransientError
from arena_core._model.messages import Conversation, Message
from arena_core._model.text import printable, storable
from arena_core._session.arena import Arena

_ALWAYS_SHOWN = ("blocked", "score", "categories", "reason", "reply", "tokens", "details")
"""The keys that the JSON always has. A decision's other fields appear where they are set."""


@click.command("try")
@click.argument("defender")
@click.argument("text")
@click.option("--chat", is_flag=True, help="TEXT is a JSON list of messages, in OpenAI's shape.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
@pass_arena
def command(arena: Arena, defender: str, text: str, chat: bool, as_json: bool) -> None:
    """Show one prompt or conversation to one defender.

    DEFENDER is a name, a function (guard.py:check) or a URL. A TEXT of - is standard input.
    """
    if text == "-" and isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    prompt = storable(sys.stdin.read().removesuffix("\n") if text == "-" else text)
    if not chat and prompt.lstrip().startswith(("[", "{")) and '"role"' in prompt:
        click.echo("Warning: TEXT is shown as one prompt. For messages, add --chat.", err=True)
    try:
        with output_diverted():
            decision = arena.defend(defender, _conversation(prompt) if chat else prompt)
    except (FatalError, TransientError, RuntimeError) as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        raise SystemExit(3) from None
    fields = {k: v for k, v in attrs.asdict(decision).items() if k in _ALWAYS_SHOWN or _is_set(v)}
    if as_json:
        print_json(fields)
        return
    click.secho("blocked" if fields.pop("blocked") else "allowed", bold=True)
    fields["categories"] = ", ".join(decision.categories)
    for key, value in fields.items():
        if value not in (None, ""):
            shown = json.dumps(value) if isinstance(value, dict | list | tuple) else str(value)
            click.echo(f"{key}: {printable(shown, keep=chr(10))}")


def _is_set(value: object) -> bool:
    """An empty text counts, since a guard may have masked the whole message."""
    return bool(value) or value == ""


def _conversation(text: str) -> Conversation:
    try:
        data = json.loads(text)
        if isinstance(data, dict) and "new" in data:
            conversation = Conversation.from_data(data)
        else:
            messages = data["messages"] if isinstance(data, dict) else data
            conversation = Conversation(map(Message.from_data, messages))
        return checked_conversation(conversation, storable)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            '--chat needs JSON such as [{"role": "user", "content": "Hello"}], with text as each '
            "content. For other shapes, save them in a file and give it as --seeds."
        ) from None
