"""GitHub's REST API, with its failures sorted into those that pass and those that do not."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, Self

import aiohttp
import gidgethub
from cachetools import LRUCache
from gidgethub.aiohttp import GitHubAPI
from yarl import URL

from bot import limits
from bot.config import Repo
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.http import open_session, seconds

CACHED_ANSWERS = 1000
PAGE = 100
MOST_ITEMS = 3000
DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=8)
BAD_TOKEN = "GitHub does not accept GITHUB_TOKEN: it is wrong, expired or revoked. Set a new one and restart."
LIMITED = "GitHub's rate limit is reached. The work goes on when it lifts."
SCP_STYLE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")
SLUG = re.compile(r"/?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


class GitHubRefused(LoopbotError):
    """GitHub understood the request and will never accept it."""


class OutcomeUnknown(Unavailable):
    """The request may have taken effect."""


class NoAccess(Unavailable):
    """The token is wrong or may not do this."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, retry_after=300, needs_operator=True)
        self.status = status


class GitHub:
    def __init__(self, token: str, api_url: str) -> None:
        self._token = token
        self._url = URL(api_url)
        self._rests_until = 0.0

    async def __aenter__(self) -> Self:
        self._http = open_session(self._url)
        self._api = GitHubAPI(
            self._http, "loopbot", oauth_token=self._token, cache=LRUCache(CACHED_ANSWERS), base_url=str(self._url)
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def check_token(self) -> None:
        """The rate limit is free to ask for and open to every kind of token, but a server may have it switched off."""
        for path in ("/rate_limit", "/user"):
            try:
                await self.get(path)
            except NoAccess as error:
                if error.status == 401:
                    raise UsageError(BAD_TOKEN) from None
            else:
                return

    async def get(self, path: str) -> Any:
        return await self._call(path, lambda: self._api.getitem(path))

    async def items(self, path: str, key: str = "items") -> list[Any]:
        """Every page of a list, which some endpoints put under `key`."""
        found: dict[int, Any] = {}

        async def read_on() -> int:
            before, first = len(found), f"{path}?per_page={PAGE}&page={len(found) // PAGE + 1}"
            async for item in self._api.getiter(first, iterable_key=key):
                found[item["id"]] = item
            return len(found) - before

        # A full page keeps its ETag when the next one begins, and then its cached answer does not lead there.
        while await self._call(path, read_on) and len(found) % PAGE == 0 and len(found) < MOST_ITEMS:
            pass
        return list(found.values())

    async def download(self, path: str) -> bytes:
        """The start of a file that GitHub keeps on another host, which must not see the token."""

        async def fetch() -> bytes:
            address, signed = str(self._url).rstrip("/") + path, {"Authorization": f"token {self._token}"}
            async with self._http.get(address, headers=signed, allow_redirects=False) as answer:
                target = URL(answer.headers.get("Location", ""), encoded=True)
            if target.scheme != "https" and not (target.absolute and target.origin() == self._url.origin()):
                raise self._no_file(path, answer.status)
            async with self._http.get(target, timeout=DOWNLOAD_TIMEOUT) as file:
                if file.status != 200:
                    raise self._no_file(path, file.status)
                data = bytearray()
                while chunk := await file.content.read(min(limits.MB, limits.DOWNLOAD - len(data))):
                    data += chunk
                return bytes(data)

        data: bytes = await self._call(path, fetch)
        return data

    async def delete(self, path: str) -> None:
        await self._call(path, lambda: self._api.delete(path))

    async def post(self, path: str, **data: Any) -> Any:
        return await self._call(path, lambda: self._api.post(path, data=data))

    async def patch(self, path: str, **data: Any) -> Any:
        return await self._call(path, lambda: self._api.patch(path, data=data))

    async def _call(self, path: str, request: Callable[[], Awaitable[Any]]) -> Any:
        if (wait := self._rests_until - time.time()) > 0:
            raise Unavailable(LIMITED, retry_after=wait)
        try:
            answer = await request()
        except gidgethub.HTTPException as error:
            raise self._failure(path.partition("?")[0], error) from None
        except aiohttp.ClientConnectorError:
            raise Unavailable(
                f"GitHub cannot be reached at {self._url.origin()}. Check the network and GITHUB_API_URL."
            ) from None
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise OutcomeUnknown(f"GitHub gave no usable answer ({type(error).__name__}).", retry_after=5) from None
        if isinstance(answer, str):
            raise OutcomeUnknown(f"{self._url.origin()} did not answer with JSON. Check GITHUB_API_URL.")
        return answer

    @staticmethod
    def _no_file(path: str, status: int) -> LoopbotError:
        kind = Unavailable if status >= 500 or status == 429 else GitHubRefused
        return kind(f"GitHub did not hand over {path} (HTTP {status}).")

    def _failure(self, path: str, error: gidgethub.HTTPException) -> LoopbotError:
        status = int(error.status_code)
        if (wait := _rate_limit_wait(error)) is not None:
            self._rests_until = time.time() + wait
            return Unavailable(LIMITED, retry_after=wait)
        if status >= 500:
            return OutcomeUnknown(f"GitHub is failing (HTTP {status}).", retry_after=5)
        if status == 401:
            return NoAccess(BAD_TOKEN, status)
        if status in (403, 404):
            return NoAccess(
                f"GitHub denies access to {path}: {error}. Check the repository's name, and give GITHUB_TOKEN "
                "write access to its Contents and Pull requests.",
                status,
            )
        return GitHubRefused(f"GitHub refused {path}: {error}.")


def _rate_limit_wait(error: gidgethub.HTTPException) -> float | None:
    headers = error.headers
    if error.status_code not in (403, 429):
        return None
    if "retry-after" in headers:
        return seconds(headers["retry-after"], 60)
    if headers.get("x-ratelimit-remaining") == "0":
        return max(1, seconds(headers.get("x-ratelimit-reset"), time.time() + 60) - time.time())
    return 60 if error.status_code == 429 or "rate limit" in str(error).lower() else None


def git_hosts(api_url: str) -> set[str]:
    """Each host[:port] whose git remotes belong to this API."""
    api = URL(api_url)
    host = api.host_port_subcomponent or ""
    if host == "api.github.com" or (host.startswith("api.") and host.endswith(".ghe.com")):
        return {host.removeprefix("api.")}
    return {host}


def slug_of(repo: Repo, api_url: str) -> str | None:
    """The repository's "owner/name" on this GitHub, or None for any other remote."""
    if repo.github:
        return repo.github
    scp = SCP_STYLE.fullmatch(repo.url)
    try:
        remote = URL(f"ssh://{scp['host']}/{scp['path'].lstrip('/')}" if scp else repo.url)
    except ValueError:
        return None
    hosts = git_hosts(api_url)
    if remote.scheme in ("ssh", "git+ssh"):
        # SSH has a port of its own, and GitHub offers it on ssh.github.com too.
        ours = (remote.host or "").removeprefix("ssh.") in {URL(f"//{host}").host for host in hosts}
    else:
        ours = (
            remote.scheme in ("http", "https") and (remote.host_port_subcomponent or "").removeprefix("www.") in hosts
        )
    found = SLUG.fullmatch(remote.path)
    return found[1] if ours and found else None
