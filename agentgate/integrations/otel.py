"""A run as OpenTelemetry spans, in the GenAI semantic conventions."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from agentgate import Progress
from agentgate.integrations.extras import needs_extra
from agentgate.models import Message, Model, Reply, Request
from agentgate.models.protocol import ModelLike, connected, name_of
from agentgate.models.vendors import resolve_model
from agentgate.text.secrets import mask_data

with needs_extra("otel"):
    from opentelemetry import context, trace

__all__ = ["Tracing", "with_content"]

_PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "openai-chat": "openai",
    "google": "gcp.gemini",
    "groq": "groq",
    "mistral": "mistral_ai",
    "deepseek": "deepseek",
    "bedrock": "aws.bedrock",
    "vertex": "gcp.vertex_ai",
    "azure": "azure.ai.openai",
}
_FINISH_REASONS = {"cut_off": "length", "refusal": "content_filter", "malformed": "error"}


@dataclass(frozen=True)
class _Open:
    span: trace.Span
    token: Any
    outer: "_Open | None"


# An activity starts and finishes in one task, so each task has its own stack and concurrent runs cannot cross.
_innermost: ContextVar[_Open | None] = ContextVar("agentgate_span", default=None)


class Tracing:
    """Give one to `Gate(on_progress=...)`. Its spans carry ids, names and counts, and no text of a draft or source."""

    def __init__(self, tracer_provider: trace.TracerProvider | None = None) -> None:
        self._tracer = trace.get_tracer("agentgate", tracer_provider=tracer_provider)

    def __call__(self, progress: Progress) -> None:
        if progress.stage == "started":
            name, attributes = _opening(progress)
            kind = trace.SpanKind.CLIENT if progress.activity == "model" else trace.SpanKind.INTERNAL
            span = self._tracer.start_span(name, kind=kind, attributes=attributes)
            _innermost.set(_Open(span, context.attach(trace.set_span_in_context(span)), _innermost.get()))
        elif (opened := _innermost.get()) is not None:
            _innermost.set(opened.outer)
            context.detach(opened.token)
            opened.span.set_attributes(_closing(progress))
            if progress.error:
                opened.span.set_status(trace.StatusCode.ERROR, progress.error)
            opened.span.end()


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _opening(progress: Progress) -> tuple[str, dict[str, Any]]:
    operation: str | None = None
    attributes: dict[str, Any] = {"agentgate.run.id": progress.run_id, "gen_ai.agent.name": progress.role}
    match progress.activity:
        case "run":
            operation, subject = "invoke_workflow", "agentgate"
            attributes["gen_ai.workflow.name"] = subject
        case "round":
            subject = "round"
        case "agent":
            operation, subject = "invoke_agent", progress.role or ""
        case "model":
            prefix, _, model = (progress.name or "").partition(":")
            operation, subject = "chat", model if prefix in _PROVIDERS else progress.name or ""
            attributes["gen_ai.provider.name"] = _PROVIDERS.get(prefix, "custom")
            attributes["gen_ai.request.model"] = subject or None
        case "tool":
            operation, subject = "execute_tool", progress.name or ""
            attributes |= {"gen_ai.tool.name": subject, "gen_ai.tool.type": "function"}
    attributes |= {"gen_ai.operation.name": operation, "agentgate.round": progress.round}
    return f"{operation or ''} {subject}".strip(), _known(attributes)


def _closing(progress: Progress) -> dict[str, Any]:
    attributes: dict[str, Any] = {"agentgate.run.status": progress.status, "error.type": progress.error}
    attributes |= {f"agentgate.claims.{verdict.lower()}": count for verdict, count in progress.counts.items()}
    if usage := progress.usage:
        attributes |= {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens or None,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens or None,
            "agentgate.cost.usd": usage.cost,
        }
    return _known(attributes)


def with_content(model: ModelLike) -> Model:
    """The same model, which also puts its prompts and replies on its spans: unverified drafts and source text too."""
    return _Recorded(resolve_model(model))


@dataclass(frozen=True)
class _Recorded:
    model: Model

    @property
    def name(self) -> str | None:
        return name_of(self.model)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Model]:
        async with connected(self.model) as live:
            yield _Recorded(live)

    async def respond(self, request: Request) -> Reply:
        _put("gen_ai.system_instructions", [{"type": "text", "content": request.system}])
        _put("gen_ai.input.messages", [{"role": each.role, "parts": list(_parts(each))} for each in request.messages])
        reply = await self.model.respond(request)
        if isinstance(reply, Reply):
            parts = list(_parts(Message(role="assistant", text=reply.text, calls=reply.calls)))
            reason = _FINISH_REASONS.get(reply.stop, "tool_call" if reply.calls else "stop")
            _put("gen_ai.output.messages", [{"role": "assistant", "parts": parts, "finish_reason": reason}])
        return reply


def _put(name: str, value: object) -> None:
    """Only on a span of `Tracing`: without one, the current span is the application's own."""
    if (opened := _innermost.get()) is not None and opened.span.is_recording():
        # A model's reply comes before the gate has masked it.
        opened.span.set_attribute(name, json.dumps(mask_data(value), default=str))


def _parts(message: Message) -> Iterator[dict[str, Any]]:
    if message.text:
        yield {"type": "text", "content": message.text}
    for call in message.calls:
        yield {"type": "tool_call", "id": call.id or None, "name": call.name, "arguments": call.arguments}
    for result in message.results:
        yield {"type": "tool_call_response", "id": result.call_id, "response": result.text}
