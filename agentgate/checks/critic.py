"""The `critique` check: a second model reads the draft against a rubric, in a context of its own."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Unpack

from pydantic import Field, StrictBool, ValidationError

from agentgate.checks.base import CRITIQUE, AsksModel, Check, CheckContext, Options, as_strings, make_check
from agentgate.core.errors import StepFailed
from agentgate.core.records import Problem, Record
from agentgate.loop import Conversation, as_data
from agentgate.models.protocol import ModelLike, ToolSpec
from agentgate.models.vendors import resolve_model
from agentgate.tools.toolbox import Toolbox


class _Finding(Record):
    criterion: int = Field(description="Its number in the rubric.")
    met: StrictBool
    why: str | None = Field(default=None, description="If it is not met: what falls short.")
    quote: str | None = Field(default=None, description="If it is not met: the passage at fault, copied exactly.")


class _Submission(Record):
    findings: list[_Finding] = Field(description="Exactly one for each criterion.")


@cache
def _submit() -> ToolSpec:
    description = "Hand in your findings. Nothing else that you write counts."
    return ToolSpec(name="submit_critique", description=description, parameters=_Submission.model_json_schema())


class Critic:
    def __init__(self, model: ModelLike, rubric: str | Iterable[str], instructions: str) -> None:
        self._model = resolve_model(model)
        self.criteria = dict(enumerate(as_strings(rubric, "the rubric's criteria"), 1))
        prompt = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
        self._system = f"{prompt}\n{instructions}".strip()

    async def unmet(self, draft: CheckContext) -> list[Problem]:
        """One problem for each criterion that is not met. Like a FAIL, it stands once it is submitted."""
        waiting, unmet = set(self.criteria), dict[int, Problem]()

        def on_submit(arguments: dict[str, Any]) -> str | None:
            given = arguments.get("findings")
            for item in given if isinstance(given, list) else ():
                try:
                    finding = _Finding.model_validate(item)
                except ValidationError:
                    continue
                waiting.discard(finding.criterion)
                if not finding.met and finding.criterion in self.criteria:
                    message = f'Not met: "{self.criteria[finding.criterion]}" {finding.why or ""}'.strip()
                    quote = finding.quote if finding.quote and finding.quote in draft.text else None
                    unmet.setdefault(finding.criterion, draft.problem(message, quote))
            draft.found_so_far[:] = unmet.values()
            return f"These criteria have no usable finding: {sorted(waiting)}. Submit them." if waiting else None

        meter = draft.meter
        rubric = {"rubric": [{"criterion": number, "text": text} for number, text in self.criteria.items()]}
        toolbox = Toolbox("critic", (), meter)
        conversation = Conversation(self._model, "critic", self._system, toolbox, meter, _submit(), on_submit)
        with meter.span("agent", role="critic"):
            await conversation.run(as_data("document", draft.text), json.dumps(rubric, ensure_ascii=False))
        if waiting:
            raise StepFailed(
                "no_critique",
                f"The critic gave no usable finding on {len(waiting)} of {len(self.criteria)} criteria. "
                "Resume, or try another model.",
            )
        return [unmet[number] for number in sorted(unmet)]


def critique(
    model: ModelLike, rubric: str | Iterable[str], *, instructions: str = "", **options: Unpack[Options]
) -> Check:
    """`model` finds each criterion of `rubric` met. It sees the draft and the rubric, and nothing else."""
    critic = Critic(model, rubric, instructions)
    name = options.get("name", "critique")

    async def run(draft: CheckContext) -> list[Problem]:
        for earlier, result in draft.results_of(name):
            # What an interrupted critique had already found stands, and the model is not asked again.
            stands = [each for each in result.details if each.message.startswith("Not met")]
            if result.status == "error" and stands and earlier.draft.text == draft.text:
                return stands
        return await critic.unmet(draft)

    return make_check(run, "critique", CRITIQUE, options, AsksModel)
