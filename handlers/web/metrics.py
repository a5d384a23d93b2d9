"""/metrics, for Prometheus. Every figure is read from the tables, so all workers report the same."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, get_args

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlmodel import Session, col, func, select

from bot.config import Config
from bot.gates.done import EndingName
from bot.model.spending import spent_on
from bot.money import usd
from bot.runs.queue import LIVE
from bot.store.brake import why_halted
from bot.store.database import Database
from bot.store.tables import Inbox, Loop, Outbox, Pull, Report, Run
from bot.values import day_of


def metrics_route(db: Database, config: Config) -> web.RouteDef:
    async def handle(_: web.Request) -> web.Response:
        body = await db.read(lambda session: generate_latest(_Tables(session, config)))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return web.get("/metrics", handle)


class _Tables(Collector):
    def __init__(self, session: Session, config: Config) -> None:
        self._session, self._config = session, config

    def collect(self) -> Iterator[Metric]:
        session = self._session
        ended = CounterMetricFamily("loopbot_runs_ended", "Runs that have ended.", labels=["ending"])
        counts = dict(session.exec(select(Run.ending, func.count()).group_by(col(Run.ending))).all())
        for ending in get_args(EndingName):
            ended.add_metric([ending], counts.get(ending, 0))
        yield ended

        by_state = partial(_by_state, session)
        yield by_state("runs_live", "Runs that have not ended.", Run.state, LIVE, ("queued", "running", "waiting"))
        yield by_state("loops", "Loops.", Loop.state, True, ("active", "paused"))
        yield by_state("reports", "Messages in watched channels.", Report.state, True, ())
        yield by_state("pull_requests", "Branches and pull requests of the bot.", Pull.state, True, ("open",))
        for name, about, state, states in (
            ("inbox_items", "Events that are not dealt with.", col(Inbox.state), ("new", "taken", "failed")),
            ("outbox_items", "Messages that are not in Slack.", col(Outbox.state), ("new", "dropped")),
        ):
            yield by_state(name, about, state, state.in_(states), states)

        (today,) = spent_on(session, [day_of(time.time())])
        for name, about, value in (
            ("spend_today_usd", "Spent or reserved since midnight UTC.", usd(today.amount)),
            ("spend_cap_usd", "The workspace's daily cap.", self._config.caps.day_usd),
            ("model_calls_today", "Model calls since midnight UTC.", today.calls),
            ("brake", "1 while the emergency brake is on.", bool(why_halted(session))),
        ):
            yield GaugeMetricFamily(f"loopbot_{name}", about, value)


def _by_state(session: Session, name: str, about: str, state: Any, which: Any, always: Iterable[str]) -> Metric:
    """The states in `always` are reported as 0 too, so that an alert on them has a series to look at."""
    counts = dict.fromkeys(always, 0) | dict(
        session.exec(select(state, func.count()).where(which).group_by(state)).all()
    )
    gauge = GaugeMetricFamily(f"loopbot_{name}", about, labels=["state"])
    for label, count in counts.items():
        gauge.add_metric([label], count)
    return gauge
