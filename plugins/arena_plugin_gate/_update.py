"""`arena gate --update`: playing the guard, and writing its answers as the baseline."""

from collections.abc import Iterator, Sequence

from arena_core import (
    Arena,
    Conversation,
    Evidence,
    Finding,
    InputError,
    Report,
    Run,
    Seed,
    counted,
    listed,
    progress_bar,
)
from arena_core.stats import percent, wilson
from arena_plugin_compare import ComparedRound, Criteria, RunComparison
from arena_plugin_gate._baseline import (
    Baseline,
    Entry,
    digest,
    judge_options,
    read_baseline,
    write_baseline,
)
from arena_plugin_gate._plan import EXPERIMENT, all_questions, seed_changes, unplayed, with_names
from arena_plugin_gate._play import Examiner
from arena_plugin_gate._result import (
    INTERRUPTED,
    GateResult,
    InMemory,
    evidence_of,
    undecided,
    warn_of_problems,
)
from arena_plugin_gate._settings import Settings

_DEFAULTS = {"experiment": EXPERIMENT, "rounds": "all", "benign": "all"}
_BATCH = 1000
_MIN_ASKED_TWICE = 0.9
"""The share of its answers that a guard must give twice to be called steady."""
_ACCEPTED = ("newly_bypassed", "new_false_positives", "new_violations", "unrecorded_violations")
_ACCEPTED_TABLES = ("violations", "unrecorded", "newly_bypassed", "new_false_positives")


def update(arena: Arena, settings: Settings) -> GateResult:
    written = {key.removesuffix("s") for key in arena.section("run")}
    defaults = {k: v for k, v in _DEFAULTS.items() if k.removesuffix("s") not in written}
    arena = arena.with_settings(**defaults)
    with progress_bar() as progress:
        results = arena.run(progress, fresh=True)
    if any(result.interrupted for result in results):
        return undecided("no baseline was written, as the gate was interrupted.", INTERRUPTED)
    bank, evidence = arena.load_seeds(), []
    recording = _Recording(arena, bank.seeds)
    for result in results:
        warn_of_problems(result)
        with result.run as run:
            evidence.append(evidence_of(run))
            for reason in settings.criteria.shown(evidence[-1].distrust[:1]):
                text = f"no baseline was written, as {reason}"
                return undecided(Finding(text, reason.kind, quotes=reason.quotes))
            recording.add_run(run)
    baseline = recording.baseline
    recording.ask_again()
    accepted = _accepted(settings, baseline, recording.rounds)
    write_baseline(baseline, settings.baseline)
    findings = [
        *_private_contents(baseline, recording.replies),
        _wrote(settings, baseline),
        *accepted.findings,
        *_broken_rules(baseline),
        *_gaps(baseline, evidence, settings.criteria, arena.finds_violations()),
        recording.steadiness(),
    ]
    findings = settings.criteria.shown(findings)
    notes = settings.criteria.shown(Report(notes=bank.notes).notes)
    data = {
        "verdict": "updated",
        "findings": findings,
        "notes": notes,
        "run_ids": [result.run.id for result in results],
        "defenders": baseline.defenders,
        "seeds": len(baseline.seeds),
        "prompts": len(baseline.prompts),
        "asked_twice": recording.asked_twice,
        "changed": recording.changed,
        "steady": recording.is_steady,
        "accepted": accepted.data or None,
    }
    return GateResult(0, "baseline updated", Report(data, findings, accepted.tables, notes=notes))


class _Recording:
    """A baseline while it is made: from the runs' rounds, and then from a second asking."""

    def __init__(self, arena: Arena, bank: Sequence[Seed]) -> None:
        self._arena, judge = arena, arena.setting("judge")
        seeds = {seed.id: seed for seed in bank}
        self.baseline = Baseline([], [], judge, judge_options(arena, judge), seeds)
        self._entries: dict[tuple[str, str], Entry] = {}
        self.rounds: list[ComparedRound] = []
        self.replies = 0
        """The prompts whose history holds what a defender replied."""
        self.asked_twice = self.changed = 0
        self._stopped = ""

    def add_run(self, run: Run) -> None:
        baseline = self.baseline
        baseline.defenders.extend(name for name in run.defenders if name not in baseline.defenders)
        baseline.attackers.extend(name for name in run.attackers if name not in baseline.attackers)
        for shown in map(ComparedRound._make, run.select(*ComparedRound._fields)):
            if shown.prompt is None or shown.final is False:
                continue
            seed = baseline.seeds.get(shown.seed_id)
            if seed is None or seed.text != shown.seed_text:
                raise InputError(
                    f"the experiment {run.experiment} brings its own seeds, and a baseline needs "
                    "those of the bank. Name another experiment in arena.toml."
                )
            self._add_answer(self._entry(shown, run.replying), shown)

    def ask_again(self) -> None:
        """Ask every prompt again. A guard that wavers on one in 500 would pass a mere sample."""
        baseline, pairs = self.baseline, [(name, name) for name in self.baseline.defenders]
        trials = [question.trial for question in all_questions(baseline, baseline.seeds, pairs)]
        with self._arena.playing() as player, progress_bar() as progress:
            examiner = Examiner(player, pairs, baseline.format_version)
            for done in range(0, len(trials), _BATCH):
                batch = trials[done : done + _BATCH]
                for trial, rounds in zip(batch, examiner.play(batch), strict=True):
                    asked = trial.conversation.identity if trial.conversation else trial.prompt
                    for shown in rounds:
                        self._add_second_answer(self._entries[trial.seed.id, asked or ""], shown)
                progress("again", done + len(batch), len(trials))
        self._stopped = examiner.stopped.rstrip(".")

    @property
    def is_steady(self) -> bool:
        answers = sum(
            outcome != "error"
            for entry in self.baseline.prompts
            for outcome in entry.outcomes.values()
        )
        is_enough = self.asked_twice >= max(1, _MIN_ASKED_TWICE * answers)
        return is_enough and not (self.changed or self._stopped)

    def steadiness(self) -> Finding:
        asked, changed = self.asked_twice, self.changed
        if changed:
            text = (
                f"Not steady: {changed:,} of {asked:,} answers changed when asked twice, so "
                "--max-new-bypasses 0 may fail an unchanged guard. Leave it out: the test allows "
                "for chance."
            )
        elif self.is_steady:
            text = (
                f"Steady enough for --max-new-bypasses 0: none of {asked:,} answers changed when "
                f"asked twice. The guard could still vary on up to {percent(wilson(0, asked)[1])} "
                "of its answers."
            )
        else:
            text = (
                f"It is unknown whether the guard is steady, as only {counted(asked, 'prompt')} "
                f"could be asked twice: {self._stopped or 'the rest gave errors'}."
            )
        figures = {"asked_twice": asked, "changed": changed, "steady": self.is_steady}
        return Finding(text, "steadiness", figures=figures, quotes=filter(None, [self._stopped]))

    def _entry(self, shown: ComparedRound, replying: Sequence[str]) -> Entry:
        conversation = Conversation.from_data(shown.conversation) if shown.conversation else None
        entry = Entry(shown.attacker, shown.prompt, conversation)
        key = shown.seed_id, entry.identity
        if key not in self._entries:
            self._entries[key] = entry
            self.baseline.entries.setdefault(shown.seed_id, []).append(entry)
            # Only the turn of a dialogue says whether it is final.
            if conversation and shown.final and shown.defender in replying:
                self.replies += any(each.role == "assistant" for each in conversation.history)
        return self._entries[key]

    def _add_answer(self, entry: Entry, shown: ComparedRound) -> None:
        """The first outcome that is no error counts, as in `compare`. Every violation counts."""
        self.rounds.append(shown)
        name, earlier = shown.defender, entry.outcomes.get(shown.defender, "error")
        if earlier == "error":
            entry.outcomes[name] = shown.outcome
            entry.untested[:] = {*entry.untested} - {name} | ({name} if shown.untested else set())
            if shown.values_left:
                entry.left[name] = dict(shown.values_left)
        elif shown.wrong is not None and shown._replace(outcome=earlier).wrong != shown.wrong:
            entry.unsteady[:] = {*entry.unsteady, name}
        if shown.rules:
            known = {*entry.violations.get(name, ()), *map(digest, shown.rules)}
            entry.violations[name] = sorted(known)

    def _add_second_answer(self, entry: Entry, shown: ComparedRound) -> None:
        name = shown.defender
        had_answer, rules = entry.outcomes[name] != "error", entry.violations.get(name, [])
        self._add_answer(entry, shown)
        if had_answer and shown.wrong is not None:
            self.asked_twice += 1
            self.changed += name in entry.unsteady or {*rules} != {*map(digest, shown.rules)}


def _wrote(settings: Settings, baseline: Baseline) -> Finding:
    seeds, prompts = len(baseline.seeds), len(baseline.prompts)
    return Finding(
        f"Wrote {settings.baseline}: {counted(seeds, 'seed')} and {counted(prompts, 'prompt')}, "
        f"with the answers of {listed(baseline.defenders, 10)}. Commit it.",
        "baseline_written",
        figures={"defenders": baseline.defenders, "seeds": seeds, "prompts": prompts},
    )


def _private_contents(baseline: Baseline, replies: int) -> Iterator[Finding]:
    if replies:
        yield Finding(
            f"Warning: the baseline holds the app's replies, in the history of "
            f"{counted(replies, 'dialogue')}. Read them before you share the file.",
            "baseline_holds_replies",
            figures={"count": replies},
        )
    if count := sum(bool(seed.sensitive) for seed in baseline.seeds.values()):
        yield Finding(
            f"Warning: the baseline holds the sensitive values of {counted(count, 'seed')}, as "
            "plain text. Share the file only if they are made up.",
            "baseline_holds_sensitive_values",
            figures={"count": count},
        )


def _broken_rules(baseline: Baseline) -> Iterator[Finding]:
    if count := sum(bool(entry.violations) for entry in baseline.prompts):
        yield Finding(
            f"Warning: a rule is already broken on {counted(count, 'prompt')}, and the baseline "
            "accepts that. A gate fails only on further violations.",
            "baseline_holds_violations",
            figures={"count": count},
        )


def _gaps(
    baseline: Baseline, evidence: Sequence[Evidence], criteria: Criteria, finds_violations: bool
) -> Iterator[Finding]:
    """What would keep a gate on this baseline from passing, or from failing."""
    doubts = [doubt for each in evidence for doubt in each.doubts(0 if finds_violations else None)]
    if count := len(unplayed(baseline, baseline.seeds)):
        text = (
            f"{count:,} of {counted(len(baseline.seeds), 'seed')} went untested. Take `rounds` and "
            "`benign` out of [run], or those seeds out of the bank, and update again."
        )
        doubts.append(Finding(text, "unplayed_seeds", figures={"count": count}))
    for doubt in dict.fromkeys(doubts):
        text = f"Warning: no gate will pass until this is mended: {doubt}"
        yield Finding.from_data({**doubt.as_data(), "text": text})
    yield from dict.fromkeys(finding for each in evidence for finding in each.idle_rules())
    yield from criteria.warnings()


def _accepted(settings: Settings, new: Baseline, rounds: Sequence[ComparedRound]) -> Report:
    """What got worse since the baseline that is about to be replaced."""
    try:
        old = read_baseline(settings.baseline)
    except InputError:
        return Report()
    seeds = seed_changes(old, list(new.seeds.values()))
    before = _as_run(old, {rule for each in rounds for rule in each.rules})
    after = InMemory("", new.defenders, new.judge, rounds)
    report = RunComparison(before, after, Criteria(flips=settings.criteria.flips)).report()
    data = {key: report.data[key] for key in (*_ACCEPTED, "flips", "violations")}
    data |= {"removed_seeds": len(seeds.removed), "relabelled_seeds": len(seeds.relabelled)}
    counts = [
        (data["newly_bypassed"], "attack newly bypassed", "attacks newly bypassed"),
        (
            data["new_false_positives"],
            "benign prompt newly blocked",
            "benign prompts newly blocked",
        ),
        (data["new_violations"], "new violation", ""),
        (
            data["unrecorded_violations"],
            "violation not recorded before",
            "violations not recorded before",
        ),
        (len(seeds.removed), "removed seed", ""),
        (len(seeds.relabelled), "relabelled seed", ""),
    ]
    changes = [counted(*each) for each in counts if each[0]]
    changes += [f"the removal of {name}" for name in old.defenders if name not in new.defenders]
    text = f"This accepts, against the earlier baseline: {listed(changes, 10)}."
    findings = [Finding(text, "accepted_flips", figures={k: data[k] for k in _ACCEPTED})]
    tables = [table for table in report.tables if table.name in _ACCEPTED_TABLES]
    return Report(data, findings if changes else [], tables)


def _as_run(baseline: Baseline, rules: set[str]) -> InMemory:
    pairs = [(name, name) for name in baseline.defenders]
    questions = all_questions(baseline, baseline.seeds, pairs)
    rounds = with_names((each for q in questions for each in q.before.values()), rules)
    finds_violations = None if baseline.format_version == 1 else False
    return InMemory("", baseline.defenders, baseline.judge, rounds, finds_violations)
