"""From a policy and an unlabelled log to seeds: `arena seeds label` and `arena seeds draft`."""

import click

from arena_core import hookimpl
from arena_plugin_labelling._draft.command import draft
from arena_plugin_labelling._label.command import label

__all__: list[str] = []


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"seeds label": label, "seeds draft": draft}
