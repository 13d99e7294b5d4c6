"""Decides which submitted verdicts count. It is applied to every Verifier alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from agentgate.core.grounding import Found, OwnWork, find_quote
from agentgate.core.outline import Outline
from agentgate.core.receipts import Receipt
from agentgate.core.records import Claim, Verdict
from agentgate.core.refutations import Refutations
from agentgate.core.support import WordTest, unsupported
from agentgate.core.words import occurrences, one_line, widen

_MAX_QUOTES = 20
_MAX_NOTE_CHARS = 1000
_CATEGORIES = ("R1", "R2", "R3", "R4", "R5", "R6", "R7")
_CODE_CATEGORIES = ("R1", "R6")  # values and keys, which are exact even when they look like words


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    blocks: bool = False
    """If it is still refused after the re-asks, the claim goes back to the Drafter. Otherwise the run ends in error."""


@dataclass
class Vetted:
    accepted: dict[str, Claim] = field(default_factory=dict)
    refused: dict[str, Refusal] = field(default_factory=dict)


@dataclass(frozen=True)
class Vetter:
    outline: Outline
    own: OwnWork
    digest_of: Callable[[str], str]
    word_test: WordTest | None = None
    refutations: Refutations = field(default_factory=Refutations)
    document_ids: Mapping[str, str] = field(default_factory=dict)
    """By path. Evidence from a document bears out its id, as it does its path."""

    def vet(self, submitted: Iterable[object], claims: Mapping[str, Claim], receipts: Sequence[Receipt]) -> Vetted:
        """Sort the verdicts on `claims`. A claim with no verdict is in neither part."""
        by_claim: dict[str, list[Verdict | None]] = defaultdict(list)
        for item in submitted:
            claim_id, verdict = _read(item)
            if claim_id in claims:
                by_claim[claim_id].append(verdict)
        vetted = Vetted()
        for claim_id, verdicts in by_claim.items():
            outcome = self._outcome(claims[claim_id], verdicts, receipts)
            if isinstance(outcome, Refusal):
                vetted.refused[claim_id] = outcome
            else:
                vetted.accepted[claim_id] = outcome
        return vetted

    def _outcome(self, claim: Claim, verdicts: list[Verdict | None], receipts: Sequence[Receipt]) -> Claim | Refusal:
        # A FAIL stands whatever comes with it: a second verdict, no evidence, or evidence that is made up.
        if fail := next((each for each in verdicts if each and each.verdict == "FAIL"), None):
            return self._failed(claim, fail, receipts)
        verdict = verdicts[0]
        if len(verdicts) > 1:
            return Refusal("it got more than one verdict; give exactly one")
        if verdict is None:
            return Refusal("its verdict is malformed; `verdict` is PASS, FAIL or UNVERIFIABLE and `quotes` a list")
        if verdict.verdict == "PASS":
            return self._passed(claim, verdict, receipts)
        if claim.reopened:
            return self.still_failed(claim)
        if verdict.verdict == "NO_FACT":
            if claim.may_be_no_fact:
                return _judged(claim, verdict, reason="no_fact")
            return Refusal("NO_FACT is not allowed for this claim; check it", blocks=claim.origin == "sentence")
        tried, why, next_step = (_note(each) for each in (verdict.tried, verdict.why, verdict.next_step))
        if not (tried and why and next_step):
            return Refusal("UNVERIFIABLE needs `tried`, `why` and `next_step`, each filled in")
        reason = "refused_downgrade" if claim.must_pass else "not_in_sources"
        return _judged(claim, verdict, reason=reason, tried=tried, why=why, next_step=next_step)

    def still_failed(self, claim: Claim) -> Claim:
        return claim.but(reopened=False, basis={path: self.digest_of(path) for path in claim.basis})

    def _find(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> list[tuple[str, list[Found]]]:
        sentence = self.outline.sentence_at(claim.start).text
        quotes = dict.fromkeys(quote for quote in verdict.quotes[:_MAX_QUOTES] if quote.strip())
        return [(quote, find_quote(quote, receipts, sentence=sentence, own=self.own)) for quote in quotes]

    def _grounds(self, found: Sequence[Found], about: str) -> dict[str, object]:
        return {
            "evidence": tuple(dict.fromkeys(each.as_evidence(about) for each in found[:_MAX_QUOTES])),
            "basis": {each.origin: self.digest_of(each.origin) for each in found if each.is_file},
        }

    def _failed(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Claim:
        found = [each for _, places in self._find(claim, verdict, receipts) for each in places]
        actual = (verdict.actual or "").strip()
        stands = any(_stands_in(each.own_words or each.text, actual) for each in found if not each.flaw)
        return _judged(
            claim,
            verdict,
            reason="contradicted" if found else "no_evidence",
            actual=actual if stands and actual != claim.quote else None,
            why=_note(verdict.why),
            **self._grounds(found, f"{claim.quote} {actual}"),
        )

    def _passed(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Claim | Refusal:
        found: list[Found] = []
        for quote, places in self._find(claim, verdict, receipts):
            flaw = places[0].flaw if places else "it is not in the source text of any successful tool result of yours"
            if flaw:
                return Refusal(f"the quote {one_line(quote, 80)!r} is no evidence: {flaw}", blocks=True)
            found += places
        if not found:
            return Refusal("PASS needs a quote, copied exactly from one of your tool results", blocks=True)
        text, sentence = self.outline.text, self.outline.sentence_at(claim.start)
        is_literal = claim.origin == "extracted" and claim.category in _CODE_CATEGORIES
        evidence = "\n".join(each.own_words or each.text for each in found)
        paths = [each.origin for each in found if each.is_file]
        lack = unsupported(
            claim.quote,
            evidence,
            paths=[*paths, *filter(None, map(self.document_ids.get, paths))],
            is_code=is_literal or text.count("`", sentence.start, claim.start) % 2 == 1,
            opens_sentence=not re.search(r"[^\W_]", text[sentence.start : claim.start]),
            word_test=self.word_test,
        )
        # With a word test of the user's, draft and source share no words, so words say nothing of a rewording.
        if claim.must_pass and not (lack or self.word_test) and self.refutations.merely_rewords(claim.quote, evidence):
            lack = "the quotes lack the very words that carry this claim"
        if lack:
            return Refusal(f"the PASS is unsupported: {lack}", blocks=True)
        return _judged(claim, verdict, reason="quoted", **self._grounds(found, claim.quote))


def _stands_in(text: str, value: str) -> bool:
    return any(
        widen(text, at, at + 1)[0] == at
        and not re.match(r"[0-9A-Za-z_]{2}|\d\.\d", text[at + len(value) - 1 : at + len(value) + 2])
        for at in occurrences(text, value)
    )


def _read(item: object) -> tuple[str, Verdict | None]:
    """Each verdict is read by itself, so that one bad entry cannot take a FAIL down with it."""
    if isinstance(item, Verdict):
        return item.claim_id, item
    if not isinstance(item, Mapping):
        return "", None
    claim_id = str(item.get("claim_id"))
    try:
        return claim_id, Verdict.model_validate({**item, "claim_id": claim_id, "quotes": item.get("quotes") or ()})
    except ValidationError:
        is_fail = str(item.get("verdict")).strip().upper() == "FAIL"
        return claim_id, Verdict(claim_id=claim_id, verdict="FAIL") if is_fail else None


def _note(text: str | None) -> str | None:
    return one_line(text or "", _MAX_NOTE_CHARS).encode("utf-8", "replace").decode() or None


def _judged(claim: Claim, verdict: Verdict, **findings: object) -> Claim:
    is_classified = claim.category == "other" and verdict.category in _CATEGORIES and verdict.category != "R2"
    blank: dict[str, object] = {"actual": None, "tried": None, "why": None, "next_step": None, "evidence": ()}
    return claim.but(
        verdict=verdict.verdict,
        judged_by="verifier",
        reopened=False,
        category=verdict.category if is_classified else claim.category,
        **{**blank, **findings},
    )


def left_unsupported(claim: Claim, refusal: Refusal) -> Claim:
    return claim.but(verdict="UNSUPPORTED", judged_by="verifier", reason="unsupported", why=refusal.reason)


def left_to_nobody(claim: Claim) -> Claim:
    """The verdict on what the rules leave open when there is no model to ask."""
    if claim.reopened:
        return claim.but(reopened=False)
    return claim.but(
        verdict="UNVERIFIABLE",
        reason="refused_downgrade" if claim.must_pass else claim.reason or "no_model",
        tried=claim.tried or "The rules, against the sources.",
        why=claim.why or "No rule can decide it, and this Verifier has no model.",
        next_step=claim.next_step or "Check it against its source yourself, or give the Verifier a model.",
    )
