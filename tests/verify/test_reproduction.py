"""Failures that look like a missing name, and are a bug's symptom or are not."""

import pytest

from bot.gates.proof import Case
from bot.verify.inspection.patches import Patch
from bot.verify.inspection.reproduction import Sceptic
from bot.verify.trees import File

METHOD = "class A:\n    def size(%s): ..."
TOO_MANY = "TypeError: A.size() takes 1 positional argument but 2 were given"


@pytest.mark.parametrize(
    ("before", "after", "line", "failure", "objection"),
    [
        ("", "def empty(self): ...", "assert shelf.empty", "assert False", None),
        ("", "rows.filter(Boolean)", "tags().filter(f)", "TypeError: tags(...).filter is not a function", None),
        ("", "self.fixed, n = 1, 2", "assert a.fixed", "'A' object has no attribute 'fixed'", "`fixed`"),
        (METHOD % "n", METHOD % "self, n", "A().size(1)", TOO_MANY, None),
        (METHOD % "self", METHOD % "self, n=0", "A().size(1)", TOO_MANY, "a parameter"),
        ("", "def f(keep=1): ...", "assert 'keep' in signature(f).parameters", "assert False", "`keep`"),
        ("", "X = 1", "assert getsize('shop.py')", "assert 0", "looks at shop.py"),
        ("", "X = 1", "run(['git', 'grep', 'X', 'shop.py'], check=True)", "CalledProcessError", "looks at shop.py"),
    ],
)
def test_what_counts_as_a_reproduction(before, after, line, failure, objection):
    test = File("test_a.py", "added", "", f"def test_a():\n    {line}\n")
    sceptic = Sceptic([File("shop.py", "modified", before, after)], [test], "shop.py".__eq__, ["."])
    case = Case("test_a.py::test_a", "test_a.py", "test_a", "failed", failure)
    found = sceptic.objection(case, [case])
    assert objection in found if objection else found is None


@pytest.mark.parametrize(
    ("line", "leans"),
    [
        ("parts = instance.build(row['parts'])", False),
        ("open('build/rates.json')", True),
        ("load('.env')", True),
        ("from local_settings import RATE", True),
    ],
)
def test_ignored_files_are_blamed_only_if_the_fix_names_one(line, leans):
    patch = Patch(None, [], [File("shop.py", "modified", "", line)], [], [], False, {})
    assert patch.leans_outside("build/\nparts/\ninstance/\n.env\nlocal_settings.py\n") == leans
