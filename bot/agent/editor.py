"""The str_replace_based_edit_tool. Files are read and written through the sandbox, never by path on the host."""

import asyncio
import io
import shlex
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bot import limits
from bot.errors import LoopbotError
from bot.model.images import image_block
from bot.model.request import Block
from bot.workspace.checkout import Checkout

SHOWN = 16_000


class Edit(BaseModel):
    model_config = ConfigDict(extra="ignore")

    command: Literal["view", "create", "str_replace", "insert"]
    path: str
    view_range: tuple[int, int] | None = None
    file_text: str | None = None
    old_str: str | None = None
    new_str: str | None = None
    insert_line: int | None = None
    insert_text: str | None = None


async def view(checkout: Checkout, edit: Edit) -> tuple[str, Block | None]:
    try:
        data = await checkout.read(edit.path, limits.OUTPUT)
    except LoopbotError:
        folder = shlex.quote(f"{checkout.root}/{edit.path}/" if not edit.path.startswith("/") else f"{edit.path}/")
        listing = await checkout.run(f"command ls -Ap -- {folder}")
        if listing.exit_code:
            raise
        return listing.output[:SHOWN] or "(empty folder)", None
    return await show(data, edit)


async def show(data: bytes, edit: Edit) -> tuple[str, Block | None]:
    if image := await asyncio.to_thread(image_block, data):
        return edit.path, image
    if b"\0" in data:
        raise LoopbotError(f"{edit.path} is a binary file.")
    return _numbered(_lines(data.decode(errors="replace")), *(edit.view_range or (1, -1))), None


async def change(checkout: Checkout, edit: Edit) -> str:
    if edit.command == "create":
        if edit.file_text is None:
            raise LoopbotError("create needs file_text.")
        await checkout.write(edit.path, edit.file_text.encode())
        return f"Wrote {edit.path}."
    # Bytes that are not UTF-8, and Windows line ends, must come out of an edit as they went in.
    text = (await checkout.read(edit.path, limits.OUTPUT)).decode(errors="surrogateescape")
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    edited = _replace(text, edit, ending) if edit.command == "str_replace" else _insert(text, edit, ending)
    await checkout.write(edit.path, edited.encode(errors="surrogateescape"))
    return f"Edited {edit.path}."


def _replace(text: str, edit: Edit, ending: str) -> str:
    if not edit.old_str:
        raise LoopbotError("str_replace needs old_str.")
    old = edit.old_str if edit.old_str in text else _with_ending(edit.old_str, ending)
    if (count := text.count(old)) != 1:
        advice = "Add lines round it to make it unique." if count else "View the file; whitespace must match too."
        raise LoopbotError(f"old_str occurs {count} times in {edit.path}, so nothing was changed. {advice}")
    return text.replace(old, _with_ending(edit.new_str or "", ending))


def _insert(text: str, edit: Edit, ending: str) -> str:
    lines, new = _lines(text), edit.new_str if edit.insert_text is None else edit.insert_text
    if new is None or edit.insert_line is None or not 0 <= edit.insert_line <= len(lines):
        raise LoopbotError(f"insert needs insert_text, and an insert_line from 0 to {len(lines)}.")
    before = "".join(lines[: edit.insert_line])
    if before and not before.endswith("\n"):
        before += ending
    return before + _with_ending(new.removesuffix("\n") + "\n", ending) + "".join(lines[edit.insert_line :])


def _with_ending(text: str, ending: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", ending)


def _lines(text: str) -> list[str]:
    """Split only at line feeds, as grep and compilers count."""
    return list(io.StringIO(text, newline="\n"))


def _numbered(lines: list[str], first: int, last: int) -> str:
    if not lines:
        return "(empty file)"
    if not 1 <= first <= len(lines) or (last != -1 and last < first):
        raise LoopbotError(f"view_range must lie within the file's {len(lines)} lines.")
    shown, size = [], 0
    for number, line in enumerate(lines[first - 1 : None if last == -1 else last], first):
        shown.append(f"{number}\t{line[:2000]}".rstrip("\r\n"))
        if (size := size + len(shown[-1])) > SHOWN:
            shown.append(f"[Cut at line {number} of {len(lines)}. Use view_range for more.]")
            break
    return "\n".join(shown)
