"""The credentials that setup gets, and keeping them out of what it leaves and says."""

import asyncio
import mmap
import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from bot.config import Repo
from bot.errors import LoopbotError
from bot.secrets import filled_in, forms_of, mask, references
from bot.text import tail
from bot.workspace.host import execute
from bot.workspace.network import Network

SECRET_NAME = re.compile(r"token|secret|pass|key$|auth$|credential", re.IGNORECASE)
URL_ACCOUNT = re.compile(r"://([^/\s]+)@")
ASSIGNMENT = re.compile(r"""^(\S+?) *= *["']?(.*?)["']?$""", re.MULTILINE)


def setup_variables(repo: Repo, variables: Mapping[str, str]) -> dict[str, str]:
    return filled_in(repo.setup_env, variables, f"setup_env of {repo.name}")


class Credentials:
    def __init__(self, repo: Repo, variables: Mapping[str, str], network: Network) -> None:
        settings = [*setup_variables(repo, variables).items(), *network.variables.items()]
        settings += ASSIGNMENT.findall(network.npmrc + network.uv_toml)
        looked_up = [variables[name] for name in references(repo.setup_env)]
        values = {value for value in looked_up if not Path(value).is_absolute() or not os.access(value, os.F_OK)}
        values |= {value for name, value in settings if SECRET_NAME.search(name) and value not in ("true", "false")}
        for account in URL_ACCOUNT.findall(" ".join([network.uv_toml, *(value for _, value in settings)])):
            values |= {unquote(account), unquote(account.partition(":")[2])}
        lines = {line.strip() for value in values for line in value.splitlines() if not line.startswith("-----")}
        self._forms = sorted(forms_of(lines), key=len, reverse=True)

    def mask(self, text: str) -> str:
        return mask(self._forms, text)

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


def _overwrite(file: Path, forms: list[bytes]) -> None:
    """With as many bytes, so that binary files keep their layout."""
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as data:
        for form in forms:
            start = data.find(form, 0)
            while start >= 0:
                data[start : start + len(form)] = b"x" * len(form)
                start = data.find(form, start + len(form))
