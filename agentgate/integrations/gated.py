"""What the framework adapters share: an agent as a gate's Drafter, with one private conversation for each run."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, aclosing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

from agentgate import (
    Answer,
    Brief,
    Decision,
    Draft,
    Drafter,
    Gate,
    GivenDraft,
    Result,
    Source,
    StepFailed,
    Stream,
    Tool,
    ToolHistory,
    UsageError,
)
from agentgate.blocking import run_on_lasting_loop, sync_twin
from agentgate.chat import FALLBACK, StreamOutcome
from agentgate.core.records import Turn
from agentgate.core.values import TypedDraft
from agentgate.history import messages_of, turns_of
from agentgate.integrations.streaming import Write, each_paragraph_once
from agentgate.sources import Listing
from agentgate.tools.threads import in_thread

_Tools = Iterable[Tool | Callable[..., Any]]

UNFINISHED = (
    *("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded", "incomplete"),
    *("content_filter", "content_filtered", "refusal", "safety", "recitation", "error"),
)
"""The stop reasons with which the frameworks' vendors mark a reply that did not end by itself."""


def cut_off() -> StepFailed:
    return StepFailed(
        "cut_off", "The agent's answer was cut off, at its token limit or by a filter. Raise that limit, then resume."
    )


def stored(gate: Gate, run_id: str) -> Result | None:
    """How a run stands in the gate's store, if it has one and the run is there."""
    try:
        return None if gate.store is None else gate.open(run_id).result
    except UsageError:
        return None


class ToolResults(Source):
    """A `ToolHistory` that grows while the agent works, and keeps what the agent trims from its own messages."""

    name = "tool_history"

    def __init__(self) -> None:
        self.messages: dict[Hashable, Any] = {}
        """By a key of the adapter's choice, so that each is taken once."""
        self.is_complete = True
        self._listed = ToolHistory([])

    def listing(self) -> Listing:
        self._listed = ToolHistory(list(self.messages.values()), complete=self.is_complete)
        return self._listed.listing()

    def read(self, path: str) -> str:
        return self._listed.read(path)

    def why_not_enough(self, path: str, lines: Collection[int]) -> str | None:
        return self._listed.why_not_enough(path, lines)


@dataclass(repr=False)
class AgentConversation:
    """One run's conversation with the agent. It holds unverified drafts, so it is never handed to the caller."""

    options: dict[str, Any]
    results: ToolResults | None
    history: list[Any] = field(default_factory=list)
    """The chat before this run, in the framework's shape."""
    messages: Sequence[Any] | None = None
    """None until the agent has answered."""
    last_draft: str | None = None
    speaker: Any = None
    """The agent that answered last, where agents hand over to one another."""
    write: Write | None = None
    """Set while the agent streams."""

    def note(self, key: Hashable, message: object) -> None:
        """A message that may hold a tool call or its result."""
        if self.results:
            self.results.messages.setdefault(key, message)

    def with_results(self, sources: Iterable[Source]) -> Iterable[Source]:
        return [*sources, *filter(None, [self.results])] if isinstance(sources, Iterable) else sources


class Gated(ABC):
    """Later rounds continue the agent's conversation, so it keeps its tool results and need not act twice."""

    _HISTORY_OPTIONS: ClassVar[tuple[str, ...]]
    """The framework's own ways to give a chat's earlier messages."""

    def __init__(self, gate: Gate, tool_results: bool) -> None:
        if not isinstance(gate, Gate):
            raise UsageError(f"`gate` must be a Gate, not {type(gate).__name__}. The agent comes first, then the gate.")
        self._gate = gate.replace(drafter=Drafter.from_function(self._draft))
        self._tool_results = tool_results

    async def run(
        self,
        prompt: str,
        *,
        sources: Iterable[Source] = (),
        tools: _Tools = (),
        run_id: str | None = None,
        **options: Any,
    ) -> Result:
        """Run the agent until the gate emits its answer or stops it. `options` go to the framework in each round."""
        conversation = self._conversation(options)
        gate, sources = self._gate_for(conversation), conversation.with_results(sources)
        with self._apart():
            result = await gate.run(prompt, context=conversation, sources=sources, tools=tools, run_id=run_id)
        if result.status == "emitted":
            await self._emitted(result.task, result.body, conversation)
        return result

    run_sync = sync_twin(run, run_on_lasting_loop)

    async def resume(
        self,
        run: Result | str,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        sources: Iterable[Source] = (),
        tools: _Tools = (),
        **options: Any,
    ) -> Result:
        """As `Gate.resume`. With a run id, give the `options` again: the agent starts afresh from its last draft."""
        opened = await in_thread(lambda: self._gate.open(run))
        conversation, before = opened.context, opened.result
        if isinstance(conversation, AgentConversation):
            conversation.options = self._conversation({**conversation.options, **options}).options
            sources = conversation.with_results(sources) if sources else ()  # with none, the run keeps its own
            now = await in_thread(opened.refresh)
            has_missed_calls = now.state is not before.state  # another process has worked on it
        else:
            chat = (before.state.start.chat or ())[:-1]
            conversation = self._conversation(options, None if self._has_own_history(options) else chat)
            sources, has_missed_calls = conversation.with_results(sources), True
        if conversation.results and has_missed_calls:
            conversation.results.is_complete = False
        with self._apart():
            result = await self._gate_for(conversation).resume(
                run, decisions, draft=draft, context=conversation, sources=sources, tools=tools
            )
        if result.status == "emitted" and before.status != "emitted":
            await self._emitted(result.task, result.body, conversation)
        return result

    resume_sync = sync_twin(resume, run_on_lasting_loop)

    async def answer(
        self,
        question: str,
        *,
        history: Iterable[Any] | None = None,
        sources: Iterable[Source] = (),
        tools: _Tools = (),
        fallback: str = FALLBACK,
        **options: Any,
    ) -> Answer:
        """As `Gate.answer`. The agent gets `history` as messages, and the Verifier gets `sources` and `tools`."""
        conversation = self._conversation(options, history)
        chat = await self._kept_history(question, conversation) or conversation.history
        sources = conversation.with_results(sources)
        with self._apart():
            answer = await self._gate_for(conversation).answer(
                question, history=chat, sources=sources, tools=tools, context=conversation, fallback=fallback
            )
        if answer.verified:
            await self._emitted(answer.result.task, answer.text, conversation)
        return answer

    answer_sync = sync_twin(answer, run_on_lasting_loop)

    def stream(
        self,
        question: str,
        *,
        history: Iterable[Any] | None = None,
        sources: Iterable[Source] = (),
        tools: _Tools = (),
        fallback: str = FALLBACK,
        **options: Any,
    ) -> Stream:
        """As `Gate.stream`, of what the agent writes. A paragraph that it writes again is not shown again."""
        conversation = self._conversation(options, history)
        if self._typed_output(conversation):
            raise UsageError("A stream is text, and this agent's output is typed. Use `run` or `answer`.")
        sources, tools = conversation.with_results(sources), list(tools)

        async def ask(write: Write) -> str:
            conversation.write = write
            if isinstance(draft := await self._next_draft(question, conversation), TypedDraft):
                raise StepFailed("no_draft", "A stream is text, and the agent gave a typed value. Use `answer`.")
            return draft if isinstance(draft, str) else draft.text

        def start(chat: Sequence[Any]) -> Stream:
            chunks = each_paragraph_once(ask, self._gate.limits.max_draft_chars)
            return self._gate.stream(
                chunks, question=question, history=chat, sources=sources, tools=tools, fallback=fallback
            )

        async def pieces(stream: Stream, outcome: StreamOutcome) -> AsyncGenerator[str, None]:
            if chat := await self._kept_history(question, conversation):
                stream = start(chat)
            shown = ""
            async with aclosing(stream):
                while True:
                    with self._apart():
                        piece = await anext(stream, None)
                    outcome.reports, outcome.verified, outcome.error = stream.reports, stream.verified, stream.error
                    if piece is None:
                        break
                    shown += piece
                    yield piece
            if stream.verified:
                await self._emitted(self._gate.mask(question), shown, conversation)

        return Stream(partial(pieces, start(conversation.history)))  # so that a mistake in the call raises here

    def _conversation(self, options: Mapping[str, Any], history: Iterable[Any] | None = None) -> AgentConversation:
        """Of a message in another shape than the framework's, the agent gets only the words. Its calls still count."""
        self._check(options)
        if history is not None and (name := self._has_own_history(options)):
            raise UsageError(f"`history` and `{name}` both give the chat so far. Pass one of them.")
        conversation = AgentConversation(dict(options), ToolResults() if self._tool_results else None)
        for at, (_, message) in enumerate(messages_of(() if history is None else history, "`history`")):
            if (own := self._as_own(message)) is not None:
                conversation.history.append(own)
            else:
                conversation.note(("history", at), message)
                conversation.history += map(self._of_turn, turns_of([message]))
        return conversation

    def _has_own_history(self, options: Mapping[str, Any]) -> str | None:
        return next((name for name in self._HISTORY_OPTIONS if options.get(name) is not None), None)

    def _typed_output(self, conversation: AgentConversation) -> Any:
        kind = self._output_type(conversation.options)
        return None if kind in (str, Draft) else kind

    def _gate_for(self, conversation: AgentConversation) -> Gate:
        changes: dict[str, Any] = {}
        if kind := self._typed_output(conversation):  # so that a value can be rebuilt after an edit, or from the store
            changes["drafter"] = Drafter.from_function(self._draft, output=kind)
        if conversation.results and not conversation.results.is_complete:
            changes["max_unverifiable"] = 0  # what a lost call would refute is now merely UNVERIFIABLE
        return self._gate.replace(**changes) if changes else self._gate

    async def _draft(self, brief: Brief) -> str | Draft | TypedDraft:
        conversation: AgentConversation = brief.context
        if brief.previous is not None and brief.previous == conversation.last_draft:
            return await self._next_draft(brief.feedback, conversation)
        # The agent has the chat as messages already.
        alone = replace(brief, context=None, history=None if brief.history is None else ())
        return await self._next_draft(alone.prompt, conversation)

    async def _next_draft(self, prompt: str, conversation: AgentConversation) -> str | Draft | TypedDraft:
        try:
            output, messages = await self._ask(prompt, conversation)
        except BaseException:
            if conversation.results:  # it may have acted before it failed
                conversation.results.is_complete = False
            raise
        if output is None:
            raise StepFailed("no_draft", "The agent's output is None. Make it end with an answer.")
        kind = self._typed_output(conversation)
        draft = output if isinstance(output, str | Draft) and not kind else TypedDraft.of(output, kind)
        conversation.messages, conversation.last_draft = messages, draft if isinstance(draft, str) else draft.text
        return draft

    @abstractmethod
    def _check(self, options: Mapping[str, Any]) -> None:
        """Refuse each option through which an unverified draft would get out."""

    @abstractmethod
    async def _ask(self, prompt: str, conversation: AgentConversation) -> tuple[object, Sequence[Any]]:
        """The agent's output, and its whole conversation."""

    @abstractmethod
    def _as_own(self, message: Any) -> Any:
        """The message as the framework takes it, or None if it has another shape."""

    @abstractmethod
    async def _kept_history(self, prompt: str, conversation: AgentConversation) -> Sequence[Any]:
        """For the Verifier: the chat that one of `_HISTORY_OPTIONS` gives."""

    def _of_turn(self, turn: Turn) -> Any:
        return self._as_own(turn.model_dump())

    def _output_type(self, options: Mapping[str, Any]) -> Any:
        """None unless the agent is bound to one type."""
        return None

    def _apart(self) -> AbstractContextManager[object]:
        """Inside it, the framework shows the caller nothing."""
        return nullcontext()

    async def _emitted(self, prompt: str, text: str, conversation: AgentConversation) -> None:  # noqa: B027 (optional)
        """Called once, when all of the answer is verified."""
