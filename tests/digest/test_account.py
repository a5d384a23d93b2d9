import time
from itertools import count

from bot.money import micro
from bot.store.tables import Pull, Report, Run, Spend
from tests.digest.scripts import DAY, digests, run, take_notes


def a_days_work(session, channel, elsewhere):
    now, numbers = time.time() - 60, count(1)

    def add(row):
        session.add(row)
        session.flush()
        return row.id

    def report(kind, title, where=channel, ago=0, text="Words", **fields):
        fields |= {"ts": f"{next(numbers)}.000000", "created": now - ago, "state": "noted"}
        return add(Report(loop_id=99, channel=where, reporter="U1", text=text, kind=kind, title=title, **fields))

    def fix(ending, usd, pull=None, where=channel, ago=0, skill=None, **fields):
        fields |= {"state": "ended", "ending": ending, "ended": now - ago, "card_stale": False}
        run_id = add(Run(kind="fix", spec={"title": "Fix: shop/export.py", "skill": skill}, channel=where, **fields))
        paid = {"amount": micro(usd), "state": "settled", "created": now - ago}
        add(Spend(day="", run_id=run_id, model="", purpose="agent", budgets=[], **paid))
        if pull:
            found = {"state": pull, "settled": now if pull == "merged" else None, "url": "https://github.test/pull/7"}
            add(Pull(repo="gone", branch=str(run_id), run_id=run_id, head="", **found))

    secret = report("bug", "Secret customer cannot export", elsewhere)
    export = report("bug", "Export drops a row", ago=3 * DAY, duplicate_of=secret)
    for _ in range(2):
        report("bug", "Row missing", duplicate_of=secret)
    report("bug", "Secret hole in the login", ago=30, urgent=True)
    report("bug", "Login is slow")
    report("bug", "Last week's", ago=9 * DAY)
    report("feature", "Night theme", duplicate_of=report("feature", "Dark mode"))
    report("feature", "Deleted", text="")
    fix("done", 0.5, "merged", report_id=export)
    fix("done", 0.6, "open")
    fix("done", 0.1, skill="rebase")
    fix("stalled", 0.3)
    fix("capped", 2)
    fix("done", 4, ago=9 * DAY)
    fix("done", 50, "merged", elsewhere)


async def test_the_account_is_counted_for_its_own_channels_and_shows_guests_no_code(world):
    asked = take_notes(world)
    elsewhere = world.slack.add_channel("secret", private=True, members=[world.admin])
    customers = world.slack.add_channel("customers", members=[world.member, world.slack.add_user("guest", "guest")])
    await world.start()
    await world.parts.db.transact(lambda session: a_days_work(session, world.channel, elsewhere))
    await world.command("digest")
    text = await run(world)
    for words in (
        "Reports: 4 bugs, 3 requests",
        "Fixes: 2 proven, 1 waiting for review",
        "1 run stalled, 1 run capped",
        "Spent: $3.50, $1.75 per proven fix",
        "5 bugs (1), 2 proven (1), $3.50 ($4.00)",
        "Export drops a row (3×)",
        "Login is slow (1×)",
        "Dark mode (2×)",
    ):
        assert words in text
    assert text.count("Fix: shop/export.py") == 1 and "github.test" in str(digests(world))
    assert "Secret" not in text and "Last week's" not in text and "Deleted" not in text
    assert not asked
    assert await run(world) is None

    await world.parts.db.transact(lambda session: a_days_work(session, customers, "CELSEWHERE"))
    await world.command("digest", channel=customers)
    assert "*Merged*\n• Export drops a row" in await run(world, "L2", customers)
    assert "github.test" not in str(digests(world, customers)) and "export.py" not in str(digests(world, customers))
