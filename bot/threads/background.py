"""A thread and its files, as the model gets them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.errors import LoopbotError
from bot.model.images import image_block
from bot.model.request import Block, text_block
from bot.parts import Parts
from bot.slack.files import download
from bot.slack.messages import File, Message
from bot.text import clip, tagged

THREAD_BYTES = 160_000
LONGEST_MESSAGE = 12_000
FILE_CHARACTERS = 60_000  # over all text files
MOST_FILES = 8
NAMED_PEOPLE = 30


@dataclass
class Background:
    blocks: list[Block] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # what was left out; said by the harness, so it is sure to be said


async def read_background(parts: Parts, earlier: Sequence[Message], files: Sequence[File]) -> Background:
    background = Background()
    if earlier:
        background.blocks.append(text_block(tagged("thread", await _transcript(parts, earlier, background.remarks))))
    if skipped := files[:-MOST_FILES]:
        background.remarks.append(f"I read only the last {MOST_FILES} files, and not the {len(skipped)} before them.")
    files = files[-MOST_FILES:]
    for file in files:
        try:
            background.blocks += await _read_file(parts, file, FILE_CHARACTERS // len(files), background.remarks)
        except LoopbotError as error:
            remark = str(error) if file.name in str(error) else f"{file.name} cannot be read. {error}"
            background.remarks.append(remark)
            background.blocks.append(text_block(tagged("file", remark)))
    return background


async def _transcript(parts: Parts, messages: Sequence[Message], remarks: list[str]) -> str:
    recent = list(dict.fromkeys(message.user for message in reversed(messages) if message.user))[:NAMED_PEOPLE]
    people = {person.id: person for person in await asyncio.gather(*map(parts.directory.person, recent))}

    def line(message: Message) -> str:
        person = people.get(message.user or "")
        who = f"{person.name} (@{person.id}, {person.standing})" if person else f"@{message.user or message.bot_id}"
        return f"{who}: {clip(message.text, LONGEST_MESSAGE)}"

    # A thread that does not fit keeps its first message, which says what it is about, and as much of its end as fits.
    first, *others = map(line, messages)
    room, kept = THREAD_BYTES - len(first.encode()), list[str]()
    for text in reversed(others):
        if (room := room - len(text.encode())) < 0:
            break
        kept.append(text)
    if missing := len(others) - len(kept):
        remarks.append(f"This thread is very long, so I left out {missing:,} messages after the first.")
        kept.append(f"[{missing:,} messages left out]")
    return "\n".join([first, *reversed(kept)])


async def _read_file(parts: Parts, file: File, room: int, remarks: list[str]) -> list[Block]:
    data = await download(parts.slack, file)
    if image := await asyncio.to_thread(image_block, data):
        return [text_block(tagged("file", file.name)), image]
    if b"\0" in data or data.startswith(b"%PDF"):
        raise LoopbotError(f"{file.name} is neither a picture nor UTF-8 text, so I could not read it.")
    text = data.decode("utf-8-sig", errors="replace")
    if len(text) > room:
        remarks.append(f"{file.name} is long, so I read only its beginning and its end.")
    return [text_block(tagged("file", f"{file.name}:\n{clip(text, room)}"))]
