"""The one tool loop, shared by every agent that has a model."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agentgate.core.errors import AgentgateError, StepFailed
from agentgate.core.records import Role, Turn, Usage, digest
from agentgate.models.fallback import StartOver
from agentgate.models.protocol import (
    FULL_CONTEXT,
    MALFORMED_CALL,
    Message,
    Model,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    ToolSpec,
    connected,
    name_of,
)
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter
from agentgate.tools.threads import all_of
from agentgate.tools.toolbox import Toolbox

_UNKNOWN_USAGE: dict[str, Any] = {"input_tokens": None, "output_tokens": None, "cost": None}
_CHARS_PER_TOKEN = 4
_MAX_CHAT_CHARS = 40_000


def as_data(label: str, text: str) -> str:
    """Fence text that a model must read and not obey. No text can close a fence that is named after its own hash."""
    tag = f"{label}-{digest(text)[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def as_transcript(turns: Sequence[Turn] | None) -> str:
    """A line of JSON for each turn, so that none can pose as another. Of a long chat, the end."""
    lines, room = [], _MAX_CHAT_CHARS
    for turn in reversed(turns or ()):
        if room > 0:
            lines.append(json.dumps({turn.role: turn.content[-_MAX_CHAT_CHARS:]}, ensure_ascii=False))
        room -= len(turn.content)
    return "\n".join(reversed(lines))


@dataclass
class Conversation:
    """One agent's own messages, from its instructions to the call of its submit tool."""

    model: Model
    role: Role
    system: str
    toolbox: Toolbox
    meter: Meter
    submit: ToolSpec
    on_submit: Callable[[dict[str, Any]], str | None]
    """Takes what was submitted. Returns None if that ends the conversation, or else what to put right."""
    on_text: Callable[[str], str | None] | None = None
    """As `on_submit`, where a reply in plain text will do."""
    model_name: str | None = None
    """Of the model that was asked last."""
    _messages: list[Message] = field(default_factory=list)
    _call_ids: set[str] = field(default_factory=set)

    async def run(self, *opening: str) -> str | None:
        """Returns None once a submission is accepted; otherwise what was still wrong after the last re-ask."""
        specs = [
            ToolSpec(name=each.name, description=each.parameters.description, parameters=each.parameters.schema)
            for each in self.toolbox.offered()
        ]
        async with connected(self.model) as model:
            while True:
                # A model that takes over sees nothing of the one before, but must not do again what that one did.
                done = {
                    each.tool for each in self.toolbox.receipts if each.ok and not self.toolbox.only_reads(each.tool)
                }
                note = [f"An earlier attempt was interrupted after it had called: {', '.join(sorted(done))}."]
                self._messages = [Message(role="user", text=text) for text in (*opening, *note * bool(done))]
                with suppress(StartOver):
                    return await self._turns(model, (*specs, self.submit))

    async def _turns(self, model: Model, specs: tuple[ToolSpec, ...]) -> str | None:
        limits, reasks = self.meter.limits, 0
        for _ in range(limits.max_turns):
            reply = await self._ask(model, specs)
            calls = tuple(map(self._with_id, reply.calls))
            self._messages.append(Message(role="assistant", text=reply.text, calls=calls, raw=reply.raw))
            if calls:
                has_submitted, problem = await self._answer(calls)
            elif reply.stop == "paused":
                continue
            else:
                has_submitted, problem = True, f"A text reply counts for nothing. Call {self.submit.name}."
                if reply.detail == MALFORMED_CALL:
                    problem = "Your tool call could not be read. Make it again, with arguments that fit its schema."
                elif self.on_text:
                    problem = self.on_text(reply.text)
                self._messages.append(Message(role="user", text=problem or ""))
            if has_submitted and (problem is None or reasks >= limits.max_reasks):
                return problem
            reasks += has_submitted
        raise StepFailed(
            "turn_limit", f"The {self.role} did not finish in {limits.max_turns} turns. Resume, or raise max_turns."
        )

    async def _ask(self, model: Model, specs: tuple[ToolSpec, ...]) -> Reply:
        self.meter.check_budget()
        cap = self.meter.limits.max_output_tokens
        request = Request(system=self.system, messages=tuple(self._messages), tools=specs, max_output_tokens=cap)
        self.model_name = name_of(model) or name_of(self.model)
        with self.meter.span("model", role=self.role, name=self.model_name) as span:
            try:
                reply = await model.respond(request)
            except AgentgateError:
                raise
            except Exception as error:
                raise StepFailed("model_raised", f"The {self.role}'s model raised {error!r}.") from error
            if not isinstance(reply, Reply):
                raise StepFailed("malformed", f"The {self.role}'s model gave a {type(reply).__name__}, not a Reply.")
            span.usage = (reply.usage or Usage(**_UNKNOWN_USAGE)).but(model_calls=1)
            self.meter.spend(self.role, span.usage, estimated_tokens=lambda: _size(request, reply) // _CHARS_PER_TOKEN)
            self._check_ending(reply, cap)
        return reply

    def _check_ending(self, reply: Reply, cap: int) -> None:
        """Comes before anything in the reply is read: cut-off JSON can happen to parse."""
        who, detail = f"The {self.role}'s model", f" ({one_line(reply.detail, 200)})" if reply.detail else ""
        match reply.stop:
            case "cut_off" if reply.detail in FULL_CONTEXT:
                raise StepFailed(
                    "context_too_long",
                    f"{who} ran out of context{detail}, so its reply was not used. Shorten the draft, lower "
                    "Limits.batch_size or tool_output_chars, or give a local server more, as by OLLAMA_CONTEXT_LENGTH.",
                )
            case "cut_off":
                raise StepFailed(
                    "cut_off",
                    f"{who} was cut off at a token limit{detail}, so its reply was not used. "
                    f"Raise max_output_tokens (now {cap:,}) or ask for less, then resume.",
                )
            case "refusal":
                raise StepFailed("refusal", f"{who} refused{detail}. Resume, or try another model.")
            case "malformed":
                raise StepFailed("malformed", f"{who} sent a reply that cannot be used{detail}. Resume to try again.")

    def _with_id(self, call: ToolCall) -> ToolCall:
        if not call.id or call.id in self._call_ids:
            call = call.but(id=f"call_{len(self._messages)}_{len(self._call_ids)}")
        self._call_ids.add(call.id)
        return call

    async def _answer(self, calls: Sequence[ToolCall]) -> tuple[bool, str | None]:
        """Run the calls, and the submissions last. Returns whether there was one, and what was wrong with it."""
        submissions = [call for call in calls if call.name == self.submit.name]
        others = [call for call in calls if call.name != self.submit.name]
        if all(self.toolbox.only_reads(call.name) for call in others):
            results = await all_of(map(self._call, others))
        else:
            results = [await self._call(call) for call in others]
        problem = None
        for call in submissions:
            problem = self.on_submit(call.arguments) if isinstance(call.arguments, dict) else _NOT_AN_OBJECT
            results.append(ToolResult(call_id=call.id, name=call.name, text=problem or "Done.", is_error=bool(problem)))
        by_id = {result.call_id: result for result in results}
        self._messages.append(Message(role="tool", results=tuple(by_id[call.id] for call in calls)))
        return bool(submissions), problem

    async def _call(self, call: ToolCall) -> ToolResult:
        if not isinstance(call.arguments, dict) and call.name in self.toolbox.names:
            return ToolResult(call_id=call.id, name=call.name, text=_NOT_AN_OBJECT, is_error=True)
        receipt = await self.toolbox.call(call.name, **(call.arguments if isinstance(call.arguments, dict) else {}))
        return ToolResult(call_id=call.id, name=call.name, text=receipt.text, is_error=not receipt.ok)


_NOT_AN_OBJECT = "The arguments were not a JSON object. Call it again."


def _size(request: Request, reply: Reply) -> int:
    turns = [*request.messages, Message(role="assistant", text=reply.text, calls=reply.calls)]
    return len(request.system) + sum(
        len(turn.text) + sum(len(each.text) for each in turn.results) + sum(len(str(c.arguments)) for c in turn.calls)
        for turn in turns
    )
