"""Recall, speed and memory of the search for duplicates: `python -m benchmarks.duplicates FILE.jsonl`."""

import argparse
import itertools
import json
import math
import re
import statistics
import time
import tracemalloc
from pathlib import Path

from bot.triage.similar import Index

TOPS = (1, 5, 10)
LOOK_UPS = 300


def ranks(rows: list[dict]) -> list[float]:
    """For each duplicate, the place of the first earlier member of its group among the results."""
    groups = [row["duplicate_of"] or row["id"] for row in rows]
    index, found = Index(), []
    for number, row in enumerate(rows):
        if row["duplicate_of"]:
            results = enumerate(index.search(row["title"], row["text"], max(TOPS)), 1)
            found.append(next((place for place, other in results if groups[other] == groups[number]), math.inf))
        index.add(number, row["title"], row["text"])
    return found


def wilson(hits: int, tries: int, z: float = 1.96) -> tuple[float, float]:
    middle, spread = hits + z * z / 2, z * math.sqrt(hits * (tries - hits) / tries + z * z / 4)
    return (middle - spread) / (tries + z * z), (middle + spread) / (tries + z * z)


def repeated(rows: list[dict], size: int) -> list[tuple[str, str]]:
    """The rows over and over. Each copy has other numbers in it, so that the vocabulary keeps growing."""
    copies = ((str(copy or ""), row) for copy in itertools.count() for row in rows)
    return [
        (row["title"], re.sub(r"\d+", rf"\g<0>{copy}", row["text"])) for copy, row in itertools.islice(copies, size)
    ]


def build(reports: list[tuple[str, str]]) -> Index:
    index = Index()
    for number, report in enumerate(reports):
        index.add(number, *report)
    return index


def milliseconds(work, *arguments) -> float:
    start = time.process_time()
    work(*arguments)
    return (time.process_time() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--size", type=int, default=25_000, help="reports in the index that is timed")
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.file.read_bytes().splitlines()]
    found = ranks(rows)
    for top in TOPS:
        hits = sum(rank <= top for rank in found)
        low, high = wilson(hits, len(found))
        print(f"top {top:<2}  {hits} of {len(found)}  {hits / len(found):.0%}  (95% interval {low:.0%} to {high:.0%})")

    reports = repeated(rows, arguments.size)
    tracemalloc.start()
    index = build(reports)
    megabytes = tracemalloc.get_traced_memory()[0] / 2**20
    tracemalloc.stop()
    some = reports[:: max(1, len(reports) // LOOK_UPS)]
    times = [milliseconds(index.search, *report) for report in some]
    adding = statistics.mean(milliseconds(index.add, 0, *report) for report in some)
    print(f"{len(reports):,} reports: {megabytes:.0f} MB; processor time to add one {adding:.2f} ms")
    print(f"to look one up: median {statistics.median(times):.0f} ms, slowest of {len(times)} {max(times):.0f} ms")


if __name__ == "__main__":
    main()
