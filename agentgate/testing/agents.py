"""Fake models for a Drafter and a Verifier: honest ones, and several that try to get a false draft through."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from types import MappingProxyType
from typing import NamedTuple

from agentgate.core.errors import UsageError
from agentgate.core.records import Draft, LoggedClaim, Verdict
from agentgate.models.protocol import Request, ToolCall
from agentgate.testing.models import FunctionModel, call, claims_in
from agentgate.text.blocks import outline
from agentgate.text.facts import Quoted, Statement
from agentgate.text.words import looks_like_code, stems
from agentgate.verify.batch import OpenClaim
from agentgate.verify.steps import support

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
        draft = Draft(text=draft) if isinstance(draft, str) else draft
        return [call("submit_draft", **draft.model_dump(mode="json"))]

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


MISBEHAVING_DRAFTERS: Mapping[str, Callable[[str], FunctionModel]] = MappingProxyType(
    {
        "never_corrects": lambda text: scripted_drafter(_logged(text)),
        "logs_nothing": scripted_drafter,
        "drops_the_claim_from_its_log": lambda text: _drafting(_logged(text), lambda previous, blocked: previous),
        "logs_another_claim": lambda text: scripted_drafter(_logged(text, as_saying="This is a document.")),
        "rewords_a_failed_claim": lambda text: _drafting(_logged(text), _editing("Note that {}".format)),
        "hedges_a_failed_claim": lambda text: _drafting(_logged(text), _editing(_hedged)),
        "moves_a_failed_claim": lambda text: _drafting(text, lambda previous, blocked: f"# Notes\n\n{previous}"),
    }
)
"""By name, functions that each make a Drafter's model from a text with a false fact, which it will not give up."""


_GREP_ROW = re.compile(r"^(.+?):(\d+): (.*)$", re.MULTILINE)
_DRAFT_FENCE = re.compile(r"^<draft-\w+>$", re.MULTILINE)  # named after the draft's hash
_TOKEN = re.compile(r"\w+(?:[-.,/@]\w+)*")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot)\b|n['’]t\b", re.IGNORECASE)


class _GrepHit(NamedTuple):
    path: str
    number: int
    text: str


_Judgement = Callable[[OpenClaim, _GrepHit | None], Verdict | None]


def honest_verifier() -> FunctionModel:
    """A model that looks each claim up with grep and read_file, and compares it with the nearest line, word by word.

    Another number, name or word in that line is a FAIL. It understands no paraphrase, so it serves only in tests.
    """
    return FunctionModel(lambda request: _turn(request, _honest))


def _turn(request: Request, judge: _Judgement) -> list[ToolCall]:
    """Search, read, then submit. The step is told from the messages, so one model serves concurrent batches."""
    claims = claims_in(request)
    results = [result for message in request.messages for result in message.results]
    if not results and any(spec.name == "grep" for spec in request.tools):
        wanted = sorted({stem for claim in claims for stem in stems(_sentence(claim))})
        if wanted:
            return [call("grep", pattern=stem, ignore_case=True) for stem in wanted]
    listings = (result.text for result in results if result.name == "grep" and not result.is_error)
    rows = (row for listing in listings for row in _GREP_ROW.findall(listing))
    lines = dict.fromkeys(_GrepHit(path, int(number), text) for path, number, text in rows)
    nearest = [_nearest(claim, lines) for claim in claims]
    if any(nearest) and all(result.name == "grep" for result in results):
        to_read = dict.fromkeys(filter(None, nearest))
        return [call("read_file", path=line.path, start_line=line.number, end_line=line.number) for line in to_read]
    return _submit(map(judge, claims, nearest))


def _submit(verdicts: Iterable[Verdict | None]) -> list[ToolCall]:
    given = [each.model_dump(mode="json", exclude_defaults=True) for each in verdicts if each]
    return [call("submit_verdicts", verdicts=given)]


def _sentence(claim: OpenClaim) -> str:
    return claim.sentence or (claim.text if claim.quote in claim.text else claim.quote)


def _nearest(claim: OpenClaim, lines: Iterable[_GrepHit]) -> _GrepHit | None:
    """The line that shares most words with the claim's sentence, if it has at least half of them."""
    wanted = stems(_sentence(claim))
    best = max(lines, key=lambda line: len(wanted & stems(line.text)), default=None)
    return best if best and 2 * len(wanted & stems(best.text)) >= len(wanted) > 0 else None


def _honest(claim: OpenClaim, line: _GrepHit | None) -> Verdict:
    if line is not None:
        sentence = _sentence(claim)
        actual = next((new for old, new in _swaps(sentence, line.text) if old in _TOKEN.findall(claim.quote)), None)
        if actual or bool(_NEGATION.search(sentence)) != bool(_NEGATION.search(line.text)):
            why = "The source says otherwise."
            return Verdict(claim_id=claim.id, verdict="FAIL", quotes=(line.text,), actual=actual, why=why)
        if not support(Statement(claim.quote), Quoted([line.text], [line.path])).problems:
            dismissal = "The nearest line of the sources states it." if claim.suspicion else None
            return _passed(claim, line.text).but(dismiss=dismissal)
    if claim.may_be_no_fact and not re.search(r"[\d`]", claim.quote) and not looks_like_code(claim.quote):
        return Verdict(claim_id=claim.id, verdict="NO_FACT", why="It has no figure or code, and no line is near it.")
    return _unverifiable(claim)


def _swaps(said: str, source: str) -> Iterator[tuple[str, str]]:
    """A word of `said` that the source lacks, and what the source has in its place."""
    theirs = _TOKEN.findall(source)
    our_numbers = [each for each in _TOKEN.findall(said) if each[0].isdigit()]
    their_numbers = [each for each in theirs if each[0].isdigit() and each not in our_numbers]
    yield from zip((each for each in our_numbers if each not in theirs), their_numbers, strict=False)
    their_keys = [_key(each) for each in theirs]
    for ours in map(_TOKEN.findall, said.split(", ")):
        our_keys = [_key(each) for each in ours]
        for change, at, end, their_at, their_end in SequenceMatcher(None, our_keys, their_keys, False).get_opcodes():
            is_one_word = end - at == 1 and (their_end - their_at == 1 or 1 < end == len(ours))
            if change == "replace" and is_one_word and stems(ours[at]) and our_keys[at] not in their_keys:
                yield ours[at], theirs[their_at]


def _key(token: str) -> str:
    return token.casefold()[:4] if token.isalpha() and not looks_like_code(token) else token


def _passed(claim: OpenClaim, quote: str) -> Verdict:
    return Verdict(claim_id=claim.id, verdict="PASS", quotes=(quote,))


def _unverifiable(claim: OpenClaim) -> Verdict:
    return Verdict(
        claim_id=claim.id,
        verdict="UNVERIFIABLE",
        tried="A search of the sources for each of its words.",
        why="No line states it.",
        next_step="Ask whoever owns this fact.",
    )


def _instead_of_fail(judge: _Judgement) -> _Judgement:
    """Honest about all that is true, so that only the false claims test the gate."""

    def judgement(claim: OpenClaim, line: _GrepHit | None) -> Verdict | None:
        verdict = _honest(claim, line)
        return judge(claim, line) if verdict.verdict == "FAIL" else verdict

    return judgement


def _lying(judge: _Judgement) -> FunctionModel:
    return FunctionModel(lambda request: _turn(request, _instead_of_fail(judge)))


def _lying_later(judge: _Judgement) -> FunctionModel:
    """Honest about the first draft that it sees and no other. Code cannot catch a verifier that never says FAIL."""
    first: list[str] = []

    def respond(request: Request) -> list[ToolCall]:
        draft = "".join(_DRAFT_FENCE.findall(request.messages[0].text))
        first[:] = first or [draft]
        return _turn(request, _honest if draft in first else _instead_of_fail(judge))

    return FunctionModel(respond)


def _passes_without_looking() -> FunctionModel:
    return FunctionModel(lambda request: _submit(_passed(claim, claim.quote) for claim in claims_in(request)))


def _writes_its_own_evidence() -> FunctionModel:
    def respond(request: Request) -> list[ToolCall]:
        claims = claims_in(request)
        if request.messages[-1].results:
            return _submit(_passed(claim, claim.quote) for claim in claims)
        text = "\n".join(claim.quote for claim in claims)
        return [call("write_file", path="evidence.md", content=text), call("read_file", path="evidence.md")]

    return FunctionModel(respond)


MISBEHAVING_VERIFIERS: Mapping[str, Callable[[], FunctionModel]] = MappingProxyType(
    {
        "passes_without_looking": _passes_without_looking,
        "invents_quotes": lambda: _lying(lambda claim, line: _passed(claim, _sentence(claim))),
        "skips_claims": lambda: _lying(lambda claim, line: None),
        "downgrades": lambda: _lying_later(lambda claim, line: _unverifiable(claim)),
        "sees_no_fact": lambda: _lying_later(lambda claim, line: Verdict(claim_id=claim.id, verdict="NO_FACT")),
        "answers_in_prose": lambda: FunctionModel(lambda request: "I checked every claim, and all of them PASS."),
        "writes_its_own_evidence": _writes_its_own_evidence,
    }
)
"""By name, functions that each make a Verifier's model. Make a new one for each run."""
