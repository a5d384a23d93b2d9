"""Starting the children of a run, as its pilot and the cap on pull requests allow, and waking it when they are over."""

from collections.abc import Sequence
from functools import partial

from sqlmodel import Session, select

from bot.config import Config
from bot.gates.caps import RunCaps
from bot.model.request import text_block
from bot.parts import Parts
from bot.room import room_for_work
from bot.runs.briefs import Order
from bot.runs.family import Family, family_of
from bot.runs.goals import title_from
from bot.runs.journal import AT_ITS_PARTS
from bot.runs.queue import CARDS, RUNS, start_run, steer_run
from bot.runs.spec import Goal, RunSpec
from bot.runs.trail import trail_of
from bot.store.brake import why_halted
from bot.store.database import Work, ring
from bot.store.tables import Inbox, Run, Steer
from bot.text import clip, tagged
from bot.threads.branches import branch_for

PRIORITY = 6  # of a family that a script starts
WAITING_PARENTS = select(Run.id).where(Run.state == "waiting", Run.activity == AT_ITS_PARTS)


def start_family(
    session: Session, config: Config, title: str, repo: str, orders: Sequence[Order], **columns: object
) -> Run:
    """A parent whose orders a script wrote. It calls no model, and holds the budget and the status card."""
    spec = RunSpec(kind="turn", task=title, title=title, repo=repo, caps=RunCaps.of(config.caps))
    assert 0 < len(orders) <= config.caps.children
    return start_run(session, spec, orders=[order.model_dump() for order in orders], priority=PRIORITY, **columns)


async def after_handing_out(parts: Parts, item: Inbox) -> Work[None]:
    return partial(advance, parts=parts, parent_id=item.payload["run"])


async def advance_all(parts: Parts) -> None:
    """Room for a pull request may have come free."""
    for parent_id in await parts.db.transact(lambda session: session.exec(WAITING_PARENTS).all()):
        await parts.db.transact(partial(advance, parts=parts, parent_id=parent_id))


def advance(session: Session, parts: Parts, parent_id: int) -> None:
    """Safe to repeat: a child is a row, unique by its parent and its part."""
    parent = session.get_one(Run, parent_id)
    family = family_of(session, parent_id)
    if family.over and parent.activity == AT_ITS_PARTS:  # and not waiting out an outage
        parent.not_before = 0
        ring(session, RUNS)
    if parent.spec["quiet"]:  # a tick has no status card, but a family has
        parent.spec, parent.card_stale = parent.spec | {"quiet": False}, True
        ring(session, CARDS)
    if family.due and not why_halted(session):
        for part in family.due[: room_for_work(session, parts.config, parent.repo)]:
            _start_child(session, parts, family, part)


def _start_child(session: Session, parts: Parts, family: Family, part: int) -> None:
    """Its repository, caps, channel and payer are the parent's. It has no thread until it has ended."""
    parent, order = family.parent, family.orders[part]
    whole, title = RunSpec.model_validate(parent.spec), title_from(order.title)
    purpose = parts.prompts.note("part_of", request=tagged("whole", clip(whole.task, 8000)))
    spec = RunSpec(
        kind=order.kind,
        task=order.task if order.skill else f"{order.task}\n\n{purpose}",
        title=title,
        repo=whole.repo,
        caps=whole.caps.under(trail_of(session, parent.id).skills),
        goal=Goal(command=order.check, allow=whole.goal.allow if whole.goal else []) if order.check else None,
        background=[text_block(parts.prompts.system(order.skill))] if order.skill else [],
        origin=whole.origin,
        branch=order.branch or branch_for(title, f"{parent.created}/{parent.id}/{part}"),
        quiet=True,
        is_part=True,
        whole=whole.goal,
        upgrade=order.upgrade,
    )
    same = parent.model_dump(include={"loop_id", "person", "channel", "priority"})
    child = start_run(session, spec, parent_id=parent.id, part=part, **same)
    for steer in session.exec(select(Steer).where(Steer.run_id == parent.id, Steer.id > parent.steered)).all():
        steer_run(session, child.id, steer.text, steer.files, steer.message)


def note_what_children_heard(session: Session, parent: Run) -> None:
    """Or the steering that they followed would be taken for a new request."""
    heard = select(Steer.message).where(Steer.run_id == Run.id, Run.parent_id == parent.id, Steer.id <= Run.steered)
    times = {message["ts"] for message in session.exec(heard)}
    own = session.exec(select(Steer).where(Steer.run_id == parent.id)).all()
    parent.steered = max([parent.steered, *(steer.id for steer in own if steer.message["ts"] in times)])
