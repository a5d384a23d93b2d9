"""Downloading what people attach."""

import aiohttp
from yarl import URL

from bot import limits
from bot.errors import LoopbotError, Unavailable
from bot.slack.client import Slack, SlackRefused
from bot.slack.messages import File, read_file

REDIRECTS = 5
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=8, sock_read=20)
# Slack's own hosts for file content, which need no token and are given none.
CONTENT_DOMAINS = (".slack-edge.com", ".slack-files.com")


async def download(slack: Slack, file: File) -> bytes:
    """The file's bytes. Every failure names the file; one that may pass is Unavailable."""
    if not file.url:
        file = await _describe(slack, file)
    if file.size > limits.DOWNLOAD:
        raise _too_large(file)
    try:
        return await _follow(slack, file)
    except ValueError:
        raise _not_in_slack(file) from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(f"{file.name} could not be downloaded ({type(error).__name__}).", retry_after=5) from None


async def _describe(slack: Slack, stub: File) -> File:
    try:
        return read_file((await slack.call("files.info", file=stub.id))["file"])
    except SlackRefused as refusal:
        raise LoopbotError(f"{stub.name} is deleted or hidden from me ({refusal.code}). Attach it again.") from None
    except Unavailable as error:
        if error.needs_operator:
            raise LoopbotError(f"{stub.name} cannot be read. {error}") from None
        raise Unavailable(f"{stub.name} cannot be read yet. {error}", retry_after=error.retry_after) from None


async def _follow(slack: Slack, file: File) -> bytes:
    url = URL(file.url or "")
    for _ in range(REDIRECTS + 1):
        if slack.owns(url):
            headers = {"Authorization": f"Bearer {slack.web.token}"}
        elif url.scheme == "https" and f".{url.host}".endswith(CONTENT_DOMAINS):
            headers = {}
        else:
            raise _not_in_slack(file)
        async with slack.http.get(url, headers=headers, allow_redirects=False, timeout=TIMEOUT) as response:
            if response.status not in (301, 302, 303, 307, 308):
                return await _body(response, file)
            url = url.join(URL(response.headers.get("Location", "")))
    raise LoopbotError(f"{file.name} cannot be downloaded: Slack redirects it without end. Attach it again.")


async def _body(response: aiohttp.ClientResponse, file: File) -> bytes:
    if response.status == 429 or response.status >= 500:
        raise Unavailable(f"{file.name} cannot be downloaded just now (HTTP {response.status}).", retry_after=5)
    if response.status != 200:
        raise LoopbotError(f"{file.name} is deleted or hidden from me (HTTP {response.status}). Attach it again.")
    if (response.content_length or 0) > limits.DOWNLOAD:
        raise _too_large(file)
    data = bytearray()
    async for chunk in response.content.iter_chunked(256 * limits.KB):
        data += chunk
        if len(data) > limits.DOWNLOAD:
            raise _too_large(file)
    # The login page comes with status 200. A page that somebody attached has the size that Slack gave for it.
    if response.content_type == "text/html" and len(data) != file.size:
        raise LoopbotError(
            f"Slack sent its login page in place of {file.name}. Give the app the scope files:read and reinstall it."
        )
    return bytes(data)


def _too_large(file: File) -> LoopbotError:
    return LoopbotError(f"{file.name} is larger than {limits.DOWNLOAD // limits.MB} MB. Attach the part that matters.")


def _not_in_slack(file: File) -> LoopbotError:
    return LoopbotError(f"{file.name} is not stored in Slack, so I cannot open it. Upload the file itself.")
