"""What the clients of GitHub, Slack and the model share: an HTTP session, and the reading of a wait."""

import math
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=8)
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def open_session(api: URL) -> aiohttp.ClientSession:
    """Honours the proxy variables. aiohttp's own `trust_env` would also put ~/.netrc in place of the token."""
    direct = api.host in LOOPBACK or proxy_bypass(api.host or "")
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),  # calls that hang must not keep others from a connection
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=None if direct else getproxies().get(api.scheme),
        timeout=TIMEOUT,
    )


def seconds(header: str | None, default: float) -> float:
    try:
        value = float(header or "")
    except ValueError:
        return default
    return value if math.isfinite(value) and value >= 0 else default
