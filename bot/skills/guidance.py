"""What the system prompt says of a repository's rules and of the skills on offer."""

import posixpath
import re

from bot import limits
from bot.prompts import Prompts
from bot.skills.library import SHELF, Library
from bot.skills.sources import Commit
from bot.text import clip, headline, tagged

RULE_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.md)\b")
MOST_RULE_FILES = 10
LONGEST_RULES = 32_000
CATALOGUE_CHARACTERS = 12_000
SHORTEST_DESCRIPTION, LONGEST_DESCRIPTION = 80, 1024


async def house_rules(commit: Commit, prompts: Prompts) -> str:
    """AGENTS.md and CLAUDE.md, with the files that they bring in by `@path`. One is often a link to the other."""
    paths, texts = list(RULE_FILES), list[str]()
    for path in paths:
        text = (await commit.read(path, limits.SKILL) or b"").decode("utf-8-sig", "replace").strip()
        if text and text not in texts:
            texts.append(text)
            imported = (posixpath.normpath(posixpath.join(posixpath.dirname(path), p)) for p in IMPORT.findall(text))
            paths += [path for path in imported if path not in paths][: MOST_RULE_FILES - len(paths)]
    nested = [path for path in commit.entries if path.endswith(("/AGENTS.md", "/CLAUDE.md")) and path not in paths]
    notes = [prompts.note("house_rules", rules=tagged("rules", clip("\n\n".join(texts), LONGEST_RULES)))] * bool(texts)
    notes += [prompts.note("nested_rules", paths=", ".join(nested[:MOST_RULE_FILES]))] * bool(nested)
    return "\n".join(notes)


def catalogue(library: Library, prompts: Prompts) -> str:
    """Every request carries it, so the more skills there are, the less is said of each."""
    offered = [shelved for shelved in library.skills.values() if not shelved.skill.only_by_name]
    if not offered:
        return ""
    room = min(max(CATALOGUE_CHARACTERS // len(offered), SHORTEST_DESCRIPTION), LONGEST_DESCRIPTION)
    lines = (f"- {shelved.name}: {headline(shelved.skill.description, room)}" for shelved in offered)
    return prompts.note("skills", shelf=SHELF, skills="\n".join(lines))
