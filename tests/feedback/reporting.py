"""Shared by the stories of a feedback channel."""

from sqlmodel import update

from bot.store.tables import Inbox, Outbox, Report, Run
from bot.values import DAY


def by_words(**labels):
    """A triage that gives the label of the first of these words that a message holds."""

    def label(text):
        found = next((label for word, label in labels.items() if word in text.lower()), {"kind": "other"})
        return {"kind": "bug"} | found

    return label


def same_title(new, earlier):
    return new.splitlines()[0] == earlier.splitlines()[0]


async def send(world, text, user=None, channel=None, **options):
    ts = await world.say(text, user, channel, **options)
    await world.settled()
    return ts


async def report_at(world, ts):
    return (await world.rows(Report, Report.ts == ts, Report.part == 0))[0]


async def fixes(world):
    await world.settled()
    return sorted(await world.rows(Run), key=lambda run: run.id)


async def set_state(world, ts, state):
    report = await report_at(world, ts)
    await world.parts.db.transact(lambda session: setattr(session.get_one(Report, report.id), "state", state))


def age_by(days):
    def work(session):
        for table in (Inbox, Outbox, Run):
            session.exec(update(table).values(created=table.created - days * DAY))
        session.exec(update(Run).values(ended=Run.ended - days * DAY))

    return work
