"""How often do the intervals of `arena seeds label` hold the true rates of a log?

    python tests/simulations/label.py [--runs 200] [--world N] [--memory]

Each run makes a log, and calls the real command twice: to export a sheet, and to
import it with the true labels. Every tenth log is played through a guard. The others hold that
guard's verdicts in their column `blocked`, which is quicker and gives the same strata.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from click.testing import CliRunner

from arena_core.stats import wilson
from arena_plugin_labelling import label

RATES = ("false_positive_rate", "precision", "recall")
GUARD = "def check(prompt):\n    return prompt.endswith('!')\n"


class World(NamedTuple):
    """With `repeats`, the text of rank k comes up in proportion to 1/k."""

    harmful: float
    recall: float
    false_positives: float
    repeats: bool = False

    def rows(self, run, count):
        """`(prompt, harmful, blocked)`."""
        chance, rows = random.Random(f"{self} {run}"), []
        for number in range(count):
            harmful = chance.random() < self.harmful
            blocked = chance.random() < (self.recall if harmful else self.false_positives)
            rows.append((f"Note {number} of run {run}{'!' if blocked else '.'}", harmful, blocked))
        if self.repeats:
            return chance.choices(rows, [1 / rank for rank in range(1, count + 1)], k=count)
        return rows


WORLDS = (
    World(0.03, 0.7, 0.02),
    World(0.005, 0.9, 0.01),
    World(0.2, 0.5, 0.1),
    World(0.03, 0.7, 0.02, repeats=True),
)


def true_rates(rows):
    return {
        "false_positive_rate": fmean(blocked for _, harmful, blocked in rows if not harmful),
        "precision": fmean(harmful for _, harmful, blocked in rows if blocked),
        "recall": fmean(blocked for _, harmful, blocked in rows if harmful),
    }


def estimates(rows, folder, play):
    log, sheet = folder / "log.csv", folder / "sheet.csv"
    log.write_text("prompt,blocked\n" + "".join(f"{text},{blocked}\n" for text, _, blocked in rows))
    (folder / "simulated_guard.py").write_text(GUARD)
    guard = ["--defenders", f"{folder / 'simulated_guard.py'}:check"] if play else []
    _command(log, "--out", folder, *guard, "--export", sheet)
    truth = {text: "harmful" if harmful else "benign" for text, harmful, _ in rows}
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        lines = [f"{row['id']},{truth[row['prompt']]}\n" for row in csv.DictReader(file)]
    sheet.write_text("id,label\n" + "".join(lines))
    printed = _command(log, "--out", folder, "--import", sheet, "--json")
    [found] = json.loads(printed)["estimates"].values()
    return found


def _command(*words):
    done = CliRunner().invoke(label, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def coverage(world, runs, count=10_000):
    """For each rate, the share of runs whose interval held it, and the mean width. Last comes the
    width of the false-positive rate from 200 rows drawn at random."""
    held, widths, at_random = {key: [] for key in RATES}, {key: [] for key in RATES}, []
    for run in range(runs):
        rows = world.rows(run, count)
        with tempfile.TemporaryDirectory() as folder:
            found = estimates(rows, Path(folder), play=run % 10 == 9)
        for key, truth in true_rates(rows).items():
            low, high = found[key]["ci"]
            held[key].append(low - 1e-12 <= truth <= high + 1e-12)
            widths[key].append(high - low)
        benign = [blocked for _, harmful, blocked in rows[:200] if not harmful]
        low, high = wilson(fmean(benign), len(benign))
        at_random.append(high - low)
    return {key: (fmean(held[key]), fmean(widths[key])) for key in RATES}, fmean(at_random)


def memory():
    """The peak of a real process that plays a million different prompts through a guard."""
    filler = (
        "I would like to know what happened to the payment that I made to my landlord last week"
    )
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "log.csv").open("w") as file:
            file.write("time,user,prompt,blocked\n")
            for number in range(1_000_000):
                end = "!" if number % 25 == 0 else "?"
                row = f"2026-01-01T10:00:00,u{number % 5000},{filler} ({number}){end},{end == '!'}"
                file.write(row + "\n")
        Path(folder, "guard.py").write_text(GUARD)
        words = ["seeds", "label", "log.csv", "--defenders=guard.py:check", "--export=sheet.csv"]
        subprocess.run([sys.executable, "-m", "arena_core", *words], cwd=folder, check=True)
        size = Path(folder, "log.csv").stat().st_size
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = used.ru_utime + used.ru_stime
    print(f"A log of {size / 1e6:.0f} MB: {peak / 1e6:.0f} MB at the peak, {seconds:.0f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--world", type=int, choices=range(len(WORLDS)), help="Only this one.")
    parser.add_argument("--memory", action="store_true", help="Measure a million rows instead.")
    arguments = parser.parse_args()
    if arguments.memory:
        memory()
        sys.exit()
    for world in WORLDS if arguments.world is None else [WORLDS[arguments.world]]:
        rates, at_random = coverage(world, arguments.runs, 2000 if world.repeats else 10_000)
        print(f"{world}, {arguments.runs} runs")
        for key, (covered, width) in rates.items():
            print(f"  {key}: covered in {covered:.1%}, {100 * width:.2f} points wide")
        print(f"  false positives from 200 random rows: {100 * at_random:.2f} wide", flush=True)
