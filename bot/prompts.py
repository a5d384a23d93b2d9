"""The words that the model is given. They all live in skills/."""

from pathlib import Path
from typing import Any

import yaml

BUILT_IN = Path(__file__).parent.parent / "skills"


class Prompts:
    def __init__(self) -> None:
        self._bodies = {path.parent.name: _body(path) for path in BUILT_IN.glob("*/SKILL.md")}
        self._notes: dict[str, str] = {}
        for path in BUILT_IN.glob("*/notes.yml"):
            self._notes |= _load(path)
        self.tools: list[dict[str, Any]] = _load(BUILT_IN / "agent" / "tools.yml")

    def system(self, *skills: str) -> str:
        return "\n\n".join(self._bodies[skill] for skill in skills)

    def note(self, name: str, **values: object) -> str:
        """Something that the harness tells the agent in the course of a run."""
        return self._notes[name].format(**values).strip()


def _body(path: Path) -> str:
    return path.read_text(encoding="utf-8").split("---\n", 2)[2].strip()


def _load(path: Path) -> Any:
    return yaml.safe_load(path.read_text(encoding="utf-8"))
