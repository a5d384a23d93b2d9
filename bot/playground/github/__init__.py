"""A strict local GitHub: the REST API for pull requests, and real git over HTTP."""

from bot.playground.github.people import LocalGitHub
from bot.playground.github.repo import Pull

__all__ = ["LocalGitHub", "Pull"]
