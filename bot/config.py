"""The operator's loopbot.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from bot.errors import UsageError


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _looked_up(value: Any) -> Any:
    return value if isinstance(value, dict) else {name: f"${{{name}}}" for name in _listed(value)}


# Names of variables in the bot's environment or .env, or a table of values in which ${NAME} is looked up there.
Secrets = Annotated[dict[str, str], BeforeValidator(_looked_up)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Provider = Literal["anthropic", "bedrock", "vertex"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Models(Section):
    provider: Provider = "anthropic"
    work: str = "claude-sonnet-5-6"
    strong: str = "claude-opus-5-6"
    small: str = "claude-haiku-5-5"
    evaluator: str = "claude-sonnet-5-6"
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    max_tokens: PositiveInt = 16_000
    context_tokens: PositiveInt = 150_000

    @property
    def in_use(self) -> list[str]:
        return list(dict.fromkeys([self.work, self.strong, self.small, self.evaluator]))


class Price(Section):
    """US dollars per million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class Caps(Section):
    rounds: PositiveInt = 5
    model_calls: PositiveInt = 100
    run_usd: Amount = 2
    minutes: Amount = 30
    admin_above_usd: Amount = 5
    loop_usd: Amount = 10
    person_usd: Amount = 10
    day_usd: Amount = 25
    triage_share: float = Field(0.1, ge=0, lt=1)
    fixes_per_reporter: PositiveInt = 5
    runs_at_once: PositiveInt = 20
    suites_at_once: PositiveInt = 2
    open_pull_requests: PositiveInt = 3
    children: PositiveInt = 5  # of one run


class Access(Section):
    group: str | None = None
    admins: Texts = []
    operator: str | None = None
    urgent: str | None = None

    @property
    def in_charge(self) -> str | None:
        return self.operator or next(iter(self.admins), None)

    def responder(self, loop_owner: str) -> str:
        """Who gets a loop's reports of outages and security problems."""
        return self.urgent or self.operator or loop_owner


class SandboxConfig(Section):
    unsandboxed: bool = False
    python: Path | None = None
    chromium: Path | None = None
    memory_mb: PositiveInt = 4096
    processes: PositiveInt = 512
    command_seconds: Amount = 300
    suite_seconds: Amount = 1800
    setup_seconds: Amount = 1800


class Suite(Section):
    command: str = Field(min_length=1)
    folder: str = "."

    @model_validator(mode="before")
    @classmethod
    def _from_command(cls, value: Any) -> Any:
        return {"command": value} if isinstance(value, str) else value


class Repo(Section):
    """A repository. Whatever is left out is detected from its files."""

    name: str
    url: str = Field(min_length=1)
    branch: str | None = None
    github: str | None = Field(None, pattern=r"^[\w.-]+/[\w.-]+$")
    about: str = ""
    setup: str | None = None
    setup_env: Secrets = Field({}, repr=False)
    test: Annotated[list[Suite], BeforeValidator(_listed)] = []
    test_globs: Texts = []
    services: Texts = []
    env: dict[str, str] = {}
    mounts: Annotated[list[Path], BeforeValidator(_listed)] = []


class Source(Section):
    """The operator's own command that fetches outside data for a loop."""

    command: str = Field(min_length=1)
    env: Secrets = Field({}, repr=False)
    seconds: Amount = 60


class Config(Section):
    models: Models = Models()
    prices: dict[str, Price] = {}
    caps: Caps = Caps()
    access: Access = Access()
    sandbox: SandboxConfig = SandboxConfig()
    repos: dict[str, Repo] = {}
    sources: dict[str, Source] = {}
    skills: Path | None = None  # the operator's folder of skills

    @field_validator("repos", mode="before")
    @classmethod
    def _name_repos(cls, repos: Any) -> Any:
        if not isinstance(repos, dict):
            return repos
        return {name: repo | {"name": name} if isinstance(repo, dict) else repo for name, repo in repos.items()}

    def repo(self, name: str) -> Repo:
        """The repository that a person named, in any letter case."""
        for repo in self.repos.values():
            if repo.name.casefold() == name.casefold():
                return repo
        known = f"I know: {', '.join(self.repos)}." if self.repos else "None is set up yet."
        raise UsageError(
            f"There is no repository named {name}. {known} The operator adds one under [repos.NAME] in loopbot.toml."
        )


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise UsageError(f"{path} cannot be read: {error}. Correct it; docs/configuration.md has an example.") from None
    except ValidationError as error:
        raise UsageError(f"{path}: {explain(error)}. docs/configuration.md lists the settings.") from None


def explain(error: ValidationError) -> str:
    """Each mistake with its place, and without its value, which may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, found['loc']))}: "
        + ("no such setting" if found["type"] == "extra_forbidden" else found["msg"].lower())
        for found in error.errors()
    )
