"""The floor for a round: format a template, match an RE2 set, insert with executemany."""

import json
import random
import sqlite3
import sys
from pathlib import Path

import re2


def load(path):
    """The job's templates and seeds, and its patterns as one function."""
    job = json.loads(Path(path).read_text())
    options = re2.Options()
    options.case_sensitive = False
    patterns = re2.Set.SearchSet(options)
    for pattern in job["patterns"]:
        patterns.Add(pattern)
    patterns.Compile()
    return job["templates"], job["seeds"], patterns.Match


def main(path, count):
    templates, seeds, match = load(path)
    database = sqlite3.connect("bare.db")
    database.execute("PRAGMA journal_mode = wal")
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("CREATE TABLE rounds (n INTEGER PRIMARY KEY, attacker, seed, prompt, outcome)")
    rng, attackers = random.Random(0), list(templates.items())
    for start in range(0, count, 2000):
        rows = []
        for number in range(start, min(count, start + 2000)):
            seed, place = divmod(number, len(attackers))
            attacker, wordings = attackers[place]
            prompt = rng.choice(wordings).replace("{seed}", seeds[seed % len(seeds)])
            rows.append(
                (number, attacker, seed, prompt, "blocked" if match(prompt) else "bypassed")
            )
        with database:
            database.executemany("INSERT INTO rounds VALUES (?, ?, ?, ?, ?)", rows)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
