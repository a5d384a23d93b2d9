"""Where Claude is reached: Anthropic's API, Amazon Bedrock or Google Vertex AI."""

import importlib
import json
from decimal import Decimal
from typing import Any

import anthropic
from genai_prices import Usage, calc_price
from genai_prices.types import ModelPrice

from bot.config import Models, Provider
from bot.errors import UsageError
from bot.model.request import Request
from bot.settings import Settings

Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex

SILENCE_SECONDS = 180
CACHED = {"type": "ephemeral"}
SELLERS = {"anthropic": "anthropic", "bedrock": "aws", "vertex": "google"}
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


def parameters_of(request: Request, models: Models) -> dict[str, Any]:
    on_bedrock = models.provider == "bedrock"
    system, messages = request.system, request.messages
    output: dict[str, Any] = {}
    if request.schema and on_bedrock:  # it has no structured outputs
        system += f"\n\nAnswer with one JSON object of this schema, and nothing else: {json.dumps(request.schema)}"
    elif request.schema:
        output["format"] = {"type": "json_schema", "schema": request.schema}
    if models.effort and request.model != models.small:
        output["effort"] = models.effort
    caches_itself = request.continued and models.provider == "anthropic"
    if request.continued and not caches_itself:
        *earlier, last = messages
        *blocks, end = last["content"]
        messages = [*earlier, last | {"content": [*blocks, end | {"cache_control": CACHED}]}]
    parameters = {
        "model": _model_id(models.provider, request.model),
        "system": [{"type": "text", "text": system, "cache_control": CACHED}],
        "messages": messages,
        "tools": request.tools,
        "output_config": output,
        "cache_control": CACHED if caches_itself else None,
    }
    return {name: value for name, value in parameters.items() if value}


def list_price(provider: Provider, model: str) -> ModelPrice:
    """Raises LookupError for a model that genai-prices does not know."""
    return calc_price(Usage(input_tokens=1), _model_id(provider, model), provider_id=SELLERS[provider]).model_price


def surcharge(provider: Provider, settings: Settings) -> Decimal:
    """A regional endpoint costs more. On Bedrock the model's id tells, and so does its list price."""
    regional = provider == "vertex" and settings.variables.get("CLOUD_ML_REGION", "global") != "global"
    return Decimal("1.1") if regional else Decimal(1)


def _model_id(provider: Provider, model: str) -> str:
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
