"""The Slack app's manifest."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml


def load_manifest() -> dict[str, Any]:
    manifest: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("manifest.yml").read_text(encoding="utf-8"))
    return manifest


def needed_scopes() -> set[str]:
    return set(load_manifest()["oauth_config"]["scopes"]["bot"])


def creation_link() -> str:
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(
        json.dumps(load_manifest(), separators=(",", ":")), safe=""
    )
