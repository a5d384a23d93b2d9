"""Each check returns what it found, or raises with the cause and the fix. None of them costs money."""

from sqlmodel import select

from bot.config import Config, Repo
from bot.errors import UsageError
from bot.github.client import GitHub, slug_of
from bot.model.client import Model
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store.database import Database
from bot.store.tables import Loop
from bot.text import counted
from bot.verify.prover import Prover
from handlers.setup.manifest import needed_scopes
from handlers.slack import socket_address
from handlers.wiring import make_benches, make_home


def open_slack(settings: Settings) -> Slack:
    settings.require("SLACK_BOT_TOKEN")
    return Slack(settings.slack_bot_token, settings.slack_api_url)


async def bot_token(settings: Settings) -> str:
    async with open_slack(settings) as slack:
        return f"@{slack.me.name} in {slack.me.url}"


async def scopes(settings: Settings) -> str:
    async with open_slack(settings) as slack:
        if missing := needed_scopes() - slack.me.scopes:
            raise UsageError(
                f"The app lacks {', '.join(sorted(missing))}. Add them under OAuth & Permissions, and reinstall it."
            )
    return "all that manifest.yml lists"


async def events(settings: Settings) -> str:
    if settings.http_mode:
        return "HTTP mode; only a request from Slack can show that SLACK_SIGNING_SECRET is right"
    settings.require("SLACK_APP_TOKEN")
    async with open_slack(settings) as slack:
        await socket_address(slack, settings.slack_app_token)
    return "Socket Mode"


async def people(settings: Settings, config: Config) -> str:
    access = config.access
    async with open_slack(settings) as slack:
        directory = Directory(slack)
        for user in filter(None, {*access.admins, access.operator, access.urgent}):
            if not user.startswith(("C", "G")) and (await directory.person(user)).standing not in ("admin", "member"):
                raise UsageError(
                    f"{user} in [access] is no full member. Use a member ID: Profile, then ⋮, then Copy member ID."
                )
        if access.group:
            return f"the {counted(len(await directory.group(access.group)), 'member')} of {access.group}, and admins"
    return "all full members"


async def database(settings: Settings) -> str:
    make_home(settings)
    async with Database(settings.database_url) as db:
        return str(db.url)


async def channels(settings: Settings) -> str:
    async with Database(settings.database_url) as db:
        living = select(Loop.channel).where(Loop.state != "stopped").distinct()
        used = await db.read(lambda session: session.exec(living).all())
    async with open_slack(settings) as slack:
        directory = Directory(slack)
        found = [await directory.channel(channel) for channel in used if channel.startswith(("C", "G"))]
        invite = f"/invite @{slack.me.name}"
    if lost := [f"#{channel.name or channel.id}" for channel in found if not channel.joined or channel.archived]:
        raise UsageError(f"Loops use {', '.join(lost)}, which I cannot read. Type {invite} there, or stop them.")
    return ", ".join(f"#{channel.name}" for channel in found) or f"none yet: type {invite} and /loopbot watch in one"


async def models(settings: Settings, config: Config) -> str:
    async with Model(config, settings) as model:
        return await model.check_access()


async def github(settings: Settings) -> str:
    if not settings.github_token:
        return "no GITHUB_TOKEN, so no pull requests"
    async with GitHub(settings.github_token, settings.github_api_url) as api:
        await api.check_token()
    return "accepted"


async def sandbox(settings: Settings, config: Config) -> str:
    await make_benches(settings, config).workspaces.self_test()
    return (
        "OFF: sandbox.unsandboxed lets the model's commands run on this machine"
        if config.sandbox.unsandboxed
        else "works"
    )


async def repository(settings: Settings, config: Config, repo: Repo) -> str:
    mirror = await make_benches(settings, config).workspaces.mirror(repo)
    found = f"{mirror.branch} at {(await mirror.resolve())[:12]}"
    if not (slug := slug_of(repo, settings.github_api_url)):
        return f"{found}; not on GitHub, so fixes arrive as branches"
    if not settings.github_token:
        return f"{found}; no GITHUB_TOKEN, so fixes arrive as branches"
    async with GitHub(settings.github_token, settings.github_api_url) as api:
        await api.get(f"/repos/{slug}")
    return found


async def pushing(settings: Settings, config: Config, repo: Repo) -> str:
    await (await make_benches(settings, config).workspaces.mirror(repo)).rehearse_push()
    return "a dry run was accepted"


async def setup(settings: Settings, config: Config, repo: Repo) -> str:
    await make_benches(settings, config).open(repo)
    return repo.setup or "detected"


async def tests(settings: Settings, config: Config, repo: Repo) -> str:
    return (await Prover(await make_benches(settings, config).open(repo)).prepare()).replace("\n", " ")
