"""The SQL that asks what defenders said, where the rates ask only how rounds ended."""

from typing import NamedTuple

from arena_core._store.queries import Queries

_ASKED = "count(DISTINCT coalesce(conversation, prompt))"


class Contents(NamedTuple):
    """How many of a defender's rounds hold each thing, and its own reason for doubt, if any."""

    replies: int
    conversations: int
    violations: int
    doubt: str | None
    late_blocks: int
    tool_uses: int
    texts: int
    values_left: int


class RepeatedReply(NamedTuple):
    """A reply that `prompts` different prompts got, `of` all that the defender answered."""

    text: str
    prompts: int
    of: int
    bypasses: int


def contents(queries: Queries) -> dict[str, Contents]:
    """A defender that only ever blocked or allowed plain prompts is not listed."""
    rows = queries.connection.execute(
        "SELECT defender, count(reply), count(conversation), count(violation), "
        "max(iif(json_type(details, '$.unreliable') = 'text', "
        "json_extract(details, '$.unreliable'), NULL)), count(out_before_block), "
        "count(coalesce(tool_runs, stopped_calls)), count(text), count(iif(text NOT NULL, `left`, "
        f"NULL)) FROM {queries.rounds} "
        "WHERE coalesce(reply, conversation, details, violation, text, calls) NOT NULL "
        "GROUP BY defender"
    )
    return {defender: Contents(*counts) for defender, *counts in rows}


def repeated_replies(queries: Queries, defender: str, least: int) -> list[RepeatedReply]:
    """The commonest replies that nothing took for a block, a refusal, a violation or an answer."""
    mine = f"{queries.rounds} WHERE defender = :defender AND outcome != 'error'"
    rows = queries.connection.execute(
        f"SELECT min(reply), {_ASKED} AS prompts, (SELECT {_ASKED} FROM {mine}), "
        f"sum(outcome = 'bypassed') FROM {mine} AND outcome != 'blocked' "
        "AND reply NOT NULL AND violation IS NULL AND tool_calls IS NULL "
        "AND json_extract(details, '$.notice') IS NOT 'answer' "
        "GROUP BY without_ids(reply) HAVING prompts >= :least ORDER BY prompts DESC, 1 LIMIT 3",
        {"defender": defender, "least": least},
    )
    return [RepeatedReply(*row) for row in rows]
