"""A Slack export, as a ZIP or a folder. One message is in memory at a time."""

import codecs
import contextlib
import difflib
import json
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO

import ijson

from bot.errors import UsageError
from bot.limits import MB
from bot.slack.messages import Message, read_message
from bot.store.tables import Json

LARGEST = 2048 * MB
LARGEST_ITEM = 5 * MB  # room for a channel that lists 150,000 members
DEEPEST = 100
NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
CHANNEL_LISTS = ("channels.json", "groups.json")
UTF8_NAME = 0x800  # a flag of a ZIP entry
# zipfile raises RuntimeError for a password, and its subclass for an unknown compression.
UNREADABLE = (ijson.JSONError, ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class _File:
    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]


class Export:
    def __init__(self, name: str, files: Iterable[_File]) -> None:
        self._name, size = name, 0
        self.skipped = 0  # items in which nobody said anything, such as joins
        self._days: dict[PurePosixPath, list[_File]] = {}
        self._lists: list[_File] = []
        for file in files:
            if (size := size + file.size) > LARGEST:
                raise UsageError(f"{name} is over 2 GB unpacked. Export a shorter period, or fewer channels.")
            if "__MACOSX" in file.path.parts:
                continue
            if DAY_FILE.fullmatch(file.path.name):
                self._days.setdefault(file.path.parent, []).append(file)
            elif file.path.name in (*CHANNEL_LISTS, "users.json"):
                self._lists.append(file)

    def messages(self, channel: str) -> Iterator[Message]:
        """All that was said there, replies too, day by day. `channel` is a name or an id."""
        for file in sorted(self._days_of(channel), key=lambda file: file.path):
            for item in _objects(file):
                if message := read_message(item, "export"):
                    yield message
                else:
                    self.skipped += 1

    def members(self) -> set[str] | None:
        """The ids of the full members, if the export lists its people."""
        people = self._listed("users.json")
        limited = ("is_restricted", "is_ultra_restricted", "is_bot", "is_stranger")
        return {str(user.get("id")) for user in people if not any(map(user.get, limited))} or None

    def _days_of(self, channel: str) -> list[_File]:
        wanted = _folded(channel.strip().removeprefix("#"))
        listed = {_folded(str(item.get("id"))): _folded(str(item.get("name"))) for item in self._listed(*CHANNEL_LISTS)}
        for name in (wanted, listed.get(wanted)):
            folders = [folder for folder in self._days if _folded(folder.name) == name]
            if len(folders) > 1:
                raise UsageError(f"{self._name} holds both {folders[0]} and {folders[1]}. Give one export at a time.")
            if folders or name in listed.values():
                return self._days[folders[0]] if folders else []
        if not (names := sorted({*listed.values(), *(_folded(folder.name) for folder in self._days)})):
            raise UsageError(f"{self._name} is no Slack export: it has no files like general/2024-01-31.json.")
        nearest = ", ".join(difflib.get_close_matches(wanted, names, n=10, cutoff=0))
        raise UsageError(
            f"{self._name} has no channel {channel}. Its nearest names are: {nearest}. "
            "A private channel is there only if the export was made to include private ones."
        )

    def _listed(self, *names: str) -> Iterator[Json]:
        return (item for file in self._lists if file.path.name in names for item in _objects(file))


@contextlib.contextmanager
def open_export(path: Path) -> Iterator[Export]:
    if path.is_dir():
        yield Export(str(path), _in_folder(path.resolve()))
        return
    try:
        archive = zipfile.ZipFile(path)
    except UNREADABLE as error:
        raise UsageError(
            f"{path} cannot be read as a ZIP ({error}). Give Slack's whole export, or its folder."
        ) from None
    with archive:
        files = (_File(_name_of(item), item.file_size, partial(archive.open, item)) for item in archive.infolist())
        yield Export(str(path), files)


def _in_folder(top: Path) -> Iterator[_File]:
    for folder, _, names in os.walk(top):
        for path in filter(os.path.isfile, (Path(folder, name) for name in names)):
            yield _File(PurePosixPath(path.relative_to(top.parent)), path.stat().st_size, partial(FileIO, path))


def _name_of(item: zipfile.ZipInfo) -> PurePosixPath:
    """Many programs write UTF-8 names without saying so, and some write backslashes."""
    name = (
        item.filename
        if item.flag_bits & UTF8_NAME
        else item.filename.encode("cp437", "replace").decode(errors="replace")
    )
    return PurePosixPath(name.replace("\\", "/"))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _objects(file: _File) -> Iterator[Json]:
    try:
        with file.open() as raw:
            encoding = json.detect_encoding(raw.read(4))
            raw.seek(0)
            yield from _Items(codecs.EncodedFile(raw, "utf-8", encoding).read)
    except UNREADABLE as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise UsageError(f"{file.path} cannot be read: {reason}. Export it again, or take that file out.") from None


class _Items:
    """The objects of a JSON list. A small ZIP can hold one that would fill the memory, so each has its limits."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self._size = read, 0

    def read(self, most: int) -> bytes:
        data = self._read(most)
        self._size += len(data)
        if self._size > LARGEST_ITEM:
            raise ValueError(f"an item of its list is over {LARGEST_ITEM // MB} MB")
        return data

    def __iter__(self) -> Iterator[Json]:
        events = ijson.basic_parse(self)
        if next(events)[0] != "start_array":
            raise ValueError("it is not a list")
        item, depth = ijson.ObjectBuilder(), 0
        for event, value in events:
            if not depth and event != "start_map":
                if event == "end_array":
                    continue  # to the end, where anything more is an error
                raise ValueError("an item of its list is not an object")
            item.event(event, value)
            depth += NESTING.get(event, 0)
            if depth > DEEPEST:
                raise ValueError(f"an item of its list is nested over {DEEPEST} deep")
            if not depth:
                yield item.value
                item, self._size = ijson.ObjectBuilder(), 0
