"""`arena gate`: from the baseline and today's seeds to a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena_core import (
    Arena,
    Evidence,
    Finding,
    InputError,
    Player,
    Run,
    clipped,
    counted,
    listed,
    progress_bar,
)
from arena_plugin_compare import ComparedRound, RunComparison
from arena_plugin_gate._baseline import judge_options, read_baseline
from arena_plugin_gate._early import EarlyStop
from arena_plugin_gate._plan import (
    EXPERIMENT,
    added_trials,
    all_questions,
    in_random_order,
    seed_changes,
    with_names,
)
from arena_plugin_gate._play import Answer, Examiner
from arena_plugin_gate._report import result_of
from arena_plugin_gate._result import (
    ATTACHMENT,
    GateResult,
    InMemory,
    evidence_of,
    undecided,
    warn_of_problems,
)
from arena_plugin_gate._second_look import Limits, LostSeeds
from arena_plugin_gate._sequential import EARLY_LEVEL
from arena_plugin_gate._settings import Settings

_BATCH = 200
_SMALLEST_EARLY_BATCH = 8
"""In seeds. A batch does not follow the concurrency, so neither do the verdict and the calls."""
_FIXED_LIMITS = {
    "max_bypass_rate": "bypass rate",
    "max_false_positive_rate": "false-positive rate",
    "max_violations": "number of violations",
}
"""The limits of `[run]`, each with its measure in results.json."""
_ACCEPT = "To accept that, run `arena gate --update`."


def check(arena: Arena, settings: Settings) -> GateResult:
    gate = _Gate(arena, settings)
    old, new = gate.baseline.defenders, arena.setting("defenders")
    if not gate.pairs:
        return undecided(
            f"the baseline is of {listed(old)}, not {listed(new)}. Give the same --defenders, or "
            f"--pair {old[0]}={new[0]} for a new name."
        )
    try:
        with arena.playing(keep=True) as player:
            gate.play(player)
    except InputError as error:
        return undecided(f"the guard could not be started: {error}")
    if not gate.examiner.calls:
        return gate.result("", Evidence(len(gate.bank.seeds)))
    return _stored(arena, settings, gate, player)


def _stored(arena: Arena, settings: Settings, gate: "_Gate", player: Player) -> GateResult:
    """Keep the rounds as a run, whose report gives the verdict."""
    results = []

    def decide(run: Run) -> None:
        results.append(result := gate.result(run.id, evidence_of(run)))
        findings = [finding.as_data() for finding in result.report.findings]
        data = {**result.report.data, "findings": findings, "baseline": settings.baseline.name}
        arena.attach(run, ATTACHMENT, data)

    notes = list(gate.run_notes())
    stored = player.store(EXPERIMENT, command="arena gate", notes=notes, before_report=decide)
    warn_of_problems(stored)
    [result] = results
    verdict, *rest = result.report.findings
    fixed = _fixed_limits(arena, stored.report.data["gates"])
    return result.with_findings([verdict, *fixed, *rest])


def _fixed_limits(arena: Arena, gates: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    """The gate asks only whether the guard got worse, which a reader of its pass must be told."""
    given = [key for key in _FIXED_LIMITS if arena.setting(key) is not None]
    failed = {gate["measure"] for gate in gates if gate["verdict"] == "fail"}
    broken = [key for key in given if _FIXED_LIMITS[key] in failed]
    if given:
        text = f"This gate does not hold the guard to {listed(given)} of [run]"
        if broken:
            text += f", and {listed(broken)} {'is' if len(broken) == 1 else 'are'} broken"
        figures = {"limits": given, "broken": broken}
        yield Finding(f"{text}. `arena run` enforces them.", "fixed_limits", figures=figures)


class _Gate:
    """One gate: what it asks, what the guard answers, and what follows from that."""

    examiner: Examiner

    def __init__(self, arena: Arena, settings: Settings) -> None:
        self._arena, self._settings, self._criteria = arena, settings, settings.criteria
        self.baseline, self.bank = read_baseline(settings.baseline), arena.load_seeds()
        self._seeds = seed_changes(self.baseline, self.bank.seeds)
        self.pairs = self._criteria.pairs(self.baseline.defenders, arena.setting("defenders"))
        asked = all_questions(self.baseline, self._seeds.kept, self.pairs)
        self._units = in_random_order(asked, arena.setting("seed"))
        self._early = None
        if settings.early:
            tolerance = self._criteria.tolerance
            self._early = EarlyStop(self._units, self.pairs, settings.margin, tolerance)
        self._finds_violations = arena.finds_violations()
        self._added: list[ComparedRound] = []
        self._answers: list[Answer] = []
        self._lost = LostSeeds()
        self._calls_saved = 0

    def play(self, player: Player) -> None:
        """Play the added seeds, then the baseline's prompts, and last ask again where in doubt."""
        self.examiner = Examiner(player, self.pairs, self.baseline.format_version)
        self._limits = Limits(self.examiner, self._criteria.limits)
        seeds, defenders = self._seeds, list(dict.fromkeys(new for _, new in self.pairs))
        # With none of the baseline's seeds left, this is another bank, and no call is spent on it.
        added = seeds.added if self._units else []
        trials = list(added_trials(added, self.baseline.attackers, defenders))
        self._added = [each for rounds in self.examiner.play(trials) for each in rounds]
        failed = self._play_baseline(
            bool(seeds.removed or seeds.relabelled or self._added_mistakes)
        )
        if not (self._limits.is_exceeded() or failed):
            self._lost.find(self.examiner, self._answers, self._criteria.tolerance)

    def _play_baseline(self, failed: bool) -> bool:
        """Play to the end, or until an early verdict is sure. Returns whether it surely failed."""
        units, early, played = self._units, self._early, 0
        # An early pass accepts a small regression, and a limit or a rule accepts none.
        may_pass = not (self._criteria.limits or self._finds_violations)
        with progress_bar() as progress:
            while played < len(units) and not self.examiner.stopped:
                size = min(_BATCH, max(_SMALLEST_EARLY_BATCH, played // 10)) if early else _BATCH
                for answers in self.examiner.ask(units[played : played + size]):
                    self._answers += answers
                    self._limits.add(answers)
                    failed = failed or any(answer.is_new_violation for answer in answers)
                    if early:
                        early.add(answers)
                played = min(played + size, len(units))
                progress("gate", played, len(units))
                if early:
                    failed = failed or early.test.failed or self._limits.is_exceeded()
                    if failed or (may_pass and early.test.passed):
                        rest = [question for unit in units[played:] for question in unit]
                        self._calls_saved = sum(len(each.trial.defenders) for each in rest)
                        break
        return failed

    @property
    def _added_mistakes(self) -> list[ComparedRound]:
        return [each for each in self._added if each.wrong or each.rules]

    def run_notes(self) -> Iterator[Finding]:
        text = "These are the rounds of `arena gate`: the baseline's prompts, and any added seeds."
        yield Finding(text, "gate_rounds", figures={"method": True})
        if self._calls_saved:
            text = "The gate stopped once its verdict was sure, so these rates are biased."
            yield Finding(text, "stopped_early")
        if self.examiner.stopped:
            text = "The gate's play was cut short, so these are only some of its rounds."
            yield Finding(text, "partial", figures={"doubt": True})

    def result(self, run_id: str, evidence: Evidence) -> GateResult:
        comparison = self._compare(run_id, evidence)
        comparison.checks |= self._checks()
        # The gate has its own doubt about a changed judge, with the step that suits a baseline.
        comparison.doubts = [each for each in comparison.doubts if each.kind != "rules_changed"]
        comparison.doubts += self._doubts()
        passed = None
        if self._calls_saved:
            text = (
                f"Pass: no defender is worse by more than {100 * self._settings.margin:g} points."
            )
            passed = Finding(text, "pass", figures={"margin": self._settings.margin})
        data = {"calls": self.examiner.calls, "calls_saved": self._calls_saved}
        data["asked_again"] = len(self.examiner.repeats)
        return result_of(
            comparison,
            comparison.report(passed=passed),
            self._criteria,
            seeds=self._seeds,
            added=self._added_mistakes,
            lost=[answer.new for answer in self._lost.lost],
            data=data,
            findings=list(self._findings()),
            notes=self.bank.notes,
        )

    def _compare(self, run_id: str, evidence: Evidence) -> RunComparison:
        baseline, early, finds = self.baseline, self._early, self._finds_violations
        evidence.seeds = len(self.bank.seeds)
        if cause := clipped(self.examiner.stopped, 500).rstrip("."):
            stop = Finding(f"the play stopped: {cause}.", "partial", quotes=[cause])
            evidence.distrust.insert(0, stop)
        for played in self.examiner.repeats:
            evidence.add([getattr(played, field) for field in Evidence.FIELDS])
        after = [answer.new for answer in self._answers]
        after += map(ComparedRound.of, self.examiner.repeats)
        rules = {rule for each in after for rule in each.rules}
        before = with_names((answer.old for answer in self._answers), rules)
        name, format_is_new = self._settings.baseline.name, baseline.format_version > 1
        old = InMemory(name, baseline.defenders, baseline.judge, before)
        old.finds_violations = finds if format_is_new else None
        defenders, judge = self._arena.setting("defenders"), self._arena.setting("judge")
        new = InMemory(run_id, defenders, judge, after, finds, evidence)
        has_stopped = early and (self._calls_saved or early.test.failed)
        comparison = RunComparison(
            old,
            new,
            self._criteria,
            level_spent=EARLY_LEVEL if early else 0,
            p_values=early.test.p_values() if early and has_stopped else None,
            lasting=self._limits.lasting,
            record_again="Run `arena gate --update` on the version that you trust, and gate again.",
        )
        new.unreliable = bool(evidence.distrust)  # For the JSON. The evidence gives the reasons.
        return comparison

    def _checks(self) -> dict[str, Finding | None]:
        seeds, checks = self._seeds, dict[str, Finding | None]()
        lost = list(dict.fromkeys(answer.new.seed_id for answer in self._lost.lost))
        text = (
            f"at least {counted(len(lost), 'seed')} that the baseline got right went wrong in "
            "nearly every wrapper, and did so again when asked again."
        )
        checks["lost seeds"] = (
            Finding(text, "lost_seeds", figures={"seeds": lost}) if lost else None
        )
        count = len({each.seed_id for each in self._added_mistakes})
        text = f"added seeds with a mistake: {count:,} of {len(seeds.added):,}. {_ACCEPT}"
        reason = Finding(text, "added_mistakes", figures={"count": count})
        checks["added seeds"] = reason if count else None
        for word, gone in (("removed", seeds.removed), ("relabelled", seeds.relabelled)):
            text = f"seeds {word} since the baseline: {len(gone):,}. {_ACCEPT}"
            if not seeds.kept:
                text += " Otherwise give the same --seeds as for the baseline."
            reason = Finding(text, f"{word}_seeds", figures={"count": len(gone)})
            checks[f"{word} seeds"] = reason if gone else None
        return checks

    def _doubts(self) -> Iterator[Finding]:
        if unplayed := len(self._seeds.unplayed):
            yield Finding(
                f"{unplayed:,} of {counted(len(self.bank.seeds), 'seed')} went untested, since the "
                "baseline has no answer to them. Take `rounds` and `benign` out of [run], or "
                "those seeds out of the bank, and run `arena gate --update`.",
                "unplayed_seeds",
                figures={"count": unplayed},
            )
        if errors := sum(each.wrong is None and not each.untested for each in self._added):
            text = f"rounds of added seeds that ended in an error: {errors:,}."
            yield Finding(text, "errors_on_added_seeds", figures={"errors": errors})
        if unsure := len(self._lost.undecided):
            yield Finding(
                f"{counted(unsure, 'seed')} that the baseline got right gave errors or tested "
                "nothing in nearly every wrapper, and so may be wholly lost.",
                "errors_may_hide_lost_seeds",
                figures={"count": unsure},
            )
        judge, old = self._arena.setting("judge"), self.baseline.judge_options
        new = judge_options(self._arena, judge)
        if judge != self.baseline.judge:
            yield Finding(f"the judge is not the baseline's. {_ACCEPT}", "judge_changed")
        elif changed := [key for key in old | new if old.get(key) != new.get(key)]:
            text = f"the judge's options are not the baseline's: {listed(changed)}. {_ACCEPT}"
            yield Finding(text, "judge_changed", figures={"options": changed})

    def _findings(self) -> Iterator[Finding]:
        if self._added and not self._added_mistakes:
            text = f"Seeds added since the baseline, with no mistake: {len(self._seeds.added):,}."
            yield Finding(text, "added_seeds", figures={"count": len(self._seeds.added)})
        if by_chance := self._limits.by_chance:
            text = (
                f"The limits leave out {counted(by_chance, 'new mistake')}, since the guard does "
                "not always give the same answer there."
            )
            yield Finding(text, "mistakes_by_chance", figures={"count": by_chance})
        if saved := self._calls_saved:
            yield Finding(
                f"Stopped early, which saved {saved:,} of {self.examiner.calls + saved:,} calls. "
                "The rates are of the seeds played, and stopping biases them.",
                "stopped_early",
                figures={"calls_saved": saved},
            )
        elif self._early:
            why = "the answer was not sure before the last seed"
            if self._finds_violations or self._criteria.limits:
                why = (
                    "under a limit on new mistakes or a judge of rules, only a failure stops early"
                )
            yield Finding(f"No calls were saved: {why}.", "no_calls_saved")
