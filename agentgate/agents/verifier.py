"""The agent that judges: isolated, read-only, and believed only where it has receipts."""

import contextlib
import copy
import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from agentgate.agents.prompt import system_prompt
from agentgate.blocking import sync_twin
from agentgate.core.errors import AgentgateError, StepFailed, UsageError
from agentgate.core.limits import Limits
from agentgate.core.records import OpenClaim, Suspicions, Verdict
from agentgate.core.report import Report
from agentgate.load_draft import GivenDraft
from agentgate.loop import Conversation
from agentgate.models.protocol import Model, ModelLike, ToolSpec
from agentgate.models.vendors import resolve_model
from agentgate.rules.rule import Rule
from agentgate.sources.library import checked_sources
from agentgate.sources.source import Source
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import Toolbox, allowed
from agentgate.verify.config import VerifierConfig

if TYPE_CHECKING:
    from agentgate.verify.batch import ClaimBatch

Verdicts = Iterable[Verdict | Mapping[str, Any]]


class Verifier:
    """Checks a draft's claims against `sources`: by rules first, and then, if it has one, with a model.

    It may have only `read` tools. `rules` are added to the built-in ones. `deliverable` is the format in which the
    document will go out, such as "docx". With `suspicions="warn"`, a SUSPECTED claim is listed and does not block.
    `second_opinion` is another model, which reads again each verdict that rests on the first one's word.
    """

    def __init__(
        self,
        model: ModelLike | None = None,
        *,
        sources: Iterable[Source] = (),
        tools: Iterable[Tool | Callable[..., Any]] = (),
        rules: Iterable[Rule] = (),
        instructions: str = "",
        deliverable: str | None = None,
        suspicions: Suspicions = "block",
        second_opinion: ModelLike | None = None,
    ) -> None:
        if suspicions not in ("block", "warn"):
            raise UsageError(f'`suspicions` is "block" or "warn", not {suspicions!r}.')
        self._model = None if model is None else resolve_model(model)
        self._instructions = instructions
        self._is_custom = getattr(self.judge, "__func__", None) is not Verifier.judge
        if second_opinion is not None and not (self._model or self._is_custom):
            raise UsageError("A second opinion needs a first. Give the Verifier a model too, as with --verifier.")
        self._second_opinion = None if second_opinion is None else resolve_model(second_opinion)
        from agentgate.verify.verification import preload

        preload()
        self._config = VerifierConfig(
            sources=checked_sources(sources),
            tools=tuple(allowed("verifier", tools).values()),
            rules=tuple(rules),
            deliverable=deliverable,
            suspicions=suspicions,
            judge=self._judge_batch if self._model or self._is_custom else None,
            has_second_opinion=second_opinion is not None,
        )

    def with_sources(self, *sources: Source) -> Self:
        """A copy that has these sources too."""
        twin = copy.copy(self)
        twin._config = replace(self._config, sources=(*self._config.sources, *checked_sources(sources)))  # noqa: SLF001
        return twin

    async def check(self, draft: GivenDraft, *, sources: Iterable[Source] = (), limits: Limits | None = None) -> Report:
        """One pass over a text, a `Draft` or a `Path`, with the checks that need no settings."""
        from agentgate.checks.policy import Policy
        from agentgate.verify.verification import check_once

        return await check_once(self._config, Policy(), draft, checked_sources(sources), limits or Limits())

    check_sync = sync_twin(check)

    async def judge(self, draft: str, claims: Sequence[OpenClaim], tools: Toolbox) -> Verdicts:
        """Give one verdict for each claim. Override this, and nothing else, for a Verifier of your own.

        Look things up with `await tools.call(name, **arguments)`: a PASS must quote what such a call returned.
        """
        from agentgate.verify.batch import BatchTools  # the VERIFY step loads when it is first used

        return await self._converse(self._model, draft, claims, BatchTools.batch_of(tools), is_final=False)

    async def _judge_batch(self, draft: str, batch: "ClaimBatch") -> None:
        other = self._second_opinion if batch.is_second_reading else None
        asks_judge = self._is_custom and other is None
        if not asks_judge:
            await self._converse(other or self._model, draft, batch.questions(again=False), batch, is_final=True)
        for attempt in range(batch.meter.limits.max_reasks + 1 if asks_judge else 0):
            if questions := batch.questions(again=attempt > 0):
                batch.take(await self._ask_judge(draft, questions, batch), is_final=True)
        batch.close()

    async def _ask_judge(self, draft: str, questions: list[OpenClaim], batch: "ClaimBatch") -> list[object]:
        given: list[object] = []
        try:
            answer: Any = self.judge(draft, questions, batch.tools)
            try:
                given.extend((await answer if inspect.isawaitable(answer) else answer) or ())
            except Exception:
                batch.take(given, is_final=False)  # the FAILs that a generator gave before it raised
                raise
            return given
        except AgentgateError:
            raise
        except Exception as error:
            raise StepFailed("verifier_raised", f"The verifier raised {error!r}. Fix it, then resume.") from error

    async def _converse(
        self, model: Model | None, draft: str, claims: Sequence[OpenClaim], batch: "ClaimBatch", *, is_final: bool
    ) -> Verdicts:
        if model is None:
            raise UsageError("This Verifier has no model to judge with. Give it one, or do not call super().judge.")
        waiting = dict.fromkeys((claim.id for claim in claims), "it has no verdict")
        latest: dict[str, Mapping[str, Any]] = {}

        def on_submit(arguments: dict[str, Any]) -> str | None:
            given = arguments.get("verdicts")
            items = (
                [each for each in given if isinstance(each, Mapping)] if isinstance(given, list) else _fails_in(given)
            )
            batch.model_name = conversation.model_name
            checked = batch.take(items, is_final=is_final)
            latest.update({name: each for each in items if (name := str(each.get("claim_id"))) in checked.accepted})
            waiting.update({name: refusal.reason for name, refusal in checked.refused.items() if name in waiting})
            for name in checked.accepted:
                waiting.pop(name, None)
            listed = "\n".join(f"{name}: {reason}" for name, reason in waiting.items())
            return f"These did not count. Submit again for these claims only.\n{listed}" if waiting else None

        system = system_prompt("verifier", self._instructions)
        conversation = Conversation(model, "verifier", system, batch.tools, batch.meter, _submit_tool(), on_submit)
        await conversation.run(*await batch.opening(draft, claims))
        return latest.values()


def _fails_in(misshapen: object) -> list[Mapping[str, Any]]:
    """Models also send the list as JSON text, or one verdict bare. That is asked for again, but a FAIL in it stands."""
    if isinstance(misshapen, str):
        with contextlib.suppress(ValueError, RecursionError):
            misshapen = json.loads(misshapen)
    items = misshapen if isinstance(misshapen, list) else [misshapen]
    return [each for each in items if isinstance(each, Mapping) and each.get("verdict") == "FAIL"]


def _object(required: list[str], **properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": required}


_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_STEP = _object(["draft"], draft=_TEXT, equals=_TEXT, means=_TEXT, absent=_TEXT, own={"type": "boolean"})
_VERDICT = _object(
    ["claim_id", "verdict"],
    claim_id=_TEXT,
    verdict={"type": "string", "enum": ["PASS", "FAIL", "UNVERIFIABLE", "NO_FACT"]},
    lines=_TEXTS,
    quotes=_TEXTS,
    steps={"type": "array", "items": _STEP},
    **dict.fromkeys(("dismiss", "actual", "tried", "why", "next_step"), _TEXT),
)


def _submit_tool() -> ToolSpec:
    """The prompt explains each field, so the schema does not do so again."""
    return ToolSpec(
        name="submit_verdicts",
        description="Hand in your verdicts. Nothing else that you write counts.",
        parameters=_object(["verdicts"], verdicts={"type": "array", "items": _VERDICT}),
    )
