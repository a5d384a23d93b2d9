"""What setup needs to reach package indexes: the operator's proxy, certificate and index settings."""

import configparser
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

PIP_OPTIONS = (
    "INDEX_URL|EXTRA_INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CERT|CLIENT_CERT|PROXY|(DEFAULT_)?TIMEOUT|RETRIES"
)
NPM_OPTIONS = r"(@\S+:)?registry|//\S+|_auth\w*|ca(file|\[\])?|strict.ssl|(https.|no)?proxy|always.auth"
INHERITED = re.compile(
    rf"(?i:(https?|all|no)_proxy|npm_config_({NPM_OPTIONS}))|PIP_({PIP_OPTIONS}|CONSTRAINT)"
    r"|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|COREPACK_\w+"
    r"|UV_(\w*INDEX\w*|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_TIMEOUT)|YARN_(NPM_)?REGISTRY\w*"
)
LOCAL_PATH = re.compile(r"(?:file://)?(/[^/].*)")


@dataclass(frozen=True)
class Network:
    variables: dict[str, str]
    npmrc: str
    uv_toml: str
    mounts: list[Path]


def network_settings(variables: Mapping[str, str]) -> Network:
    """A setting that names a local file or folder brings it along as a mount, or is dropped if it is not there."""
    home = Path(variables["HOME"])
    config = Path(variables.get("XDG_CONFIG_HOME") or home / ".config")
    found = _pip_settings(variables, home, config) | dict(variables)
    mounts: list[Path] = []
    inherited = {name: _localise(value, mounts) for name, value in found.items() if INHERITED.fullmatch(name)}
    npmrc = _npm_settings(variables, home)
    uv_toml = _read(variables.get("UV_CONFIG_FILE") or config / "uv/uv.toml") or _read("/etc/uv/uv.toml")
    for value in re.findall(r"^cafile *= *(.*)", npmrc, re.M) + re.findall(r"""["']((?:file://)?/[^"']+)""", uv_toml):
        _localise(value, mounts)
    return Network({name: value for name, value in inherited.items() if value}, npmrc, uv_toml, mounts)


def _pip_settings(variables: Mapping[str, str], home: Path, config: Path) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    chosen = variables.get("PIP_CONFIG_FILE", "")
    usual = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf", config / "pip/pip.conf")
    for file in () if chosen == os.devnull else (*usual, chosen):
        with suppress(configparser.Error):
            parser.read_string(_read(file))
    return {
        f"PIP_{name.upper().replace('-', '_')}": value
        for section in ("global", "install")
        if parser.has_section(section)
        for name, value in parser.items(section)
    }


def _npm_settings(variables: Mapping[str, str], home: Path) -> str:
    user = variables.get("NPM_CONFIG_USERCONFIG") or variables.get("npm_config_userconfig") or home / ".npmrc"
    lines = [line.strip() for file in ("/etc/npmrc", "/usr/etc/npmrc", user) for line in _read(file).splitlines()]
    kept = "".join(f"{line}\n" for line in lines if re.match(rf"({NPM_OPTIONS}) *=", line))
    return re.sub(r"\$\{(\w+)\}", lambda name: variables.get(name[1], ""), kept)


def _localise(value: str, mounts: list[Path]) -> str:
    kept = []
    for word in [value] if os.path.exists(value) else value.split():  # noqa: PTH110 (Path.exists raises on private ones)
        if local := LOCAL_PATH.fullmatch(word):
            path = Path(unquote(local[1]))
            if not os.access(path, os.R_OK):
                continue
            mounts += [path, *(_linked_folders(path) if word.startswith("file:") else ())]
        kept.append(word)
    return " ".join(kept)


def _linked_folders(index: Path) -> set[Path]:
    """An index on disk links to files beside it. Its first page shows where."""
    page = next(index.glob("*/index.html"), None)
    links = re.findall(r'href="(?:file://)?([./][^"#]*)', _read(page)) if page else []
    folders = {Path(os.path.normpath(index / "project" / unquote(link))).parent for link in links}
    beside = {folder.relative_to(index.parent).parts[:1] for folder in folders if folder.is_relative_to(index.parent)}
    return {index.parent / parts[0] for parts in beside if parts and (index.parent / parts[0]).is_dir()}


def _read(file: str | Path) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
