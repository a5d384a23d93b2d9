"""Where a repository really lives, and git's traffic with that place."""

import asyncio
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bot.errors import LoopbotError, Unavailable, UsageError
from bot.http import LOOPBACK
from bot.text import tail
from bot.workspace.host import Finished, execute

ANSWER_SECONDS = 30
TRANSFER_SECONDS = 1800
INHERITED = re.compile(
    r"PATH|HOME|XDG_CONFIG_HOME|SSH_AUTH_SOCK|GIT_SSH(_COMMAND)?|GIT_SSL_\w+|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)"
    r"|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|(?i:(https?|all|no)_proxy)"
)
SETTINGS = (
    ("core.hooksPath", "/dev/null"),
    ("core.askPass", ""),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
    ("gc.autoDetach", "false"),
    ("gc.pruneExpire", "never"),  # Checkouts borrow the mirror's objects, also after a branch was rewritten.
)
TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$LOOPBOT_GIT_TOKEN"; }; f'
NO_REPOSITORY = re.compile(
    r"not appear to be a git repo|not a git repo|repository .*not found|is this a git repo", re.I
)
NO_ACCESS = re.compile(r"authentication failed|could not read (user|pass)|denied|error: 40[13]|host key", re.I)


class Remote:
    def __init__(self, url: str, variables: Mapping[str, str], token: str | None, hosts: Collection[str]) -> None:
        self.path = _local_path(url)
        self.url = str(self.path or url)
        self.shown = _without_credentials(self.url)
        self._env = {name: value for name, value in variables.items() if INHERITED.fullmatch(name)}
        self._env |= {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
        self._settings = list(SETTINGS)
        if self.path:
            self._env["GIT_CEILING_DIRECTORIES"] = str(self.path.parent)
        elif token and (origin := _trusted_origin(url, hosts)):
            # Unlike a header, a helper is not asked after a redirect elsewhere. The empty one clears the operator's
            # own helpers, which would store the token.
            self._settings += [(f"credential.{origin}.helper", ""), (f"credential.{origin}.helper", TOKEN_HELPER)]
            self._env["LOOPBOT_GIT_TOKEN"] = token

    async def git(
        self, folder: Path, *arguments: str, env: Mapping[str, str] = {}, seconds: float = TRANSFER_SECONDS
    ) -> Finished:
        """Run git with the operator's own ways of signing in."""
        settings = [word for name, value in self._settings for word in ("-c", f"{name}={value}")]
        try:
            async with asyncio.timeout(seconds):
                return await execute("git", "-C", folder, *settings, *arguments, env={**self._env, **env})
        except TimeoutError:
            raise Unavailable(f"{self.shown} did not answer within {seconds:g} s. Check the network.") from None

    async def refs(self, folder: Path, ref: str) -> str:
        found = await self.git(folder, "ls-remote", "--symref", "--", self.url, ref, seconds=ANSWER_SECONDS)
        if found.status:
            raise self.trouble(found)
        return found.text

    def trouble(self, failed: Finished) -> LoopbotError:
        said = tail(_without_credentials(failed.stderr), 500)
        if "dubious ownership" in said:
            return UsageError(f"{self.shown} belongs to another user, so git refuses it: {said}")
        if NO_REPOSITORY.search(said):
            return UsageError(
                f"{self.shown} is not a git repository, or not one that I may see. "
                "Give a repository's top folder or its clone URL, and for a private one a token that can read it."
            )
        if NO_ACCESS.search(said):
            remedy = "Check GITHUB_TOKEN and its access to the repository, or the bot's SSH key."
            return Unavailable(f"{self.shown} refused access. {remedy} Git said: {said}", needs_operator=True)
        return Unavailable(f"{self.shown} is out of reach. Check its address and the network. Git said: {said}")


def _local_path(url: str) -> Path | None:
    if url.startswith("file://"):
        return Path(unquote(urlsplit(url).path)).resolve()
    return None if re.match(r"[^/]+:", url) else Path(url).expanduser().resolve()


def _trusted_origin(url: str, hosts: Collection[str]) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise UsageError(f"{_without_credentials(url)} is not a valid URL. Correct the repository's url.") from None
    host = parts.netloc.rpartition("@")[2].lower()
    private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
    return f"{parts.scheme}://{host}" if private and host in map(str.lower, hosts) else None


def _without_credentials(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)
