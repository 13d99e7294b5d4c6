"""What the framework adapters share: an agent as a gate's Drafter, with one private conversation for each run."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentgate.agents.brief import Brief
from agentgate.agents.drafter import Drafter
from agentgate.core.decisions import Decision
from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.records import Draft
from agentgate.core.result import Result
from agentgate.gate import Gate
from agentgate.integrations.blocking import run_on_lasting_loop
from agentgate.load_draft import GivenDraft
from agentgate.run import RunContext
from agentgate.sources.source import Source
from agentgate.store.journal import Journal


def with_drafter(gate: Gate, drafter: Drafter | None) -> Gate:
    """The same gate with another Drafter. The caller's own is not changed."""
    if not isinstance(gate, Gate):
        raise UsageError(f"`gate` must be a Gate, not {type(gate).__name__}. The agent comes first, then the gate.")
    twin = copy.copy(gate)
    twin._crew = replace(gate._crew, drafter=drafter)
    return twin


def stored(gate: Gate, run_id: str) -> Result | None:
    """How a run stands in the gate's store, if it has one and the run is there."""
    try:
        return None if gate._store is None else Result(Journal.load(run_id, gate._store).state)
    except UsageError:
        return None


@dataclass(repr=False)
class AgentConversation:
    """One run's conversation with the agent. It holds unverified drafts, so it is never handed to the caller."""

    options: dict[str, Any]
    messages: Sequence[Any] | None = None
    """None until the agent has answered."""
    last_draft: str | None = None
    speaker: Any = None
    """The agent that answered last, where agents hand over to one another."""


class Gated(ABC):
    """Later rounds continue the agent's conversation, so it keeps its tool results and need not act twice."""

    def __init__(self, gate: Gate) -> None:
        self._gate = with_drafter(gate, Drafter.from_function(self._draft))

    async def run(
        self, prompt: str, *, sources: Iterable[Source] = (), run_id: str | None = None, **options: Any
    ) -> Result:
        """Run the agent until the gate emits its answer or stops it. `options` go to the framework in each round."""
        thread = self._thread(options)
        result = await self._gate.run(prompt, context=thread, sources=sources, run_id=run_id)
        if result.status == "emitted":
            await self._emitted(result, thread)
        return result

    def run_sync(
        self, prompt: str, *, sources: Iterable[Source] = (), run_id: str | None = None, **options: Any
    ) -> Result:
        return run_on_lasting_loop(self.run(prompt, sources=sources, run_id=run_id, **options))

    async def resume(
        self,
        run: Result | str,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        sources: Iterable[Source] = (),
        **options: Any,
    ) -> Result:
        """As `Gate.resume`. With a run id, give the `options` again: the agent starts afresh from its last draft."""
        own = run._run if isinstance(run, Result) and isinstance(run._run, RunContext) else None
        thread = own and own.context
        if isinstance(thread, AgentConversation):
            thread.options = self._thread({**thread.options, **options}).options
        else:
            thread = self._thread(options)
        before = Result((own or self._gate._belongings(run)).journal.state)
        result = await self._gate.resume(run, decisions, draft=draft, context=thread, sources=sources)
        if result.status == "emitted" and before.status != "emitted":
            await self._emitted(result, thread)
        return result

    def resume_sync(
        self,
        run: Result | str,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        sources: Iterable[Source] = (),
        **options: Any,
    ) -> Result:
        return run_on_lasting_loop(self.resume(run, decisions, draft=draft, sources=sources, **options))

    def _thread(self, options: Mapping[str, Any]) -> AgentConversation:
        self._check(options)
        return AgentConversation(dict(options))

    async def _draft(self, brief: Brief) -> str | Draft:
        thread: AgentConversation = brief.context
        has_draft = brief.previous is not None and brief.previous == thread.last_draft
        answer, messages = await self._ask(brief.feedback if has_draft else replace(brief, context=None).prompt, thread)
        if not isinstance(answer, str | Draft):
            raise StepFailed(
                "no_draft", f"The agent's output is a {type(answer).__name__}. Make its output type str or Draft."
            )
        thread.messages, thread.last_draft = messages, answer if isinstance(answer, str) else answer.text
        return answer

    @abstractmethod
    def _check(self, options: Mapping[str, Any]) -> None:
        """Refuse each option through which an unverified draft would get out."""

    @abstractmethod
    async def _ask(self, prompt: str, thread: AgentConversation) -> tuple[object, Sequence[Any]]:
        """The agent's output, and its whole conversation."""

    async def _emitted(self, result: Result, thread: AgentConversation) -> None:  # noqa: B027 (optional)
        """Called once, when the run is emitted."""
