"""Before and after pictures of a page. The agent says which page; the harness takes them, in fresh sandboxes."""

import asyncio
import shlex

from pydantic import BaseModel, Field

from bot import limits
from bot.errors import LoopbotError
from bot.model.images import image_block
from bot.model.request import Block
from bot.skills.library import built_in
from bot.skills.names import BROWSER
from bot.text import clip
from bot.verify.bench import Bench

RECIPE = "view.json"  # in the scratch folder, where the browser skill's script leaves it


class View(BaseModel):
    """How to get a page on the screen."""

    serve: str
    url: str
    size: str = Field("1280x800", pattern=r"^\d{2,4}x\d{2,4}$")
    js: list[str] = []

    @property
    def arguments(self) -> str:
        named = [f"--serve={self.serve}", f"--url={self.url}", f"--size={self.size}"]
        return shlex.join([*named, *(f"--js={step}" for step in self.js)])


class Pictures(BaseModel):
    view: View
    before: Block | None = None
    after: Block | None = None
    trouble: str = ""  # why one is missing


class Camera:
    def __init__(self, bench: Bench, seconds: float) -> None:
        self._bench, self._seconds = bench, seconds

    async def compare(self, view: View, head: str | None, earlier: Pictures | None) -> Pictures:
        """With no head, only the page as it stands. `earlier` may save taking that again."""
        pictures = Pictures(view=view, before=earlier.before if earlier and earlier.view == view else None)
        for side, commit in (("before", self._bench.base), ("after", head)):
            try:
                if commit and not getattr(pictures, side):
                    setattr(pictures, side, await self._take(view, commit))
            except LoopbotError as error:
                pictures.trouble = f"There is no {side} picture: {error}"
        return pictures

    async def objection(self, pictures: Pictures) -> str | None:
        """Why the pictures do not show that the patch changed the page."""
        if pictures.trouble:
            return pictures.trouble
        if pictures.before == pictures.after:
            return "The before and after pictures are the same."
        if (await self.compare(pictures.view, None, None)).before != pictures.before:
            return "Two pictures of the unchanged page differ, so a difference shows nothing. Hide what moves."
        return None

    async def _take(self, view: View, commit: str) -> Block:
        environment = self._bench.environment.bringing(await (await built_in(BROWSER)).archive())
        async with self._bench.slots, environment.checkout(commit) as checkout:
            script = shlex.quote(f"{checkout.scratch}/skills/{BROWSER}/scripts/shot.py")
            ran = await checkout.run(f"python3 -I {script} {view.arguments}", timeout=self._seconds)
            if ran.exit_code or ran.problem:
                raise LoopbotError(ran.problem or clip(ran.output.strip(), 1000))
            data = await checkout.read(f"{checkout.scratch}/shot.png", limits.OUTPUT)
        if not (image := await asyncio.to_thread(image_block, data)):
            raise LoopbotError("The browser left something that is no picture.")
        return image
