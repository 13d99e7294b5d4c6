"""The agent that writes, and logs its claims."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agentgate.agents.brief import Brief
from agentgate.agents.corrector import edits
from agentgate.agents.prompt import system_prompt
from agentgate.core.errors import AgentgateError, StepFailed, UsageError
from agentgate.core.records import Correction, Draft
from agentgate.core.values import TypedDraft, is_value
from agentgate.loop import Conversation, as_data
from agentgate.models.protocol import Model, ModelLike, ToolSpec
from agentgate.models.vendors import resolve_model
from agentgate.sources.file_tools import tools_for
from agentgate.sources.library import checked_sources, open_library
from agentgate.sources.source import Source
from agentgate.text.spans import Pieces, with_edits
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter
from agentgate.tools.threads import call_either, run_blocking
from agentgate.tools.tool import Tool, compact_schema, explain
from agentgate.tools.toolbox import Toolbox, allowed
from agentgate.verify.evidence import scalars
from agentgate.verify.passages import SmallSources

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


@dataclass(frozen=True, kw_only=True)
class Writer(ABC):
    """A Drafter as a run uses it."""

    sources: tuple[Source, ...] = ()
    changes_files: bool = False
    needs_a_draft: bool = False
    output: Any = None
    """The type of its drafts, if that is known and they are typed."""

    @abstractmethod
    async def write(self, job: DraftJob) -> Draft | TypedDraft:
        """One draft, which nothing has verified."""

    def corrections(self, brief: Brief) -> tuple[Correction, ...]:
        """What its next draft will change, where code can say."""
        return ()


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
        if output := None if output in (str, Draft) else output:
            _Form.of(output)
        by_name = allowed("drafter", tools)
        changes_files = any(each.effect == "write" for each in by_name.values())
        self._writer: Writer = _ModelWriter(
            resolve_model(model),
            by_name,
            instructions,
            sources=checked_sources(sources),
            changes_files=changes_files,
            output=output,
        )

    @staticmethod
    def from_function(function: DraftFunction, *, output: Any = None) -> "Drafter":
        """Use an agent that you already have: `function(brief)`, sync or async, gives the draft.

        That is a string, a `Draft`, a pydantic model or a dataclass. For a dict or a list, name its type in `output`.
        """
        if not callable(function):
            raise UsageError(f"from_function takes a function of one brief, not {type(function).__name__}.")
        return _OtherDrafter(_FunctionWriter(function, changes_files=True, output=output))

    @staticmethod
    def corrector() -> "Drafter":
        """A Drafter with no model. It puts the source's value in place of each FAIL, and leaves suspicions alone."""
        return _OtherDrafter(_Corrector(needs_a_draft=True))

    async def draft(self, task: str, *, context: object = None) -> Any:
        """Write one `Draft` or value, which nothing has verified. Raises `StepFailed` if the model cannot finish."""
        draft = await self._writer.write(DraftJob(Brief(task=task, context=context), Meter()))
        return draft.instance if isinstance(draft, TypedDraft) else draft

    def draft_sync(self, task: str, *, context: object = None) -> Any:
        return run_blocking(self.draft(task, context=context))


class _OtherDrafter(Drafter):
    def __init__(self, writer: Writer) -> None:
        self._writer = writer


@dataclass(frozen=True)
class _ModelWriter(Writer):
    model: Model
    tools: dict[str, Tool]
    instructions: str

    async def write(self, job: DraftJob) -> Draft | TypedDraft:
        library = await open_library([*self.sources, *job.sources])
        toolbox = Toolbox(
            "drafter", [*tools_for(library), *(self.tools | allowed("drafter", job.tools)).values()], job.meter
        )
        is_answer, drafts = job.brief.history is not None, list[Draft | TypedDraft]()
        form = _Form.of(self.output) if self.output else _Form(_submit_draft(is_answer), Draft.model_validate)

        def on_submit(arguments: dict[str, Any]) -> str | None:
            try:
                drafts.append(form.read(arguments))
            except ValidationError as error:
                return f"The draft was refused: {explain(error)}"
            return what_is_wrong(drafts[-1])

        opening = [job.brief.prompt or "Write the document."]
        fetched = await library.prefetch([job.brief.task] * is_answer, job.meter.limits.tool_seconds)
        opening[:0] = [as_data("passages", each.text) for each in fetched]
        if self.output or is_answer:  # someone is waiting, so small sources cost no call
            small = await library.beside_the_loop(partial(library.derived, SmallSources))
            opening[:0] = [as_data("sources", small.passages.shown)] * bool(small.passages.shown)
        system = system_prompt(
            "extractor" if self.output else "answerer" if is_answer else "drafter", self.instructions
        )
        on_text = (lambda text: on_submit({"text": text})) if is_answer and not self.output else None
        conversation = Conversation(self.model, "drafter", system, toolbox, job.meter, form.tool, on_submit, on_text)
        try:
            problem = await conversation.run("\n\n".join(opening))
        finally:
            writes = [each for each in toolbox.receipts if not toolbox.only_reads(each.tool)]
            job.written.extend(one_line(text) for each in writes for text in scalars(each.arguments))
        if problem:
            raise StepFailed("no_draft", f"The drafter gave no usable draft. It was last told: {problem}")
        job.model_name = conversation.model_name
        return drafts[-1]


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
            raise UsageError(f"`output` must be a type with a JSON schema, such as a pydantic model: {error}") from None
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


@dataclass(frozen=True)
class _FunctionWriter(Writer):
    function: DraftFunction

    async def write(self, job: DraftJob) -> Draft | TypedDraft:
        try:
            answer = await call_either(self.function, job.brief)
        except AgentgateError:
            raise
        except Exception as error:
            raise StepFailed("drafter_raised", f"The drafter raised {error!r}. Fix it, then resume.") from error
        if isinstance(answer, TypedDraft):  # from a framework, which has validated it
            return answer
        if self.output:
            try:
                return TypedDraft.of(TypeAdapter(self.output).validate_python(answer), self.output)
            except ValidationError as error:
                raise StepFailed("no_draft", f"The drafter's value does not fit `output`: {explain(error)}") from None
        if is_value(answer):
            return TypedDraft.of(answer)
        if not isinstance(answer, str | Draft):
            advice = "Return a string, a Draft or a pydantic model, or name its type in `output`."
            raise StepFailed("no_draft", f"The drafter gave a {type(answer).__name__}. {advice}")
        draft = Draft(text=answer) if isinstance(answer, str) else answer
        if problem := what_is_wrong(draft):
            raise StepFailed("no_draft", problem)
        return draft


class _Corrector(Writer):
    async def write(self, job: DraftJob) -> Draft | TypedDraft:
        if (brief := job.brief).previous is None:
            raise UsageError(NEEDS_A_DRAFT)
        return Draft(text=with_edits(brief.previous, (edit for edit, _ in edits(brief))))

    def corrections(self, brief: Brief) -> tuple[Correction, ...]:
        text = brief.previous or ""
        return tuple(
            Correction(line=line, before=text[start:end], after=new) for (start, end, new), line in edits(brief)
        )


@cache
def _submit_draft(is_answer: bool) -> ToolSpec:
    if is_answer:  # each of its sentences is a claim, so a log would only cost time
        text_only = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        return ToolSpec(name="submit_draft", description="Hand in the whole answer.", parameters=text_only)
    description = "Hand in the whole document and the log of its claims."
    schema = {**compact_schema(Draft), "required": ["text", "claims"]}
    return ToolSpec(name="submit_draft", description=description, parameters=schema)


def what_is_wrong(draft: Draft | TypedDraft) -> str | None:
    if isinstance(draft, TypedDraft):
        return None
    if not draft.text.strip():
        return "The draft is empty."
    missing = Pieces(claim.quote for claim in draft.claims).missing_from(draft.text)
    stray = [
        number for number, claim in enumerate(draft.claims, 1) if not claim.quote.strip() or claim.quote in missing
    ]
    if stray:
        numbers = ", ".join(map(str, stray[:20]))
        return f"Each claim's `quote` must be copied exactly from `text`. These claims' quotes are not: {numbers}."
    return None
