"""/loopbot skills."""

from functools import partial

from pydantic import TypeAdapter
from sqlmodel import Session

from bot.chores.catalogue import CHORES
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.seeing import reply_lines
from bot.config import Repo
from bot.errors import LoopbotError
from bot.money import dollars, micro
from bot.parts import Parts
from bot.skills.format import Skill
from bot.skills.library import Library, built_in
from bot.skills.names import BROWSER, DISPATCH
from bot.skills.sources import Commit
from bot.slack.content import code, escape
from bot.store.database import Work
from bot.store.inbox import receive
from bot.store.tables import Inbox
from bot.text import counted, headline

ASKED = TypeAdapter(Asked)


async def skills(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    name = command.option("repo") or command.text
    payload = {"asked": ASKED.dump_python(asked, mode="json"), "repo": name and parts.config.repo(name).name}

    # Fetching repositories can be slow, and must not hold up the person's next command.
    def queue(session: Session) -> None:
        receive(session, "skills", asked.key, payload)

    return queue


async def on_listing(parts: Parts, item: Inbox) -> Work[None]:
    operators, own = Library(), Library({name: await built_in(name) for name in (BROWSER, DISPATCH)})
    await operators.add_folder(parts.config.skills)
    lines = _section("Built in", own)
    for name, chore in CHORES.items():
        lines.append(f"{_line((await built_in(name)).skill)} Start it with {code(f'{chore.example} --repo NAME')}.")
    if not parts.benches.workspaces.chromium:
        lines.append(":warning: The browser is not offered until the operator installs Chromium.")
    if parts.config.skills:
        lines += _section("From the operator", operators)
    for repo in parts.config.repos.values():
        if item.payload["repo"] in ("", repo.name):
            lines += await _of_repository(parts, repo, operators)
    lines.append("I use a skill when it fits the task, or when you name it: “use the browser skill”.")
    return partial(reply_lines, asked=ASKED.validate_python(item.payload["asked"]), lines=lines)


async def _of_repository(parts: Parts, repo: Repo, operators: Library) -> list[str]:
    heading, library = f"In {escape(repo.name)}", Library()
    try:
        mirror = await parts.benches.workspaces.mirror(repo)
        await library.add_commit(await Commit.of(mirror, await mirror.resolve()))
    except LoopbotError as error:
        return [f"*{heading}*", f":warning: {escape(str(error))}"]
    replaced = (name for name in library.skills if name in operators.skills)
    return _section(heading, library) + [
        f"The operator's {code(name)} is used in place of this one." for name in replaced
    ]


def _section(heading: str, library: Library) -> list[str]:
    lines = [f":warning: {code(path)} is left out: {escape(fault)}" for path, fault in library.broken.items()]
    lines += [_line(shelved.skill) for shelved in library.skills.values()]
    return [f"*{heading}*", *(lines or ["None."])]


def _line(skill: Skill) -> str:
    terms = skill.terms
    facts = [
        f"• {code(terms.name)} {escape(headline(skill.description, 200))}",
        f"check {code(headline(terms.check, 200))}" if terms.check else "",
        f"at most {counted(terms.rounds, 'round')}" if terms.rounds else "",
        f"at most {dollars(micro(terms.budget))}" if terms.budget else "",
    ]
    return " · ".join(filter(None, facts))


VERBS = (Verb("skills", skills, "/loopbot skills", "the skills that I can use, and any that are broken", ("repo",)),)
