"""The agent that writes, and logs its claims."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agentgate.agents.brief import Brief
from agentgate.agents.prompt import system_prompt
from agentgate.blocking import sync_twin
from agentgate.core.errors import AgentgateError, StepFailed, UsageError
from agentgate.core.receipts import scalars
from agentgate.core.records import Correction, Draft
from agentgate.core.values import TypedDraft, is_value
from agentgate.loop import Conversation, as_data
from agentgate.models.protocol import Model, ModelLike, ToolSpec
from agentgate.models.vendors import resolve_model
from agentgate.sources.file_tools import tools_for
from agentgate.sources.library import Library, checked_sources, open_library
from agentgate.sources.source import Source
from agentgate.text.spans import Pieces, with_edits
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter
from agentgate.tools.threads import call_either
from agentgate.tools.tool import Tool, compact_schema, explain
from agentgate.tools.toolbox import Toolbox, allowed

DraftFunction = Callable[[Brief], Any]

NEEDS_A_DRAFT = "The corrector has no model, so it cannot write. Give it a draft to correct."


@dataclass
class DraftJob:
    """One round's brief, with the run's own sources and tools."""

    brief: Brief
    meter: Meter
    sources: Sequence[Source] = ()
    tools: Sequence[Tool] = ()
    written: list[str] = field(default_factory=list)
    """What a model has passed to its writing tools, even if it then failed."""
    model_name: str | None = None
    """Of the model that wrote the draft, once one has."""
    corrections: tuple[Correction, ...] = ()
    """What the draft changed, where code can say."""


@dataclass(frozen=True)
class Writer:
    """A Drafter as a run uses it."""

    write: Callable[[DraftJob], Awaitable[Draft | TypedDraft]]
    sources: tuple[Source, ...] = ()
    changes_files: bool = False
    needs_a_draft: bool = False
    output: Any = None
    """The type of its drafts, if that is known and they are typed."""


class Drafter:
    """Writes a draft with a model, and revises it from what the Verifier found.

    It may have `read` and `write` tools. `sources` give it grep, read_file and glob; `instructions` extend its prompt.
    With `output`, such as a pydantic model, its draft is a value of that type.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        sources: Iterable[Source] = (),
        tools: Iterable[Tool | Callable[..., Any]] = (),
        instructions: str = "",
        output: Any = None,
    ) -> None:
        output = None if output in (str, Draft) else output
        form, by_name, sources = output and _Form.of(output), allowed("drafter", tools), checked_sources(sources)
        write = partial(_by_model, resolve_model(model), sources, by_name, instructions, form)
        changes_files = any(each.effect == "write" for each in by_name.values())
        self._writer = Writer(write, sources, changes_files, output=output)

    @staticmethod
    def from_function(function: DraftFunction, *, output: Any = None) -> "Drafter":
        """Use an agent that you already have: `function(brief)`, sync or async, gives the draft.

        That is a string, a `Draft`, a pydantic model or a dataclass. For a dict or a list, name its type in `output`.
        """
        if not callable(function):
            raise UsageError(f"from_function takes a function of one brief, not {type(function).__name__}.")
        output = None if output in (str, Draft) else output
        return _OtherDrafter(Writer(partial(_by_function, function, output), changes_files=True, output=output))

    @staticmethod
    def corrector() -> "Drafter":
        """A Drafter with no model. It puts the source's value in place of each FAIL, and leaves suspicions alone."""
        return _OtherDrafter(Writer(_by_correcting, needs_a_draft=True))

    async def draft(self, task: str, *, context: object = None) -> Any:
        """Write one `Draft` or value, which nothing has verified. Raises `StepFailed` if the model cannot finish."""
        draft = await self._writer.write(DraftJob(Brief(task=task, context=context), Meter()))
        return draft.instance if isinstance(draft, TypedDraft) else draft

    draft_sync = sync_twin(draft)


class _OtherDrafter(Drafter):
    def __init__(self, writer: Writer) -> None:
        self._writer = writer


class _Form(NamedTuple):
    """How a model hands in its draft."""

    tool: ToolSpec
    read: Callable[[dict[str, Any]], Draft | TypedDraft]

    @classmethod
    def of(cls, output: Any) -> "_Form":
        try:
            adapter = TypeAdapter(output)
            schema = adapter.json_schema()
        except (PydanticUserError, TypeError) as error:
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(f"`output` must be a type with a JSON schema, such as a pydantic model. {cause}") from None
        # A tool's parameters are an object, so a list goes inside one.
        is_wrapped = schema.get("type") != "object"
        if is_wrapped:
            shared = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
            schema = {"type": "object", "properties": {"value": schema}, "required": ["value"], **shared}

        def read(arguments: dict[str, Any]) -> TypedDraft:
            # Through JSON, where a date is a string even for a strict model.
            given = json.dumps(arguments.get("value") if is_wrapped else arguments, default=str)
            return TypedDraft.of(adapter.validate_json(given), output)

        return cls(ToolSpec(name="submit_draft", description="Hand in the whole value.", parameters=schema), read)


@cache
def _text_form(is_answer: bool) -> _Form:
    if is_answer:  # each of its sentences is a claim, so a log would only cost time
        description = "Hand in the whole answer."
        schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    else:
        description = "Hand in the whole document and the log of its claims."
        schema = {**compact_schema(Draft), "required": ["text", "claims"]}
    return _Form(ToolSpec(name="submit_draft", description=description, parameters=schema), Draft.model_validate)


async def _by_model(
    model: Model,
    sources: Sequence[Source],
    tools: dict[str, Tool],
    instructions: str,
    typed: _Form | None,
    job: DraftJob,
) -> Draft | TypedDraft:
    library = await open_library([*sources, *job.sources])
    toolbox = Toolbox("drafter", [*tools_for(library), *(tools | allowed("drafter", job.tools)).values()], job.meter)
    is_answer, drafts = job.brief.history is not None, list[Draft | TypedDraft]()
    form = typed or _text_form(is_answer)

    def on_submit(arguments: dict[str, Any]) -> str | None:
        try:
            drafts.append(draft := form.read(arguments))
        except ValidationError as error:
            return f"The draft was refused: {explain(error)}"
        return _what_is_wrong(draft) if isinstance(draft, Draft) else None

    opening = []
    if typed or is_answer:  # someone is waiting, so small sources cost no call
        small = await library.beside_the_loop(partial(_small_sources, library))
        opening += [as_data("sources", small)] if small else []
    fetched = await library.prefetch([job.brief.task] * is_answer, job.meter.limits.tool_seconds)
    opening += [*(as_data("passages", each.text) for each in fetched), job.brief.prompt or "Write the document."]
    system = system_prompt("extractor" if typed else "answerer" if is_answer else "drafter", instructions)
    on_text = (lambda text: on_submit({"text": text})) if is_answer and not typed else None
    conversation = Conversation(model, "drafter", system, toolbox, job.meter, form.tool, on_submit, on_text)
    try:
        problem = await conversation.run("\n\n".join(opening))
    finally:
        writes = [each for each in toolbox.receipts if not toolbox.only_reads(each.tool)]
        job.written.extend(one_line(text) for each in writes for text in scalars(each.arguments))
    if problem:
        raise StepFailed("no_draft", f"The drafter gave no usable draft. It was last told: {problem}")
    job.model_name = conversation.model_name
    return drafts[-1]


def _small_sources(library: Library) -> str:
    from agentgate.verify.passages import SmallSources

    return library.derived(SmallSources).passages.shown


async def _by_function(function: DraftFunction, output: Any, job: DraftJob) -> Draft | TypedDraft:
    try:
        answer = await call_either(function, job.brief)
    except AgentgateError:
        raise
    except Exception as error:
        raise StepFailed("drafter_raised", f"The drafter raised {error!r}. Fix it, then resume.") from error
    if isinstance(answer, TypedDraft):  # from a framework, which has validated it
        return answer
    if output:
        try:
            return TypedDraft.of(TypeAdapter(output).validate_python(answer), output)
        except ValidationError as error:
            raise StepFailed("no_draft", f"The drafter's value does not fit `output`: {explain(error)}") from None
    if is_value(answer):
        return TypedDraft.of(answer)
    if not isinstance(answer, str | Draft):
        advice = "Return a string, a Draft or a pydantic model, or name its type in `output`."
        raise StepFailed("no_draft", f"The drafter gave a {type(answer).__name__}. {advice}")
    draft = Draft(text=answer) if isinstance(answer, str) else answer
    if problem := _what_is_wrong(draft):
        raise StepFailed("no_draft", problem)
    return draft


async def _by_correcting(job: DraftJob) -> Draft:
    from agentgate.agents.corrector import edits

    if (text := job.brief.previous) is None:
        raise UsageError(NEEDS_A_DRAFT)
    made = list(edits(job.brief))
    job.corrections = tuple(Correction(line=line, before=text[at:end], after=new) for (at, end, new), line in made)
    return Draft(text=with_edits(text, (edit for edit, _ in made)))


def _what_is_wrong(draft: Draft) -> str | None:
    if not draft.text.strip():
        return "The draft is empty."
    missing = Pieces(claim.quote for claim in draft.claims).missing_from(draft.text)
    stray = [str(at) for at, each in enumerate(draft.claims, 1) if not each.quote.strip() or each.quote in missing]
    if stray:
        numbers = ", ".join(stray[:20])
        return f"Each claim's `quote` must be copied exactly from `text`. These claims' quotes are not: {numbers}."
    return None
