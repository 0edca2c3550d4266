"""Showing our warnings on standard error, in a command and in its child processes."""

import logging

import click

from arena_core._model.text import printable


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + printable(record.getMessage(), keep="\n"), err=True)


def show_log(level: int) -> None:
    log = logging.getLogger("arena")
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(level)
