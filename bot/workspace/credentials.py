"""The credentials that setup gets, and keeping them out of what it leaves and says."""

import asyncio
import base64
import mmap
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from bot.config import Repo
from bot.errors import LoopbotError, UsageError
from bot.secrets import REFERENCE
from bot.workspace.host import execute, tail
from bot.workspace.network import Network

SECRET_NAME = re.compile(r"token|secret|pass|key$|auth$|credential", re.IGNORECASE)
URL_ACCOUNT = re.compile(r"://([^/\s]+)@")
ASSIGNMENT = re.compile(r"""^(\S+?) *= *["']?(.*?)["']?$""", re.MULTILINE)


def setup_variables(repo: Repo, variables: Mapping[str, str]) -> dict[str, str]:
    def look_up(reference: re.Match[str]) -> str:
        if not variables.get(reference[1]):
            raise UsageError(
                f"setup_env of {repo.name} needs {reference[1]}, which is not set. Add it to .env or the environment."
            )
        return variables[reference[1]]

    return {name: REFERENCE.sub(look_up, value) for name, value in repo.setup_env.items()}


class Credentials:
    def __init__(self, repo: Repo, variables: Mapping[str, str], network: Network) -> None:
        settings = [*setup_variables(repo, variables).items(), *network.variables.items()]
        settings += ASSIGNMENT.findall(network.npmrc + network.uv_toml)
        looked_up = [variables[name] for value in repo.setup_env.values() for name in REFERENCE.findall(value)]
        values = {value for value in looked_up if not Path(value).is_absolute() or not os.access(value, os.F_OK)}
        values |= {value for name, value in settings if SECRET_NAME.search(name) and value not in ("true", "false")}
        for account in URL_ACCOUNT.findall(" ".join([network.uv_toml, *(value for _, value in settings)])):
            values |= {unquote(account), unquote(account.partition(":")[2])}
        lines = {line.strip() for value in values for line in value.splitlines() if not line.startswith("-----")}
        forms = {form for line in lines if len(line) >= 4 for form in _forms(line)}
        self._forms = sorted(forms, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, "***")
        return text

    async def scrub(self, folder: Path) -> None:
        """Overwrite each credential in the folder, which no process may be using."""
        # Overwriting a value like "production" wherever it stands would wreck the installed code.
        forms = [os.fsencode(form) for form in self._forms if len(form) >= (12 if form.isalpha() else 7)]
        if not forms:
            return
        await execute("chmod", "-R", "u+rwX", folder)
        found = await execute("grep", "-rlF", "--null", "--devices=skip", "--file=-", folder, stdin=b"\n".join(forms))
        if found.status > 1:
            raise LoopbotError(f"What setup left cannot be checked for credentials: {self.mask(tail(found.stderr))}")
        for name in found.stdout.split(b"\0")[:-1]:
            await asyncio.to_thread(_overwrite, Path(os.fsdecode(name)), forms)


def _forms(value: str) -> Iterator[str]:
    yield value
    yield quote(os.fsencode(value), safe="")
    if len(value) >= 7:
        yield base64.b64encode(os.fsencode(value)).decode().rstrip("=")


def _overwrite(file: Path, forms: list[bytes]) -> None:
    """With as many bytes, so that binary files keep their layout."""
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as data:
        for form in forms:
            start = data.find(form, 0)
            while start >= 0:
                data[start : start + len(form)] = b"x" * len(form)
                start = data.find(form, start + len(form))
