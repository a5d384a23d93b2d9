"""A button carries a command, so that a click goes through the same grammar and authorization as typing it."""

from typing import Literal

from bot.slack.content import Button


def button(label: str, command: str, style: Literal["primary", "danger"] | None = None) -> Button:
    return Button(label, command.split()[0], command, style)


def stop_button(id: str) -> Button:
    return button("Stop", f"stop {id}", "danger")


def loop_buttons(loop_id: int) -> list[Button]:
    return [button("Try once now", f"run L{loop_id}"), stop_button(f"L{loop_id}")]
