"""One agent's tools: the allowlist, dispatch within limits, and the receipts."""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from agentgate.core.errors import OutOfBounds, StepFailed, StoreError, ToolError, UsageError
from agentgate.core.receipts import CUT_OFF, Excerpts, Receipt
from agentgate.core.records import Role
from agentgate.text.secrets import has_mask, mask_data, mask_secrets
from agentgate.text.words import widen
from agentgate.tools.meter import Meter
from agentgate.tools.threads import call_either
from agentgate.tools.tool import Effect, Tool, tool

EFFECTS: Mapping[Role, tuple[Effect, ...]] = {
    "drafter": ("read", "write"),
    "verifier": ("read",),
    "critic": ("read",),
    "finalizer": ("read", "emit"),
}
_WHITE_SPACE = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}
CALLER = object()
"""As a value in `Tool.given`, stands for the toolbox through which the call comes."""
TIME_LIMIT = object()
"""As a value in `Tool.given`, stands for the seconds that the call may take."""


def allowed(role: Role, tools: Iterable[Tool | Callable[..., Any]]) -> dict[str, Tool]:
    """The tools by name. Refuses any whose effect the role may not have."""
    by_name: dict[str, Tool] = {}
    for given in tools:
        each = given if isinstance(given, Tool) else tool(given)
        if each.effect not in EFFECTS[role]:
            raise UsageError(
                f"The {role} cannot have the tool {each.name}: its effect is {each.effect!r}, and a {role} takes only "
                f'{" and ".join(EFFECTS[role])} tools. If it only reads, declare it with @tool(effect="read").'
            )
        if each.name in by_name or each.name in ("submit_draft", "submit_verdicts"):
            raise UsageError(f"The {role} already has a tool named {each.name}. Rename one with @tool(name=...).")
        by_name[each.name] = each
    return by_name


def _as_text(result: object) -> str:
    """JSON, but for line breaks and tabs in strings, which stand as a reader sees them."""
    text = to_json(result, fallback=str).decode()
    return re.sub(r"\\.", lambda escape: _WHITE_SPACE.get(escape[0], escape[0]), text)


class Toolbox:
    """The tools of one conversation. Every call leaves a receipt, and only receipts can back a verdict."""

    def __init__(self, role: Role, tools: Iterable[Tool], meter: Meter) -> None:
        self._role: Role = role
        self._tools = allowed(role, tools)
        self._meter = meter
        self._receipts: list[Receipt] = []

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._tools)

    @property
    def receipts(self) -> tuple[Receipt, ...]:
        return tuple(self._receipts)

    def offered(self) -> tuple[Tool, ...]:
        """The tools to tell a model of."""
        return tuple(self._tools.values())

    def only_reads(self, name: str) -> bool:
        return name not in self._tools or self._tools[name].effect == "read"

    async def call(self, name: str, /, **arguments: Any) -> Receipt:
        """Call a tool. A refusal, a crash or a time-out comes back as a receipt that is not `ok`."""
        chosen = self._tools.get(name)
        if chosen is None:
            self._meter.refused(self._role, name, "not one of this agent's tools")
            refusal = f"Refused: {name[:64]} is not one of your tools. You have: {', '.join(self._tools) or 'none'}."
            return self._add_receipt(name, arguments, Excerpts(refusal), ok=False)
        with self._meter.span("tool", role=self._role, name=name) as span:
            try:
                result = await self._run(chosen, arguments)
            except ToolError as error:
                span.error = "tool_error"
                return self._add_receipt(name, arguments, Excerpts(f"Error: {error}"), ok=False)
            finally:
                self._meter.count_tool_call(self._role)
        return self._add_receipt(name, arguments, result, ok=True)

    async def _run(self, chosen: Tool, arguments: Mapping[str, Any]) -> str | Excerpts:
        keywords = chosen.parameters.validate(arguments)
        if chosen.effect == "write" and self._writes_a_mask(chosen, arguments):
            raise ToolError("Not done: █ masks a secret, which this would overwrite. Change only the text around it.")
        seconds = self._meter.limits.tool_seconds
        for name, value in chosen.given.items():
            keywords[name] = self if value is CALLER else seconds if value is TIME_LIMIT else value
        try:
            async with asyncio.timeout(seconds) as clock:
                result = await call_either(chosen.function, **keywords)
            return result if isinstance(result, str | Excerpts) else _as_text(result)
        except OutOfBounds as error:
            self._meter.refused(self._role, chosen.name, str(error))
            raise
        except (ToolError, StepFailed, StoreError):
            raise
        except Exception as error:
            reason = f"no answer within {seconds:g} s" if clock.expired() else f"{type(error).__name__}: {error}"
            self._meter.crashed(self._role, chosen.name, reason)
            raise ToolError(reason) from error

    def _writes_a_mask(self, chosen: Tool, arguments: Mapping[str, Any]) -> bool:
        """As an agent does that reads a file, edits it and writes it back whole."""
        written = [value for name, value in arguments.items() if name not in chosen.copied]
        return has_mask(str(written)) and any(has_mask(each.text) for each in self._receipts)

    def _add_receipt(self, name: str, arguments: Mapping[str, Any], result: str | Excerpts, *, ok: bool) -> Receipt:
        limit = self._meter.limits.tool_output_chars
        text, passages = (result, None) if isinstance(result, str) else (result.text, result.passages)
        text = mask_secrets(text)  # before the cut, which could leave half a key that no pattern matches
        if len(text) > limit:
            cut = widen(text[: limit + 2], limit, limit + 1)[0]  # half a token could pass for another one
            if passages is not None:
                passages = tuple(replace(each, end=min(each.end, cut)) for each in passages if each.start < cut)
            text = text[:cut] + CUT_OFF
        if not text.isascii():  # an unpaired surrogate, as in an undecodable file name, cannot be sent or stored
            text = text.encode("utf-8", "replace").decode()
        if name in self._tools and (copied := self._tools[name].copied):
            arguments = {key: value for key, value in arguments.items() if key not in copied}
        receipt = Receipt(f"r{len(self._receipts) + 1}", name, mask_data(arguments), text, ok, passages)
        self._receipts.append(receipt)
        return receipt
