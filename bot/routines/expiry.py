"""A loop that was started with /loop lasts a week, unless its owner renews it."""

from sqlmodel import Session

from bot.routines.lifecycle import pause_loop
from bot.slack import content
from bot.slack.outbox import Place, post
from bot.store.tables import Loop
from bot.threads.buttons import button, stop_button
from bot.values import DAY

LIFETIME = 7 * DAY
WARNING = DAY
EXPIRED = "expired"


def renew(loop: Loop, now: float) -> None:
    loop.spec = loop.spec | {"expires": now + LIFETIME}


def has_expired(loop: Loop, now: float) -> bool:
    return now >= (loop.spec.get("expires") or float("inf"))


def expire(session: Session, loop: Loop) -> None:
    pause_loop(session, loop, EXPIRED)
    _offer(session, loop, "expired", f"L{loop.id} has expired after 7 days, and runs no more unless you renew it.")


def warn_of_expiry(session: Session, loop: Loop, now: float) -> None:
    if has_expired(loop, now + WARNING):
        _offer(session, loop, "expiring", f"L{loop.id} expires within a day, unless you renew it.")


def _offer(session: Session, loop: Loop, stage: str, text: str) -> None:
    about = content.escape(content.shorten(loop.spec.get("text") or "", 200))
    choices = button("Renew for 7 days", f"renew L{loop.id}", "primary"), stop_button(f"L{loop.id}")
    offer = content.card(f":hourglass: {text}\n{about}", *choices, heading=text)
    post(session, f"{stage}:{loop.id}:{loop.spec['expires']}", Place(loop.owner), offer)
