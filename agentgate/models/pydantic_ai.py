"""Any pydantic-ai model as a `Model`. That library keeps up with the vendors' APIs; endings and retries stay ours."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.records import Usage
from agentgate.models import wire
from agentgate.models.adapter import VendorModel, with_usage
from agentgate.models.failures import Explainer
from agentgate.models.prices import Price, Tokens, usage_of
from agentgate.models.protocol import FULL_CONTEXT, MALFORMED_CALL, NOT_THE_API, Message, Model, Reply, Request, Stop

SPELLINGS = '"anthropic:ID", "openai:ID", "openai-chat:ID" for a compatible server, or a pydantic-ai name'

_RAW = "pydantic-ai"
_FINISH_REASONS: dict[str | None, Stop] = {
    None: "complete",
    "stop": "complete",
    "tool_call": "complete",
    "length": "cut_off",
    "content_filter": "refusal",
}
# By pydantic-ai's classes of errors, the narrower first. What these leave open, the HTTP status settles.
_CODES = {
    "ModelQuotaExceededError": "out_of_credit",
    "ModelContextWindowExceededError": "context_too_long",
    "ModelAuthenticationError": "access_denied",
    "ModelNotFoundError": "model_not_found",
    "ModelTimeoutError": "model_timeout",
    "ModelRequestTimeout": "model_timeout",
    "ModelConnectionError": "model_unreachable",
    "ModelUnavailableError": "model_unavailable",
    "ModelServerError": "model_unavailable",
}


def is_pydantic_ai_model(model: object) -> bool:
    module = sys.modules.get("pydantic_ai.models")
    return module is not None and isinstance(model, module.Model)


class PydanticAIModel(VendorModel):
    """A pydantic-ai model, or its name such as `"google:ID"`, with options or a price of your own.

    `options` are its `ModelSettings`. The other arguments are as for `AnthropicModel`. A model of yours is not closed.
    """

    def __init__(
        self,
        model: Any,
        *,
        options: Mapping[str, Any] | None = None,
        price: Price | None = None,
        max_attempts: int = 4,
        max_wait: float | None = None,
    ) -> None:
        if isinstance(model, str):
            model = _checked_name(model)
        elif not is_pydantic_ai_model(model):
            raise UsageError(f"PydanticAIModel needs a pydantic-ai model or its name, not {type(model).__name__}.")
        super().__init__(model if isinstance(model, str) else model.model_id, options, price, max_attempts, max_wait)
        self._model = model

    def __repr__(self) -> str:
        return f"PydanticAIModel({self.name!r})"

    async def _live(self, opened: AsyncExitStack) -> Model:
        from pydantic_ai.models import infer_model

        try:
            model = infer_model(self._model)
        except Exception as error:
            raise _setup_failure(self.name, error) from None
        if model is not self._model:  # it was given by name
            await opened.enter_async_context(model)
        else:  # as its Agent does: entering the model would close it under its other users
            getattr(model, "_refresh_http_client", lambda: None)()
        # An SDK whose own retries cannot be turned off gets one attempt, so that the two do not multiply.
        has_own_retries = "max_retries" in model.unsupported_settings
        retries = replace(self._retries, max_attempts=1) if has_own_retries else self._retries
        return SimpleNamespace(name=self.name, respond=partial(retries.call, partial(self._attempt, model)))

    def _settings(self, model: Any, request: Request) -> Any:
        settings = {"max_tokens": request.max_output_tokens, **(model.settings or {}), **self._options}
        if "max_retries" not in model.unsupported_settings:
            settings["max_retries"] = 0
        if model is self._model and hasattr(getattr(model, "client", None), "with_options"):
            # The client may be the user's, and a connection left in its pool would not work on the next event loop.
            settings["extra_headers"] = {"Connection": "close", **settings.get("extra_headers", {})}
        return wire.without_nulls(settings)

    async def _attempt(self, model: Any, request: Request) -> Reply:
        from pydantic_ai import direct, exceptions, models, tools

        functions = [
            tools.ToolDefinition(
                name=each.name, description=each.description, parameters_json_schema=each.parameters, strict=False
            )
            for each in request.tools
        ]
        settings, messages = self._settings(model, request), list(_messages(request))
        try:
            response = await direct.model_request(
                model,
                messages,
                model_settings=settings,
                model_request_parameters=models.ModelRequestParameters(function_tools=functions),
                instrument=False,  # its spans would hold unverified drafts
            )
        except exceptions.ContentFilterError:
            return Reply(stop="refusal", detail="content_filter")
        except exceptions.OutputTokenLimitExceeded:
            return Reply(stop="cut_off", detail="length")
        except exceptions.UnexpectedModelBehavior:
            return Reply(stop="malformed", detail=NOT_THE_API)
        except (exceptions.ModelAPIError, exceptions.FallbackExceptionGroup) as error:
            if wire.dig(getattr(error, "body", None), "code") == "tool_use_failed":
                return Reply(detail=MALFORMED_CALL, usage=Usage())
            raise self._failure(error) from None
        except exceptions.UserError as error:
            raise _setup_failure(self.name, error) from None
        try:
            reply = _read(response)
        except wire.Malformed as problem:
            reply = Reply(stop="malformed", detail=str(problem))
        return with_usage(reply, self._usage(response) or reply.usage, request, settings.get("max_tokens", 0))

    def _failure(self, error: Any) -> StepFailed:
        if isinstance(error, ExceptionGroup):
            return self._failure(error.exceptions[-1])
        kinds = {kind.__name__ for kind in type(error).__mro__}
        code = next((code for kind, code in _CODES.items() if kind in kinds), None)
        explainer = Explainer(self.name, "the provider's key", "the provider's base URL")
        if status := getattr(error, "status_code", None):
            failure = explainer.http_failure(status, error.body, error.headers or {}, ("tools", "max_tokens"), code)
        else:
            others = {"ModelRateLimitError": "rate_limited", "ModelRequestRejectedError": "request_rejected"}
            code = code or next((others[kind] for kind in kinds & others.keys()), "model_unavailable")
            failure = explainer.failure(code, said=str(error))
        if failure.wait is not None:
            failure.wait = getattr(error, "retry_after", None) or failure.wait
        return failure

    def _usage(self, response: Any) -> Usage | None:
        used = response.usage
        tier = {name: value for name, value in (response.provider_details or {}).items() if wire.word(value)}
        tokens = Tokens(
            used.input_tokens,
            used.output_tokens,
            used.cache_read_tokens,
            used.cache_write_tokens,
            used.cache_write_1h_tokens,
            tier,
        )
        model_ids = [*filter(None, [response.model_name]), self.name.partition(":")[2]]
        vendor = response.pricing_provider or response.provider_name or ""
        usage = usage_of(tokens, self._price, model_ids, response.provider_url or "", vendor)
        if usage and not self._price and used.cost is not None:  # a gateway says what it charged
            return usage.but(cost=max(float(used.cost), usage.cost or 0))
        return usage


def _checked_name(name: str) -> str:
    prefix, _, model_id = (each.strip() for each in name.partition(":"))
    unknown = f"The model {name!r} names no known vendor. Write {SPELLINGS}"
    if not prefix or not model_id:
        raise UsageError(f'{unknown} such as "google:ID".')
    try:
        from pydantic_ai.providers import infer_provider_class
    except ImportError:
        extra = {"google": "google", "groq": "groq", "mistral": "mistral"}.get(prefix.lower(), "openai")
        advice = (
            f'Install the extra agentgate-verify[pydantic-ai] and its SDK: pip install "pydantic-ai-slim[{extra}]".'
        )
        raise UsageError(f'{name} needs pydantic-ai, unlike "anthropic:ID" and "openai:ID". {advice}') from None
    try:
        infer_provider_class(prefix.lower())
    except ImportError as error:
        raise UsageError(_setup_failure(name, error).message) from None
    except ValueError:
        raise UsageError(f'{unknown} such as "google:ID".') from None
    return f"{prefix.lower()}:{model_id}"


def _setup_failure(name: str, error: Exception) -> StepFailed:
    """pydantic-ai words these itself, before a server has said anything."""
    if isinstance(error, ImportError):
        command = re.search(r'pip install "[^"]+"', str(error))
        return StepFailed("missing_extra", f"{name} needs its vendor's SDK: {command[0] if command else error}")
    if variable := re.search(r"\b[A-Z][A-Z_]+_(KEY|TOKEN|URL|BASE|ENDPOINT)\b", str(error)):
        needs = "an API key" if variable[1] in ("KEY", "TOKEN") else "an address"
        return StepFailed("missing_key", f"{name} needs {needs}. Set {variable[0]}.")
    why = " ".join(str(error).split()) if type(error).__name__ == "UserError" else type(error).__name__
    return StepFailed("client_error", f"{name} could not be set up ({why}). Check its credentials and options.")


def _messages(request: Request) -> Iterator[Any]:
    from pydantic_ai import messages as ai

    parts: list[Any] = [ai.SystemPromptPart(request.system)] if request.system else []
    for message in wire.alternating(request.messages):
        if message.role == "assistant":
            yield from [ai.ModelRequest(parts)] if parts else ()
            yield _as_response(message)
            parts = []
        else:
            parts += [ai.ToolReturnPart(each.name, each.text, each.call_id) for each in message.results]
            parts += [ai.UserPromptPart(message.text)] if message.text else []
    yield from [ai.ModelRequest(parts)] if parts else ()


def _as_response(message: Message) -> Any:
    """The turn as it came, with its thinking and signatures, and with the ids that its results carry."""
    from pydantic_ai import messages as ai

    if received := wire.dig(message.raw, _RAW):
        response: Any = ai.ModelMessagesTypeAdapter.validate_python(received)[0]
    else:
        said: list[Any] = [ai.TextPart(message.text)] if message.text else []
        response = ai.ModelResponse([*said, *(ai.ToolCallPart(call.name) for call in message.calls)])
    for part, call in zip(response.tool_calls, message.calls, strict=True):
        part.tool_call_id, part.args = call.id, wire.arguments_object(call)
    return response


def _read(response: Any) -> Reply:
    from pydantic_ai.messages import ModelMessagesTypeAdapter, TextPart

    details, reason = response.provider_details or {}, response.finish_reason
    as_sent = str(details.get("finish_reason") or "").lower()
    # For Groq's `tool_use_failed` pydantic-ai makes up a reply, with no usage.
    if "malformed_function_call" in as_sent or (response.provider_name, reason, as_sent) == ("groq", "error", ""):
        return Reply(detail=MALFORMED_CALL, usage=None if as_sent else Usage())
    if as_sent in (*FULL_CONTEXT, "stop_sequence") or response.state in ("incomplete", "interrupted"):
        return Reply(stop="cut_off", detail=wire.word(as_sent) or response.state)
    stop: Stop = "paused"
    if response.state != "suspended":  # an ending that pydantic-ai does not know comes as None
        stop, _ = wire.ending(reason or (as_sent and "unknown"), _FINISH_REASONS)
    if stop not in ("complete", "paused"):
        return Reply(stop=stop, detail=wire.word(as_sent) or reason)
    calls = tuple(wire.read_call(part.tool_name, part.args, part.tool_call_id) for part in response.tool_calls)
    if reason == "tool_call" and not calls:
        raise wire.Malformed("tool_call with no tool call")
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    raw = ModelMessagesTypeAdapter.dump_python([response], mode="json")
    return Reply(text=text, calls=calls, stop=stop, raw={_RAW: raw})
