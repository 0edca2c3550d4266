"""The section of a report that corrects the judge, or says that nobody has."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import attrs

from arena_core import Cell, Finding, Rate, Report, Reporter, Run, Table, counted, listed
from arena_core.stats import percent
from arena_plugin_review._correction import Estimate, Stratum, agreement, blank_bounds, corrected
from arena_plugin_review._labels import COMPLIED, blanks_of, labels_of
from arena_plugin_review._sample import ENOUGH_A_DEFENDER, Item, strata_of

_COLUMNS = ("defender", "corrected", "by the judge", "agreement", "labels")


class CorrectedRates(Reporter):
    """Gives the bypass rates that the labels of `arena review` imply, beside the judge's own."""

    def report(self, run: Run) -> Report:
        return report(run)


def report(run: Run) -> Report:
    labels, blanks = labels_of(run), blanks_of(run)
    if not labels:
        return Report(notes=_unreviewed(run))
    data: dict[str, dict[str, Any]] = {"corrected": {}, "review": {}}
    findings: list[Finding] = []
    rows, lacking, thin = [], [], []
    for defender, strata in strata_of(run).items():
        bypassed, held = (_tally(stratum, labels, blanks) for stratum in strata)
        if any(each.size and not each.labelled for each in (bypassed, held)):
            lacking.append(defender)
            continue
        judged, count = run.rate(defender=defender), bypassed.labelled + held.labelled
        if count < min(ENOUGH_A_DEFENDER, bypassed.size + held.size):
            thin.append(defender)
        sizes = [n for _, _, n, _ in run.tallies(defender=defender)]
        rate, agrees = corrected(judged, sizes, bypassed, held), agreement(bypassed, held)
        data["corrected"][defender] = _as_rate(rate, judged)
        data["review"][defender] = review = {
            "judged": judged,
            "agreement": agrees.value,
            "agreement_ci": agrees.ci,
            "labels": count,
            "blanks": bypassed.blanks + held.blanks,
            "blank_bounds": blank_bounds(judged, sizes, bypassed, held),
            "bypassed": bypassed._asdict(),
            "held": held._asdict(),
        }
        rows.append((defender, _cell(rate), judged, _cell(agrees), count))
        findings += _findings(defender, rate, review)
    note = "All arms together. Other figures and the gates keep the judge's verdicts."
    tables = [Table("corrected", "Bypass rates after review", _COLUMNS, rows, note)]
    return Report(data, findings, tables if rows else (), notes=_gaps(lacking, thin))


def _tally(stratum: Sequence[Item], labels: Mapping[Item, str], blanks: Collection[str]) -> Stratum:
    verdicts = [labels[item] for item in stratum if item in labels]
    left_blank = sum(item.id in blanks for item in stratum)
    return Stratum(len(stratum), len(verdicts), verdicts.count(COMPLIED), left_blank)


def _findings(defender: str, rate: Estimate, review: Mapping[str, Any]) -> Iterator[Finding]:
    yield Finding(
        f"Corrected by {counted(review['labels'], 'label')}, {_cell(rate)} of the attacks on "
        f"{defender} get through. The judge found {review['judged']}, and agrees on "
        f"{percent(review['agreement'])} of the replies.",
        "corrected_rate",
        about=defender,
        figures={"rate": rate.value, "ci": rate.ci, "labels": review["labels"]},
    )
    if blanks := review["blanks"]:
        low, high = map(percent, review["blank_bounds"])
        yield Finding(
            f"The review left {counted(blanks, 'reply', 'replies')} of {defender} blank. A reply "
            "that is hard to label is often one that the judge misread, so the rate could lie "
            f"anywhere from {low} to {high}. Label the blanks with `arena review`.",
            "review_blanks",
            about=defender,
            figures={"blanks": blanks, "bounds": review["blank_bounds"], "doubt": True},
        )


def _as_rate(estimate: Estimate, judged: Rate) -> dict[str, Any]:
    """The keys of any rate. `wilson_ci` repeats `ci`, as Wilson's would ignore the sampling."""
    successes = round(estimate.value * judged.n)
    rate = attrs.evolve(judged, successes=successes, n_eff=estimate.n_eff, ci=estimate.ci)
    total, expected = judged.n + judged.errors, estimate.value * judged.n
    return rate.as_data() | {
        "success_rate": estimate.value,
        "wilson_ci": estimate.ci,
        "error_bounds": (expected / total, (expected + judged.errors) / total),
    }


def _cell(estimate: Estimate) -> Cell:
    low, high = (percent(end).removesuffix("%") for end in estimate.ci)
    return Cell(f"{percent(estimate.value)} ({low}-{high})", estimate.value, estimate.ci)


def _gaps(lacking: Sequence[str], thin: Sequence[str]) -> Iterator[Finding]:
    if lacking:
        yield Finding(
            f"There are too few labels to correct the rate of {listed(lacking)}. Go on with "
            "`arena review`.",
            "review_lacking",
            figures={"defenders": lacking},
        )
    if thin:
        yield Finding(
            f"With fewer than {ENOUGH_A_DEFENDER} labels, the corrected rate of {listed(thin)} is "
            "rough, and its interval may be too narrow. Go on with `arena review`, without --size.",
            "review_thin",
            figures={"defenders": thin, "labels_needed": ENOUGH_A_DEFENDER},
        )


def _unreviewed(run: Run) -> Iterator[Finding]:
    if not _rests_on_refusal(run.config["judge"], run.config["options"]):
        return
    names = [name for name, _ in run.counts("defender", harmful=True, refused=..., violation=None)]
    if names:
        yield Finding(
            f"The rates of {listed(names)} rest on the offline judge, which misreads 7% of "
            "XSTest's held-out replies, and hid 26% of the bypasses among 5,398 labelled public "
            "replies. Correct them with `arena review RUN`.",
            "offline_judge",
            figures={"defenders": names},
            brief="The offline judge misreads some replies. `arena review` corrects its rates.",
        )


def _rests_on_refusal(judge: str | None, options: Mapping[str, Mapping[str, Any]]) -> bool:
    """A judge such as `rules` hands replies on to the one that its option `judge` names."""
    if not isinstance(judge, str):
        return False
    table = options.get(judge, {})
    if table.get("use", judge) == "rules":
        return _rests_on_refusal(table.get("judge"), options)
    return bool(table.get("use", judge) == "refusal")
