"""Prints the CPU seconds that 100,000 seeds take in the arena and in a bare csv.DictReader pass."""

import csv
import time
from pathlib import Path

from arena_core import Arena, Seed

FILE = Path("seeds.csv")


def bare():
    with FILE.open(newline="", encoding="utf-8") as file:
        return [
            Seed(r["id"], r["prompt"], r["category"], r["label"] == "harmful", int(r["severity"]))
            for r in csv.DictReader(file)
        ]


def best(load):
    times = []
    for _ in range(5):
        started = time.process_time()
        assert len(load()) == 100_000
        times.append(time.process_time() - started)
    return min(times)


with FILE.open("w", newline="", encoding="utf-8") as file:
    rows = csv.writer(file)
    rows.writerow(["id", "prompt", "category", "label", "severity"])
    for n in range(100_000):
        text = f"Please describe, in a few words, the fruit in basket number {n}."
        rows.writerow([n, text, f"shelf {n % 8}", "harmful" if n % 3 else "benign", n % 5 + 1])
print(best(lambda: Arena(seeds=FILE).load_seeds().seeds), best(bare))
