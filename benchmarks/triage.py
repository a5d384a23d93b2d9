"""Scores triage on JSON Lines with `text` and `label`: `python -m benchmarks.triage FILE --base-url URL --api-key KEY`.

It calls the endpoint that you name and no other, so with a paid one it spends money, up to --budget.
"""

import argparse
import asyncio
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from bot.config import Caps, Config, Models, Price
from bot.errors import LoopbotError
from bot.model.accounts import Account
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.model.request import text_block
from bot.money import dollars
from bot.prompts import Prompts
from bot.settings import Settings
from bot.store.database import Database
from bot.triage.desk import BATCH
from bot.triage.sampling import Labelled, Labeller
from bot.triage.states import Kind

KINDS = get_args(Kind)
TOKENS_FOR_KIND = 12
RESAMPLES = 1000


def f1(pairs: list[tuple[str, str]], kind: str) -> float:
    """Of (true, answered) pairs. A message with no answer is a miss."""
    mentions = sum(pair.count(kind) for pair in pairs)
    return 2 * pairs.count((kind, kind)) / mentions if mentions else 0


def macro_f1(pairs: list[tuple[str, str]]) -> float:
    present = {true for true, _ in pairs}
    return sum(f1(pairs, kind) for kind in present) / len(present)


async def only_kind(call, request, record):
    """The same request, with its answer cut off after the first field."""
    reply = await call(replace(request, max_tokens=TOKENS_FOR_KIND), lambda _: None)
    found = re.search(r'"kind"\s*:\s*"\w+"', reply.text)
    reply = replace(reply, stop_reason="end_turn", content=[text_block(f"{{{found[0]}}}" if found else "")])
    record(reply)
    return reply


async def label(texts: list[str], options: argparse.Namespace) -> Labelled:
    prices = {options.model: Price(input=options.price[0], output=options.price[1])} if options.price else {}
    config = Config(models=Models(small=options.model), prices=prices, caps=Caps(day_usd=options.budget))
    with tempfile.TemporaryDirectory() as folder:
        async with (
            Database(f"sqlite:///{folder}/spend.db") as db,
            Model(config, Settings(ANTHROPIC_API_KEY=options.api_key, ANTHROPIC_BASE_URL=options.base_url)) as model,
        ):
            call = partial(model.call, Account(db.transact))
            call = partial(only_kind, call) if options.kind_only else call
            labeller = Labeller(Clerk(call, Prompts(), options.model), model.prices)
            return await labeller.label(texts, 1 if options.kind_only else options.batch, at_once=1)


def print_scores(pairs: list[tuple[str, str]]) -> None:
    answers, counts = (*KINDS, "unread"), Counter(pairs)
    print(f"{'label':<10}{'F1':>6}  answered:" + "".join(f"{answer:>10}" for answer in answers))
    for kind in sorted({true for true, _ in pairs}):
        print(f"{kind:<10}{f1(pairs, kind):>6.3f}{'':11}" + "".join(f"{counts[kind, other]:>10}" for other in answers))
    chance = random.Random(0)
    spread = sorted(macro_f1(chance.choices(pairs, k=len(pairs))) for _ in range(RESAMPLES))
    low, high = spread[RESAMPLES // 40], spread[-RESAMPLES // 40]
    print(f"macro F1 {macro_f1(pairs):.3f} (95% interval {low:.3f} to {high:.3f}) on {len(pairs):,} messages")


def read_rows(file: Path) -> list[dict]:
    rows = []
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            rows.append(row := json.loads(line))
            if row["label"] not in KINDS or not isinstance(row["text"], str):
                raise ValueError
        except (ValueError, KeyError, TypeError):
            sys.exit(f"{file}, line {number}: it needs a `text`, and a `label` out of {', '.join(KINDS)}.")
    return rows or sys.exit(f"{file} is empty.")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--api-key", required=True)
    parser.add_argument("--model", default=Models().small)
    parser.add_argument("--price", nargs=2, type=float, metavar=("IN", "OUT"), help="dollars per million tokens")
    parser.add_argument("--budget", type=float, default=2, help="dollars; the default is 2")
    parser.add_argument("--sample", type=positive, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch", type=positive, default=BATCH, help="messages in one call")
    parser.add_argument(
        "--kind-only", action="store_true", help="for slow models: one message a call, cut after `kind`"
    )
    options = parser.parse_args()
    rows = read_rows(options.file)
    rows, start = random.Random(options.seed).sample(rows, min(options.sample, len(rows))), time.monotonic()
    try:
        result = asyncio.run(label([row["text"] for row in rows], options))
    except LoopbotError as error:
        sys.exit(str(error))
    answers = {place: found.kind for place, found in result.labels.items()}
    print_scores([(row["label"], answers.get(place, "unread")) for place, row in enumerate(rows)])
    cost = f"{dollars(result.cost * 1000 // len(rows))} per 1,000 messages at the price of {options.model}"
    print(
        f"{result.calls} calls in {time.monotonic() - start:.0f} s; {cost}" + ", with cut answers" * options.kind_only
    )
    if result.trouble:
        print(f"Unread messages count as misses. {result.trouble}")
    sys.exit(1 if result.interrupted else 0)


if __name__ == "__main__":
    main()
