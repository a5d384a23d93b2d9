"""Receipts in the terminal."""

import re
from collections.abc import Sequence

import click

from bot.runs.receipt import Line

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """A model's or a test's words must not drive the terminal."""
    return CONTROL.sub("", click.unstyle(text))


def print_lines(heading: str, lines: Sequence[Line], output: str = "") -> None:
    click.secho(plain(heading), bold=True)
    for line in lines:
        first, *others = plain("\n".join(filter(None, [line.text, *line.code]))).splitlines() or [""]
        click.echo("\n".join([f"  {line.label + ':':<15}{first}", *(" " * 17 + other for other in others)]))
    if output.strip():
        click.echo("\n" + plain(output).rstrip())
