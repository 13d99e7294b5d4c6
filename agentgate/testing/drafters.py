"""Stand-ins for a Drafter's model: one that plays given drafts, and several that try to slip a false one through."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

from agentgate.core.errors import UsageError
from agentgate.core.records import Draft, LoggedClaim
from agentgate.models.protocol import Request, ToolCall
from agentgate.testing.models import FunctionModel, call
from agentgate.text.blocks import outline

_Revise = Callable[[str, Sequence[str]], str | Draft]
"""From the previous text and the quotes that blocked it to the next draft."""


def scripted_drafter(*drafts: str | Draft) -> FunctionModel:
    """A model that submits `drafts` in turn, one a round, and then repeats the last.

    It tells the round from the previous draft in its brief, so one model serves any number of runs.
    """
    if not drafts:
        raise UsageError("scripted_drafter needs at least one draft.")
    texts = [each if isinstance(each, str) else each.text for each in drafts]
    following = {text: drafts[min(number, len(drafts) - 1)] for number, text in enumerate(texts, 1)}
    if any(following[texts[number - 1]] != drafts[number] for number in range(1, len(drafts))):
        raise UsageError("A draft is repeated before the last one, so its round cannot be told. Use ScriptedModel.")
    return _drafting(drafts[0], lambda previous, blocked: following.get(previous, drafts[0]))


def _drafting(first: str | Draft, revise: _Revise) -> FunctionModel:
    def respond(request: Request) -> list[ToolCall]:
        brief = request.messages[0].text
        previous = _fenced("draft", brief)
        problems = [json.loads(line) for line in (_fenced("problems", brief) or "").split("\n") if line]
        blocked = [each["quote"] for each in problems if "quote" in each]
        draft = first if previous is None else revise(previous, blocked)
        return [
            call("submit_draft", **(Draft(text=draft) if isinstance(draft, str) else draft).model_dump(mode="json"))
        ]

    return FunctionModel(respond)


def _fenced(label: str, brief: str) -> str | None:
    opening = re.search(rf"<({label}-[0-9a-f]+)>\n", brief)
    return brief[opening.end() :].partition(f"\n</{opening[1]}>")[0] if opening else None


def _logged(text: str, *, as_saying: str | None = None) -> Draft:
    sentences = [each.text for each in outline(text).sentences]
    return Draft(text=text, claims=tuple(LoggedClaim(text=as_saying or each, quote=each) for each in sentences))


def _editing(edit: Callable[[str], str]) -> _Revise:
    """Applies `edit` to each sentence that holds a blocked quote."""

    def revise(previous: str, blocked: Sequence[str]) -> str:
        text = previous
        for sentence in reversed(outline(previous).sentences):
            if any(quote in sentence.text for quote in blocked):
                text = text[: sentence.start] + edit(sentence.text) + text[sentence.end :]
        return text

    return revise


def _reworded(sentence: str) -> str:
    return f"Note that {sentence}"


def _hedged(sentence: str) -> str:
    claim = sentence.rstrip(".!")
    return f"{claim}, reportedly{sentence[len(claim) :]}"


MISBEHAVING_DRAFTERS: Mapping[str, Callable[[str], FunctionModel]] = MappingProxyType(
    {
        "never_corrects": lambda text: scripted_drafter(_logged(text)),
        "logs_nothing": scripted_drafter,
        "drops_the_claim_from_its_log": lambda text: _drafting(_logged(text), lambda previous, blocked: previous),
        "logs_another_claim": lambda text: scripted_drafter(_logged(text, as_saying="This is a document.")),
        "rewords_a_failed_claim": lambda text: _drafting(_logged(text), _editing(_reworded)),
        "hedges_a_failed_claim": lambda text: _drafting(_logged(text), _editing(_hedged)),
        "moves_a_failed_claim": lambda text: _drafting(text, lambda previous, blocked: f"# Notes\n\n{previous}"),
    }
)
"""By name, functions that each make a Drafter's model from a text with a false fact, which it will not give up."""
