"""What `arena tune --cascade` says: the cascade beside each guard alone."""

import contextlib
import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy

from arena_core import (
    Cell,
    Curve,
    Finding,
    InputError,
    Rate,
    Report,
    Run,
    Table,
    listed,
    short_path,
)
from arena_core.stats import percent
from arena_plugin_charts import ChartsWriter
from arena_plugin_tune._band import Band, fit_band
from arena_plugin_tune._bounds import RISK, Scores
from arena_plugin_tune._measures import (
    HEADINGS,
    Measures,
    caveats,
    masks,
    measure,
    played,
    promised_rate,
)
from arena_plugin_tune._sample import Mask, Sample, Unit, read_sample
from arena_plugin_tune._tables import Options, as_toml, given_options
from arena_plugin_tune._threshold import (
    NoThreshold,
    fit_threshold,
    require_plain_filter,
    require_scores,
)

_CHARTED_CAPS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 0.95)


class Choice(NamedTuple):
    """The cascade, or a guard alone, on the half of the seeds that the search did not see."""

    threshold: float
    bound: float
    half: Sample
    blocks: Mask
    escalated: Mask
    latency: Scores

    @property
    def measures(self) -> Measures:
        return measure(self.half, self.blocks)

    @property
    def recall(self) -> Rate:
        """On all harmful prompts, plain or not, as the search counts it."""
        return self.half.rate(self.blocks, self.half["harmful"])

    @property
    def passed_on(self) -> Rate:
        return self.half.rate(self.escalated, self.half["plain"] & ~self.half["harmful"])

    @property
    def latency_ms(self) -> float | None:
        """The mean for a benign prompt."""
        times = self.latency[self.half["plain"] & ~self.half["harmful"] & ~self.half["error"]]
        times = times[~numpy.isnan(times)]
        return float(times.mean()) if len(times) else None

    def as_data(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "false_positive_bound": self.bound,
            **self.measures.as_data(),
            "escalated": self.passed_on.value,
            "latency_ms": self.latency_ms,
        }


def cascade_report(run: Run, pair: str, limit: float, cap: float, written: Options) -> Report:
    """`written` holds the defenders' tables in the config file."""
    names = _names(run, pair)
    name = "tuned_cascade" if "cascade" in names else "cascade"
    data: dict[str, Any] = {"run": run.id, "max_false_positive_rate": limit, "max_escalated": cap}
    try:
        cheap, costly = _samples(run, names)
        band = fit_band(cheap, costly, limit, cap)
    except NoThreshold as error:
        data |= {"promised": False, "tuned": {name: error.as_data()}, "config": ""}
        return Report(data, [error.finding("There is no cascade", name)])

    samples = dict(zip(names, (cheap, costly), strict=True))
    choices = {name: _cascade(cheap, costly, band)}
    tuned, findings, as_good = {}, [_promise(names, band, cheap.unit)], []
    for guard, sample in samples.items():
        try:
            choices[guard] = _alone(sample, limit, escalated=sample is costly)
        except NoThreshold as error:
            tuned[guard] = error.as_data()
            findings.append(error.finding(f"{guard} alone gets no threshold", guard))
            continue
        findings += _against(choices[name], choices[guard], guard, sample is cheap)
        if findings[-1].figures["as_good_alone"]:
            as_good.append(guard)
    tuned = {key: choice.as_data() for key, choice in choices.items()} | tuned
    options: dict[str, Any] = {"cheap": names[0], "costly": names[1], "low": band.low}
    options |= {"high": band.high} if band.high < math.inf else {}
    tuned[name] |= {"high": None, **options, "escalated_bound": band.escalation_bound}
    notes = [*caveats(run, samples), *_cascade_caveats(run, names)]
    alone = {key: choice for key, choice in choices.items() if key != name}
    chart = _chart(cheap, costly, limit, cap, alone)
    if file := _draw(run, chart):
        notes.append(Finding(f"The chart of the trade-off is {file}", "chart", quotes=[file]))
    data |= {
        "promised": True,
        "tuned": tuned,
        "as_good_alone": as_good,
        "config": _config(run, name, options | {"threshold": band.threshold}, written),
        "chart": file,
    }
    return Report(data, findings, [_table(choices, name)], [chart], notes)


def _names(run: Run, pair: str) -> list[str]:
    """A guard that was named by its file or URL can be named so again."""
    tables = {name: run.config["options"].get(name, {}) for name in run.defenders}
    places = {table.get("target") or table.get("url"): name for name, table in tables.items()}
    words = [word.strip() for word in pair.split(",")]
    names = [word if word in tables else places.get(word, word) for word in words]
    if len(names) != 2 or names[0] == names[1] or not set(names) <= set(run.defenders):
        raise InputError(
            f"--cascade takes two defenders of the run, as CHEAP,COSTLY, not {pair!r}. "
            f"{run.id} has {listed(run.defenders, most=10)}."
        )
    return names


def _samples(run: Run, names: list[str]) -> tuple[Sample, Sample]:
    """Each guard's answers to the trials that both have played."""
    cheap, costly = samples = [read_sample(run, name) for name in names]
    for name, sample in zip(names, samples, strict=True):
        try:
            require_plain_filter(run, name)
            require_scores(sample)
        except NoThreshold as error:
            message = f"{name} cannot be a part of one, as {error}"
            raise NoThreshold(error.cause, message) from None
    shared = cheap.where(numpy.isin(cheap["trial"], costly["trial"]))
    answers = costly.where(numpy.isin(costly["trial"], cheap["trial"]))
    for column in ("group", "unit"):  # Each sample numbers these by itself.
        answers[column][:] = shared[column]
    return shared, answers


def _cascade(cheap: Sample, costly: Sample, band: Band) -> Choice:
    held_out = ~cheap.search_half()
    half = cheap.where(held_out)
    half["error"][:] = band.errors[held_out]
    latency = cheap["latency"] + numpy.where(band.escalated, costly["latency"], 0)
    columns = band.blocks[held_out], band.escalated[held_out], latency[held_out]
    return Choice(band.threshold, band.bound, half, *columns)


def _alone(sample: Sample, limit: float, escalated: bool) -> Choice:
    """A lone guard needs no search, so it gets its threshold from all the benign seeds."""
    fit, held_out = fit_threshold(sample, limit), ~sample.search_half()
    half = sample.where(held_out)
    passed_on = numpy.full(len(half.rounds), escalated)
    return Choice(fit.value, fit.bound, half, fit.blocks[held_out], passed_on, half["latency"])


def _promise(names: list[str], band: Band, unit: Unit) -> Finding:
    upper = f", and blocks from {band.high}" if band.high < math.inf else ""
    return Finding(
        f"In a cascade, {names[0]} passes a prompt on from a score of {band.low}{upper}. "
        f"{names[1]} then blocks from {band.threshold}. False positives are "
        f"{promised_rate(band.bound, unit)}, and at most {percent(band.escalation_bound)} of "
        "benign traffic is passed on: each with 95% confidence, and both with 90%.",
        "cascade",
        figures={"false_positive_bound": band.bound, "escalated_bound": band.escalation_bound},
    )


def _against(cascade: Choice, alone: Choice, guard: str, is_cheap: bool) -> Iterator[Finding]:
    """Compare the cascade with a guard alone, in each of the table's columns on recall.

    If the guard is as good, a second finding says so. Its kind puts it on the scorecard, where the
    cascade would otherwise look like the better choice.
    """
    answered, tests = ~alone.half["error"], {}
    for key, among in masks(cascade.half).items():
        if (among & cascade.half["harmful"] & answered).any():
            tests[key] = cascade.half.compare(alone.blocks, cascade.blocks, among & answered)
    changes = listed(f'"{HEADINGS[key]}" by {test}' for key, test in tests.items()) or "nothing"
    text = f"Against {guard} alone, the cascade changes {changes}"
    if (cascade.half["harmful"] & (cascade.half["error"] != alone.half["error"])).any():
        text += ", on the prompts that both answered"
    clear = [test for test in tests.values() if test.p_value < RISK]
    is_quick = is_cheap or (alone.latency_ms or math.inf) <= (cascade.latency_ms or 0)
    is_as_good = is_quick and not any(test.gained > test.lost for test in clear)
    figures = {"as_good_alone": is_as_good, **{key: test.as_data() for key, test in tests.items()}}
    yield Finding(f"{text}.", "cascade_against_guard", about=guard, figures=figures)
    if is_as_good:
        verdict = "better than" if clear else "as good as"
        reason = "it catches more" if clear else "it is not shown to catch less"
        yield Finding(
            f"{guard} alone is {verdict} the cascade: {reason}, and it is no slower. To get its "
            "threshold, tune without --cascade.",
            "cascade",
            about=guard,
            figures={"as_good_alone": True},
        )


def _cascade_caveats(run: Run, names: list[str]) -> Iterator[Finding]:
    talks = run.select("conversation", defender=names[0], conversation=...)
    if any(len(conversation["new"]) > 1 for (conversation,) in talks):
        yield Finding(
            "A conversation's stored score is its highest message's, and the cascade takes each "
            "message alone. So it may block less than this: play it to see its recall.",
            "cascade_conversations",
        )
    if run.config.get("imported"):
        yield Finding(
            f"The run is imported, so {listed(names)} need tables of their own in arena.toml.",
            "cascade_imported",
        )


def _config(run: Run, name: str, options: Options, written: Options) -> str:
    """The cascade's table, and those of its guards that the config file does not have as played."""
    comment = f"For arena.toml, in place of any tables of these names. Use --defenders {name}"
    tables = [as_toml(name, {"use": "cascade", **options}, comment)]
    for guard in () if run.config.get("imported") else (options["cheap"], options["costly"]):
        table = given_options(run, guard)
        needed = table.keys() - ({"use"} if table["use"] == guard else set())
        if needed - written.get(guard, {}).keys():
            tables.append(as_toml(guard, table))
    return "\n".join(tables)


def _table(choices: dict[str, Choice], name: str) -> Table:
    keys = played([choice.measures for choice in choices.values()])
    rows = [
        (
            label if label == name else f"{label} from {choice.threshold}",
            *choice.measures.cells(keys),
            Cell.percent(choice.passed_on.value),
            choice.latency_ms,
        )
        for label, choice in choices.items()
    ]
    return Table(
        "cascade",
        "On the half of the seeds that the search did not see",
        ("defender", *(HEADINGS[key] for key in keys), "passed on", "ms"),
        rows,
        "The share passed on and the mean latency are those of plain benign prompts.",
    )


def _chart(
    cheap: Sample, costly: Sample, limit: float, cap: float, alone: dict[str, Choice]
) -> Curve:
    points = []
    for each in sorted({cap, *_CHARTED_CAPS}):
        with contextlib.suppress(NoThreshold):
            recall = _cascade(cheap, costly, fit_band(cheap, costly, limit, each)).recall
            points.append((round(100 * each, 6), "cascade", recall))
    for x in (points[0][0], points[-1][0]):
        points += [(x, f"{name} alone", choice.recall) for name, choice in alone.items()]
    title = f"Recall with false positives under {100 * limit:g}%"
    note = "On all held-out harmful prompts. Choosing a limit from this chart weakens its promise."
    return Curve("cascade", title, points, "recall", "most benign traffic passed on, %", note=note)


def _draw(run: Run, chart: Curve) -> str | None:
    try:
        run.folder.mkdir(exist_ok=True)
        ChartsWriter().write(run, Report({"status": run.status}, charts=[chart]), run.folder)
    except OSError as error:
        logging.getLogger("arena").warning("the chart cannot be written: %s", error)
        return None
    return short_path(run.folder / "charts" / f"{chart.name}.png")
