"""One aiohttp server: health, Slack's signed requests, and everything else behind a token."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Iterable

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from bot.errors import UsageError
from bot.settings import Settings
from bot.text import fingerprint

DEFAULT_PORT = 8787
SLACK_PATH = "/slack/events"
OPEN_PATHS = ("/healthz", SLACK_PATH)
POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def web_token(settings: Settings) -> str:
    if settings.loopbot_web_token:
        return settings.loopbot_web_token
    path = settings.home / "web-token"
    if not path.exists():
        path.touch(mode=0o600)
    if not (token := path.read_text().strip()):
        path.write_text(token := secrets.token_urlsafe(24))
    return token


@contextlib.asynccontextmanager
async def http_server(settings: Settings, routes: Iterable[web.AbstractRouteDef]) -> AsyncIterator[str]:
    """Gives its address."""
    app = web.Application(middlewares=[_guard(web_token(settings))])
    app.add_routes(routes)
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, settings)
        host, port = runner.addresses[0][:2]
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Settings) -> None:
    ports = [DEFAULT_PORT if settings.loopbot_port is None else settings.loopbot_port]
    if settings.loopbot_port is None and not settings.http_mode:  # nothing depends on the number
        ports.append(0)
    for port in ports:
        try:
            return await web.TCPSite(runner, settings.loopbot_host, port).start()
        except OSError as error:
            trouble = error.strerror
    raise UsageError(
        f"Cannot listen on {settings.loopbot_host}:{ports[0]} ({trouble}). Set LOOPBOT_HOST and LOOPBOT_PORT."
    )


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _guard(token: str) -> Middleware:
    # Cookies know no ports, so a demo beside a running bot needs one of its own.
    cookie = f"loopbot-{fingerprint(token, 4)}"

    def right(given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), token.encode())

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path in OPEN_PATHS or right(bearer) or right(request.cookies.get(cookie, "")):
            return await handler(request)
        if right(request.query.get("token", "")):
            # The token moves into a cookie, so that it does not stay in the address bar.
            onward = web.HTTPSeeOther(
                request.rel_url.without_query_params("token").with_path(
                    "/" + request.path.lstrip("/\\"), keep_query=True
                )
            )
            onward.set_cookie(cookie, token, httponly=True, samesite="Lax")
            raise onward
        raise web.HTTPUnauthorized(
            text="Add ?token=TOKEN. It is LOOPBOT_WEB_TOKEN, or else the file web-token in LOOPBOT_HOME.\n"
        )

    return guard
