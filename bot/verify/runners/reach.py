"""What a shell command runs, followed through npm scripts, Makefiles and shell scripts."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from itertools import pairwise

from bot.verify.trees import Tree, inside

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
PACKAGE_MANAGERS = ("npm", "yarn", "pnpm")
INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|ruby|perl|php|(ba|z|da)?sh|source|\.|\$[({]?PY\w*[)}]?")
PREFIX = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|if|then|else|do|while|!|\{|env|exec|time|timeout|nice|npx|uv|poetry|pipenv|run|cross-env"
)
SCRIPT = re.compile(r"[\w./-]+\.(sh|bash|py|[cm]?[jt]s|rb|pl|php)")
SETTINGS_OPTION = re.compile(r"--(config|config-file|rcfile|project|require|import|ignore-path)")


@dataclass
class Reach:
    text: str = ""  # every command line on the way
    programs: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)  # run by `python -m` from outside the repository
    scripts: set[str] = field(default_factory=set)  # files that are executed, whether or not the base has them
    settings: set[str] = field(default_factory=set)  # Makefiles, and files that an option names
    arguments: set[str] = field(default_factory=set)  # other files of the base that are named


def split_commands(text: str) -> list[list[str]]:
    """The words of each simple command. Those inside $(...) or backticks count too."""
    commands: list[list[str]] = []
    for line in text.replace("\\\n", " ").splitlines():
        nested = re.findall(r"\$\(([^()]+ [^()]+)\)|`([^`]+)`", line)
        commands += [words for groups in nested for words in split_commands("".join(groups))]
        lexer = shlex.shlex(re.sub(r"\$\((\w+)\)", r"$\1", line), posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            words = line.split()
        commands.append([])
        for word in words:
            if word and not word.strip(";&|()"):
                commands.append([])
            else:
                commands[-1].append(word)
    return [words for words in commands if words]


async def follow(tree: Tree, command: str, folder: str = ".") -> Reach:
    walk = _Walk(tree)
    await walk.shell(command, folder)
    return walk.found


class _Walk:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.found = Reach()
        self.seen: set[tuple[str, str]] = set()

    async def shell(self, text: str, folder: str) -> None:
        if (text, folder) in self.seen or len(self.seen) > 200:
            return
        self.seen.add((text, folder))
        for words in split_commands(text):
            self.found.text += " ".join(words) + "\n"
            while words and PREFIX.fullmatch(words[0]):
                words = words[1:]
            if words[:1] == ["cd"] and words[1:] and "$" not in words[1]:
                folder = inside(folder, words[1])
            elif words:
                await self.command(words[0], words[1:], folder)

    async def command(self, first: str, rest: list[str], folder: str) -> None:
        program = posixpath.basename(first)
        self.found.programs.add(program)
        rest = [part for word in rest for part in (word.split("=", 1) if word.startswith("--") else [word])]
        options = dict(pairwise(rest))
        self.found.settings |= {
            inside(folder, value) for key, value in options.items() if SETTINGS_OPTION.fullmatch(key)
        }
        self.found.arguments |= {inside(folder, word) for word in rest} & self.tree.files
        if program in ("make", "$MAKE"):
            await self.make(rest, inside(folder, options.get("-C", ".")), options.get("-f"))
        elif program in PACKAGE_MANAGERS:
            await self.package(rest, inside(folder, options.get("--prefix") or options.get("--cwd", ".")))
        elif program.endswith("sh") and "-c" in options:
            await self.shell(options["-c"], folder)
        elif INTERPRETER.fullmatch(program) and "-m" in options:
            self.module(options["-m"], folder)
        elif INTERPRETER.fullmatch(program) and not {"-c", "-e", "-p", "--test"} & set(rest):
            named = [word for word in rest if SCRIPT.fullmatch(word) or inside(folder, word) in self.tree.files]
            if named:
                await self.script(named[0], folder)
        elif "/" in first:
            await self.script(first, folder)

    def module(self, name: str, folder: str) -> None:
        stem = name.replace(".", "/")
        paths = {inside(folder, f"{root}{stem}{end}") for root in ("", "src/") for end in (".py", "/__main__.py")}
        self.found.programs.add(name)
        self.found.scripts |= paths & self.tree.files
        if not paths & self.tree.files:
            self.found.modules.add(name.partition(".")[0])

    async def script(self, word: str, folder: str) -> None:
        path = inside(folder, word)
        if "$" in word:  # such as "$HERE/lint.sh"
            tail = "/" + posixpath.basename(word)
            path = min((file for file in self.tree.files if f"/{file}".endswith(tail)), key=len, default="/")
        if path.startswith(("/", "..")) or ("/bin/" in path and path not in self.tree.files):
            return
        self.found.scripts.add(path)
        text = await self.tree.text(path)
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
            await self.shell(text, folder)

    async def package(self, words: list[str], folder: str) -> None:
        scripts = await self.tree.scripts(folder)
        if words[:1] == ["exec"]:
            await self.shell(shlex.join(words[1:]), folder)
        for name in words:
            for stage in ("pre", "", "post"):
                await self.shell(scripts.get(stage + ("test" if name == "t" else name), ""), folder)

    async def make(self, words: list[str], folder: str, named: str | None) -> None:
        paths = [inside(folder, name) for name in ([named] if named else MAKEFILES)]
        self.found.settings |= {*paths, *(path for path in self.tree.files if path.endswith(".mk"))}
        text = "\n".join([await self.tree.text(path) for path in paths])
        for name, value in re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", text, re.M):
            text = text.replace(f"$({name})", value).replace(f"${{{name}}}", value)
        found = re.findall(r"^(\w[\w./ -]*):(?!=)(.*)((?:\n\t.*)*)", text.replace("\\\n", " "), re.M)
        rules = {target: (needs, recipe) for targets, needs, recipe in found for target in targets.split()}
        goals = [word for word in words if word in rules] or list(rules)[:1]
        for goal in goals:
            needs, recipe = rules[goal]
            goals += [need for need in needs.split() if need in rules and need not in goals]
            for line in [*needs.split(";", 1)[1:], *recipe.splitlines()]:
                await self.shell(line.lstrip("\t @-+").replace("$$", "$"), folder)
