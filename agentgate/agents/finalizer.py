"""The agent that emits, and only what the machine has cleared."""

import asyncio
import inspect
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentgate.agents.prompt import system_prompt
from agentgate.blocking import sync_twin
from agentgate.core import machine
from agentgate.core.decisions import Decision
from agentgate.core.errors import GateBlocked, InputError, OutOfBounds, RunConflict, StepFailed, ToolError, UsageError
from agentgate.core.events import Decided, Delivery, Doubted, Emitted, Released, Resumed
from agentgate.core.footer import NOTHING_TO_EMIT, footer, is_empty, joined
from agentgate.core.records import digest
from agentgate.core.report import Report, next_action
from agentgate.core.result import Result
from agentgate.core.state import Phase
from agentgate.error_boundary import error_boundary
from agentgate.loop import Conversation, as_data
from agentgate.models.protocol import Model, ModelLike, ToolSpec
from agentgate.models.vendors import resolve_model
from agentgate.store.journal import Journal, now
from agentgate.tools.meter import Meter
from agentgate.tools.threads import call_either
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import Toolbox, allowed

_KEY = "idempotency_key"


class Finalizer:
    """Adds the footer and hands the sealed document to its `emit` tools: to each of them, or to those a model picks.

    An emit tool gets the document in its parameter `document`, or in its only required one. If it has a parameter
    `idempotency_key`, that is the same on every attempt of one run. A model sees neither.

    A tool that raises may have delivered, so it is called again only if a person says so. One that knows that
    nothing went out raises `ToolError`.
    """

    def __init__(
        self,
        model: ModelLike | None = None,
        *,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        instructions: str = "",
    ) -> None:
        given = allowed("finalizer", tools).values()
        self._step = Finalization(
            model=None if model is None else resolve_model(model),
            instructions=instructions,
            readers=[each for each in given if each.effect == "read"],
            emitters={
                each.name: _Emitter(each, has_model=model is not None) for each in given if each.effect == "emit"
            },
        )

    async def finalize(self, report: Report, decisions: Iterable[Decision] = ()) -> Result:
        """Emit the draft that `Verifier.check` passed. Raises `GateBlocked` for any other.

        `decisions` settle a delivery that an earlier call left in doubt.
        """
        journal = report._journal if isinstance(report, Report) else None  # noqa: SLF001
        if journal is None:
            raise GateBlocked("A Finalizer takes only the report that `check` gave in this process. Check the draft.")
        if journal.state.phase is Phase.FINALIZE:
            raise RunConflict("This draft is being finalized already.")
        async with journal.writing(hold=False):
            await self._finalize(journal, decisions)
        return Result(journal.stored)

    finalize_sync = sync_twin(finalize)

    async def _finalize(self, journal: Journal, decisions: Iterable[Decision]) -> None:
        state = journal.state
        if state.phase is Phase.NEEDS_HUMAN:
            if answers := tuple(decisions):
                journal.append(Decided(draft_hash=state.current.draft_hash, at=now(), decisions=answers))
        elif state.phase is Phase.PASSED:
            if is_empty(state.current.draft.text):
                raise InputError(NOTHING_TO_EMIT)
            journal.append(Released())
        elif state.interrupted is Phase.FINALIZE:
            journal.append(Resumed())
        elif state.phase is not Phase.EMITTED:
            raise GateBlocked(f"The draft has not passed. {next_action(state)}")
        if journal.state.phase is Phase.FINALIZE:
            meter = Meter(state.start.run_id, record=journal.append)
            async with error_boundary(journal, meter):
                await self._step.perform(journal, meter)


@dataclass(frozen=True)
class Finalization:
    """The FINALIZE step."""

    model: Model | None
    instructions: str
    readers: Sequence[Tool]
    emitters: Mapping[str, "_Emitter"]

    async def perform(self, journal: Journal, meter: Meter) -> None:
        with meter.span("agent", role="finalizer"):
            cleared = machine.cleared(journal.state)
            note = footer(cleared)
            if self.emitters and not journal.state.unknown_deliveries:
                await self._deliver(journal, meter, joined(cleared.draft.text, note))
            meter.flush()
            if journal.state.unknown_deliveries:
                journal.append(Doubted())
            else:
                journal.append(Emitted(draft_hash=cleared.draft_hash, at=now(), footer=note))

    async def _deliver(self, journal: Journal, meter: Meter, document: str) -> None:
        done = [name for name, status in journal.state.deliveries.items() if status == "done"]
        raised: dict[str, Exception] = {}
        due = [each.sealed(journal, document, raised) for name, each in self.emitters.items() if name not in done]
        toolbox = Toolbox("finalizer", [*self.readers, *due], meter)
        problem = None
        if self.model is None:
            for each in due:
                if not (await toolbox.call(each.name)).ok:
                    break
        elif due:

            def on_submit(arguments: dict[str, Any]) -> str | None:
                is_over = raised or _may_have_gone_out(journal)
                return None if is_over else "Nothing has been delivered. Call a delivery tool first."

            system = system_prompt("finalizer", self.instructions)
            schema = {"type": "object", "properties": {}}
            submit = ToolSpec(name="submit_delivery", description="Say that delivery is done.", parameters=schema)
            task = f"The task: {journal.state.start.task or 'none was given'}\nDelivered so far by: {done or 'no tool'}"
            conversation = Conversation(self.model, "finalizer", system, toolbox, meter, submit, on_submit)
            problem = await conversation.run(task, as_data("document", document))
        for name, error in raised.items():
            raise StepFailed("emit_failed", f"The emit tool {name} raised {error!r}. Resume to try it again.")
        if problem and not _may_have_gone_out(journal):
            raise StepFailed("not_delivered", "The finalizer's model called no emit tool. Resume, or try another.")


def _may_have_gone_out(journal: Journal) -> bool:
    """An attempt that failed before a resume is on record too, and delivered nothing."""
    return any(status != "failed" for status in journal.state.deliveries.values())


def _sent_nothing(error: BaseException) -> bool:
    """Whether the error proves that: the tool says so, or no connection was ever made.

    Each HTTP library has errors of its own, but all wrap the system's, as a cause or as an argument.
    """
    chain = [error]
    while inner := next((each for each in (error.__cause__, *error.args) if isinstance(each, BaseException)), None):
        if inner in chain:
            return False
        chain.append(error := inner)
    # One that arose while another was being handled may be a second attempt, after a first that got through.
    return isinstance(error, ToolError | ConnectionRefusedError | socket.gaierror) and error.__context__ is None


class _Emitter:
    def __init__(self, tool: Tool, *, has_model: bool) -> None:
        parameters = inspect.signature(tool.function).parameters
        required = [name for name, each in parameters.items() if each.default is each.empty and name != _KEY]
        if "document" not in parameters and len(required) != 1:
            raise UsageError(f"The emit tool {tool.name} needs a parameter named `document`, for the sealed text.")
        self._parameter = "document" if "document" in parameters else required[0]
        if not has_model and (unfilled := [name for name in required if name != self._parameter]):
            raise UsageError(
                f"Nothing can fill `{unfilled[0]}` of the emit tool {tool.name}. "
                "Give it a default, or give the Finalizer a model."
            )
        self._takes_key = _KEY in parameters
        self._tool = tool.hiding(self._parameter, _KEY)

    def sealed(self, journal: Journal, document: str, raised: dict[str, Exception]) -> Tool:
        """The tool, bound to this document, and able to run once."""
        name, state = self._tool.name, journal.state
        given = {self._parameter: document}
        if self._takes_key:
            given[_KEY] = digest(f"{state.start.run_id}\n{state.current.draft_hash}\n{name}")[:32]

        async def deliver(**arguments: Any) -> Any:
            if name in raised or journal.state.deliveries.get(name) in ("started", "done"):
                raise OutOfBounds(f"Refused: {name} has been called already, and runs only once.")
            # On record before it runs, so that a crash can never be mistaken for "not sent".
            journal.append(Delivery(tool=name, status="started"))
            try:
                await journal.flush()
            except asyncio.CancelledError:  # by the caller or a time limit, and certainly before anything went out
                raised[name] = TimeoutError("it was not called, since the store was too slow")
                journal.append(Delivery(tool=name, status="failed"))
                raise
            try:
                answer = await call_either(self._tool.function, **arguments, **given)
            except Exception as error:
                if _sent_nothing(error):  # or else it stays `started`, which a person must settle
                    raised[name] = error
                    journal.append(Delivery(tool=name, status="failed"))
                raise
            journal.append(Delivery(tool=name, status="done"))
            return "Delivered." if answer is None else str(answer)

        return replace(self._tool, function=deliver)
