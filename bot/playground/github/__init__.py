"""A strict local GitHub: the REST API for pull requests, and real git over HTTP."""

from bot.playground.github.people import LocalGitHub

__all__ = ["LocalGitHub"]
