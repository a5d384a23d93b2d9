"""The read-only web view. Whoever holds its token is not known to be in any private conversation."""

import asyncio
import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web
from sqlmodel import Session, col, select

from bot.errors import LoopbotError, Unavailable
from bot.model.spending import costliest_loops, spent_on, spent_since
from bot.money import dollars, micro
from bot.parts import Parts
from bot.runs.receipt import receipt
from bot.runs.spec import RunSpec
from bot.runs.trail import trail_of
from bot.slack.directory import is_person
from bot.store.brake import why_halted
from bot.store.database import Work
from bot.store.pruning import KEPT_DAYS
from bot.store.tables import Loop, Pull, Run
from bot.text import clip, counted, headline
from bot.values import DAY, day_of
from handlers.web import lists
from handlers.web.diffs import read_diff
from handlers.web.lists import Row
from handlers.web.plots import cost_by_round, plot_rounds
from handlers.web.timeline import ENTRIES, timeline

HERE = Path(__file__).parent
NUMBER = "[0-9]{1,9}"
SLACK_SECONDS = 2
LOOPS_LISTED = 15

Facts = dict[str, Any]


class Pages:
    def __init__(self, parts: Parts, notice: str) -> None:
        """`notice` stands on every page."""
        self._parts = parts
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {"dollars": dollars, "counted": counted, "clip": clip, "headline": headline}
        self._templates.filters |= {"moment": _moment, "day": _day, "elapsed": _elapsed}
        self._templates.globals["notice"] = notice

    def routes(self) -> list[web.AbstractRouteDef]:
        runs = partial(self._list, "runs", lists.list_runs, lists.RUN_FILTERS)
        return [
            web.get("/", runs),
            web.get("/runs", runs),
            web.get("/reports", partial(self._list, "reports", lists.list_reports, lists.REPORT_FILTERS)),
            web.get("/spend", self._spend),
            web.get(f"/runs/{{id:{NUMBER}}}", self._run),
            web.get(f"/runs/{{id:{NUMBER}}}/patch", self._patch),
            web.static("/static", HERE / "static"),
        ]

    async def _list(
        self,
        name: str,
        find: Callable[[Session, str, int], list[Row]],
        filters: Mapping[str, Any],
        request: web.Request,
    ) -> web.Response:
        show, before = request.query.get("show", "all"), _number(request, "before")
        if show not in filters:
            raise web.HTTPBadRequest(text=f"show must be one of: {', '.join(filters)}.\n")
        found = await self._read(lambda session: find(session, show, before or 2**31 - 1))
        rows = await self._censor(found[: lists.PAGE])
        older = rows[-1].id if len(found) > lists.PAGE else None
        return await self._render(
            name, {"rows": rows, "filters": filters, "show": show, "before": before, "older": older}
        )

    async def _spend(self, _: web.Request) -> web.Response:
        return await self._render("spend", await self._read(_spending))

    async def _run(self, request: web.Request) -> web.Response:
        run, row = await self._find(request)
        if not row.words:
            return await self._render("run", {"row": row})
        facts = await self._read(partial(_story, run=run, row=row, start=_number(request, "from")))
        return await self._render("run", facts)

    async def _patch(self, request: web.Request) -> web.Response:
        run, row = await self._find(request)
        if not (row.words and run.patch):
            raise web.HTTPNotFound(text=f"R{run.id} has no patch to show.\n")
        saved_as = {"Content-Disposition": f'attachment; filename="R{run.id}.patch"'}
        return web.Response(body=run.patch, content_type="text/plain", headers=saved_as)

    async def _find(self, request: web.Request) -> tuple[Run, Row]:
        def find(session: Session) -> tuple[Run, Row]:
            if not (run := session.get(Run, int(request.match_info["id"]))):
                raise web.HTTPNotFound(text="There is no such run. /runs lists them.\n")
            return run, lists.run_row(session, run)

        run, row = await self._read(find)
        return run, (await self._censor([row]))[0]

    async def _censor(self, rows: Iterable[Row]) -> list[Row]:
        """A channel counts as private unless Slack says in time that it is not."""
        public: dict[str, str] = {}

        async def look_up(id: str) -> None:
            with contextlib.suppress(LoopbotError, TimeoutError):
                channel = await asyncio.wait_for(self._parts.directory.channel(id), SLACK_SECONDS)
                if not channel.private:
                    public[id] = f"#{channel.name}"

        await asyncio.gather(*map(look_up, {id for row in rows for id in row.channels if not is_person(id)}))
        return [row.within(public) for row in rows]

    async def _read(self, work: Work[Any]) -> Any:
        try:
            return await self._parts.db.read(work)
        except Unavailable:
            raise web.HTTPServiceUnavailable(text="The database cannot be reached. Try again in a moment.\n") from None

    async def _render(self, page: str, facts: Facts) -> web.Response:
        facts = facts | await self._read(_today) | {"page": page, "cap": micro(self._parts.config.caps.day_usd)}
        html = await asyncio.to_thread(lambda: self._templates.get_template(f"{page}.html").render(facts))
        return web.Response(body=html.encode(errors="replace"), content_type="text/html", charset="utf-8")


def _today(session: Session) -> Facts:
    return {"today": spent_on(session, [day_of(time.time())])[0], "halted": why_halted(session)}


def _spending(session: Session) -> Facts:
    days = [day_of(time.time() - ago * DAY) for ago in reversed(range(KEPT_DAYS))]
    loops, models = costliest_loops(session, days[0], LOOPS_LISTED), Counter[str]()
    kinds = dict(session.exec(select(Loop.id, Loop.kind).where(col(Loop.id).in_(dict(loops)))).all())
    for _, model, spent in spent_since(session, days[-1]):
        models[model] += spent.amount
    return {
        "days": list(zip(days, spent_on(session, days), strict=True)),
        "loops": [(f"L{id} {kinds.get(id, '')}", spent.amount) for id, spent in loops],
        "models": models.most_common(),
    }


def _story(session: Session, run: Run, row: Row, start: int) -> Facts:
    spec, marks = RunSpec.model_validate(run.spec), trail_of(session, run.id).marks
    files, left_out = read_diff(run.patch or b"")
    return {
        "row": row,
        "run": run,
        "spec": spec,
        "run_cap": micro(spec.caps.usd),
        "pull": session.exec(select(Pull).where(Pull.repo == run.repo, Pull.branch == spec.branch)).first(),
        "receipt": receipt(run, row.spent) if run.ending else [],
        "plot": plot_rounds(marks, cost_by_round(session, run.id), spec.goal),
        "files": files,
        "left_out": left_out,
        "moments": timeline(session, run, start),
        "start": start,
        "step": ENTRIES,
        "kept_days": KEPT_DAYS,
    }


def _number(request: web.Request, name: str) -> int:
    if not re.fullmatch(NUMBER, text := request.query.get(name, "0")):
        raise web.HTTPBadRequest(text=f"{name} must be a whole number.\n")
    return int(text)


def _moment(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M}"


def _day(iso: str) -> str:
    day = date.fromisoformat(iso)
    return f"{day.day} {day:%b}"


def _elapsed(seconds: float) -> str:
    return "{}:{:02d}".format(*divmod(max(round(seconds), 0), 60))
