"""The agent that writes, and logs its claims."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from pydantic import ValidationError

from agentgate.agents.brief import Brief
from agentgate.agents.prompt import system_prompt
from agentgate.core.errors import AgentgateError, StepFailed, UsageError
from agentgate.core.records import Claim, Correction, Draft
from agentgate.loop import Conversation
from agentgate.models.protocol import Model, ToolSpec
from agentgate.models.vendors import resolve_model
from agentgate.sources.file_tools import tools_for
from agentgate.sources.library import checked_sources, open_library
from agentgate.sources.source import Source
from agentgate.text.quantities import quantities
from agentgate.text.spans import Edit, Pieces, is_whole, with_edits
from agentgate.text.words import CJK, one_line
from agentgate.tools.meter import Meter
from agentgate.tools.threads import call_either, run_blocking
from agentgate.tools.tool import Tool, compact_schema, explain
from agentgate.tools.toolbox import Toolbox, allowed
from agentgate.verify.evidence import scalars
from agentgate.verify.plan import bare

DraftFunction = Callable[[Brief], str | Draft | Awaitable[str | Draft]]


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
        self._model = resolve_model(model)
        self._sources = checked_sources(sources)
        self._tools = allowed("drafter", tools)
        self._instructions = instructions

    @staticmethod
    def from_function(function: DraftFunction) -> "Drafter":
        """Use an agent that you already have: `function(brief)`, sync or async, gives a string or a `Draft`."""
        if not callable(function):
            raise UsageError(f"from_function takes a function of one brief, not {type(function).__name__}.")
        return _FunctionDrafter(function)

    @staticmethod
    def corrector() -> "Drafter":
        """A Drafter with no model. It puts the source's value in place of each FAIL, and leaves suspicions alone."""
        return _Corrector(_corrected)

    async def draft(self, task: str, *, context: object = None) -> Draft:
        """Write one draft, which nothing has verified. Raises `StepFailed` if the model cannot finish."""
        return await self._write(Brief(task=task, context=context), (), Meter(), [])

    def draft_sync(self, task: str, *, context: object = None) -> Draft:
        return run_blocking(self.draft(task, context=context))

    @property
    def _can_begin(self) -> bool:
        return True

    @property
    def _can_write(self) -> bool:
        return any(each.effect == "write" for each in self._tools.values())

    def _corrections(self, brief: Brief) -> tuple[Correction, ...]:
        """What its next draft will change, where code can say."""
        return ()

    async def _write(self, brief: Brief, sources: Sequence[Source], meter: Meter, written: list[str]) -> Draft:
        """Adds to `written` what the model passed to its writing tools, even if it then fails."""
        library = await open_library([*self._sources, *sources])
        toolbox = Toolbox("drafter", [*tools_for(library), *self._tools.values()], meter)
        drafts: list[Draft] = []

        def on_submit(arguments: dict[str, Any]) -> str | None:
            try:
                drafts.append(Draft.model_validate(arguments))
            except ValidationError as error:
                return f"The draft was refused: {explain(error)}"
            return what_is_wrong(drafts[-1])

        system = system_prompt("drafter", self._instructions)
        conversation = Conversation(self._model, "drafter", system, toolbox, meter, _submit_draft(), on_submit)
        try:
            problem = await conversation.run(brief.prompt or "Write the document.")
        finally:
            writes = [each for each in toolbox.receipts if not toolbox.only_reads(each.tool)]
            written += [one_line(text) for each in writes for text in scalars(each.arguments)]
        if problem:
            raise StepFailed("no_draft", f"The drafter gave no usable draft. It was last told: {problem}")
        return drafts[-1]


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


class _FunctionDrafter(Drafter):
    def __init__(self, function: DraftFunction) -> None:
        self._function = function

    @property
    def _can_write(self) -> bool:
        return True  # nothing is known of it

    async def _write(self, brief: Brief, sources: Sequence[Source], meter: Meter, written: list[str]) -> Draft:
        try:
            answer = await call_either(self._function, brief)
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


class _Corrector(_FunctionDrafter):
    @property
    def _can_begin(self) -> bool:
        return False

    @property
    def _can_write(self) -> bool:
        return False

    def _corrections(self, brief: Brief) -> tuple[Correction, ...]:
        text = brief.previous or ""
        return tuple(
            Correction(line=line, before=text[start:end], after=new) for (start, end, new), line in _edits(brief)
        )


async def _corrected(brief: Brief) -> str:
    if brief.previous is None:
        raise UsageError("The corrector has no model, so it cannot write. Give it a draft to correct.")
    return with_edits(brief.previous, (edit for edit, _ in _edits(brief)))


def _edits(brief: Brief) -> Iterator[tuple[Edit, int]]:
    """In order, each with its line. Of two that overlap, the first is made."""
    done, edits = 0, ((_correction(brief.previous or "", claim), claim.line) for claim in brief.blocking)
    for edit, line in sorted((edit, line) for edit, line in edits if edit):
        if edit[0] >= done:
            done = edit[1]
            yield edit, line


def _correction(text: str, claim: Claim) -> Edit | None:
    if claim.verdict != "FAIL" or not claim.actual:
        return None
    if claim.judged_by == "rule":
        return claim.start, claim.end, claim.actual
    (start, end), actual = bare(claim), claim.actual
    # A model's `actual` is one value, and would wipe out the rest of a quote that says more than that.
    if start == end or _size(text[start:end]) > _size(actual):
        return None
    if _has_unit(text[start:end]) and not _has_unit(actual):
        return None  # nothing says that the source's bare number is in the draft's unit
    # "30 days" for the 60 of "60 days" must not say "days" twice.
    gaps = [gap.start() for gap in re.finditer(rf" |(?=[{CJK}])", actual) if gap.start()]
    end += next((len(actual) - at for at in gaps if _stands_at(text, end, actual[at:])), 0)
    start -= next((at + 1 for at in reversed(gaps) if _stands_at(text, start - at - 1, actual[: at + 1])), 0)
    return start, end, actual


def _has_unit(text: str) -> bool:
    return any(each.unit for each in quantities(text))


def _stands_at(text: str, start: int, piece: str) -> bool:
    return start >= 0 and text.startswith(piece, start) and is_whole(text, start, start + len(piece))


def _size(text: str) -> int:
    """In words. Chinese and Japanese have no spaces, so there each character counts."""
    return len(re.findall(rf"[{CJK}]|[^\s{CJK}]+", text))
