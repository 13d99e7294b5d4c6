"""What the framework adapters share: an agent as a gate's Drafter, with one private conversation for each run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentgate import Brief, Decision, Draft, Drafter, Gate, GivenDraft, Result, StepFailed, UsageError
from agentgate.integrations.blocking import run_on_lasting_loop
from agentgate.sources.source import Source
from agentgate.tools.threads import in_thread


def stored(gate: Gate, run_id: str) -> Result | None:
    """How a run stands in the gate's store, if it has one and the run is there."""
    try:
        return None if gate.store is None else gate.open(run_id).result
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
        if not isinstance(gate, Gate):
            raise UsageError(f"`gate` must be a Gate, not {type(gate).__name__}. The agent comes first, then the gate.")
        self._gate = gate.replace(drafter=Drafter.from_function(self._draft))

    async def run(
        self, prompt: str, *, sources: Iterable[Source] = (), run_id: str | None = None, **options: Any
    ) -> Result:
        """Run the agent until the gate emits its answer or stops it. `options` go to the framework in each round."""
        conversation = self._conversation(options)
        result = await self._gate.run(prompt, context=conversation, sources=sources, run_id=run_id)
        if result.status == "emitted":
            await self._emitted(result, conversation)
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
        opened = await in_thread(lambda: self._gate.open(run))
        conversation, before = opened.context, opened.result
        if isinstance(conversation, AgentConversation):
            conversation.options = self._conversation({**conversation.options, **options}).options
        else:
            conversation = self._conversation(options)
        result = await self._gate.resume(run, decisions, draft=draft, context=conversation, sources=sources)
        if result.status == "emitted" and before.status != "emitted":
            await self._emitted(result, conversation)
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

    def _conversation(self, options: Mapping[str, Any]) -> AgentConversation:
        self._check(options)
        return AgentConversation(dict(options))

    async def _draft(self, brief: Brief) -> str | Draft:
        conversation: AgentConversation = brief.context
        has_draft = brief.previous is not None and brief.previous == conversation.last_draft
        answer, messages = await self._ask(
            brief.feedback if has_draft else replace(brief, context=None).prompt, conversation
        )
        if not isinstance(answer, str | Draft):
            raise StepFailed(
                "no_draft", f"The agent's output is a {type(answer).__name__}. Make its output type str or Draft."
            )
        conversation.messages, conversation.last_draft = messages, answer if isinstance(answer, str) else answer.text
        return answer

    @abstractmethod
    def _check(self, options: Mapping[str, Any]) -> None:
        """Refuse each option through which an unverified draft would get out."""

    @abstractmethod
    async def _ask(self, prompt: str, conversation: AgentConversation) -> tuple[object, Sequence[Any]]:
        """The agent's output, and its whole conversation."""

    async def _emitted(self, result: Result, conversation: AgentConversation) -> None:  # noqa: B027 (optional)
        """Called once, when the run is emitted."""
