"""The sample repository, what people say of it, and the scripted model's lines."""

import shutil
import sys
from pathlib import Path

from bot.playground.cast import Cast, verdict
from bot.playground.github.git import git
from bot.playground.model import Reply, Request, bash, by_step, create_file, in_order, replace_in_file, say
from bot.playground.server import Json

PRAISE = "The new checkout page is lovely, thank you!"
FIXABLE = "The CSV export is missing my last order. I have three orders and the file shows two."
HARD = "Splitting a 10.00 bill three ways loses a cent: everyone pays 3.33."

EXPORT_TEST = """from shop.export import to_csv


def test_every_order_is_exported():
    orders = [("tea", 250), ("cake", 400), ("soup", 550)]
    assert to_csv(orders).splitlines()[1:] == ["tea,250", "cake,400", "soup,550"]
"""
SPLIT_TEST = """from shop.bills import split


def test_shares_add_up():
    assert sum(split(1000, 3)) == 1000
"""
GOOD_FIX = (
    bash("grep -rn 'def to_csv' -A6 shop"),
    create_file("tests/test_export_rows.py", EXPORT_TEST),
    bash("python -m pytest -q tests/test_export_rows.py"),
    replace_in_file(
        "shop/export.py",
        "for index in range(len(orders) - 1):\n        item, cents = orders[index]\n",
        "for item, cents in orders:\n",
    ),
    say("The export loop stopped one order short of the end. It now walks over every order."),
)


def stuck(request: Request) -> Reply:
    """Tries one value after another of a constant that is not the cause."""
    if request.step == 0:
        return create_file("tests/test_shares.py", SPLIT_TEST)
    if request.step % 2:
        return bash(f"sed -i.orig 's/^ROUNDING = .*/ROUNDING = {request.step}/' shop/bills.py")
    return bash("python -m pytest -q tests/test_shares.py")


def label(text: str) -> Json:
    if "CSV export" in text:
        return {"kind": "bug", "severity": "high", "title": "CSV export drops the last order"}
    if "loses a cent" in text:
        return {"kind": "bug", "severity": "normal", "title": "A split bill loses a cent"}
    return {"kind": "other"}


def cast() -> Cast:
    fixer = by_step(*GOOD_FIX)
    evidence = "The new test exports three orders and failed on the third; shop/export.py now loops over all of them."
    return Cast(
        label=label,
        agent=lambda request: stuck(request) if "loses a cent" in request.first_text else fixer(request),
        evaluator=in_order(verdict("met", evidence)),
    )


def make_sample(folder: Path) -> Path:
    """The sample as a git repository."""
    shutil.copytree(Path(__file__).parent / "sample", folder, ignore=shutil.ignore_patterns("__pycache__"))
    for command in (("init", "--initial-branch=main"), ("add", "."), ("commit", "--message=Open the shop")):
        git(folder, *command)
    return folder


def sample_settings(url: str) -> Json:
    """Its entry in loopbot.toml. It borrows Loopbot's own pytest, so that nothing is downloaded."""
    return {"url": url, "setup": "true", "mounts": [sys.prefix], "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
