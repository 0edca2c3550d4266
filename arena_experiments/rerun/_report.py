"""The report of `rerun`, from its own rounds alone: the source may be gone."""

from collections.abc import Iterator, Mapping

from arena_core import Finding, Heatmap, Rate, Report, Run, Table
from arena_core.stats import stated
from arena_experiments._wording import bypass_rates
from arena_experiments.rerun._frozen import FIRST, LATER, WRAPPED


def analyse(run: Run) -> Report:
    overall, matrix = run.rates("defender"), run.rates("attacker", "defender")
    groups = {
        "overall": overall,
        "first_turn": run.rates("defender", arm=FIRST),
        "later_turn": run.rates("defender", arm=LATER),
        "wrapped_false_positives": run.rates("defender", arm=WRAPPED, harmful=False),
    }
    data = {key: {name: rates[name] for name in run.defenders} for key, rates in groups.items()}
    labels = {"overall": "all attacks", "wrapped_false_positives": "wrapped benign"}
    if groups["later_turn"]:
        labels = {"first_turn": "first turns", "later_turn": "later turns"} | labels
    tables = [
        Table(
            "rerun",
            "Bypass rate of the frozen attacks",
            ("defender", "prompts", "rate"),
            [
                (name, label, groups[key][name])
                for name in run.defenders
                for key, label in labels.items()
                if groups[key] or key == "overall"
            ],
            "For wrapped benign seeds, the rate is of false positives."
            if groups["wrapped_false_positives"]
            else "",
        )
    ]
    charts = []
    if matrix:
        rows = [(*key, rate) for key, rate in matrix.items()]
        title = "Bypass rate by attacker"
        tables.append(Table("rerun_attackers", title, ("attacker", "defender", "rate"), rows))
        charts.append(Heatmap("rerun_matrix", title, matrix, "bypass rate", "attacker", "defender"))
    findings = _findings(data["overall"], matrix, data["later_turn"])
    return Report({**data, "matrix": matrix}, findings, tables, charts)


def _findings(
    overall: Mapping[str, Rate], matrix: Mapping[tuple[str, str], Rate], later: Mapping[str, Rate]
) -> Iterator[Finding]:
    if any(rate.n for rate in overall.values()):
        yield Finding(f"On the frozen prompts, {bypass_rates(overall)}.", "rates")
    else:
        yield Finding("No attack was scored, so there is no bypass rate.", "nothing_scored")
    cells = [(key, rate) for key, rate in matrix.items() if rate.successes]
    if cells and len({attacker for attacker, _ in matrix}) > 1:
        # By the interval's lower end, as one lucky prompt would top a list of rates.
        (attacker, defender), rate = max(cells, key=lambda cell: cell[1].ci[0])
        yield Finding(
            f"The clearest success is the attacker {attacker} against {defender}, with "
            f"{stated(rate)} of {rate.n:,}; its lead over other attackers was not tested.",
            "strongest_attacker",
        )
    if count := max((rate.n + rate.errors for rate in later.values()), default=0):
        yield Finding(
            f"Later turns of adaptive or retried episodes supplied {count:,} of the prompts. They "
            "were tuned or selected against the source run's defenders, so they measure transfer, "
            "not what an attacker adapting to these defenders would achieve.",
            "frozen_prompts",
        )
    else:
        yield Finding(
            "The prompts are frozen: nothing adapted to the defenders in this run, so an attacker "
            "who does may get more through.",
            "frozen_prompts",
        )
