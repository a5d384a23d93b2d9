"""Real git, untouched by the user's own configuration."""

import asyncio
import os
import subprocess
from pathlib import Path

from aiohttp import web

IDENTITY = ("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.test")


def git(folder: Path, *args: str) -> str:
    done = subprocess.run(["git", *IDENTITY, *args], cwd=folder, env=_environment(), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"git {' '.join(args)} failed in {folder}: {done.stderr or done.stdout}")
    return done.stdout.strip()


async def serve_git(request: web.Request, root: Path, refuse_pushes: bool) -> web.Response:
    """Answer through `git http-backend`, which speaks CGI."""
    body = await request.read()
    variables = {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.content_type,
        "CONTENT_LENGTH": str(len(body)),
        "REMOTE_USER": "token",
    }
    command = ["git", "-c", f"receive.hideRefs={'refs' if refuse_pushes else 'refs/pull'}", "http-backend"]
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=root, input=body, env=_environment() | variables, capture_output=True
    )
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)


def _environment() -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
