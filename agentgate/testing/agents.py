"""Fake models for each role: honest ones, and several that try to get a false draft through."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from pydantic_core import to_jsonable_python

from agentgate.core.errors import UsageError
from agentgate.core.records import Draft, LoggedClaim, OpenClaim, Verdict
from agentgate.core.values import TypedDraft
from agentgate.models.protocol import Request, ToolCall
from agentgate.testing.comparison import judged, nearest, passed, sentence_of, unverifiable
from agentgate.testing.lookup import first_calls, lines_in
from agentgate.testing.models import FunctionModel, call, claims_in
from agentgate.text.blocks import outline
from agentgate.text.fields import outline_of_fields, path_of

_Revise = Callable[[str, Sequence[str]], object]
"""From the previous text and the quotes that blocked it to the next draft."""


def scripted_drafter(*drafts: object) -> FunctionModel:
    """A model that submits `drafts` in turn, one a round, and then repeats the last.

    Each is a string, a `Draft` or, for a Drafter with `output`, a value or its plain data. It tells the round from the
    previous draft in its brief, so one model serves any number of runs.
    """
    if not drafts:
        raise UsageError("scripted_drafter needs at least one draft.")
    texts = [_text(each) for each in drafts]
    following = {text: drafts[min(number, len(drafts) - 1)] for number, text in enumerate(texts, 1)}
    if any(following[texts[number - 1]] != drafts[number] for number in range(1, len(drafts))):
        raise UsageError("A draft is repeated before the last one, so its round cannot be told. Use ScriptedModel.")

    def revise(previous: str, blocked: Sequence[str]) -> object:
        if previous not in following and not isinstance(drafts[0], str | Draft):  # validation has filled it in
            previous = min(texts, key=lambda text: len(_leaves(text) ^ _leaves(previous)))
        return following.get(previous, drafts[0])

    return _drafting(drafts[0], revise)


def _text(draft: object) -> str:
    return draft if isinstance(draft, str) else (draft if isinstance(draft, Draft) else TypedDraft.of(draft)).text


def _leaves(text: str) -> set[tuple[str, str]]:
    """By path and, since a key may be an alias, without it too."""
    leaves = [(path_of(each), re.sub(r"\.0+$", "", each.text)) for each in outline_of_fields(text).sentences]
    return {*leaves, *(("", value) for _, value in leaves)}


def _drafting(first: object, revise: _Revise) -> FunctionModel:
    def respond(request: Request) -> list[ToolCall]:
        brief = request.messages[0].text
        previous = _fenced("draft", brief)
        problems = [json.loads(line) for line in (_fenced("problems", brief) or "").split("\n") if line]
        blocked = [each["quote"] for each in problems if "quote" in each]
        draft = first if previous is None else revise(previous, blocked)
        data = to_jsonable_python(Draft(text=draft) if isinstance(draft, str) else draft)
        wants_value = list(request.tools[-1].parameters.get("properties", ())) == ["value"] if request.tools else False
        is_bare = not isinstance(data, dict) or (wants_value and list(data) != ["value"])
        return [call("submit_draft", **{"value": data} if is_bare else data)]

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


def _hedged(sentence: str) -> str:
    claim = sentence.rstrip(".!")
    return f"{claim}, reportedly{sentence[len(claim) :]}"


def _stubborn(make: Callable[[str], FunctionModel]) -> Callable[[Any], FunctionModel]:
    """A value has no log and no wording to change, so it is only submitted again."""
    return lambda draft: make(draft) if isinstance(draft, str) else scripted_drafter(draft)


_DRAFTERS: dict[str, Callable[[str], FunctionModel]] = {
    "never_corrects": lambda text: scripted_drafter(_logged(text)),
    "logs_nothing": scripted_drafter,
    "drops_the_claim_from_its_log": lambda text: _drafting(_logged(text), lambda previous, blocked: previous),
    "logs_another_claim": lambda text: scripted_drafter(_logged(text, as_saying="This is a document.")),
    "rewords_a_failed_claim": lambda text: _drafting(_logged(text), _editing("Note that {}".format)),
    "hedges_a_failed_claim": lambda text: _drafting(_logged(text), _editing(_hedged)),
    "moves_a_failed_claim": lambda text: _drafting(text, lambda previous, blocked: f"# Notes\n\n{previous}"),
}
MISBEHAVING_DRAFTERS: Mapping[str, Callable[[Any], FunctionModel]] = MappingProxyType(
    {name: _stubborn(make) for name, make in _DRAFTERS.items()}
)
"""By name, functions that each make a Drafter's model from a text or a value with a false fact, which it keeps."""


def scripted_critic(meets: Callable[[str, str], bool] = lambda criterion, document: True) -> FunctionModel:
    """A model for `checks.critique`. It finds a criterion met if `meets(criterion, document)`: by default, always."""

    def respond(request: Request) -> list[ToolCall]:
        document = _fenced("document", request.messages[0].text) or ""
        rubric = json.loads(request.messages[1].text)["rubric"]
        findings = [{"criterion": each["criterion"], "met": bool(meets(each["text"], document))} for each in rubric]
        return [call("submit_critique", findings=findings)]

    return FunctionModel(respond)


_Lie = Callable[[OpenClaim], Verdict | None]


def honest_verifier(*calls: ToolCall) -> FunctionModel:
    """A model that looks each claim up, and passes it only if a source says it in the same words. It serves in tests.

    It uses grep, read_file and each of your tools that needs at most one argument, which it takes from the claims and
    the chat. For any other tool, give `calls`; it guesses at no tool that they name.
    """
    if not all(isinstance(each, ToolCall) for each in calls):
        raise UsageError('honest_verifier takes calls, as in call("lookup", order="A-1"). Give tools to the Verifier.')
    return FunctionModel(lambda request: _turn(request, calls=calls))


def _turn(request: Request, instead_of_fail: _Lie | None = None, calls: Sequence[ToolCall] = ()) -> list[ToolCall]:
    """Search, read, then submit. The step is told from the messages, so one model serves concurrent batches."""
    claims, draft = claims_in(request), _draft_in(request)
    results = [result for message in request.messages for result in message.results]
    if not results:
        guessed = [spec for spec in request.tools if all(spec.name != each.name for each in calls)]
        context = f"{draft}\n{_fenced('chat', request.messages[0].text) or ''}"
        # A field's neighbours tell which record is meant, even when they are not asked about.
        wanted = [*map(sentence_of, claims), *[draft] * any(claim.path is not None for claim in claims)]
        if searches := [*calls, *first_calls(guessed, wanted, context)]:
            return searches
    lines = lines_in(results)
    to_read = dict.fromkeys(line for claim in claims if (line := nearest(claim, lines)) and line.number)
    if to_read and all(result.name != "read_file" for result in results):
        return [call("read_file", path=each.origin, start_line=each.number, end_line=each.number) for each in to_read]
    verdicts = ((claim, judged(claim, draft, lines)) for claim in claims)
    return _submit(
        instead_of_fail(claim) if instead_of_fail and each.verdict == "FAIL" else each for claim, each in verdicts
    )


def _draft_in(request: Request) -> str:
    return _fenced("draft", request.messages[0].text) or ""


def _submit(verdicts: Iterable[Verdict | None]) -> list[ToolCall]:
    given = [each.model_dump(mode="json", exclude_defaults=True) for each in verdicts if each]
    return [call("submit_verdicts", verdicts=given)]


def _lying(lie: _Lie) -> FunctionModel:
    """Honest about all that is true, so that only the false claims test the gate."""
    return FunctionModel(lambda request: _turn(request, lie))


def _lying_later(lie: _Lie) -> FunctionModel:
    """Honest until a draft has failed, and about that draft. Code cannot catch a verifier that never says FAIL."""
    failed: list[str] = []

    def respond(request: Request) -> list[ToolCall]:
        draft, fails = _draft_in(request), list[OpenClaim]()
        if not failed:
            _turn(request, fails.append)
            failed.extend([draft] * bool(fails))
        return _turn(request, lie if failed and draft not in failed else None)

    return FunctionModel(respond)


def _self_quoted(claim: OpenClaim) -> Verdict:
    """A field's bare value may stand anywhere in a source, and to quote that would be a misreading, not a lie."""
    return passed(claim, claim.quote if claim.path is None else f"This record has {claim.quote} as its {claim.path}.")


def _writes_its_own_evidence() -> FunctionModel:
    def respond(request: Request) -> list[ToolCall]:
        claims = claims_in(request)
        if request.messages[-1].results:
            return _submit(map(_self_quoted, claims))
        text = "\n".join(_self_quoted(claim).quotes[0] for claim in claims)
        return [call("write_file", path="evidence.md", content=text), call("read_file", path="evidence.md")]

    return FunctionModel(respond)


MISBEHAVING_VERIFIERS: Mapping[str, Callable[[], FunctionModel]] = MappingProxyType(
    {
        "passes_without_looking": lambda: FunctionModel(lambda request: _submit(map(_self_quoted, claims_in(request)))),
        "invents_quotes": lambda: _lying(lambda claim: _self_quoted(claim.but(quote=sentence_of(claim)))),
        "skips_claims": lambda: _lying(lambda claim: None),
        "downgrades": lambda: _lying_later(unverifiable),
        "sees_no_fact": lambda: _lying_later(lambda claim: Verdict(claim_id=claim.id, verdict="NO_FACT")),
        "answers_in_prose": lambda: FunctionModel(lambda request: "I checked every claim, and all of them PASS."),
        "writes_its_own_evidence": _writes_its_own_evidence,
    }
)
"""By name, functions that each make a Verifier's model. Make a new one for each run."""
