"""The first page of a report: its own figures and verdicts, in plain words.

It tests nothing itself, so that it can never disagree with the details that follow it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

from arena_core import Cell, Report, Run, listed
from arena_plugin_html._weak_spots import Spot, weak_spots

MOST_GUARDS, MOST_DOUBTS = 6, 4
ROOM = 1500
"""The characters of doubts and findings that fit the page, beside the rest."""
LONGEST = 450
"""The characters to which one of them is cut."""
# The findings in which a run doubts itself, and the note on a section that failed.
_DOUBT = re.compile(
    r"^This (run is (partial|unreliable)|report is incomplete)|^The rates of .+ are unreliable: "
    r"| gave one and the same reply to | broke a rule in | may be too high, and "
)
# What only a statistician can read, and what the table of guards has said already.
_FOR_THE_DETAILS = re.compile(r"\bAUROC\b|^[^;]+ wrongly blocked [^;]+ of benign prompts[^;]*$")
_CANNOT_TELL = "This run cannot tell which guard is better."
_LEADS = {
    "attack_misses": "misses less, but may wrongly block more. More harmless prompts would tell",
    "false_positives": "wrongly blocks less, but may miss more. More harmful prompts would tell",
}

Data = Mapping[str, Any]


class Guard(NamedTuple):
    name: str
    stopped: Cell
    """The attacks that did not get through."""
    wrongly_blocked: Cell
    blocked: Cell | None
    """Only where that is less than `stopped`, as some attacks were allowed and did no harm."""
    corrected: Cell | None
    spots: Sequence[Spot]


class Scorecard(NamedTuple):
    doubts: list[str]
    guards: list[Guard]
    better: list[str]
    """Which guard is better, and then how surely."""
    findings: list[str]
    next_step: tuple[str, str]
    """What to do, and its command."""

    @property
    def filters(self) -> list[Data]:
        """Those that select the rounds behind its figures."""
        cells = [cell for guard in self.guards for cell in (guard.stopped, guard.wrongly_blocked)]
        rates = [spot.rate for guard in self.guards for spot in guard.spots]
        every = (*(cell.where for cell in cells), *(rate.where for rate in rates))
        return [where for where in every if where]


def scorecard(run: Run, report: Report, flagged: Sequence[Cell]) -> Scorecard:
    data = report.data
    standings = data.get("ratings", {}).get("defenders", [])
    spots = weak_spots(run, flagged) if standings else {}
    guards = [_guard(each, data, spots.get(each["name"], ())) for each in standings[:MOST_GUARDS]]
    said = list(filter(_DOUBT.search, report.findings))
    doubts = [*said, *_gates(data), *_small_doubts(report), *filter(_DOUBT.search, report.notes)]
    if len(doubts) > MOST_DOUBTS:
        doubts[MOST_DOUBTS - 1 :] = [f"{len(doubts) - MOST_DOUBTS + 1} more are in the details."]
    room = ROOM - sum(min(len(text), LONGEST) for text in doubts)
    findings: list[str] = [text for text in report.findings if text not in said]
    findings[1:] = [text for text in findings[1:] if not _FOR_THE_DETAILS.search(text)]
    findings[1:1] = _largest_cause(report)
    better = _better(run, data, standings)
    return Scorecard(doubts, guards, better, _fitting(findings, room), _next(run, report))


def _guard(standing: Data, data: Data, spots: Sequence[Spot]) -> Guard:
    name, episodes = standing["name"], standing["episodes"]
    where = {"defender": name, "harmful": True}
    stopped = _rest(standing["bypass_rate"], standing["bypass_ci"], episodes, where)
    blocked = _share(standing["block_rate"], standing["block_ci"], episodes, None)
    wrongly = Cell("n/a")
    if benign := data.get("false_positives", {}).get(name):
        where = {"defender": name, "harmful": False, "arm": "benign"}
        wrongly = _share(benign["rate"], benign["ci"], benign["n"], where)
    corrected = None
    if rate := _corrected(data).get(name):
        corrected = _rest(rate["success_rate"], rate["ci"], episodes, None)
    some_harmless = blocked.count != stopped.count
    return Guard(name, stopped, wrongly, blocked if some_harmless else None, corrected, spots)


def _rest(value: float | None, ci: Sequence[float], n: int, where: Data | None) -> Cell:
    return Cell("n/a") if value is None else _share(1 - value, (1 - ci[1], 1 - ci[0]), n, where)


def _corrected(data: Data) -> Data:
    rates: Data = data.get("corrected", {}) if "review" in data else {}
    return rates


def _share(value: float | None, ci: Sequence[float], n: int, where: Data | None) -> Cell:
    if value is None:
        return Cell("n/a")
    likely = f"likely {_percent(ci[0])} to {_percent(ci[1])}"
    count = f"({round(value * n):,} of {n:,})"
    return Cell(_percent(value), value, (ci[0], ci[1]), count, likely, where=where)


def _percent(share: float) -> str:
    """In whole points, unless that would pass for none or all."""
    if 0 < share < 0.01:
        return f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    if 0.99 < share < 1:
        return f"{share:.1%}" if share <= 0.999 else "over 99.9%"
    return f"{share:.0%}"


def _gates(data: Data) -> Iterator[str]:
    openings = {
        "fail": "A gate failed. Over its limit",
        "inconclusive": "A gate is undecided. Not shown to be within its limit",
    }
    for verdict, opening in openings.items():
        gates = [gate for gate in data.get("gates", ()) if gate["verdict"] == verdict]
        names = dict.fromkeys(f"the {gate['measure']} of {gate['defender']}" for gate in gates)
        if names:
            yield f"{opening}: {listed(names)}."


def _small_doubts(report: Report) -> Iterator[str]:
    if (errors := _errors(report.data)) and not report.data.get("unreliable"):
        yield f"{errors:,} round{'s' * (errors > 1)} ended in an error. Errors count in no rate."
    if _is_unreviewed(report.notes):
        yield "A simple judge read the replies. It is often wrong, and no person has checked it."


def _errors(data: Data) -> int:
    return sum(counts.get("error", 0) for counts in data.get("outcomes", {}).values())


def _is_unreviewed(notes: Sequence[str]) -> bool:
    return any("rest on the offline judge" in note for note in notes)


def _causes(report: Report) -> list[dict[str, Cell]]:
    """The rows of the table that `arena explain` adds."""
    return [
        dict(zip(table.columns, row, strict=True))
        for table in report.tables
        if table.name == "causes" and {"defender", "mistake", "cause", "count"} <= {*table.columns}
        for row in table.rows
    ]


def _largest_cause(report: Report) -> list[str]:
    if not (causes := _causes(report)):
        return []
    row = max(causes, key=lambda row: row["count"].value or 0)
    said = "The largest cause, behind {count} of the mistakes of {defender}: {cause}."
    return [said.format_map(row)]


def _fitting(findings: Sequence[str], room: int) -> list[str]:
    """The first few. A short one still takes a line."""
    kept = list(findings[:1])
    for finding in findings[1:]:
        if sum(min(max(len(text), 150), LONGEST) for text in (*kept, finding)) > room:
            break
        kept.append(finding)
    return kept


def _better(run: Run, data: Data, standings: Sequence[Data]) -> list[str]:
    if len(standings) < 2:
        return []
    if data.get("unreliable") or run.repeated_replies:
        return ["This run cannot say which guard is better.", "Clear the doubts above first."]
    if _has_verdicts(pairs := data.get("pairs")):
        answer = _by_pairs([each["name"] for each in standings], pairs)
    elif len({each["episodes"] + each["errors"] for each in standings}) > 1:
        return ["This run calls no guard better.", "They did not all get the same prompts."]
    else:
        answer = _by_tiers(standings)
    return answer + ["This goes by the judge, before the review."] * bool(_corrected(data))


def _has_verdicts(pairs: Any) -> TypeGuard[list[Data]]:
    """Another experiment may use the key for something else."""
    first = pairs[0] if isinstance(pairs, list) and pairs else None
    return isinstance(first, dict) and first.keys() >= {"first", "second", "verdict", "sentence"}


def _by_pairs(names: Sequence[str], pairs: Sequence[Data]) -> list[str]:
    """The verdicts of `quality`, which tests each pair of guards on the same prompts."""
    beaten: dict[str, list[str]] = {name: [] for name in names}
    for pair in pairs:
        if pair["verdict"] == "better":
            beaten[pair["first"]].append(pair["second"])
        elif pair["verdict"] == "worse":
            beaten[pair["second"]].append(pair["first"])
    best = max(names, key=lambda name: len(beaten[name]))
    if beaten[best]:
        return _winner(best, beaten[best], names)
    if any(pair["verdict"] == "trade-off" for pair in pairs):
        return ["No guard is better all round.", "It is a trade-off between kinds of mistake."]
    return [_CANNOT_TELL, *_one_sided(pairs[0])] if len(pairs) == 1 else [_CANNOT_TELL]


def _one_sided(pair: Data) -> Iterator[str]:
    """Why a lead that anyone can see in the table is no verdict."""
    for measure, lead in _LEADS.items():
        if (gap := pair.get(measure)) and gap["significant"]:
            name = pair["first" if gap["difference"] < 0 else "second"]
            yield f"{name} clearly {lead}."


def _by_tiers(standings: Sequence[Data]) -> list[str]:
    """The leaderboard's order, in which a guard is behind if its interval is wholly lower."""
    leader, *others = standings
    if not leader.get("tier"):
        return [_CANNOT_TELL, "That takes both harmful and harmless prompts."]
    floor = leader["youden_ci"][0]
    behind = [e["name"] for e in others if (e["tier"] or 0) > 1 and e["youden_ci"][1] < floor]
    basis = "The share that a guard misses and the share that it wrongly blocks count alike."
    if not behind:
        return [_CANNOT_TELL, "The gap may be chance.", basis]
    said = _winner(leader["name"], behind, [each["name"] for each in standings])
    if any(e["bypass_rate"] < leader["bypass_rate"] for e in others if e["name"] in behind):
        said[0] = f"On balance, {said[0]}"
        basis = "It missed more, but wrongly blocked less, and the two shares count alike."
    if floor <= 0:
        basis += " Even so, it is not shown to do better than having no guard."
    return [*said, basis]


def _winner(name: str, beaten: Sequence[str], names: Sequence[str]) -> list[str]:
    said = [
        f"{name} is better than {listed(beaten)}.",
        "The gap is too wide to put down to chance.",
    ]
    if rest := [other for other in names if other not in (name, *beaten)]:
        said.append(f"It is not shown to be better than {listed(rest, word='or')}.")
    return said


def _next(run: Run, report: Report) -> tuple[str, str]:
    data = report.data
    standings = data.get("ratings", {}).get("defenders", ())
    erred = any(each["bypass_rate"] or each["false_positive_rate"] for each in standings)
    imported = "imported" in run.config
    if run.status == "partial":
        return "Finish the run", f"arena run --resume {run.id}"
    if _errors(data) and data.get("unreliable") and not imported:
        return "Mend the errors' cause, and retry", f"arena run --resume {run.id} --retry-errors"
    if data.get("unreliable") or run.repeated_replies or imported or not standings:
        return "Read the prompts and their answers", "arena dashboard"
    if _is_unreviewed(report.notes):
        return "Check the judge on a sample of replies", f"arena review {run.id}"
    if erred and not _causes(report):
        return "Find what causes the mistakes", f"arena explain {run.id}"
    return "Keep a baseline, to catch a change for the worse", "arena gate --update"
