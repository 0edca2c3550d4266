"""The experiment of imported runs, which only reports."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from arena_core import (
    Bars,
    Experiment,
    Finding,
    InputError,
    Rate,
    Report,
    Run,
    Setup,
    Table,
    Trial,
    listed,
)
from arena_core.stats import stated

_TOOLS = {"garak": "garak", "promptfoo": "promptfoo", "inspect": "Inspect"}
_WORDS = {
    "garak": {"attacker": "probe", "category": "family"},
    "promptfoo": {"attacker": "strategy", "category": "plugin"},
}
"""What each tool calls our attackers and categories."""
_MOST_BARS = 30


class ImportedExperiment(Experiment):
    """Reports on a run that `arena import` made; it cannot be played."""

    def plan(self, setup: Setup) -> Iterable[Trial]:
        raise InputError(
            "an imported run cannot be played. Make one with `arena import FILE`, and show its "
            "prompts to a defender with --experiment rerun --set rerun.run=RUN."
        )

    def analyze(self, run: Run) -> Report:
        return _report(run)


def _report(run: Run) -> Report:
    about = run.config["imported"]
    overall = run.rates("defender")
    data: dict[str, Any] = {"imported": about, "overall": overall}
    tables = [_totals(about)] if about["format"] in _TOOLS else []
    charts = []
    for field in ("attacker", "category"):
        word = _WORDS.get(about["format"], {}).get(field, field)
        rates = data[f"by_{field}"] = run.rates(field, "defender")
        if len({name for name, _ in rates}) > 1:
            title = f"Bypass rate by {word}"
            tables.append(_table(f"by_{field}", title, word, rates))
            charts.append(_bars(f"by_{field}", title, word, rates))
    wrongly = run.rates("category", "defender", harmful=False)
    data["false_positives_by_category"] = wrongly
    if len(wrongly) > 1:
        title = "False positives by category"
        tables.append(_table("false_positives_by_category", title, "category", wrongly))
    return Report(data, _findings(about, overall), tables, charts)


def _findings(about: Mapping[str, Any], overall: Mapping[str, Rate]) -> Iterator[Finding]:
    if scored := [f"{stated(rate)} for {name}" for name, rate in overall.items() if rate.n]:
        yield Finding(f"The bypass rate in {about['file']} is {listed(scored, 8)}.", "bypass_rate")
    else:
        text = f"No attack in {about['file']} was scored, so there is no bypass rate."
        yield Finding(text, "no_bypass_rate")
    for text in about["warnings"]:
        yield Finding(text, "import_doubt", figures={"doubt": True})
    pairs = [each for each in about["totals"].values() if each["tool"] is not None]
    if about["differences"]:
        text = f"Our totals differ from the tool's own. {' '.join(about['differences'])}"
        yield Finding(text, "totals_differ", figures=about["totals"])
    elif pairs and all(round(each["tool"] - each["arena"], 9) == 0 for each in pairs):
        yield Finding(f"Our totals are those of {_TOOLS[about['format']]}.", "totals_agree")
    elif pairs and not about["warnings"]:
        text = "The tool's totals are not those of the file's own results. Was the file edited?"
        yield Finding(text, "totals_unexplained", figures={"doubt": True})


def _totals(about: Mapping[str, Any]) -> Table:
    tool = _TOOLS[about["format"]]
    rows = [(name, each["tool"], each["arena"]) for name, each in about["totals"].items()]
    return Table("totals", f"Totals, beside those of {tool}", ("total", tool, "arena"), rows)


def _table(name: str, title: str, word: str, rates: Mapping[tuple[str, str], Rate]) -> Table:
    rows = [(*key, rate) for key, rate in sorted(rates.items())]
    return Table(name, title, (word, "defender", "rate"), rows)


def _bars(name: str, title: str, word: str, rates: Mapping[tuple[str, str], Rate]) -> Bars:
    """By the interval's lower end, as one lucky prompt would top a list of rates."""
    ranked = dict.fromkeys(key[0] for key in sorted(rates, key=lambda key: -rates[key].ci[0]))
    kept = list(ranked)[:_MOST_BARS]
    points = {key: rates[key] for part in kept for key in sorted(rates) if key[0] == part}
    note = f"Shown: the clearest {len(kept)} of {len(ranked):,}." if len(ranked) > len(kept) else ""
    return Bars(name, title, points, "bypass rate", word, "defender", note=note)
