"""Real bugs, rebuilt from PyPI, from a Slack message to a pull request: `python -m benchmarks.real_bugs FILE.jsonl`."""

import argparse
import asyncio
import html
import json
import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks.playing import SCRIPTED, Played, host, open_playground, play, print_row
from benchmarks.upstream import Transplant
from bot.playground.model import bash, say


def fetch(pypi: dict[str, str], which: str, version: str, folder: Path) -> Path:
    """pip checks the hash before it runs any of the package's build code."""
    folder.mkdir()
    name, sha256, wanted = pypi["name"], pypi[f"{which}_sha256"], folder / "requirements.txt"
    wanted.write_text(f"{name}=={version} --hash=sha256:{sha256}\n")
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, "-d", folder, "-r", wanted]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise SystemExit(f"{name} {version} cannot be downloaded:\n{done.stderr}")
    with tarfile.open(folder / pypi[f"{which}_sdist"]) as archive:
        archive.extractall(folder, filter="data")
    return folder / pypi[f"{which}_sdist"].removesuffix(".tar.gz")


def derive(case: dict, buggy: Path, fixed: Path, change) -> str:
    """A patch with upstream's failing tests, and `change` made to each definition that they concern."""
    transplant = Transplant(buggy, fixed)
    used = transplant.take_tests(case["failing_tests"])
    for path in case["fixed_files"]:
        for name in transplant.concerned(path, used):
            change(transplant, path, name)
    return transplant.patch()


def applying(patch: str):
    return bash(f"git apply <<'END_OF_PATCH'\n{patch}END_OF_PATCH"), say("I added a test and changed the code.")


async def play_case(case: dict) -> tuple[bool, bool]:
    """Whether the right change was proven, and whether the wrong one was turned down by the proof."""
    async with open_playground() as world:
        pypi, report = case["pypi"], html.escape(case["report"], quote=False)
        buggy = fetch(pypi, "buggy", pypi["buggy_version"], world.folder / "buggy")
        fixed = fetch(pypi, "fixed", pypi["first_fixed_version"], world.folder / "fixed")
        right, wrong = (derive(case, buggy, fixed, change) for change in (Transplant.take, Transplant.spoil))
        await world.start(repos={pypi["name"]: {"url": host(world, pypi["name"], buggy)}})
        await world.watch()

        played = await play(world, case["id"], report, *applying(right))
        proven = played.proven and _functions(played.proof.red) == _functions(case["failing_tests"])
        _print(f"{case['id']} right", "proven" if proven else None, played)

        # Another channel, so that the second report is no duplicate of the first.
        world.channel = world.slack.add_channel("second-try", members=[world.member])
        await world.watch()
        played = await play(world, "A wrong change", report, *applying(wrong))
        refused = bool(
            played.proof and played.proof.status == "rejected" and not (played.called_fixed or played.pushed)
        )
        _print(f"{case['id']} wrong", f"not fixed: {played.run.ending}" if refused else None, played)
    return proven, refused


def _functions(test_ids: list[str]) -> set[str]:
    return {test_id.partition("[")[0].rpartition("::")[2] for test_id in test_ids}


def _print(name: str, result: str | None, played: Played) -> None:
    print_row(name, result or f"MISS: {played.run.ending}", played.times)
    if not played.proven or not result:
        print(f"    {played.proof.reason if played.proof else played.run.reason}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", metavar="ID", action="append", help="play this case alone; repeatable")
    arguments = parser.parse_args()
    cases = {case["id"]: case for case in map(json.loads, arguments.file.read_text(encoding="utf-8").splitlines())}
    if unknown := set(arguments.only or ()) - set(cases):
        parser.error(f"no case {', '.join(unknown)}; the file has {', '.join(cases)}")
    print(SCRIPTED)
    print_row("case and change", "result")
    results = [asyncio.run(play_case(cases[name])) for name in arguments.only or cases]
    proven, refused = map(sum, zip(*results, strict=True))
    print(f"Right changes proven: {proven} of {len(results)}. Wrong ones turned down: {refused} of {len(results)}.")
    return 0 if proven == refused == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
