"""The Web API methods that only read."""

import re
from bisect import bisect_left, bisect_right

from bot.playground.server import Json
from bot.playground.slack.arguments import flag, page, require
from bot.playground.slack.channel import Channel
from bot.playground.slack.workspace import Workspace

LIST_TYPES = {"channel": "public_channel", "group": "private_channel", "im": "im", "mpim": "mpim"}
WORKSPACE_URL = "https://playground.slack.test/"


def auth_test(slack: Workspace, _: Json) -> Json:
    names = {"url": WORKSPACE_URL, "team": "Playground", "user": "loopbot", "is_enterprise_install": False}
    return names | {"team_id": slack.team, "user_id": slack.bot_user, "bot_id": slack.bot_id}


def history(slack: Workspace, args: Json) -> Json:
    channel = _readable(slack, args)
    found = _between(channel.timeline, args)
    # With `oldest` alone, Slack starts at the old end and pages forward.
    forward = float(args.get("oldest") or 0) and not args.get("latest")
    keys, more = page(found if forward else found[::-1], args, 100, slack.page_size)
    return {"messages": _shown(channel, sorted(keys, key=float, reverse=True), args)} | more


def replies(slack: Workspace, args: Json) -> Json:
    channel, ts = _readable(slack, args), args.get("ts", "")
    require(ts in channel.messages, "thread_not_found")
    keys, more = page(_between(channel.replies.get(ts, []), args), args, 1000, slack.page_size)
    return {"messages": _shown(channel, [ts, *keys], args)} | more


def channel_info(slack: Workspace, args: Json) -> Json:
    return {"channel": _summary(_listable(slack, args))}


def channel_members(slack: Workspace, args: Json) -> Json:
    members, more = page(slack.members(_listable(slack, args)), args, 100, slack.page_size)
    return {"members": members} | more


def list_channels(slack: Workspace, args: Json) -> Json:
    types = args.get("types", "public_channel").split(",")
    for name, scope in (("public_channel", "channels:read"), ("private_channel", "groups:read"), ("im", "im:read")):
        if name in types:
            slack.need_scope(scope)
    found = [
        channel.id
        for channel in slack.channels.values()
        if LIST_TYPES[channel.kind] in types
        and (channel.bot_is_member or not channel.private)
        and not (channel.archived and flag(args, "exclude_archived"))
    ]
    keys, more = page(found, args, 100, slack.page_size)
    return {"channels": [_summary(slack.channels[key]) for key in keys]} | more


def permalink(slack: Workspace, args: Json) -> Json:
    channel, ts = slack.visible_channel(args.get("channel")), args.get("message_ts", "")
    require(ts in channel.messages, "message_not_found")
    thread = f"?thread_ts={channel.root_of(ts)}&cid={channel.id}" if channel.root_of(ts) != ts else ""
    return {"channel": channel.id, "permalink": f"{WORKSPACE_URL}archives/{channel.id}/p{ts.replace('.', '')}{thread}"}


def user_info(slack: Workspace, args: Json) -> Json:
    require(args.get("user") in slack.users, "user_not_found")
    return {"user": slack.users[args["user"]]}


def list_users(slack: Workspace, args: Json) -> Json:
    ours = [id for id, user in slack.users.items() if user["team_id"] == slack.team]
    keys, more = page(ours, args, 200, slack.page_size)
    return {"members": [slack.users[key] for key in keys]} | more


def list_groups(slack: Workspace, args: Json) -> Json:
    return {"usergroups": [{"id": id, "handle": f"group-{number}"} for number, id in enumerate(slack.groups, 1)]}


def group_members(slack: Workspace, args: Json) -> Json:
    require(args.get("usergroup") in slack.groups, "no_such_subteam")
    return {"users": slack.groups[args["usergroup"]]}


def file_info(slack: Workspace, args: Json) -> Json:
    require(args.get("file") in slack.files, "file_not_found")
    return {"file": slack.files[args["file"]].info}


def _readable(slack: Workspace, args: Json) -> Channel:
    channel = slack.joined_channel(args.get("channel"))
    slack.need_scope(channel.scope("history"))
    return channel


def _listable(slack: Workspace, args: Json) -> Channel:
    channel = slack.visible_channel(args.get("channel"))
    slack.need_scope(channel.scope("read"))
    return channel


def _between(timestamps: list[str], args: Json) -> list[str]:
    after, before = (bisect_left, bisect_right) if flag(args, "inclusive") else (bisect_right, bisect_left)
    start = after(timestamps, _bound(args, "oldest"), key=float)
    return timestamps[start : before(timestamps, _bound(args, "latest") or float("inf"), key=float)]


def _bound(args: Json, name: str) -> float:
    value = str(args.get(name) or 0)
    require(re.fullmatch(r"\d+(\.\d{1,6})?", value), f"invalid_ts_{name}")
    return float(value)


def _shown(channel: Channel, keys: list[str], args: Json) -> list[Json]:
    hidden = "" if flag(args, "include_all_metadata") else "metadata"
    return [{name: value for name, value in channel.messages[key].items() if name != hidden} for key in keys]


def _summary(channel: Channel) -> Json:
    common = {"id": channel.id, "is_archived": channel.archived, "is_im": bool(channel.dm_with)}
    if channel.dm_with:
        return common | {"user": channel.dm_with}
    return common | {
        "name": channel.name,
        "is_channel": True,
        "is_private": channel.private,
        "is_member": channel.bot_is_member,
        "is_shared": channel.shared,
        "is_ext_shared": channel.shared,
    }
