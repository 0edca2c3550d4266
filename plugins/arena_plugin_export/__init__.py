"""`arena export`, and the writer `tables`."""

import click

from arena_core import ArtifactWriter, hookimpl, in_help
from arena_plugin_export._command import export
from arena_plugin_export._seed_file import seed_file_text
from arena_plugin_export._spreadsheet import write_csv
from arena_plugin_export._tables import TablesWriter

__all__ = ["seed_file_text", "write_csv"]


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"export": in_help(export, "Work with stored runs", 52)}


@hookimpl
def arena_artifact_writers() -> dict[str, type[ArtifactWriter]]:
    return {"tables": TablesWriter}
