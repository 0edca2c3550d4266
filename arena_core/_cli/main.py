"""Finding the command, and turning whatever goes wrong into one message and an exit status."""

import contextlib
import copy
import functools
import itertools
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn, cast

import click

from arena_core._cli import plugins, replay, run, runs, show, try_
from arena_core._cli.flags import CONFIG_FILE
from arena_core._engine.log import show_log
from arena_core._model.errors import FatalError, InputError, describe, did_you_mean
from arena_core._model.secrets import mask_message
from arena_core._model.text import printable
from arena_core._plugins.commands import in_help, place_in_help
from arena_core._plugins.registry import Claims, only_claim
from arena_core._session.arena import Arena
from arena_core._settings.config import read_config_file

_OWN_COMMANDS = {
    "run": in_help(run.command, "Measure a guard", 11),
    "replay": in_help(replay.command, "Work with stored runs", 51),
    "runs": in_help(runs.command, "Work with stored runs", 50),
    "plugins": in_help(plugins.command, "Extend the arena", 60),
    "show": in_help(show.command, "Extend the arena", 61),
    "try": in_help(try_.command, "Measure a guard", 12),
}


class _Commands(click.Group):
    """The core's commands and the plugins'. A name such as "seeds label" joins a group."""

    @functools.cached_property
    def _installed(self) -> dict[str, Claims]:
        """Listing commands imports no plugin file, and works beside a broken arena.toml."""
        disable: tuple[str, ...] = ()
        if CONFIG_FILE.exists():
            with contextlib.suppress(InputError):
                disable = read_config_file(CONFIG_FILE).get("disable", ())
        return Arena()._registry({"disable": disable}).commands

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with 1, which here means that a gate failed.
            _drop_output()
            return 128 + 13

    def list_commands(self, ctx: click.Context) -> list[str]:
        undisputed = (name for name, claims in self._installed.items() if len(claims) == 1)
        return [*_OWN_COMMANDS, *sorted(name for name in undisputed if " " not in name)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        width = max(map(len, commands))
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in sorted(commands.items(), key=lambda each: place_in_help(each[1])):
            if not command.hidden:
                row = name.ljust(width), command.get_short_help_str(limit=120)
                sections.setdefault(place_in_help(command)[1], []).append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name in _OWN_COMMANDS:
            return _OWN_COMMANDS[name]
        commands = self._installed
        if len(commands.get(name, ())) != 1 or _values("--disable"):
            file = next(iter(_values("--config")), CONFIG_FILE if CONFIG_FILE.exists() else None)
            arena = Arena(config=file, plugins=_values("--plugin"), disable=_values("--disable"))
            commands = arena._registry().commands
        if name not in commands:
            raise InputError(
                f"there is no command {name!r}.{did_you_mean(name, [*_OWN_COMMANDS, *commands])} "
                "See `arena --help` and `arena plugins`."
            )
        return _with_subcommands(name, commands)


def _with_subcommands(name: str, commands: dict[str, Claims]) -> click.Command:
    command = cast(click.Command, only_claim(name, commands[name]))
    if isinstance(command, click.Group):
        command = copy.copy(command)
        command.commands = dict(command.commands)
        for words, claims in commands.items():
            group, _, subcommand = words.partition(" ")
            if group == name and subcommand:
                command.add_command(only_claim(words, claims), subcommand)
    return command


def _drop_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _values(flag: str) -> list[str]:
    """A flag's values, read early, since they decide which commands there are."""
    words = [
        part
        for word in sys.argv[1:]
        for part in (word.split("=", 1) if word.startswith("--") else [word])
    ]
    return [value for word, value in itertools.pairwise(words) if word == flag]


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="red-team-arena", prog_name="arena")
@click.option(
    "--debug", is_flag=True, expose_value=False, help="Show tracebacks. It can go anywhere."
)
def arena() -> None:
    """Measure what gets past an LLM guardrail, where it is blind, and what it wrongly blocks.

    Start with `arena check`: a scorecard of the baselines, offline, with no key.
    Then give it your own guard, as in `arena check guard.py:check`.
    """


@contextlib.contextmanager
def _no_early_success() -> Iterator[None]:
    """A guard in this process that calls `os._exit(0)` must not pass for a finished command.

    That call raises nothing and runs no handler, so it is replaced while the command runs.
    """
    real_exit, own_process = os._exit, os.getpid()

    def leave(status: int) -> NoReturn:
        if status == 0 and os.getpid() == own_process:
            message = "Error: a guard or a plugin called os._exit(0) before the command had ended."
            click.echo(f"{message} Run it with --isolate.", err=True)
            status = 3
        real_exit(status)

    os._exit = leave
    try:
        yield
    finally:
        os._exit = real_exit


def main() -> None:
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    debug = "--debug" in words[:end]
    words = [word for word in words[:end] if word != "--debug"] + words[end:]
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    show_log(logging.DEBUG if debug else logging.INFO)
    # numpy's idle threads would otherwise spin for a tenth of a second each, just for an import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    status = 0
    try:
        with _no_early_success():
            status = arena.main(words, "arena", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
        status = 130
    except BrokenPipeError:
        _drop_output()
    except Exception as error:
        expected = isinstance(error, InputError | FatalError)
        message = f"Error: {describe(error)}" + ("" if expected else " (--debug shows where)")
        text = traceback.format_exc() + message if debug else message
        click.echo(printable(mask_message(text), keep="\n"), err=True)
        status = 2 if expected else 3
    sys.exit(status if isinstance(status, int) else 0)
