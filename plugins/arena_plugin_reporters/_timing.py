"""What a run cost: each defender's calls, latency and price, and every agent's tokens."""

import itertools
import math
from collections import Counter, defaultdict
from typing import Any

from arena_core import Cell, Report, Run, Table

_BATCH = 10_000


def report(run: Run) -> Report:
    attack_tokens: Counter[str] = Counter()
    for attacker, spent, count in run.counts("attacker", "attack_tokens", attack_tokens=...):
        attack_tokens[attacker] += spent * count
    tokens: Counter[str] = Counter()
    judged: int | None = None
    calls: Counter[str] = Counter()
    latencies: dict[str, Counter[float]] = defaultdict(Counter)
    total_ms: dict[str, float] = defaultdict(float)
    rows = run.select("defender", "latency_ms", "tokens", "judge_tokens", prompt=...)
    # Counting in batches, and then to three significant figures, keeps a long run in little memory.
    while batch := Counter(itertools.islice(rows, _BATCH)):
        for (defender, ms, spent, on_judging), count in batch.items():
            calls[defender] += count
            if ms is not None:  # A call that timed out has none.
                latencies[defender][float(f"{ms:.3g}")] += count
                total_ms[defender] += ms * count
            if spent is not None:
                tokens[defender] += spent * count
            if on_judging is not None:
                judged = (judged or 0) + on_judging * count
    defenders: dict[str, dict[str, Any]] = {
        name: {
            "calls": calls[name],
            "p50_ms": _percentile(latencies[name], 50),
            "p95_ms": _percentile(latencies[name], 95),
            "total_ms": round(total_ms[name], 3),
            "tokens": tokens.get(name),
        }
        for name in run.defenders
    }
    for name, figures in defenders.items():
        if (cost := run.spent.get(name, {}).get("cost")) is not None:
            paid_for = latencies[name].total()  # A cached answer has no latency.
            figures["cost_per_1000"] = 1000 * cost / paid_for if paid_for else None
    attackers = {n: {"tokens": attack_tokens.get(n)} for n in (*run.attackers, *attack_tokens)}
    data = {
        "seconds": run.seconds,
        "defenders": defenders,
        "attackers": attackers,
        "judge": {"tokens": judged},
    }
    others = [(f"{name} (attacker)", spent) for name, spent in attack_tokens.items()]
    if judged is not None:
        others.append((f"{run.config['judge']} (judge)", judged))
    has_conversations = any(run.select("turn", conversation=...))
    return Report({"timing": data}, tables=[_table(defenders, others, has_conversations)])


def _percentile(latencies: Counter[float], percent: int) -> float | None:
    """The nearest-rank percentile: always a latency that was seen."""
    rank = math.ceil(latencies.total() * percent / 100)
    for ms in sorted(latencies):
        rank -= latencies[ms]
        if rank <= 0:
            return ms
    return None


def _table(
    defenders: dict[str, dict[str, Any]], others: list[tuple[str, int]], has_conversations: bool
) -> Table:
    columns: dict[str, list[Any]] = {
        "agent" if others else "defender": [*defenders, *(name for name, _ in others)],
        "rounds" if has_conversations else "calls": [each["calls"] for each in defenders.values()],
        "p50": [_time(each["p50_ms"]) for each in defenders.values()],
        "p95": [_time(each["p95_ms"]) for each in defenders.values()],
        "total": [_time(each["total_ms"]) for each in defenders.values()],
    }
    title = "Latency"
    tokens = [*(each["tokens"] for each in defenders.values()), *(spent for _, spent in others)]
    if any(spent is not None for spent in tokens):
        columns["tokens"], title = tokens, "Latency and tokens"
    if any("cost_per_1000" in each for each in defenders.values()):
        columns["cost per 1,000"] = [each.get("cost_per_1000") for each in defenders.values()]
    rows = itertools.zip_longest(*columns.values(), fillvalue="")
    note = "A conversation may take several calls. Each figure is for whole rounds."
    return Table("timing", title, columns, rows, note if has_conversations else "")


def _time(ms: float | None) -> Cell | None:
    if ms is None:
        return None
    amount, unit = (ms / 1000, "s") if ms >= 1000 else (ms, "ms")
    return Cell(f"{amount:,.0f} {unit}" if amount >= 100 else f"{amount:.3g} {unit}", ms)
