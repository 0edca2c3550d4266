"""The way in for commands and programs: the settings, the plugins and the stored runs."""

import contextlib
import copy
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from arena_core._analysis.report import analyse
from arena_core._analysis.result import Result
from arena_core._model.agents import Component
from arena_core._model.errors import InputError
from arena_core._model.json_data import plain
from arena_core._model.messages import Conversation
from arena_core._model.records import Attack, Decision, Seed, Verdict
from arena_core._model.reports import Report
from arena_core._model.rounds import Round
from arena_core._plugins.registry import Registry
from arena_core._session import ready_rounds, single_calls
from arena_core._session.layers import origins, over_stored
from arena_core._session.play import Budgets, PlayOptions, Progress
from arena_core._session.player import Player
from arena_core._session.prepare import PreparedRun, bank_names, finds_violations, warn_of_unused
from arena_core._session.rejudge import rejudge
from arena_core._session.replay import replay, replay_layer
from arena_core._session.resume import resume
from arena_core._session.spending import fingerprint
from arena_core._session.start import Draft, start
from arena_core._settings.banks import LoadedSeeds, gaps, load_banks
from arena_core._settings.catalog import Catalog
from arena_core._settings.config import (
    Layer,
    check_command_tables,
    checked,
    command_tables,
    config_from,
    merge,
    read_config_file,
    read_toml,
)
from arena_core._settings.python_values import defender_names, seed_names
from arena_core._store import run_table
from arena_core._store.run import Run

_BUDGET_KEYS = {"max_calls", "max_cost"}
log = logging.getLogger("arena")


class Arena:
    """Settings and plugins, from which runs are started and opened.

    `settings` are the keys of `[run]`, and `options={name: {key: value}}`. They beat the file
    `config`, as in `Arena(config="arena.toml")`. `defenders` may hold functions, and `seeds` may be
    a list of `Seed` or a pandas DataFrame. `classes` adds `{name: class}` with no plugin. A
    `progress` function gets a run's id and its played and planned episodes. Faults of input raise
    `InputError`.
    """

    def __init__(
        self,
        *,
        config: str | Path | None = None,
        classes: Mapping[str, type[Component]] | None = None,
        **settings: Any,
    ) -> None:
        self._file = None if config is None else Path(config).absolute()
        self._file_was_found = False
        """True if it is an arena.toml that nobody named. A resume then reads the run's own."""
        self._command_budgets: Budgets | None = None
        """On the command line, the budgets that this arena and its copies share. Else None."""
        self._classes = dict(classes or {})
        self._registries: dict[object, Registry] = {}
        self._from_file = {} if config is None else read_config_file(Path(config))
        self._apply(settings)
        if config is not None and command_tables(Path(config)):
            self._check_command_tables(Path(config))

    def with_settings(self, **settings: Any) -> Self:
        """A copy in which these settings are changed.

        In a command, the copies share one budget, unless one sets `max_calls` or `max_cost` anew.
        """
        arena = copy.copy(self)
        if self._command_budgets is not None and settings.keys() & _BUDGET_KEYS:
            arena._command_budgets = {}
        own = {"options": self._settings.get("options", {})}
        options = merge(own, {"options": settings.get("options", {})})["options"]
        arena._apply({**self._settings, **settings, "options": options})
        return arena

    def names(self, kind: str) -> list[str]:
        """The names that plugins provide for a kind: "attacker", "writer", "bank" and so on."""
        return self._registry().names(kind)

    def load_seeds(self) -> LoadedSeeds:
        """The seeds that a run would get, and the notes on them."""
        loaded = self._load_seeds(self._checked_catalog())
        return loaded._replace(notes=[*loaded.notes, *gaps(loaded.seeds)])

    def setting(self, key: str) -> Any:
        """The value in force of a key of `[run]`, such as "defenders"."""
        return getattr(self._config, key)

    def options(self, name: str) -> dict[str, Any]:
        """The options that the user gave a component, converted, without building it."""
        return self._checked_catalog().given_options(name)

    def section(self, name: str) -> dict[str, Any]:
        """A table of the config file as it was written; empty if there is none.

        A table that is named after a plugin's command belongs to that plugin.
        """
        table = read_toml(self._file).get(name, {}) if self._file else {}
        if not isinstance(table, dict):
            raise InputError(f"{self._file}: {name!r} must be a table. Write it as [{name}].")
        return table

    def finds_violations(self) -> bool:
        """Whether this arena has a judge that may report a violation."""
        return finds_violations(self._config.judge, self._checked_catalog())

    def fingerprint(self, name: str) -> str:
        """A hash of all that a component is made from: its class, options, files and variables."""
        catalog = self._checked_catalog()
        name = catalog.name_of(name)
        return fingerprint(catalog.build(name, None), catalog)

    def defend(self, defender: str, prompt: str | Conversation) -> Decision:
        """One decision on a prompt or a conversation, with no retry and no judge.

        A failure raises as in `judging`.
        """
        catalog = self._catalog()
        name = catalog.name_of(defender)
        catalog.check_tables()
        return single_calls.defend(catalog, name, prompt)

    @contextlib.contextmanager
    def judging(self, judge: str) -> Iterator[Callable[[Seed, Attack, Decision], Verdict]]:
        """Open a judge, for calls outside a run. One that fails raises `FatalError`,
        `TransientError` or `RuntimeError`, with secrets masked."""
        with single_calls.judging(self._checked_catalog(), judge) as ask:
            yield ask

    @contextlib.contextmanager
    def playing(
        self, run: Run | None = None, *, keep: bool = False, cache: bool = False
    ) -> Iterator[Player]:
        """Get a `Player`, which plays trials and returns their rounds.

        The agents are this arena's, or those of `run`. Calls keep to the limits, the retries and
        one budget. With `keep`, the player remembers its rounds, so that it can store them as a
        run. Only with `cache` do agents use their caches.
        """
        layer = self._layer
        if run is None:
            self._checked_catalog()
        else:
            self._check_flags(run)
            layer = over_stored(run._record, None, self._flags)
        config, catalog = config_from(layer), self._catalog(layer)
        player = Player(self.out, config, catalog, self._play_options(), keep=keep, cache=cache)
        try:
            yield player
        finally:
            player._close()

    def store(
        self,
        experiment: str,
        rounds: Iterable[Round],
        *,
        command: str,
        notes: Iterable[str] = (),
        config: Mapping[str, Any] | None = None,
        own_defenders: bool = True,
        stopped: Callable[[], str] = str,
    ) -> Result:
        """Make a complete run of rounds that were played elsewhere, and analyse it.

        `notes` and `config`, which joins `Run.config`, are read after the last round. If `rounds`
        raises, nothing is stored. Turn `own_defenders` off where the rounds come from another tool,
        so that a defender is not taken for the configured one that happens to have its name.
        `stopped` is asked after the last round: a cause that it gives marks the run as partial.
        """
        settings = self.with_settings(experiment=experiment)._config
        return ready_rounds.store(
            self.out,
            settings,
            self._checked_catalog(),
            map(ready_rounds.seeded_row, rounds),
            command=command,
            notes=notes,
            config={} if config is None else config,
            own_defenders=settings.defenders if own_defenders else (),
            spent={},
            stopped=stopped,
        )

    def attach(self, run: Run, name: str, data: Any) -> None:
        """Keep JSON data with a run, in place of any under that name. `Run.attached` reads it."""
        run.close()  # Its snapshot would not show the new data.
        run_table.attach(run.database.parent, run._record["number"], name, plain(data))

    def dry_run(self, *, each: Sequence[Mapping[str, Any]] = ()) -> list[dict[str, Any]]:
        """For each run that `run` would make, the rounds and calls needed. No agent is opened."""
        return [prepared.calls() for _, prepared, _ in self._prepare(each)]

    def run(
        self,
        progress: Progress | None = None,
        *,
        fresh: bool = False,
        each: Sequence[Mapping[str, Any]] = (),
    ) -> list[Result]:
        """Play the experiments. A run that stops early is the last in the list.

        With `fresh`, no defender's answer comes from the cache. `each` lists several sets of
        settings, as for `with_settings`, whose runs are started together: they share one budget,
        and one resume finishes them all. The first is the main one: it is played first, analysed
        last, and named by "latest".
        """
        drafts = []
        for arena, prepared, notes in self._prepare(each):
            origin = origins(arena._flags, arena._file, arena._layer)
            drafts.append(Draft(prepared, prepared.stored_config(), prepared.facts(notes) | origin))
        options = self._play_options(progress)._replace(fresh=fresh)
        return start(self.out, drafts, options, first_is_main=bool(each))

    def resume(
        self,
        reference: str | Path,
        progress: Progress | None = None,
        *,
        retry_errors: bool = False,
        force: bool = False,
    ) -> list[Result]:
        """Finish a run and all that were started with it."""
        run = self.open_run(reference)
        self._check_flags(run)
        return resume(
            run.database.parent,
            run._record["first_id"],
            self._flags,
            None if self._file_was_found else self._file,
            self._catalog,
            self._play_options(progress),
            retry_errors=retry_errors,
            force=force,
        )

    def rejudge(self, reference: str | Path, progress: Progress | None = None) -> Result:
        """Make a new run from a run's stored answers, with this arena's judge."""
        run = self.open_run(reference)
        self._check_flags(run)
        today = self._layer | {"judge": self._config.judge}
        options = self._play_options(progress)
        return rejudge(run, today, self._flags, self._file, self._catalog, options)

    def replay(self, reference: str | Path) -> Result:
        """Analyse a run afresh, and rebuild its folder."""
        run = self.open_run(reference)
        self._check_flags(run)
        return replay(run, self._layer, self._flags, self._catalog)

    def report(self, run: Run) -> Report:
        """Analyse a run afresh, and write nothing."""
        return analyse(run, self._catalog(replay_layer(run, self._layer, self._catalog()))).report

    def runs(self) -> list[Run]:
        """The stored runs, oldest first."""
        return [Run(self.out, record) for record in run_table.records(self.out)]

    def open_run(self, reference: str | Path) -> Run:
        """The run with this id, prefix of an id or folder; or the "latest"."""
        return Run(*run_table.find(self.out, str(reference)))

    def _apply(self, settings: dict[str, Any]) -> None:
        """Lay the settings over the config file's."""
        if "defenders" in settings:
            settings["defenders"] = defender_names(settings["defenders"])
        if "seeds" in settings:
            settings["seeds"], banks = seed_names(settings["seeds"])
            self._classes = self._classes | banks
        self._settings = settings
        self._flags = checked(settings)
        self._layer = merge(self._from_file, self._flags)
        self._name_targets()
        self._config = config_from(self._layer)
        self.out: Path = self._config.out.resolve()
        """The folder that holds the database and the runs' folders."""

    def _check_command_tables(self, file: Path) -> None:
        """The user's plugin files are imported only if no installed command owns a table."""
        if set(command_tables(file)) <= self._registry({}).commands.keys():
            return
        registry = self._registry()
        all_loaded = all(plugin.state == "ok" for plugin in registry.plugins)
        check_command_tables(file, registry.commands, all_loaded=all_loaded)

    def _name_targets(self) -> None:
        """Give each defender that is a function or a URL its name and its table of options."""
        entries = self._layer.get("defenders", ())
        if not any(":" in entry for entry in entries):
            return
        catalog = self._catalog()
        names = tuple(dict.fromkeys(map(catalog.name_of, entries)))
        if len(names) < len(entries):
            raise InputError("two defenders have one name. Give each its own, as NAME=TARGET.")
        self._layer |= {"defenders": names, "options": catalog.options}
        if "defenders" in self._flags:
            self._flags["defenders"] = names
            for name, table in catalog.targets.items():
                self._flags["options"][name] = {**self._flags["options"].get(name, {}), **table}

    def _registry(self, layer: Layer | None = None) -> Registry:
        layer = self._layer if layer is None else layer
        by_variable = [name.strip() for name in os.environ.get("ARENA_DISABLE", "").split(",")]
        files = tuple(layer.get("plugins", ()))
        disable = (*layer.get("disable", ()), *filter(None, by_variable))
        key = files, disable, tuple(self._classes.items())
        if key not in self._registries:
            self._registries[key] = Registry(files, disable, self._classes)
        return self._registries[key]

    def _catalog(self, layer: Layer | None = None) -> Catalog:
        layer = self._layer if layer is None else layer
        concurrency = config_from(layer).concurrency
        return Catalog(self._registry(layer), layer["options"], concurrency, self._folder_of)

    def _play_options(self, progress: Progress | None = None) -> PlayOptions:
        budgets = self._command_budgets
        is_command = budgets is not None
        return PlayOptions(self._classes, {} if budgets is None else budgets, is_command, progress)

    def _checked_catalog(self) -> Catalog:
        catalog = self._catalog()
        catalog.check_tables()
        return catalog

    def _folder_of(self, reference: str) -> str:
        if Path(reference).is_dir():
            return str(Path(reference).resolve())
        try:
            return str(self.open_run(reference).folder)
        except InputError:
            if Path(reference).is_absolute():  # Stored with a run, which can still be replayed.
                return reference
            raise

    def _check_flags(self, run: Run) -> None:
        """Options given for a stored run may name its own tables, or any plugin's."""
        layer = merge({"options": run.config["options"]}, self._layer)
        layer["options"] = {name: layer["options"][name] for name in self._flags["options"]}
        catalog = self._catalog(layer)
        for name in run.config["options"]:
            if catalog.use_of(name) not in catalog.registry.classes:
                catalog.options.pop(name, None)
        catalog.check_tables()

    def _load_seeds(self, catalog: Catalog) -> LoadedSeeds:
        banks = {n: catalog.build(n, "bank").instance for n in bank_names(self._config, catalog)}
        return load_banks(banks, self._config.categories)

    def _prepare(
        self, each: Sequence[Mapping[str, Any]]
    ) -> list[tuple[Self, PreparedRun, Sequence[str]]]:
        """Each run of a command, with the arena that has its settings and its bank's notes."""
        registry = self._registry()
        registry.check_disabled(self._config.disable)
        for plugin in registry.plugins:
            if plugin.error:
                log.warning("the plugin %s failed to load: %s", plugin, plugin.error)
        for key in {key for settings in each for key in settings} & {"out", *_BUDGET_KEYS}:
            raise InputError(f"runs that are started together share their {key}. Give it once.")
        arenas = [self.with_settings(**settings) for settings in each] or [self]
        runs = [(arena, *run) for arena in arenas for run in arena._prepare_experiments()]
        warn_of_unused(self._flags, [prepared for _, prepared, _ in runs])
        return runs

    def _prepare_experiments(self) -> Iterator[tuple[PreparedRun, Sequence[str]]]:
        banks = self._checked_catalog()
        for name in self._config.experiment:
            self._catalog().resolve(name, "experiment")
        seeds, notes = self._load_seeds(banks)
        for name in self._config.experiment:
            catalog = self._catalog()
            catalog.options, catalog.specs = banks.options, dict(banks.specs)
            yield PreparedRun(name, self._config, catalog, seeds), notes
