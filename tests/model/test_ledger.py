"""However calls overlap, end or die, the true bill stays inside every cap."""

from collections import Counter
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlmodel import Session, create_engine, select

from bot.config import Caps
from bot.model import ledger
from bot.model.accounts import Account
from bot.model.prices import Quote
from bot.store.tables import Budget, Inbox, Spend

CAPS = Caps(day_usd=1.2, loop_usd=0.7, person_usd=0.5)
ACCOUNTS = [Account(None, run, 400_000, 6, run % 3 or None, "U0", f"U{run % 4}") for run in range(1, 21)]
ACCOUNTS += [Account(None, loop_id=loop) for loop in (1, 2)]

begin = st.tuples(st.just("begin"), st.sampled_from(ACCOUNTS), st.integers(0, 150_000))
finish = st.tuples(st.sampled_from(["settle", "die", "refuse", "kill"]), st.integers(0, 50), st.floats(0, 1))


@settings(max_examples=60, deadline=None)
@given(st.lists(st.one_of(begin, finish), min_size=30, max_size=120))
def test_no_cap_is_passed_and_each_notice_is_given_once(events):
    engine = create_engine("sqlite://")
    Spend.metadata.create_all(engine)
    flying, billed, calls = [], Counter(), Counter()
    with Session(engine) as session:
        for event, subject, size in events:
            if event == "begin":
                wish = ledger.Wish("m", "work", Quote(size, Decimal(10)), 16_000, 1024)
                hold = ledger.reserve(session, subject, subject.limits(CAPS, "day"), wish)
                if isinstance(hold, ledger.Hold):
                    assert hold.max_tokens >= 1024
                    assert hold.amount == size + 10 * hold.max_tokens
                    flying.append(hold)
            elif flying:
                hold = flying.pop(subject % len(flying))
                cost = {"settle": int(hold.amount * size), "refuse": 0}.get(event, hold.amount)
                if event == "refuse":
                    ledger.release(session, hold)
                elif event == "kill":
                    ledger.forfeit(session, Spend.id == hold.spend_id)
                    ledger.settle(session, hold, 0)  # a frozen worker wakes up
                else:
                    ledger.settle(session, hold, cost if event == "settle" else None)
                billed.update({limit.key: cost for limit in hold.limits})
                calls.update({limit.key: event != "refuse" for limit in hold.limits})
            for limit in {limit for account in ACCOUNTS for limit in account.limits(CAPS, "day")}:
                held = [hold.amount for hold in flying if limit.key in [other.key for other in hold.limits]]
                assert billed[limit.key] + sum(held) <= limit.cap
                assert calls[limit.key] + len(held) <= (limit.calls or len(events))

        assert {row.key: row.spent for row in session.exec(select(Budget)) if row.spent} == +billed
        texts = [(row.key.rpartition("/")[0], row.payload["text"][:3]) for row in session.exec(select(Inbox))]
        assert len(texts) == len(set(texts))
    engine.dispose()
