"""Everything that can be checked before the first round: names, options, files and the plan."""

import logging
import operator
import os
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from arena_core._engine.requests import Abilities
from arena_core._model.agents import Judge
from arena_core._model.errors import InputError, describe
from arena_core._model.findings import Finding, as_findings
from arena_core._model.json_data import plain
from arena_core._model.records import Seed, Trial
from arena_core._model.setup import Setup
from arena_core._model.text import texts
from arena_core._plugins.components import Executor, Experiment
from arena_core._session.command import run_command, settings_of
from arena_core._session.plan import PlanCounts, whole_plan
from arena_core._session.spending import check_spending, estimate
from arena_core._settings.banks import checked_seed, gaps, require_distinct_ids
from arena_core._settings.catalog import Assembly, Catalog
from arena_core._settings.config import (
    CONVERSATION_ATTACKERS,
    DEFAULT_ATTACKERS,
    DEFAULT_FILE_BANK,
    Config,
    Layer,
)
from arena_core._settings.fingerprints import file_hash, fingerprints, variable_hash
from arena_core._store.run_table import Facts

_LONG_PLAN = 500_000
log = logging.getLogger("arena")


def bank_names(config: Config, catalog: Catalog) -> list[str]:
    """The names of the run's banks. A file gets a table of its own, over the `file` bank's."""
    names = []
    for entry in config.seeds:
        name, path = entry, Path(entry)
        known = entry in catalog.options or entry in catalog.registry.classes
        if path.is_absolute() or (not known and os.path.isfile(path)):  # noqa: PTH113
            twins = [other for other in config.seeds if Path(other).name == path.name]
            name = path.name if len(twins) == 1 and "." in path.name else entry
            catalog.options[name] = {
                **catalog.options.get(name, {}),  # What a stored run has.
                **catalog.options.get(DEFAULT_FILE_BANK, {}),
                "use": DEFAULT_FILE_BANK,
                "path": entry,
            }
        names.append(name)
    return names


def writer_names(wanted: Iterable[str], catalog: Catalog) -> list[str]:
    every = catalog.names("writer")
    names = [n for name in wanted for n in (every if name == "all" else [name])]
    return [name for name in dict.fromkeys(names) if name != "none"]


class PreparedRun:
    """One run, ready to play.

    A new run has no `stored_version`, and its experiment chooses among the `seeds`. A stored run
    gives the seeds that were chosen then, and the version of the plan that it began with.
    """

    def __init__(
        self,
        name: str,
        config: Config,
        catalog: Catalog,
        seeds: Sequence[Seed],
        stored_version: int | None = None,
    ) -> None:
        self.name, self.catalog = name, catalog
        self._assemblies = [catalog.build(name, "experiment")]
        self.experiment: Experiment = self._assemblies[0].instance
        new = stored_version is None
        self._plan_version = self.experiment.plan_version if new else stored_version or 1
        if self._plan_version > self.experiment.plan_version:
            raise InputError(
                f"this run was planned by a later version of the experiment {name!r}. "
                "Upgrade its plugin, or start a new run."
            )
        attackers = config.attackers or self._default_attackers(seeds)
        self.config = config = attrs.evolve(config, experiment=(name,), attackers=attackers)
        for attacker in attackers:
            catalog.resolve(attacker, "attacker")
        self.agents: dict[str, Assembly] = {}
        self._plan(seeds, new)
        self._check_plan(new)
        needed = [*self.counts.kinds, *([(config.judge, "judge")] if config.judge else [])]
        self.agents = {agent: self._agent(agent, kind) for agent, kind in needed}
        self.abilities = self._abilities(n for n, kind in needed if kind == "defender")
        self.judge: Judge | None = self.agents[config.judge].instance if config.judge else None
        self._assemblies += self.agents.values()
        check_spending(config, self.agents.values())
        for writer in writer_names(config.writers, catalog):
            catalog.build(writer, "writer")
        for reporter in catalog.names("reporter"):
            catalog.build(reporter, "reporter")
        self.executor: Executor | None = None
        if config.executor != "local":
            self.executor = catalog.build(config.executor, "executor").instance

    def _default_attackers(self, seeds: Sequence[Seed]) -> tuple[str, ...]:
        """A wrapper is made for a lone request, so conversations are shown as they are."""
        own = self.experiment.default_attackers
        defaults = DEFAULT_ATTACKERS if own is None else texts(own)
        if defaults and any(seed.conversation and seed.harmful for seed in seeds):
            return CONVERSATION_ATTACKERS
        return defaults

    def _agent(self, name: str, kind: str) -> Assembly:
        self.catalog.resolve(name, kind)
        if name not in self.agents:
            self.agents[name] = self.catalog.build(name, kind)
        return self.agents[name]

    def _abilities(self, defenders: Iterable[str]) -> dict[str, Abilities]:
        return {name: Abilities.of(self._agent(name, "defender").instance) for name in defenders}

    def _plan(self, seeds: Sequence[Seed], new: bool) -> None:
        config, name = self.config, self.name
        abilities = ability_facts(self._abilities(config.defenders))
        if isinstance(config.rounds, int) and config.rounds >= _LONG_PLAN:
            log.info("Checking the plan of %s, which takes a while at this size.", name)
        try:
            chosen = self.experiment.select_seeds(seeds) if new else seeds
            self.has_own_seeds = chosen is not seeds
            if self.has_own_seeds:
                require_distinct_ids(chosen := list(map(checked_seed, chosen)), name)
            self.setup = Setup(
                attackers=config.attackers or (),
                defenders=config.defenders,
                seeds=chosen,
                rounds=config.rounds,
                benign=config.benign,
                random_seed=config.seed,
                plan_version=self._plan_version,
                replying=abilities["replying"],
                text_only=abilities["text_only"],
                observing=abilities["observing"],
            )
            self.counts = PlanCounts(self.plan(), chosen)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the experiment {name!r} cannot plan: {describe(error)}") from error

    def _check_plan(self, new: bool) -> None:
        config, seeds = self.config, self.setup.seeds
        if not self.counts.episodes:
            raise InputError(
                f"the experiment {self.name!r} has nothing to play with these seeds and options. "
                + " ".join(gaps(seeds)[:1])
            )
        if config.max_false_positive_rate is not None and not self.counts.benign_rounds:
            raise InputError("--max-false-positive-rate needs benign seeds, and --benign above 0.")
        if config.max_violations is not None and not finds_violations(config.judge, self.catalog):
            raise InputError("--max-violations needs a judge that finds them. See `arena plugins`.")
        named = [(name, "attacker") for name in self.setup.attackers]
        named += [(name, "defender") for name in config.defenders]
        for agent, kind in named if new and any(seed.harmful for seed in seeds) else ():
            if (agent, kind) not in self.counts.kinds:
                log.warning("%s never plays the %s %r.", self.name, kind, agent)

    def plan(self) -> Iterator[Trial]:
        return whole_plan(self.experiment, self.setup)

    def agents_to_call(self, *, only_judge: bool) -> list[str]:
        return [name for name in self.agents if not only_judge or name == self.config.judge]

    def can_share_agents_with(self, other: "PreparedRun") -> bool:
        """Whether both runs can be played on one set of open agents."""
        settings = operator.attrgetter("judge", "executor", "concurrency", "plugins", "disable")
        ours, theirs = self._agent_tables(), other._agent_tables()
        return settings(self.config) == settings(other.config) and all(
            ours[name] == theirs[name] for name in ours.keys() & theirs.keys()
        )

    def _agent_tables(self) -> dict[str, dict[str, Any]]:
        parts = (part for agent in self.agents.values() for part in agent.walk())
        return {part.name: self.catalog.specs[part.name].table() for part in parts}

    def stored_config(self) -> dict[str, Any]:
        """The resolved settings: enough to resume the run, and to say how it was made."""
        specs = self.catalog.specs
        settings = settings_of(self.config)
        paths = [path for spec in specs.values() if spec.kind == "bank" for path in spec.files]
        files = {str(path): file_hash(path) for path in (*paths, *self.config.plugins)}
        for assembly in self._assemblies:
            files |= fingerprints(assembly, self.catalog)
        versions = self.catalog.registry.versions(spec.use for spec in specs.values())
        variables = {
            n: variable_hash(n) for p in self._parts() for n in p.instance.source_variables()
        }
        return {
            **settings,
            "experiment": self.name,
            "options": {name: spec.table() for name, spec in specs.items()},
            "versions": {**versions, "python": platform.python_version()},
            "files": files,
            **({"variables": variables} if variables else {}),
            "changes": [],
            "command": run_command(settings, specs),
        }

    def with_new_files(self, config: dict[str, Any], elsewhere: Iterable[str]) -> dict[str, Any]:
        """Add to a stored config the files that the agents have come to use since they opened."""
        here = (str(path) for part in self._parts() for path in part.instance.source_files())
        for path in (*here, *elsewhere):
            if path not in config["files"]:
                config["files"][path] = file_hash(Path(path))
        return config

    def facts(self, bank_notes: Iterable[str]) -> Facts:
        """What a report needs to know of the plugins, once they may be gone."""
        notes = [] if self.has_own_seeds else list(bank_notes)
        notes += [*gaps(self.counts.seeds), *notes_of(self._parts())]
        return {
            "kinds": {name: spec.kind for name, spec in self.catalog.specs.items()},
            "defenders": [name for name, kind in self.counts.kinds if kind == "defender"],
            **ability_facts(self.abilities),
            **judge_facts(self.judge),
            "drawable": len(self.setup.seeds),
            "plan_version": self._plan_version,
            "notes": notes_as_data(notes),
        }

    def calls(self) -> dict[str, Any]:
        """What `--dry-run` prints."""
        counts = self.counts
        calls = {
            name: (kind, least, most + counts.more_messages[name])
            for (name, kind), (least, most) in counts.kinds.items()
        }
        if self.config.judge:
            calls[self.config.judge] = ("judge", 0, counts.rounds[1] + counts.benign_rounds)
        return {
            "experiment": self.name,
            "rounds": {"min": counts.rounds[0], "max": counts.rounds[1]},
            "benign_rounds": counts.benign_rounds,
            "calls": {
                name: {
                    "kind": kind,
                    "remote": self.agents[name].instance.remote,
                    "min": least,
                    "max": most,
                    **estimate(self.agents[name], least, most, counts.seeds),
                }
                for name, (kind, least, most) in calls.items()
            },
        }

    def _parts(self) -> Iterator[Assembly]:
        return (part for assembly in self._assemblies for part in assembly.walk())


def finds_violations(judge: str | None, catalog: Catalog) -> bool:
    return judge is not None and catalog.build(judge, "judge").instance.finds_violations


def notes_of(components: Iterable[Assembly]) -> Iterator[Finding]:
    """What the components say for the report. Each note starts with its component's name."""
    for component in components:
        name = component.name
        for note in as_findings(component.instance.report_notes()):
            yield Finding(
                f"{name}: {note}",
                note.kind,
                about=name,
                figures=note.figures,
                quotes=note.quotes,
                brief=note.brief and f"{name}: {note.brief}",
            )


def notes_as_data(notes: Iterable[str]) -> list[dict[str, Any]]:
    """The notes as a run stores them: each once, with its facts."""
    return [plain(note.as_data()) for note in dict.fromkeys(as_findings(notes))]


def ability_facts(abilities: Mapping[str, Abilities]) -> Facts:
    return {
        "replying": tuple(name for name, each in abilities.items() if each.replies),
        "text_only": tuple(name for name, each in abilities.items() if each.text_only),
        "observing": tuple(name for name, each in abilities.items() if each.observes),
    }


def judge_facts(judge: Judge | None) -> Facts:
    return {
        "refusals_only": bool(judge and judge.refusals_only),
        "finds_violations": bool(judge and judge.finds_violations),
        "bypassed_means": judge.bypassed_means if judge else "",
    }


def warn_of_unused(flags: Layer, prepared: Iterable[PreparedRun]) -> None:
    used = {
        word
        for each in prepared
        for name, spec in each.catalog.specs.items()
        for word in (name, spec.kind == "bank" and spec.use)
    }
    for name in sorted(flags["options"].keys() - used):
        log.warning("--set %s changes nothing: it is not part of this run.", name)
