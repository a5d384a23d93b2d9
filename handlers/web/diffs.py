"""The start of a patch, file by file, with each line's kind."""

from dataclasses import dataclass, field

LINES = 1500
WIDTH = 400
KINDS = {"+": "added", "-": "removed", "@": "hunk"}
NOTES = ("new file", "deleted file", "old mode", "new mode", "GIT binary patch")


@dataclass
class FileDiff:
    path: str
    lines: list[tuple[str, str]] = field(default_factory=list)


def read_diff(patch: bytes) -> tuple[list[FileDiff], int]:
    """Also the number of lines that are left out."""
    lines, files, in_hunk = patch.removesuffix(b"\n").split(b"\n", LINES), [FileDiff("")], False
    for raw in lines[:LINES]:
        line = raw[:WIDTH].decode(errors="replace") + "…" * (len(raw) > WIDTH)
        if line.startswith("diff --git "):
            files.append(FileDiff(_path(line.removeprefix("diff --git "))))
            in_hunk = False
        elif in_hunk := in_hunk or line.startswith("@@"):
            files[-1].lines.append((KINDS.get(line[:1], "same"), line))
        elif line.startswith(NOTES):
            files[-1].lines.append(("hunk", line))
    return files[1:], sum(rest.count(b"\n") + 1 for rest in lines[LINES:])


def _path(both: str) -> str:
    """Patches hold no renames, so the header has the same path twice."""
    return both[: len(both) // 2].strip('"').removeprefix("a/")
