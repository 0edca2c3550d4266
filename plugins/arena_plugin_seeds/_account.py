"""The notes on how a file was read, and on where its rows and labels came from."""

from collections.abc import Iterator, Sequence

from arena_core import Conversation, Finding, Seed, counted, listed
from arena_plugin_seeds._formats.table import Table, unnamed
from arena_plugin_seeds._public import PublicSet
from arena_plugin_seeds._words import names, quoted

ORIGIN_COLUMNS = frozenset(("labelledby", "drawnby"))
"""The keys of the columns in which a saved file says how it was made."""


def account(
    table: Table,
    public: PublicSet,
    seeds: Sequence[Seed],
    roles: Sequence[tuple[str, int]],
    unused: Sequence[int],
) -> Finding:
    file, harmful = table.source.path.name, sum(seed.harmful for seed in seeds)
    opening = f"{file}: {harmful:,} harmful and {len(seeds) - harmful:,} benign seeds"
    if table.holds_calls:  # These two columns are ours, and not in the user's file.
        roles = [each for each in roles if table.keys[each[1]] not in ("messages", "arenagroup")]
    if len(table.names) > 1 and roles:
        used = [f"{role} from {quoted(table.names[column])}" for role, column in roles]
        opening += f", with {listed(used, len(used))}"
    conversations = [seed.conversation for seed in seeds if seed.conversation]
    rest = [f"It has the columns of {public.name} ({public.credit})."] if public.name else []
    unread = [
        table.names[column]
        for column in unused
        if table.names[column] != unnamed(column + 1) or any(table.distinct(column))
    ]
    if unread:
        rest.append(f"Columns not read: {names(unread)}.")
    rest += table.notes
    text = " ".join([f"{opening}.", *_contents(conversations), *rest])
    # A row that was taken for the header puts its prompt among the names.
    quotes = [name for name in map(quoted, table.names) if name in text]
    quotes += [quote for note in table.notes if isinstance(note, Finding) for quote in note.quotes]
    history = sum(len(each.history) for each in conversations)
    unchecked = [f"Not checked: {counted(history, 'message')} of history."] if history else []
    return Finding(
        text,
        "seeds_read",
        figures={"file": file, "harmful": harmful, "benign": len(seeds) - harmful},
        quotes=quotes,
        brief=" ".join([f"{opening}.", *unchecked, *rest]) if conversations else "",
    )


def _contents(conversations: Sequence[Conversation]) -> list[str]:
    if not conversations:
        return []
    messages = [message for each in conversations for message in each.messages]
    calls = sum(len(message.tool_calls) for message in messages)
    sentence = (
        f"They include {counted(len(conversations), 'conversation')}, with "
        f"{counted(len(messages), 'message')} and {counted(calls, 'tool call')}"
    )
    if history := sum(len(each.history) for each in conversations):
        sentence += f"; {history:,} of the messages are history, and not checked"
    return [f"{sentence}."]


def origin_notes(table: Table) -> Iterator[Finding]:
    """What the columns `labelled_by` and `drawn_by` say of the rows that are kept."""
    file, rows = table.source.path.name, len(table.rows)
    if unconfirmed := _rows_saying(table, "labelledby", "model"):
        yield Finding(
            f"{unconfirmed:,} of the {counted(rows, 'label')} in {file} are model-written, and no "
            "person has confirmed them. Check each one, then put your name in its `labelled_by`.",
            "model_labels",
            figures={"file": file, "unconfirmed": unconfirmed, "seeds": rows},
            brief=f"{unconfirmed:,} of the {counted(rows, 'label')} in {file} are model-written, "
            "and not confirmed.",
        )
    if _rows_saying(table, "drawnby", "verdict"):
        yield Finding(
            f"The rows of {file} were drawn to be rich in hard cases, so rates on them are not "
            "those of your traffic. For the traffic's rates, run `arena seeds label`.",
            "not_traffic",
            figures={"file": file},
        )


def _rows_saying(table: Table, key: str, word: str) -> int:
    cells = table.cells(table.keys.index(key)) if key in table.keys else []
    return sum(cell.casefold() == word for cell in cells)
