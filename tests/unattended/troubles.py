"""What goes wrong around the bot. A blip is one failed request; an outage lasts until the bot has met it."""

from functools import partial

from bot.playground import model

PATIENCE = 600  # an outage may queue behind many fixes
MODEL_FAULTS = (model.overloaded(), model.rate_limited(1), model.HttpError(500), model.EarlyClose(), model.Drop())


def blips(slack, github):
    limited = ("chat.postMessage", "chat.update", "reactions.add", "conversations.history")
    return [
        *(partial(slack.fail, method, status=429) for method in limited),
        partial(slack.fail, "chat.postMessage", status=502, after_effect=True),
        partial(slack.fail, "chat.postMessage", drop=True, after_effect=True),
        partial(slack.fail, "chat.postMessage", error="internal_error"),
        partial(github.fail, "POST", "/pulls", retry_after=1),
        partial(github.fail, "POST", "/pulls", after_effect=True),
        partial(github.fail, "POST", "/pulls", status=422, message="Validation Failed", after_effect=True),
        partial(github.fail, "GET", "/pulls", retry_after=1),
    ]


async def silent_socket(chaos):
    await chaos.slack.silence_socket()
    await _acknowledged(chaos, await chaos.report("feature"))
    await chaos.slack.until(lambda: len(chaos.slack.sockets.open) == len(chaos.fleet.workers), PATIENCE)


async def revoked_key(chaos):
    await _model_outage(chaos, model.HttpError(401, "authentication_error", "invalid x-api-key"), "ANTHROPIC_API_KEY")


async def spend_limit(chaos):
    await _model_outage(chaos, model.spend_limit(), "spend limit")


async def rejected_push(chaos):
    """A proven fix that cannot be pushed is not lost: its patch goes into the thread."""
    chaos.world.github.refuse_pushes = True
    await chaos.report("bug")
    bugs = [ts for ts, kind in chaos.kinds.items() if kind == "bug"]
    await chaos.slack.until(lambda: any(map(chaos.unpublished, bugs)), PATIENCE)
    chaos.world.github.refuse_pushes = False
    chaos.unpushable |= set(bugs)


async def poison(chaos):
    await chaos.report("poison")
    chaos.notices["would not triage"] += 1


async def full_disk(chaos):
    """Only on SQLite is the record on a worker's own disk."""
    fleet = chaos.fleet
    if fleet.db.url.drivername != "sqlite":
        return
    with fleet.full_disk(0):
        ts = await chaos.report("feature")
        await chaos.slack.until(lambda: "The database failed" in fleet.log.read_text(), PATIENCE)
    await _acknowledged(chaos, ts)
    await _told(chaos, "The database failed")


async def _model_outage(chaos, answer, words):
    """The operator is told, mends it, and starts the workers again."""
    chaos.model_outage = answer
    await chaos.report("feature")
    await _told(chaos, words)
    chaos.model_outage = None
    chaos.restart_all = True


async def _acknowledged(chaos, ts):
    await chaos.slack.until(lambda: chaos.slack.reactions(chaos.world.channel, ts), PATIENCE)


async def _told(chaos, words):
    chaos.notices[words] = 1
    await chaos.slack.until(lambda: any(words in text for text in chaos.world.told()), PATIENCE)


OUTAGES = (full_disk, silent_socket, revoked_key, poison, spend_limit, rejected_push)
