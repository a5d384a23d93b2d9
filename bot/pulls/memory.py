"""What one look at a pull request leaves for the next."""

from typing import Self

from pydantic import BaseModel

from bot.store.tables import Json

KEY = "pull"


class Memory(BaseModel):
    told: list[str] = []  # the keys of news
    handled: list[str] = []  # the keys of what led to a run, or never will
    failures: list[str] = []  # a fingerprint of each CI failure since it was last green
    attempts: int = 0

    @classmethod
    def of(cls, stored: Json) -> Self:
        return cls.model_validate(stored.get(KEY, {}))

    def laid_over(self, stored: Json) -> Json:
        return stored | {KEY: self.model_dump()}
