"""Ways a model call fails, and what each error of the SDK means for the work."""

from dataclasses import dataclass

import aiohttp
import anthropic

from bot.config import Provider
from bot.errors import LoopbotError, Unavailable
from bot.http import seconds

SPEND_LIMITS = (
    anthropic.EnforcedSpendLimitReachedError,
    anthropic.ContractSpendLimitReachedError,
    anthropic.PaymentRequiredError,
)
OPERATOR_WAIT = 300


class CapReached(Exception):
    """The run may spend no more."""


class OutOfBudget(Unavailable):
    """A daily budget is spent."""


class BadAnswer(LoopbotError):
    """The model refused, or gave nothing usable in several tries."""


class RequestRejected(LoopbotError):
    """The provider will never take this conversation, because of its length or something in it."""


@dataclass(frozen=True)
class Failure:
    error: LoopbotError
    free: bool  # certainly not billed
    halts_all: bool = False


def diagnose(error: Exception, model: str, provider: Provider) -> Failure:
    if provider != "anthropic" and _lacks_credentials(error):
        text = f"The credentials for {provider} are missing or refused, or do not cover {model} ({error})."
        return Failure(_for_operator(f"{text} See docs/configuration.md."), free=True)
    if isinstance(error, anthropic.APIStatusError):
        return _diagnose_status(error, model)
    never_sent = isinstance(error.__cause__ and error.__cause__.__cause__, aiohttp.ClientConnectorError)
    trouble = "cannot be reached; check the network and ANTHROPIC_BASE_URL" if never_sent else "broke off its answer"
    return Failure(Unavailable(f"The model's service {trouble}.", retry_after=0), free=never_sent)


def _lacks_credentials(error: Exception) -> bool:
    """The clouds' libraries look for them at the first call, and raise errors of their own."""
    said_so = isinstance(error, RuntimeError) and "credentials" in str(error)
    raised_there = type(error).__module__.startswith(("google.auth", "botocore.exceptions"))
    return said_so or raised_there or isinstance(error, anthropic.AuthenticationError | anthropic.PermissionDeniedError)


def _diagnose_status(error: anthropic.APIStatusError, model: str) -> Failure:
    status, said = error.status_code, (error.api_message or f"HTTP {error.status_code}").rstrip(".")
    if isinstance(error, SPEND_LIMITS) or "usage limits" in said or "credit balance" in said:
        text = f"Anthropic's spend limit or billing stops all calls ({said}). Raise it in the Claude Console."
        return Failure(_for_operator(text), free=True, halts_all=True)
    if status == 401:
        text = "Anthropic rejected ANTHROPIC_API_KEY. Put a valid key from the Claude Console in .env and start again."
        return Failure(_for_operator(text), free=True, halts_all=True)
    if status in (403, 404) or isinstance(error, anthropic.OrganizationOnHoldError):
        text = f"Anthropic refused the model {model} ({said}). Check [models] in loopbot.toml and the key's access."
        return Failure(_for_operator(text), free=True)
    if status in (400, 413, 422):
        return Failure(RequestRejected(f"The model's service rejected the request: {said}."), free=True)
    wait = min(seconds(error.response.headers.get("retry-after"), 0), 3600)
    # An error inside a stream has status 200, and a gateway's has no type: either may follow billed work.
    free = status != 200 and (status < 500 or error.type is not None)
    return Failure(Unavailable(f"The model's service is busy or down ({said}).", retry_after=wait), free)


def _for_operator(text: str) -> Unavailable:
    return Unavailable(text, retry_after=OPERATOR_WAIT, needs_operator=True)
