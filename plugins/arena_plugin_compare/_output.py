"""A comparison on the terminal, and as a comment on a pull request."""

import os
import re
import sys

import click

from arena_core import Report, print_json, print_report
from arena_plugin_writers import markdown

# GitHub and GitLab find mentions, issues and addresses in the rendered text, where no backslash is
# left. A word joiner cannot be seen, and stops them.
_REFERENCE = r"@|(?:[#!]|(?i:\bgh-))(?=\d)|:(?=//)|www(?=\\\.)"


def comment(report: Report, title: str) -> str:
    """A report as Markdown in which no prompt can mention a person or link to a page."""
    return re.sub(_REFERENCE, r"\g<0>&#8288;", markdown(report, title))


def print_comparison(report: Report, *, as_json: bool = False, page: str | None = None) -> None:
    """Print the report's data, or a Markdown page, or else the report."""
    try:
        if as_json:
            print_json(report.data)
        elif page:
            click.echo(page, nl=False)
        else:
            print_report(report)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader that stops early, such as `head`, must not change the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
