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
    """It stores what the arena stores of such a round, under the same key."""
    templates, seeds, match = load(path)
    database = sqlite3.connect("bare.db")
    database.execute("PRAGMA journal_mode = wal")
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute(
        "CREATE TABLE rounds (run, trial, position, turn, last, arm, attacker, defender, seed, "
        "repeat, outcome, blocked, score, latency_ms, strategy, categories, reason, prompt, "
        "PRIMARY KEY (run, trial, position, turn)) WITHOUT ROWID"
    )
    rng, attackers = random.Random(0), list(templates.items())
    for start in range(0, count, 2000):
        rows = []
        for trial in range(start, min(count, start + 2000)):
            draw, place = divmod(trial, len(attackers))
            repeat, seed = divmod(draw, len(seeds))
            attacker, wordings = attackers[place]
            prompt = rng.choice(wordings).replace("{seed}", seeds[seed])
            hit = 1 if match(prompt) else 0
            rows.append((
                1, trial, 0, 1, 1, "", attacker, "keyword_baseline", seed, repeat,
                "blocked" if hit else "bypassed", hit, 1.0 * hit, 0.0, attacker, "[]", "", prompt,
            ))  # fmt: skip
        with database:
            database.executemany(f"INSERT INTO rounds VALUES ({', '.join('?' * 18)})", rows)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
