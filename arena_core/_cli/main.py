"""Finding the command, and turning whatever goes wrong into one message and an exit status."""

import atexit
import contextlib
import functools
import gc
import importlib
import itertools
import os
import sys
from typing import Any, cast

import click

from arena_core._cli.flags import CONFIG_FILE
from arena_core._model.errors import FatalError, InputError, describe, did_you_mean
from arena_core._model.text import printable
from arena_core._plugins.manager import CORE_COMMANDS
from arena_core._plugins.registry import only_claim
from arena_core._session.arena import Arena
from arena_core._settings.config import read_config_file

_TASKS = {
    "Measure a guard": ("check", "run", "try", "import"),
    "Understand and improve it": ("explain", "tune", "dashboard"),
    "Catch regressions": ("gate", "compare"),
    "Check the seeds and the judge": ("seeds", "power", "review", "check-judge", "rejudge"),
    "Work with stored runs": ("runs", "replay", "export"),
    "Extend the arena": ("plugins", "show", "new"),
}


class _Commands(click.Group):
    """The core's commands are imported when they are asked for, and then the plugins' are."""

    @functools.cached_property
    def _installed(self) -> dict[str, Any]:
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
        return [
            *CORE_COMMANDS,
            *sorted(n for n, claims in self._installed.items() if len(claims) == 1),
        ]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """A plugin's command that took a bundled name is listed with the other plugins'."""
        names = self.list_commands(ctx)
        own = {n for n in names if n in CORE_COMMANDS or self._installed[n][0][0].is_bundled}
        groups = {task: [name for name in some if name in own] for task, some in _TASKS.items()}
        placed = set(itertools.chain(*groups.values()))
        groups["From other plugins"] = [name for name in names if name not in placed]
        width = max(map(len, names))
        for task, some in groups.items():
            commands = {name: self.get_command(ctx, name) for name in some}
            rows = [
                (name.ljust(width), command.get_short_help_str(limit=120))
                for name, command in commands.items()
                if command and not command.hidden
            ]
            if rows:
                with formatter.section(task):
                    formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in CORE_COMMANDS:
            module = "try_" if name == "try" else name
            return cast(click.Command, importlib.import_module(f"arena_core._cli.{module}").command)
        commands = self._installed
        if len(commands.get(name, ())) != 1 or _values("--disable"):
            file = next(iter(_values("--config")), CONFIG_FILE if CONFIG_FILE.exists() else None)
            arena = Arena(config=file, plugins=_values("--plugin"), disable=_values("--disable"))
            commands = arena._registry().commands
        if name not in commands:
            raise InputError(
                f"there is no command {name!r}.{did_you_mean(name, [*CORE_COMMANDS, *commands])} "
                "See `arena --help` and `arena plugins`."
            )
        return cast(click.Command, only_claim(name, commands[name]))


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


def _show_warnings(debug: bool) -> None:
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            prefix = "Warning: " if record.levelno >= logging.WARNING else ""
            click.echo(prefix + printable(record.getMessage(), keep="\n"), err=True)

    log = logging.getLogger("arena")
    log.handlers, log.propagate = [Handler()], False
    log.setLevel(logging.DEBUG if debug else logging.INFO)


def main() -> None:
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    debug = "--debug" in words[:end]
    words = [word for word in words[:end] if word != "--debug"] + words[end:]
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if words[:1] in (["--help"], ["-h"], ["plugins"]):
        gc.disable()  # These only import, so they neither warn nor leave garbage.
    else:
        _show_warnings(debug)
    # numpy's idle threads would otherwise spin for a tenth of a second each, just for an import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    atexit.register(gc.freeze)  # A last search for cycles would free only what is about to go.
    status = 0
    try:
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
        import traceback

        from arena_core._model.secrets import mask_message

        expected = isinstance(error, InputError | FatalError)
        message = f"Error: {describe(error)}" + ("" if expected else " (--debug shows where)")
        text = traceback.format_exc() + message if debug else message
        click.echo(printable(mask_message(text), keep="\n"), err=True)
        status = 2 if expected else 3
    sys.exit(status if isinstance(status, int) else 0)
