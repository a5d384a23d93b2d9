"""A button carries a command, so that a click goes through the same grammar and authorization as typing it."""

from typing import Literal

from bot.slack.content import Button


def button(label: str, command: str, style: Literal["primary", "danger"] | None = None) -> Button:
    return Button(label, command.split()[0], command, style)
