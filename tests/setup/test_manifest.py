"""manifest.yml asks for exactly what the code uses."""

import re

from bot.commands.verbs import VERBS
from handlers.setup.manifest import load_manifest, needed_scopes
from handlers.slack import EVENTS, HOME_OPENED
from tests.repos import ROOT

KINDS = ("channels", "groups", "im", "mpim")
SCOPES = {
    "app_mention": {"app_mentions:read"},
    "app_home_opened": set(),
    "message": {f"{kind}:history" for kind in KINDS},
    "auth.test": set(),
    "views.publish": set(),
    "conversations.open": {"im:write"},
    "reactions.add": {"reactions:write"},
    "files.info": {"files:read"},
}
SCOPES |= dict.fromkeys(("chat.postMessage", "chat.postEphemeral", "chat.update"), {"chat:write"})  # noqa: RUF024
SCOPES |= dict.fromkeys(("conversations.history", "conversations.replies"), SCOPES["message"])
SCOPES |= {f"conversations.{name}": {f"{kind}:read" for kind in KINDS} for name in ("info", "list", "members")}
SCOPES |= {f"files.{name}": {"files:write"} for name in ("getUploadURLExternal", "completeUploadExternal")}
SCOPES |= {f"users.{name}": {"users:read"} for name in ("info", "list")}
SCOPES |= {f"usergroups.{name}": {"usergroups:read"} for name in ("list", "users.list")}
METHOD = re.compile(r'"((?:auth|chat|conversations|files|reactions|usergroups|users|views|team|pins)\.[a-z][\w.]+)"')


def test_scopes():
    sources = [
        path
        for folder in ("bot", "handlers")
        for path in (ROOT / folder).rglob("*.py")
        if "playground" not in path.parts
    ]
    methods = {
        method for path in sources for method in METHOD.findall(path.read_text()) if not method.endswith(".json")
    }
    assert needed_scopes() == {"commands"}.union(*(SCOPES[used] for used in (*methods, *EVENTS)))


def test_events_and_commands():
    manifest = load_manifest()
    events = manifest["settings"]["event_subscriptions"]["bot_events"]
    assert {event.partition(".")[0] for event in events} == {*EVENTS, HOME_OPENED}
    assert {event for event in events if "." in event} == {f"message.{kind}" for kind in KINDS}
    commands = manifest["features"]["slash_commands"]
    assert {command["command"] for command in commands} == {
        verb.example.split()[0] for verb in VERBS.values() if verb.about
    }
    assert all(command["should_escape"] for command in commands)
