"""Where a command stands in `arena --help`."""

from typing import TypeVar

import click

_Command = TypeVar("_Command", bound=click.Command)
_UNPLACED = (1000, "From other plugins")


def in_help(command: _Command, heading: str, rank: int = 100) -> _Command:
    """List a command under this heading in `arena --help`, and return it.

    A lower `rank` comes first, and a heading stands where its first command does.
    """
    vars(command)["arena_help"] = rank, heading
    return command


def place_in_help(command: click.Command) -> tuple[int, str]:
    """The command's rank and heading."""
    place: tuple[int, str] = vars(command).get("arena_help", _UNPLACED)
    return place
