"""Every command, by every way in, from every kind of person. A button carries one of these commands."""

from bot.access import REFUSALS
from bot.commands.verbs import VERBS
from bot.playground.slack import visible_text
from bot.store.tables import Flag, Loop, Report, Run
from tests.feedback.reporting import send

# Each may do all that those before may. A `bystander` is a full member outside the operator's group.
RANKS = ("stranger", "bystander", "member", "owner", "admin")
REFUSED = (*REFUSALS.values(), "takes an admin")
# L1 is the owner's watch, and L2 its digest. Whatever would spend or end something names a thing that is not there.
LEAST_RANK = {
    "bystander": [
        "help",
        "stop R9",
        "goal stop",
        "loop stop L9",
        "schedule stop L9",
        "unwatch #no",
        "mine 9",
    ],
    "member": [
        *("list", "status L1", "spend", "skills --repo no", "reports", "pilot #no", "suggest #no", "survey #no"),
        *("goal x --repo no", "goal status R9", "loop 1h x --repo no", "schedule daily at 9 x --repo no", "loop"),
        *("watch #no", "digest #no", "confirm 9", "once 9", "drop 9", "again R9", "share R9", "attempt L9 9 0"),
        *("fix 9 0123456789ab", "leave 9", "tell 9 0", "review 9", "apart 9", "notbug 9", "bug 9"),
    ],
    "owner": ["watch --every 2h", "digest at 10:00", "pause L1", "resume L1", "run L1", "renew L1", "slow L1 600s"],
    "admin": ["goal x --repo no --budget 6", "resume all"],
}
TABLE = {text: least for least, texts in LEAST_RANK.items() for text in texts}


def test_no_verb_is_left_out():
    assert {text.split()[0] for text in TABLE} == VERBS.keys()


async def refusals(world, send_one, texts):
    """How many of the commands are refused for who the person is."""
    before = len(world.slack.ephemerals)
    for text in texts:
        await send_one(text)
    await world.settled()
    return sum(any(words in visible_text(answer) for words in REFUSED) for answer in world.slack.ephemerals[before:])


async def test_each_person_may_do_just_what_their_rank_allows(world):
    slack = world.slack
    bystander, guest, partner, robot = (slack.add_user(kind, kind) for kind in ("member", "guest", "outsider", "bot"))
    slack.channels[world.channel].members += [bystander, guest, partner, robot]
    await world.start(access={"group": slack.add_group([world.member, world.colleague, guest, partner, robot])})
    await world.watch()
    thread = await send(world, "hello")

    def by_slash(user):
        return lambda text: slack.command(world.channel, user, "/loopbot", text)

    def by_mention(user, **options):
        return lambda text: world.mention(f"/loopbot {text}", user=user, thread_ts=thread, **options)

    async def state():
        return [await world.rows(table) for table in (Loop, Run, Report, Flag)], world.texts()

    before = await state()
    for way in (by_slash(partner), by_mention(guest)):
        assert await refusals(world, way, [*TABLE, "stop all"]) == len(TABLE) + 1
    assert await refusals(world, by_mention(robot, bot_id="B1"), TABLE) == 0  # a bot gets no answer at all
    assert await state() == before

    ways = (by_mention(bystander), by_slash(world.colleague), by_slash(world.member), by_slash(world.admin))
    for rank, way in zip(RANKS[1:], ways, strict=True):
        beyond = [text for text, least in TABLE.items() if RANKS.index(least) > RANKS.index(rank)]
        assert await refusals(world, way, beyond) == len(beyond), rank
        assert await refusals(world, way, [text for text in TABLE if text not in beyond]) == 0, rank
    assert await refusals(world, by_slash(bystander), ["stop all"]) == 0
    assert not world.asked("agent")
