"""pydantic-ai's errors as named failures, with no key in them."""

import os
import re
from collections.abc import Iterator

from pydantic_ai import exceptions as errors
from pydantic_ai.models import Model, infer_model

from moot._example_model import EXAMPLE_MODEL
from moot._outages import is_outage
from moot.llm._failure import PAUSE, Fault, ModelFailure

_TOO_LONG = (Fault.PROMPT_TOO_LONG, "Lower the context.")
_FAULTS: tuple[tuple[type[Exception] | tuple[type[Exception], ...], Fault, str], ...] = (
    (errors.ModelAuthenticationError, Fault.MISSING_KEY, "The provider did not accept the key."),
    (errors.ModelNotFoundError, Fault.UNKNOWN_MODEL, "Check the model's name and address."),
    (errors.ModelContextWindowExceededError, *_TOO_LONG),
    (errors.ModelRateLimitError, Fault.RATE_LIMITED, "Lower the source's concurrency."),
    ((errors.ModelTimeoutError, errors.ModelRequestTimeout), Fault.TIMEOUT, "No answer in time."),
    (errors.ModelQuotaExceededError, Fault.REJECTED, "The account's quota is used up."),
    (errors.ModelRequestRejectedError, Fault.REJECTED, "The provider turned the request down."),
    (errors.ModelAPIError, Fault.UNAVAILABLE, "The provider gave no answer."),
    (errors.ContentFilterError, Fault.REFUSED, "The model would not answer."),
    (errors.OutputTokenLimitExceeded, Fault.TRUNCATED, "Raise max_tokens in the settings."),
    (errors.UsageLimitExceeded, Fault.TOO_MANY_REQUESTS, "Raise the source's requests."),
    (
        errors.UnexpectedModelBehavior,
        Fault.INVALID_OUTPUT,
        "No reply was valid. A small model may do better in the mode 'native'.",
    ),
)
_BY_STATUS: dict[int, type[Exception]] = {
    401: errors.ModelAuthenticationError,
    403: errors.ModelAuthenticationError,
    404: errors.ModelNotFoundError,
    408: errors.ModelTimeoutError,
    409: errors.ModelUnavailableError,
    429: errors.ModelRateLimitError,
}
"""For a model that gives only the status of an error. Any other below 500 will not pass."""
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SENDABLE = re.compile("[ -~]*(?<! )")
_LOGIN = re.compile(r"(?<=://)[^/\s@]{1,512}@")


def named(error: Exception, model: Model | None) -> ModelFailure | None:
    """Give the failure that an error stands for, or None if it is not the model's doing."""
    if isinstance(error, ModelFailure):
        return error
    if isinstance(error, errors.FallbackExceptionGroup):
        # It is worth waiting if any of the models will be back.
        each = [named(one, model) for one in reversed(error.exceptions)]
        return next((one for one in each if one and one.transient), each[0])
    kind: type[Exception] = type(error)
    if type(error) is errors.ModelHTTPError and error.status_code < 500:
        kind = _BY_STATUS.get(error.status_code, errors.ModelRequestRejectedError)
    for kinds, fault, advice in _FAULTS:
        if issubclass(kind, kinds):
            said = str(getattr(error, "message", error))
            if fault is Fault.INVALID_OUTPUT and error.__cause__:
                said = f"{said}: {error.__cause__}"
            if getattr(error, "provider_error_type", None) == "exceed_context_size_error":
                fault, advice = _TOO_LONG  # llama.cpp's name for it.
            if fault is Fault.UNAVAILABLE and model and model.base_url:
                said = f"{model.base_url}: {said}"
            asked = getattr(error, "retry_after", None)
            if asked is None:
                asked = PAUSE if fault in (Fault.RATE_LIMITED, Fault.UNAVAILABLE) else 0.0
            return ModelFailure(fault, f"{advice} ({redacted(said, model)[:1000]})", asked)
    return None


def unanswered(error: Exception, model: Model) -> ModelFailure | None:
    """Do as `named` does for a request, whose client's error pydantic-ai may have let through."""
    if (failure := named(error, model)) or not (is_outage(error) or type(error) is TimeoutError):
        return failure
    said = redacted(f"{type(error).__name__}: {error}", model)[:1000]
    return ModelFailure(Fault.UNAVAILABLE, f"The provider gave no answer. ({said})", PAUSE)


def load(model: Model | str) -> Model:
    """Make the client for a model's name. Nothing is sent."""
    try:
        loaded = infer_model(model)
    except Exception as error:  # Each provider's client has classes of its own.
        said = redacted(str(error), None)
    else:
        if not all(map(_SENDABLE.fullmatch, _keys(loaded))):
            detail = "The key holds a line break, a curly quote or the like. Set it again."
            raise ModelFailure(Fault.MISSING_KEY, detail)
        return loaded
    if _SECRET_NAME.search(said) and not said.startswith("Unknown"):
        raise ModelFailure(Fault.MISSING_KEY, said.splitlines()[0])
    hint = f". Write provider:name, as in {EXAMPLE_MODEL}." if ":" not in str(model) else ""
    raise ModelFailure(Fault.UNKNOWN_MODEL, said + hint)


def redacted(text: str, model: Model | None) -> str:
    """Providers quote the key that they turn down, and a failure's text goes into the log."""
    for secret in sorted(set(_secrets(model)), key=len, reverse=True):
        if len(secret) >= 8:
            text = text.replace(secret, "***")
    return _LOGIN.sub("***@", text)


def _secrets(model: Model | None) -> Iterator[str]:
    yield from (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
    yield from map(str.strip, _keys(model))


def _keys(model: Model | None) -> Iterator[str]:
    for one in getattr(model, "models", [model]):
        if isinstance(key := getattr(getattr(one, "client", None), "api_key", None), str):
            yield key
