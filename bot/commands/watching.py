"""watch and unwatch."""

import re
import time
from functools import partial

from sqlmodel import Session

from bot import values
from bot.commands.asked import Asked, Verb, may_announce
from bot.commands.digests import digest_with_watch, digests_of, is_tied
from bot.commands.grammar import Command
from bot.commands.targets import CHANNEL, channel_named
from bot.errors import UsageError
from bot.feedback.fixes import start_fixes, take_over
from bot.feedback.watches import WatchSpec, watch_key, watch_of
from bot.parts import Parts
from bot.routines.lifecycle import resume_loop, stop_loop
from bot.schedule import Schedule, describe
from bot.slack import content
from bot.slack.content import Button, Content, code, escape
from bot.slack.directory import Channel
from bot.slack.outbox import post
from bot.store.database import Work
from bot.store.tables import Loop
from bot.threads.buttons import button, stop_button
from bot.threads.places import where

FIXING = {
    "auto": "I try to fix members' bug reports in {repo} without asking. Anyone else's wait for a member's click.",
    "ask": "I ask before I try to fix a bug in {repo}.",
    "off": "I only triage, and fix nothing.",
}


async def watch(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    channel = await channel_named(parts, asked, command.text)
    existing = await parts.db.transact(partial(watch_of, channel=channel.id))
    if existing:
        await parts.gatekeeper.require(asked.user, "change", owner=existing.owner)
    spec = WatchSpec.model_validate(
        (existing.spec if existing else {}) | await _changes(parts, asked, command, channel)
    )
    every = values.duration(typed, "--every") if (typed := command.option("every")) else None
    since = values.duration(typed, "--since") if (typed := command.option("since")) else None
    schedule = existing.schedule if existing and not every else Schedule(every=every or 3600).model_dump()
    settle_digest = await digest_with_watch(parts, asked, command.option("digest"), channel.id, spec, existing)
    in_the_open = await may_announce(parts, asked, channel.id)

    def start(session: Session) -> None:
        loop = watch_of(session, channel.id) or Loop(
            key=watch_key(channel.id), kind="watch", owner=asked.user, channel=channel.id, spec={}, schedule={}
        )
        changed = loop.spec.get("fix") != spec.fix
        loop.spec, loop.schedule = spec.model_dump(), schedule
        if since:
            loop.last_tick = min(time.time() - since, loop.last_tick or time.time())
        session.add(loop)
        session.flush()
        if changed:
            take_over(session, loop)
        resume_loop(session, loop, asked.key)
        start_fixes(session, parts)
        card = watch_card(parts, loop, settle_digest(session, loop), since, shared=channel.shared)
        if in_the_open:
            post(session, f"announce:{asked.key}", asked.place, card)
        else:
            asked.reply(session, card)

    return start


async def unwatch(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    token = re.fullmatch(r"<#(\w+)>", command.text)
    channel = token[1] if token else (await channel_named(parts, asked, command.text)).id
    name = (await parts.directory.person(asked.user)).name

    def stop(session: Session) -> None:
        if not (loop := watch_of(session, channel)):
            raise UsageError("I am not watching that channel. `/loopbot list` shows what I watch.")
        stop_loop(session, loop, name)
        text = f"I no longer watch {content.channel(channel)}."
        for digest in digests_of(session, channel):
            if is_tied(digest):
                stop_loop(session, digest, name)
                text += f" Its digest L{digest.id} ends too."
            elif digest.channel in (channel, asked.user):
                text += f" The digest L{digest.id} was asked for by itself, and goes on."
        asked.reply(session, text)

    return stop


def watch_card(parts: Parts, loop: Loop, digest: Loop | None, since: int | None, *, shared: bool) -> Content:
    spec, caps, repos = WatchSpec.model_validate(loop.spec), parts.config.caps, list(parts.config.repos)
    repo = code(spec.repo or repos[0]) if spec.repo or len(repos) == 1 else "the repository that each concerns"
    heading = f"Watching {content.channel(loop.channel)} as L{loop.id}"
    lines = [
        f":eyes: *{heading}*, for {content.person(loop.owner)}",
        f"I triage each new message, and look for missed ones every {values.in_words(loop.schedule['every'])}.",
        FIXING[spec.fix].format(repo=repo)
        if repos or spec.fix == "off"
        else "No repository is set up, so bugs will wait.",
        f"A fix stops when it is proven, makes no progress, or has used {caps.rounds} rounds or ${caps.run_usd:.2f}.",
        f"The watch costs ${min(caps.loop_usd, caps.day_usd):.2f} a day at most, and runs until a member stops it.",
    ]
    if since:
        lines.append(f"I begin with the messages of the last {values.in_words(since)}.")
    if shared:
        lines.append(f"Another organisation reads that channel, so I report to {where(spec.report_to or loop.owner)}.")
    choices = [
        stop_button(f"L{loop.id}"),
        button("Try it on last week", f"pilot {content.channel(loop.channel)}"),
    ]
    if digest:
        when = escape(describe(Schedule.model_validate(digest.schedule)))
        lines.append(f"A digest, L{digest.id}, goes to {where(digest.channel)} {when}, with a daily cap of its own.")
        choices.append(Button("No digest", "no-digest", f"stop L{digest.id}"))
    return content.card("\n".join(lines), *choices, heading=heading)


async def _changes(parts: Parts, asked: Asked, command: Command, channel: Channel) -> dict[str, object]:
    changes: dict[str, object] = {}
    if repo := command.option("repo"):
        changes["repo"] = parts.config.repo(repo).name
    if fix := command.option("fix"):
        if fix.lower() not in FIXING:
            raise UsageError(f"--fix takes auto, ask or off, not {fix}.")
        changes["fix"] = fix.lower()
    if name := command.option("report-to"):
        target = await channel_named(parts, asked, name)
        if target.shared or not await parts.gatekeeper.can_read(target.id, channel.id):
            raise UsageError(
                f"Not everyone who reads #{target.name} may see my work on #{channel.name}. Choose another."
            )
        changes["report_to"] = target.id
    return changes


VERBS = (
    Verb(
        "watch",
        watch,
        "/loopbot watch #feedback --repo shop --every 1h --fix auto",
        "triage a channel and fix its bugs",
        ("repo", "every", "fix", "report-to", "digest", "since"),
        shape=f"{CHANNEL}|",
    ),
    Verb("unwatch", unwatch, "/loopbot unwatch #feedback", "stop watching it", needs="stop", shape=f"{CHANNEL}|"),
)
