"""A scripted parent that writes briefs, and children that each make one file."""

import json
import re

from bot.playground.model import bash, by_step, create_file, say
from bot.store.tables import Run

BRIEFS = "/tmp/skills/dispatch-work/briefs.json"


def brief(name, **more):
    return {"title": f"Add {name}", "task": f"Create the file {name}.txt.", **more}


def write(*briefs):
    return create_file(BRIEFS, json.dumps(briefs))


def file_of(request):
    """The file that a child is asked for; None for a parent."""
    found = re.search(r"<goal>\nCreate the file (\w+)\.txt", request.first_text)
    return found and found[1]


def make_file(request):
    return by_step(bash(f"echo made > {file_of(request)}.txt"), say("Made it."))(request)


def play(world, *parent, child=make_file):
    script = by_step(*parent, say("I split it."))
    world.cast.agent = lambda request: (child if file_of(request) else script)(request)


async def children(world, parent=1):
    return sorted(await world.rows(Run, Run.parent_id == parent), key=lambda run: run.part)
