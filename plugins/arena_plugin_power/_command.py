"""The command `arena power`."""

import contextlib
import math
from typing import Any, Self

import click

from arena_core import Finding, InputError, Report, Table, counted, print_json, print_report
from arena_plugin_power._sizes import n_for_half_width, n_paired, n_unpaired

_HALF_WIDTHS = (0.2, 0.1, 0.05, 0.02, 0.01)
_LARGEST_SAMPLE = 30
"""The largest denominator that `unrounded` tries. Beyond it, some fraction fits any share."""


class Share(float):
    """A share that remembers how it was typed, since 53.3% and 8/15 have different answers."""

    typed: str

    def __new__(cls, value: object) -> Self:
        text = str(value).strip()
        top, slash, bottom = (text[:-1] + "e-2" if text.endswith("%") else text).partition("/")
        try:
            number = float(top) / (float(bottom) if slash else 1)
        except (ValueError, ZeroDivisionError):
            number = math.nan
        if not 0 <= number <= 1:
            raise click.BadParameter(f"{text!r} is not from 0 to 1. Write it as 0.6, 60% or 9/15.")
        share = super().__new__(cls, number)
        share.typed = text
        return share

    def __str__(self) -> str:
        if "/" in self.typed:
            return f"{self.typed} ({100 * self:.4g}%)"
        return f"{100 * self:.12g}%"

    def unrounded(self) -> "Share":
        """The fraction of a small sample that three digits or more were rounded from, if any."""
        digits = len(f"{self:.12f}".rstrip("0")) - len("0.")
        if digits < 3 or "/" in self.typed:
            return self
        for n in range(1, _LARGEST_SAMPLE + 1):
            if (x := round(self * n)) and 1e-12 < abs(x / n - self) <= 10**-digits / 2:
                return Share(f"{x}/{n}")
        return self


@click.command()
@click.option("--rate", type=Share, default="0.5", show_default=True, help="The rate you expect.")
@click.option("--half-width", type=Share, help="Measure the rate to within this much either way.")
@click.option("--against", type=Share, help="Tell the rate apart from this one.")
@click.option("--paired", is_flag=True, help="Both sides meet the same seeds.")
@click.option(
    "--discordance",
    type=Share,
    help="The share of pairs whose sides disagree. Implies --paired.  [default: as if unrelated]",
)
@click.option(
    "--power", "chance", type=Share, help="The chance to find the difference.  [default: 0.8]"
)
@click.option(
    "--confidence",
    type=Share,
    default="0.95",
    show_default=True,
    help="Two-sided. For a one-sided gate at 5%, give 0.9.",
)
@click.option(
    "--rounds-per-seed",
    type=click.IntRange(1, 10**6),
    default=1,
    show_default=True,
    metavar="N",
    help="How often each seed is played, as by several attackers.",
)
@click.option(
    "--correlation",
    type=Share,
    default="1",
    show_default=True,
    help="How alike one seed's rounds are. At 1, repeats add nothing.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def power(
    rate: Share,
    half_width: float | None,
    against: Share | None,
    paired: bool,
    discordance: float | None,
    chance: float | None,
    confidence: float,
    rounds_per_seed: int,
    correlation: float,
    as_json: bool,
) -> None:
    """Say how many seeds a question needs.

    Write a share as 0.6, 60% or 9/15.

    \b
      arena power --rate 10% --half-width 5%
      arena power --rate 8/15 --against 9/15
      arena power --rate 8/15 --against 9/15 --discordance 20%
    """
    if against is None and (paired or discordance is not None or chance is not None):
        raise InputError("--paired, --discordance and --power compare two rates. Add --against.")
    if against is not None and half_width is not None:
        raise InputError("--half-width and --against ask different questions. Give one of them.")
    data: dict[str, Any] = {"rate": rate, "confidence": confidence}

    def size(independent: int) -> dict[str, int]:
        inflated = independent * (1 + (rounds_per_seed - 1) * correlation)
        seeds = math.ceil(round(inflated / rounds_per_seed, 6))
        return {"seeds": seeds, "rounds": seeds * rounds_per_seed}

    def to_tell(a: float, b: float, chance: float) -> dict[str, Any]:
        pairs = a * (1 - b) + b * (1 - a) if paired and discordance is None else discordance
        if pairs is None:
            needed = n_unpaired(a, b, chance, confidence)
        else:
            _require_possible(a, b, pairs)
            needed = n_paired(b - a, pairs, chance, confidence)
        return {"paired": pairs is not None, "discordance": pairs, "power": chance, **size(needed)}

    notes = []
    try:
        if against is not None:
            chance = 0.8 if chance is None else chance
            data |= {"against": against, **to_tell(rate, against, chance)}
            a, b = rate.unrounded(), against.unrounded()
            with contextlib.suppress(ValueError):
                if (other := to_tell(a, b, chance)["seeds"]) != data["seeds"]:
                    notes.append(_if_rounded(a, b, other))
        elif half_width is not None:
            data["half_width"] = half_width
            data |= size(n_for_half_width(rate, half_width, confidence))
        else:
            data["sizes"] = [
                {"half_width": h, **size(n_for_half_width(rate, h, confidence))}
                for h in _HALF_WIDTHS
            ]
    except ValueError as error:
        raise InputError(f"{error}. See `arena power --help`.") from error
    data |= {"rounds_per_seed": rounds_per_seed, "correlation": correlation}
    if as_json:
        print_json(data | {"notes": notes})
    else:
        print_report(_report(data, notes))


def _if_rounded(rate: Share, against: Share, seeds: int) -> Finding:
    return Finding(
        "The rates are taken exactly as typed. If they were rounded, and you mean "
        f"--rate {rate.typed} --against {against.typed}, the answer is {seeds:,}.",
        "rounded_rates",
        figures={"rate": rate, "against": against, "seeds": seeds},
    )


def _require_possible(rate: float, against: float, discordance: float) -> None:
    most = min(rate + against, 2 - rate - against)
    if discordance > most + 1e-12:
        raise ValueError(f"at these rates the discordance is at most {most:g}, not {discordance:g}")


def _report(data: dict[str, Any], notes: list[Finding]) -> Report:
    rate, confidence = data["rate"], f"{100 * data['confidence']:g}% confidence"
    if data["rounds_per_seed"] > 1:
        notes.append(
            Finding(
                f"Each seed is played {data['rounds_per_seed']:,} times, with a correlation of "
                f"{data['correlation']:g} between its rounds (--correlation).",
                "repeated_seeds",
                figures={key: data[key] for key in ("rounds_per_seed", "correlation")},
            )
        )
    if "sizes" in data:
        rows = [(f"{100 * s['half_width']:g}", s["seeds"], s["rounds"]) for s in data["sizes"]]
        title = f"Seeds needed to measure a rate near {rate}, at {confidence}"
        table = Table("power", title, ("points either way", "seeds", "rounds"), rows)
        hint = Finding("To compare two rates, add --against.", "how_to_compare")
        return Report(tables=[table], notes=[*notes, hint])
    seeds = counted(data["seeds"], "seed")
    if data["rounds"] != data["seeds"]:
        seeds += f" ({data['rounds']:,} rounds)"
    if "half_width" in data:
        answer = (
            f"Measuring a rate near {rate} to within {100 * data['half_width']:g} points either "
            f"way needs {seeds}, at {confidence}."
        )
    else:
        design = "an arm, unpaired"
        if data["paired"]:
            design = f"on both sides, paired, if {100 * data['discordance']:.3g}% of pairs disagree"
        answer = (
            f"Telling {rate} from {data['against']} needs {seeds} {design}, "
            f"at {100 * data['power']:g}% power and {confidence}."
        )
    return Report(findings=[Finding(answer, "seeds_needed", figures=data)], notes=notes)
