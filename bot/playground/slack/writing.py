"""The Web API methods that change something."""

import re

from bot.playground.server import Json
from bot.playground.slack.arguments import flag, require
from bot.playground.slack.blocks import check_message_blocks, check_view_blocks
from bot.playground.slack.channel import Channel
from bot.playground.slack.text import mentioned
from bot.playground.slack.workspace import Upload, Workspace

MAX_POSTED_TEXT = 40_000
MAX_UPDATED_TEXT = 4_000


def content_of(args: Json) -> Json:
    """The checked text, blocks and attachments of a post."""
    text, blocks = str(args.get("text", "")), args.get("blocks")
    require(text or blocks or args.get("attachments"), "no_text")
    if blocks:
        check_message_blocks(blocks)
    return {"text": text[:MAX_POSTED_TEXT], "blocks": blocks or None, "attachments": args.get("attachments")}


def post_as_bot(slack: Workspace, channel: Channel, fields: Json, args: Json) -> Json:
    # Slack does not refuse an unknown thread: the message lands in the channel.
    thread_ts = args.get("thread_ts") if args.get("thread_ts") in channel.messages else None
    fields = {"app_id": slack.app_id, "thread_ts": thread_ts} | fields
    message = slack.post(channel, slack.bot_user, fields)
    slack.pings += mentioned(message, link_names=flag(args, "link_names") or args.get("parse") == "full")
    return message


def revise_as_bot(slack: Workspace, channel: Channel, ts: str, fields: Json) -> Json:
    before = mentioned(channel.messages[ts])
    message = slack.revise(channel, ts, fields)
    slack.pings += [target for target in mentioned(message) if target not in before]
    return message


def whisper(slack: Workspace, channel: str, user: str, args: Json) -> Json:
    fields = content_of(args) | {"thread_ts": args.get("thread_ts"), "channel": channel, "user": user}
    message = {"ts": slack.new_ts()} | {key: value for key, value in fields.items() if value is not None}
    slack.ephemerals.append(message)
    return message


def post_message(slack: Workspace, args: Json) -> Json:
    target = args.get("channel")
    channel = _writable(slack, slack.dm(target) if target in slack.users else target)
    metadata, warning = _metadata(args)
    message = post_as_bot(slack, channel, content_of(args) | metadata, args)
    return {"channel": channel.id, "ts": message["ts"], "message": message} | warning


def update(slack: Workspace, args: Json) -> Json:
    channel, ts = _writable(slack, args.get("channel")), args.get("ts", "")
    require(ts in channel.messages, "message_not_found")
    require(channel.messages[ts].get("user") == slack.bot_user, "cant_update_message")
    require(len(args.get("text", "")) <= MAX_UPDATED_TEXT, "msg_too_long")
    metadata, warning = _metadata(args)
    message = revise_as_bot(slack, channel, ts, content_of(args) | metadata)
    return {"channel": channel.id, "ts": ts, "text": message["text"], "message": message} | warning


def post_ephemeral(slack: Workspace, args: Json) -> Json:
    channel = _writable(slack, args.get("channel"))
    require(args.get("user") in slack.members(channel), "user_not_in_channel")
    return {"message_ts": whisper(slack, channel.id, args["user"], args)["ts"]}


def add_reaction(slack: Workspace, args: Json) -> Json:
    channel = _writable(slack, args.get("channel"))
    require(args.get("timestamp") in channel.messages, "message_not_found")
    require(re.fullmatch(r"[a-z0-9_+-]+", args.get("name", "")), "invalid_name")
    reactions = channel.messages[args["timestamp"]].setdefault("reactions", [])
    require(all(reaction["name"] != args["name"] for reaction in reactions), "already_reacted")
    reactions.append({"name": args["name"], "users": [slack.bot_user], "count": 1})
    return {}


def open_conversation(slack: Workspace, args: Json) -> Json:
    require(args.get("users") in slack.users, "user_not_found")
    require(not slack.users[args["users"]].get("is_bot"), "cannot_dm_bot")
    return {"channel": {"id": slack.dm(args["users"])}}


def publish_view(slack: Workspace, args: Json) -> Json:
    view = args.get("view")
    require(args.get("user_id") in slack.users, "user_not_found")
    require(isinstance(view, dict) and view.get("type") == "home", "invalid_arguments", "view.type must be home")
    check_view_blocks(args["view"].get("blocks"))
    slack.homes[args["user_id"]] = {"id": slack.new_id("V"), **args["view"]}
    return {"view": slack.homes[args["user_id"]]}


def start_upload(slack: Workspace, args: Json) -> Json:
    require(args.get("filename") and int(args.get("length", 0)) > 0, "invalid_arguments", "filename and length needed")
    file = slack.add_file(args["filename"], None, size=int(args["length"]))["id"]
    return {"file_id": file, "upload_url": f"{slack.url}/upload/{file}"}


def complete_upload(slack: Workspace, args: Json) -> Json:
    channel = _writable(slack, args["channel_id"]) if "channel_id" in args else None
    require(isinstance(args.get("files"), list), "invalid_arguments", "files must be a list")
    require(
        all(item["id"] in slack.files and slack.files[item["id"]].content for item in args["files"]), "file_not_found"
    )
    shared = []
    for item in args["files"]:
        file = slack.files[item["id"]]
        file.info["title"] = item.get("title") or file.info["name"]
        shared.append(file.info)
        slack.uploads.append(
            Upload(file.info["name"], file.content or b"", args.get("channel_id"), args.get("thread_ts"))
        )
    if channel:
        fields = {"subtype": "file_share", "text": args.get("initial_comment", ""), "files": shared}
        post_as_bot(slack, channel, fields, args)
    return {"files": shared}


def _writable(slack: Workspace, channel_id: str | None) -> Channel:
    channel = slack.joined_channel(channel_id)
    require(not channel.archived, "is_archived")
    return channel


def _metadata(args: Json) -> tuple[Json, Json]:
    """The fields to store, and the warning to answer with."""
    if "metadata" not in args:
        return {}, {}
    metadata = args["metadata"]
    require(isinstance(metadata, dict) and isinstance(metadata.get("event_payload"), dict), "invalid_metadata_format")
    if re.fullmatch(r"[A-Za-z0-9_-]+", metadata.get("event_type", "")):
        return {"metadata": metadata}, {}
    return {}, {"warning": "invalid_metadata_schema"}
