"""A LangGraph agent behind a gate, with `interrupt` for the human step."""

import secrets
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, suppress
from typing import Any, NotRequired

from pydantic import ValidationError

from agentgate import Decision, DecisionRefused, Gate, InputError, Report, Result, StepFailed, UsageError
from agentgate.blocking import run_on_lasting_loop
from agentgate.calls import OUTPUT_TAKEN
from agentgate.core.records import digest
from agentgate.history import field
from agentgate.integrations.extras import needs_extra
from agentgate.integrations.gated import UNFINISHED, AgentConversation, Gated, cut_off, stored
from agentgate.tools.threads import in_thread
from agentgate.tools.tool import explain

with needs_extra("langgraph"):
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage, convert_to_messages
    from langchain_core.outputs import LLMResult
    from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
    from langchain_core.runnables.config import var_child_runnable_config
    from langgraph.graph import END, START, MessagesState, StateGraph
    from langgraph.graph.state import CompiledStateGraph
    from langgraph.pregel import Pregel
    from langgraph.runtime import Runtime, get_runtime
    from langgraph.types import Checkpointer, interrupt

__all__ = ["GatedAgent"]

_SOURCES = "agentgate_sources"
_RUNTIME = "__pregel_runtime"
_STOP_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_LABEL_CHARS = 20
_Update = dict[str, Any]


class _GraphState(MessagesState):
    agentgate: dict[str, Any]
    structured_response: NotRequired[Any]


class _Endings(BaseCallbackHandler):
    """Sees each model's own reply, since a node may pass its text on without its stop reason."""

    run_inline = True

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._is_last_cut_off = False

    def on_llm_end(self, response: LLMResult, **more: Any) -> None:
        for reply in (each[0] for each in response.generations if each):
            metadata = field(field(reply, "message"), "response_metadata") or {}
            self._is_last_cut_off = _is_unfinished({**(reply.generation_info or {}), **metadata})
            self._texts += [reply.text.strip()] * self._is_last_cut_off

    def cut_short(self, state: Mapping[str, Any]) -> bool:
        """Whether the agent's answer is such a reply. A router that is held to one token is not."""
        last = next((each for each in reversed(state.get("messages") or ()) if isinstance(each, AIMessage)), None)
        if last and _is_unfinished(last.response_metadata):
            return True
        if state.get("structured_response") is not None:  # LangChain completes JSON that was cut off
            return self._is_last_cut_off
        said = str(last.text).strip() if last else ""
        return any(text == said or (len(text) > _LABEL_CHARS and text in said) for text in self._texts)


def _is_unfinished(metadata: Mapping[str, Any]) -> bool:
    return any(str(metadata.get(name)).lower() in UNFINISHED for name in _STOP_REASONS)


class GatedAgent(Gated):
    """Runs `agent`, a compiled graph that takes and returns `messages`, as the Drafter of `gate`.

    The agent runs apart from the graph around it: none of its tokens, updates or checkpoints reach that graph.
    With `tool_results`, its tool calls and their results are a source too.
    """

    _HISTORY_OPTIONS = ("messages",)

    def __init__(self, agent: Runnable[Any, Any], gate: Gate, *, tool_results: bool = False) -> None:
        super().__init__(gate, tool_results)
        if not isinstance(agent, Runnable):
            raise UsageError(f"`agent` must be a compiled graph, not {type(agent).__name__}. Call its compile().")
        if getattr(agent, "checkpointer", None):
            raise UsageError("The agent's checkpointer would keep unverified drafts. Give it to GatedAgent.compile.")
        self._agent = agent
        self._unfinished: dict[str, Result] = {}  # for what a store does not hold: all of a run, or its tool results

    def compile(self, checkpointer: Checkpointer = None) -> CompiledStateGraph[Any, Any, Any, Any]:
        """A graph to run in the agent's place, alone or as a node. It adds one message: the emitted document."""
        builder = StateGraph(_GraphState, input_schema=MessagesState)
        # LangGraph runs an interrupted node again from its start, so the person's step is a node of its own.
        for name, step in (("gate", self._begin), ("review", self._review)):
            builder.add_node(name, _sync_or_async(name, step))
            builder.add_conditional_edges(name, _next_node, ["review", END])
        builder.add_edge(START, "gate")
        return builder.compile(checkpointer, name="agentgate")

    def report(self, run_id: str) -> Report:
        """For the reviewer: the blocked claims with their evidence, and the draft, marked unverified."""
        return self._known(run_id).report

    def _check(self, options: Mapping[str, Any]) -> None:
        if refused := [name for name in options if name not in ("messages", "config", "context")]:
            raise UsageError(f"A gated graph takes `messages`, `config` and `context`, not `{refused[0]}`.")
        if (options.get("config") or {}).get("callbacks"):
            raise UsageError("Callbacks would see drafts before they are verified. Use Gate(on_progress=...).")

    async def _ask(self, prompt: str, conversation: AgentConversation) -> tuple[object, Sequence[Any]]:
        options = dict(conversation.options)
        earlier = options.pop("messages", None) or conversation.history
        messages = [*(conversation.messages or earlier), *([HumanMessage(prompt)] if prompt else [])]
        options["config"] = {**(options.get("config") or {}), "callbacks": [endings := _Endings()]}
        if isinstance(self._agent, Pregel):
            state = await _last_state(self._agent, messages, options, conversation)
        else:
            state = await self._agent.ainvoke({"messages": messages}, **options)
            _note_calls(state, conversation)
        state = state if isinstance(state, Mapping) else {}
        if state.get("__interrupt__"):
            raise StepFailed("needs_approval", "The agent called interrupt(). Do that in a node outside the gate.")
        if endings.cut_short(state):
            raise cut_off()
        if (value := state.get("structured_response")) is not None:  # a tool message may then be the last
            _forget_call_of(type(value).__name__, conversation)
            return value, state.get("messages") or messages
        last = state["messages"][-1] if state.get("messages") else None
        if not isinstance(last, AIMessage) or last.tool_calls or any(last is each for each in messages):
            raise StepFailed("no_draft", "The agent must return `messages` that end with a new AIMessage: its answer.")
        return str(last.text), state["messages"]

    def _as_own(self, message: Any) -> Any:
        with suppress(ValueError, NotImplementedError, KeyError):
            return convert_to_messages([message])[0].model_copy()  # a graph gives ids to the messages that it gets

    async def _kept_history(self, prompt: str, conversation: AgentConversation) -> Sequence[Any]:
        return convert_to_messages(conversation.options.get("messages") or ())

    @contextmanager
    def _apart(self) -> Iterator[None]:
        """What LangChain runs in here, for either agent, inherits no stream, callback or checkpointer."""
        token = var_child_runnable_config.set(None)
        try:
            yield
        finally:
            var_child_runnable_config.reset(token)

    async def _begin(self, state: _GraphState, config: RunnableConfig) -> _Update:
        prompt, arguments = _arguments(state, config)
        *earlier, run_id = _run_ids(state, config)
        cut_short = (each for each in map(self._find, reversed(earlier)) if each and each.status == "error")
        known = await in_thread(lambda: self._find(run_id) or next(cut_short, None))
        if known is None:
            return self._update(await self.run(prompt, run_id=run_id, **arguments))
        return self._update(await self._finish(known, arguments))

    async def _review(self, state: _GraphState, config: RunnableConfig) -> _Update:
        shown = state["agentgate"]
        answer = interrupt(shown)
        _, arguments = _arguments(state, config)
        result = await in_thread(lambda: self._known(shown["run_id"]))
        if result.status != "needs_human":  # settled elsewhere, or this node failed after it took the answer
            return self._update(await self._finish(result, arguments))
        try:
            decisions, draft = _read(answer)
            tied = [each.but(draft_hash=each.draft_hash or shown["draft_hash"]) for each in decisions]
            # As given too, since the answer may be to an earlier interrupt than this one.
            opened = await in_thread(lambda: self._gate.open(result))
            for given in (tied, decisions) if decisions else ():
                opened.check_decisions(given)
            result = await self.resume(self._handle(result), tied, draft=draft, **arguments)
        except (DecisionRefused, InputError) as refusal:
            # Were it raised, the checkpoint would keep this answer and give it again on every retry.
            return self._update(result, refused=str(refusal))
        return self._update(result)

    async def _finish(self, result: Result, arguments: Mapping[str, Any]) -> Result:
        is_cut_short = result.status in ("error", "running")
        return await self.resume(self._handle(result), **arguments) if is_cut_short else result

    def _handle(self, result: Result) -> Result | str:
        if self._gate.store is None:
            return result
        kept = self._unfinished.get(result.run_id)
        return kept if kept and kept.draft_hash == result.draft_hash else result.run_id

    def _find(self, run_id: str) -> Result | None:
        return self._unfinished.get(run_id) if self._gate.store is None else stored(self._gate, run_id)

    def _known(self, run_id: str) -> Result:
        if (result := self._find(run_id)) is None:
            raise UsageError(f"Run {run_id} is not known here. To outlive its process or its end, it needs a store.")
        return result

    def _update(self, result: Result, **more: str) -> _Update:
        if result.status in ("emitted", "rejected"):
            self._unfinished.pop(result.run_id, None)
        elif self._gate.store is None or self._tool_results:
            self._unfinished[result.run_id] = result
        report = result.report
        if report.error and result.status == "error":  # its message may quote the agent
            raise StepFailed(
                report.error.code,
                f"Run {result.run_id} could not finish ({report.error.code}). "
                f'GatedAgent.report("{result.run_id}").error says why. To resume it, invoke the graph with None.',
            )
        messages = [AIMessage(result.text, id=f"agentgate-{result.run_id}")] if result.status == "emitted" else []
        value = {"structured_response": result.value} if messages and result.state.current.choices is not None else {}
        return {"messages": messages, "agentgate": {**_standing(report), **more}, **value}


async def _last_state(
    agent: Pregel[Any, Any, Any, Any], messages: list[Any], options: Mapping[str, Any], conversation: AgentConversation
) -> Any:
    write, state, replies = conversation.write, None, list[str | None]()
    modes: Any = ["values", "messages"] if write else ["values"]
    events: Any = agent.astream({"messages": messages}, stream_mode=modes, subgraphs=True, **options)
    async with aclosing(events):
        async for namespace, mode, event in events:
            if mode == "values":
                state = state if namespace else event
                _note_calls(event, conversation)
            elif write and isinstance(chunk := event[0], AIMessageChunk) and not event[1].get("lc_tool_call_id"):
                if chunk.id not in replies:
                    replies.append(chunk.id)
                    write(None)
                if chunk.id == replies[-1]:  # models that write at once must not be mixed
                    write(str(chunk.text))
    return state


def _note_calls(state: object, conversation: AgentConversation) -> None:
    messages = field(state, "messages") if conversation.results else None
    for each in messages if isinstance(messages, list) else ():
        conversation.note(field(each, "id") or id(each), each)


def _forget_call_of(output_tool: str, conversation: AgentConversation) -> None:
    """LangChain may take a typed answer as a call of a tool with the type's name. That call is what the agent said."""
    noted = conversation.results.messages if conversation.results else {}
    calls = (call for each in noted.values() if isinstance(each, AIMessage) for call in each.tool_calls)
    ids = {call["id"] for call in calls if call["name"] == output_tool}
    for key, each in noted.items():
        if isinstance(each, ToolMessage) and each.tool_call_id in ids:
            noted[key] = each.model_copy(update={"content": OUTPUT_TAKEN[-1]})


def _run_ids(state: _GraphState, config: RunnableConfig) -> list[str]:
    """The id of this step's run, after those of its earlier tries: a retry must find its FAILs, not begin anew.

    A namespace is `node:task|node:task`. When the outer node is tried again, or calls this graph again, the inner
    task changes and a count comes between the two.
    """
    settings = config.get("configurable", {})
    namespace = settings.get("checkpoint_ns") or secrets.token_hex()
    outer, tries = namespace.split("|")[:-1], 0
    if outer and outer[-1].isdecimal():
        tries = int(outer.pop())
    place = outer if outer and ":" in outer[-1] else namespace
    asked = digest(repr((settings.get("thread_id"), place, [message.content for message in state["messages"]])))
    return [digest(f"{asked} {number}")[:12] for number in range(tries + 1)]


def _standing(report: Report) -> dict[str, Any]:
    """Ids and counts only: state and interrupts go to whoever streams the graph."""
    return {
        "run_id": report.run_id,
        "status": report.status,
        "next_action": report.next_action,
        "draft_hash": report.draft and report.draft.id,
        "blocking": [
            *(claim.id for claim in report.claims if claim.blocks),
            *(check.name for check in report.checks if check.blocks),
        ],
    }


def _next_node(state: _GraphState) -> str:
    return "review" if state["agentgate"]["status"] == "needs_human" else END


def _sync_or_async(
    name: str, step: Callable[[_GraphState, RunnableConfig], Coroutine[Any, Any, _Update]]
) -> Runnable[Any, Any]:
    def blocking(state: _GraphState, config: RunnableConfig) -> _Update:
        return run_on_lasting_loop(step(state, config))

    return RunnableLambda(blocking, step, name=name)


def _arguments(state: _GraphState, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
    """The prompt, and what `run` and `resume` need: the user's own settings, without LangGraph's plumbing."""
    messages, prompt = list(state["messages"]), ""
    if messages and isinstance(messages[-1], HumanMessage) and isinstance(messages[-1].content, str):
        prompt = str(messages.pop().content)
    settings = config.get("configurable", {})
    own = {name: value for name, value in settings.items() if not name.startswith(("__", "checkpoint"))}
    outer = get_runtime()
    own[_RUNTIME] = Runtime(context=outer.context, store=outer.store)
    inner = {"configurable": own, "recursion_limit": config.get("recursion_limit")}
    return prompt, {"sources": own.pop(_SOURCES, ()), "messages": messages, "config": inner}


def _read(answer: object) -> tuple[list[Decision], str | None]:
    """A resume value as decisions, or as a person's new draft."""
    if isinstance(answer, Mapping) and set(answer) == {"draft"} and isinstance(answer["draft"], str):
        return [], answer["draft"]
    try:
        decisions = [Decision.model_validate(each) for each in (answer if isinstance(answer, list) else [answer])]
    except ValidationError as error:
        example = '[{"action": "delete", "target": "c1", "by": "NAME"}]'
        raise DecisionRefused(f"Resume with decisions, such as {example} ({explain(error)}).") from None
    return decisions, None
