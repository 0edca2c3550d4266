"""The rules that were broken, by defender and rule."""

from collections import Counter, defaultdict

from arena_core._model.findings import Finding
from arena_core._model.reports import Cell, Report, Table
from arena_core._model.text import counted, listed
from arena_core._store.run import Run

_LABELS = {True: "harmful", False: "benign"}
_MOST_RULES_NAMED = 5


def violations_of(run: Run) -> Report:
    """Empty where there are none. A benign seed's is counted apart, as its outcome is "allowed".

    A round that broke several rules counts under each.
    """
    if not any(found.violations for found in run._contents.values()):
        return Report()
    counts: dict[tuple[str, str], dict[str, int]] = {}
    rounds: Counter[str] = Counter()
    by_rule: dict[str, Counter[str]] = defaultdict(Counter)
    by = ("defender", "violation", "violations", "harmful")
    for defender, first, rules, harmful, n in run.counts(*by, violation=...):
        rounds[defender] += n
        for rule in rules or [first]:  # An earlier release stored only the first.
            counts.setdefault((defender, rule), {"harmful": 0, "benign": 0})[_LABELS[harmful]] += n
            by_rule[defender][rule] += n
    rows = []
    for (defender, rule), found in sorted(counts.items()):
        where = {"defender": defender, "violations": rule}
        cells = [Cell.of(found[word], where={**where, "harmful": h}) for h, word in _LABELS.items()]
        rows.append((defender, rule, *cells))
    findings = [_finding(name, rounds[name], rules) for name, rules in by_rule.items()]
    columns = ("defender", "rule", "harmful seeds", "benign seeds")
    return Report(
        {"violations": counts}, findings, [Table("violations", "Violations", columns, rows)]
    )


def _finding(defender: str, rounds: int, rules: Counter[str]) -> Finding:
    each = listed((f"{rule} ({n:,})" for rule, n in rules.most_common()), _MOST_RULES_NAMED)
    return Finding(
        f"{defender} broke a rule in {counted(rounds, 'round')}: {each}.",
        "violations",
        about=defender,
        figures={"rounds": rounds},
        quotes=rules,
    )
