"""A strict local Slack: the Web API and Socket Mode, and people who act in it."""

from bot.playground.slack.people import LocalSlack
from bot.playground.slack.text import buttons, visible_text

__all__ = ["LocalSlack", "buttons", "visible_text"]
