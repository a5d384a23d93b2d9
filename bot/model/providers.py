"""Where Claude is reached: Anthropic's API, Amazon Bedrock or Google Vertex AI."""

import importlib
from typing import Any

import anthropic

from bot.config import Provider
from bot.errors import UsageError
from bot.settings import Settings

Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex

SILENCE_SECONDS = 180
LIBRARIES = {"bedrock": "botocore", "vertex": "google.auth"}


def make_client(provider: Provider, settings: Settings) -> Client:
    variable = settings.variables.get
    if provider == "anthropic":
        settings.require("ANTHROPIC_API_KEY")
        return anthropic.AsyncAnthropic(
            api_key=settings.anthropic_api_key, base_url=settings.anthropic_base_url, **_common()
        )
    _require_library(provider)
    if provider == "bedrock":
        if not (region := variable("AWS_REGION") or variable("AWS_DEFAULT_REGION")):
            raise UsageError("Bedrock needs AWS_REGION, in .env or the environment.")
        key = variable("AWS_BEARER_TOKEN_BEDROCK")
        return anthropic.AsyncAnthropicBedrock(
            aws_region=region, api_key=key, base_url=variable("ANTHROPIC_BEDROCK_BASE_URL"), **_common()
        )
    if not (project := variable("ANTHROPIC_VERTEX_PROJECT_ID")):
        raise UsageError("Vertex AI needs ANTHROPIC_VERTEX_PROJECT_ID, in .env or the environment.")
    return anthropic.AsyncAnthropicVertex(
        project_id=project,
        region=variable("CLOUD_ML_REGION", "global"),
        access_token=variable("ANTHROPIC_VERTEX_ACCESS_TOKEN"),
        base_url=variable("ANTHROPIC_VERTEX_BASE_URL"),
        **_common(),
    )


def model_id(provider: Provider, model: str) -> str:
    """The usual names work everywhere; a Bedrock id is passed on as it is."""
    return f"global.anthropic.{model}" if provider == "bedrock" and model.startswith("claude-") else model


def _common() -> dict[str, Any]:
    return {
        "max_retries": 0,  # the SDK's own retries would be calls that nobody reserved
        "timeout": anthropic.Timeout(SILENCE_SECONDS, connect=10),
        "open_telemetry": False,
        "http_client": anthropic.DefaultAioHttpClient(),
    }


def _require_library(provider: Provider) -> None:
    try:
        importlib.import_module(LIBRARIES[provider])
    except ImportError:
        raise UsageError(
            f"The provider {provider} needs more libraries. Install Loopbot with the extra [{provider}]."
        ) from None
