"""The agent that writes, and logs its claims."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import ValidationError

from agentgate.agents.brief import Brief
from agentgate.agents.corrector import edits
from agentgate.agents.prompt import system_prompt
from agentgate.core.errors import AgentgateError, StepFailed, UsageError
from agentgate.core.records import Correction, Draft
from agentgate.loop import Conversation
from agentgate.models.protocol import Model, ToolSpec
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

DraftFunction = Callable[[Brief], str | Draft | Awaitable[str | Draft]]


NEEDS_A_DRAFT = "The corrector has no model, so it cannot write. Give it a draft to correct."


@dataclass(frozen=True, kw_only=True)
class Writer(ABC):
    """A Drafter as a run uses it."""

    sources: tuple[Source, ...] = ()
    changes_files: bool = False
    needs_a_draft: bool = False

    @abstractmethod
    async def write(self, brief: Brief, sources: Sequence[Source], meter: Meter, written: list[str]) -> Draft:
        """Adds to `written` what a model passed to its writing tools, even if it then fails."""

    def corrections(self, brief: Brief) -> tuple[Correction, ...]:
        """What its next draft will change, where code can say."""
        return ()


class Drafter:
    """Writes a draft with a model, and revises it from what the Verifier found.

    It may have `read` and `write` tools. `sources` give it grep, read_file and glob; `instructions` extend its prompt.
    """

    def __init__(
        self,
        model: str | Model,
        *,
        sources: Iterable[Source] = (),
        tools: Iterable[Tool | Callable[..., Any]] = (),
        instructions: str = "",
    ) -> None:
        by_name = allowed("drafter", tools)
        changes_files = any(each.effect == "write" for each in by_name.values())
        self._writer: Writer = _ModelWriter(
            resolve_model(model), by_name, instructions, sources=checked_sources(sources), changes_files=changes_files
        )

    @staticmethod
    def from_function(function: DraftFunction) -> "Drafter":
        """Use an agent that you already have: `function(brief)`, sync or async, gives a string or a `Draft`."""
        if not callable(function):
            raise UsageError(f"from_function takes a function of one brief, not {type(function).__name__}.")
        return _OtherDrafter(_FunctionWriter(function, changes_files=True))  # nothing is known of it

    @staticmethod
    def corrector() -> "Drafter":
        """A Drafter with no model. It puts the source's value in place of each FAIL, and leaves suspicions alone."""
        return _OtherDrafter(_Corrector(needs_a_draft=True))

    async def draft(self, task: str, *, context: object = None) -> Draft:
        """Write one draft, which nothing has verified. Raises `StepFailed` if the model cannot finish."""
        return await self._writer.write(Brief(task=task, context=context), (), Meter(), [])

    def draft_sync(self, task: str, *, context: object = None) -> Draft:
        return run_blocking(self.draft(task, context=context))


class _OtherDrafter(Drafter):
    def __init__(self, writer: Writer) -> None:
        self._writer = writer


@dataclass(frozen=True)
class _ModelWriter(Writer):
    model: Model
    tools: Mapping[str, Tool]
    instructions: str

    async def write(self, brief: Brief, sources: Sequence[Source], meter: Meter, written: list[str]) -> Draft:
        library = await open_library([*self.sources, *sources])
        toolbox = Toolbox("drafter", [*tools_for(library), *self.tools.values()], meter)
        drafts: list[Draft] = []

        def on_submit(arguments: dict[str, Any]) -> str | None:
            try:
                drafts.append(Draft.model_validate(arguments))
            except ValidationError as error:
                return f"The draft was refused: {explain(error)}"
            return what_is_wrong(drafts[-1])

        system = system_prompt("drafter", self.instructions)
        conversation = Conversation(self.model, "drafter", system, toolbox, meter, _submit_draft(), on_submit)
        try:
            problem = await conversation.run(brief.prompt or "Write the document.")
        finally:
            writes = [each for each in toolbox.receipts if not toolbox.only_reads(each.tool)]
            written += [one_line(text) for each in writes for text in scalars(each.arguments)]
        if problem:
            raise StepFailed("no_draft", f"The drafter gave no usable draft. It was last told: {problem}")
        return drafts[-1]


@dataclass(frozen=True)
class _FunctionWriter(Writer):
    function: DraftFunction

    async def write(self, brief: Brief, sources: Sequence[Source], meter: Meter, written: list[str]) -> Draft:
        try:
            answer = await call_either(self.function, brief)
        except AgentgateError:
            raise
        except Exception as error:
            raise StepFailed("drafter_raised", f"The drafter raised {error!r}. Fix it, then resume.") from error
        if not isinstance(answer, str | Draft):
            raise StepFailed("no_draft", f"The drafter gave a {type(answer).__name__}. Return a string or a Draft.")
        draft = Draft(text=answer) if isinstance(answer, str) else answer
        if problem := what_is_wrong(draft):
            raise StepFailed("no_draft", problem)
        return draft


class _Corrector(Writer):
    async def write(self, brief: Brief, sources: Sequence[Source], meter: Meter, written: list[str]) -> Draft:
        if brief.previous is None:
            raise UsageError(NEEDS_A_DRAFT)
        return Draft(text=with_edits(brief.previous, (edit for edit, _ in edits(brief))))

    def corrections(self, brief: Brief) -> tuple[Correction, ...]:
        text = brief.previous or ""
        return tuple(
            Correction(line=line, before=text[start:end], after=new) for (start, end, new), line in edits(brief)
        )


@cache
def _submit_draft() -> ToolSpec:
    description = "Hand in the whole document and the log of its claims."
    schema = {**compact_schema(Draft), "required": ["text", "claims"]}
    return ToolSpec(name="submit_draft", description=description, parameters=schema)


def what_is_wrong(draft: Draft) -> str | None:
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
