"""Decides which submitted verdicts count. It is applied to every Verifier alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from pydantic import ValidationError

from agentgate.core.receipts import Receipt
from agentgate.core.records import WHOLE_SOURCE, Claim, Step, Verdict
from agentgate.text.dates import Day
from agentgate.text.facts import Statement
from agentgate.text.fields import statement_of_field
from agentgate.text.normalise import Plain, plain
from agentgate.text.outline import Outline
from agentgate.text.words import occurrences, one_line, widen
from agentgate.verify.evidence import Found, OwnWork, find_lines, find_quote
from agentgate.verify.memory import is_the_sources_wording
from agentgate.verify.rows import with_rows
from agentgate.verify.steps import Search, support

_MAX_QUOTES = 40
_MAX_NOTE_CHARS = 1000
_RECORD_CHARS = 300
_CATEGORIES = ("R1", "R3", "R4", "R5", "R6", "R7")  # not R2, whose FAILs are not remembered
_CODE_CATEGORIES = ("R1", "R6")  # values and keys, which are exact even when they look like words
_UNDISMISSED = "it has a `suspicion`: confirm that with FAIL, or say in `dismiss` why it is mistaken"


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    blocks: bool = False
    """If it is still refused after the re-asks, the claim goes back to the Drafter. Otherwise the run ends in error."""


class Accepted(NamedTuple):
    claim: Claim
    needs_second_reading: bool = False


@dataclass
class ValidatedVerdicts:
    accepted: dict[str, Accepted] = field(default_factory=dict)
    refused: dict[str, Refusal] = field(default_factory=dict)

    def add(self, claim_id: str, outcome: Accepted | Refusal) -> None:
        if isinstance(outcome, Refusal):
            self.refused[claim_id] = outcome
        else:
            self.accepted[claim_id] = outcome


@dataclass(frozen=True)
class VerdictValidator:
    outline: Outline
    own: OwnWork
    digest_of: Callable[[str], str]
    search: Search
    today: Day
    document_ids: Mapping[str, str] = field(default_factory=dict)
    """By path. Evidence from a document bears out its id, as it does its path."""
    proved: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By claim: the literals in it that a rule has passed."""
    why_not_enough: Callable[[Iterable[tuple[str, int]]], str | None] = lambda cited: None
    """What the sources hold against a PASS that cites only these lines."""
    is_second_reading: bool = False
    """Only its verdict is compared with the first, so it needs no steps and no reasons."""
    notes_on: Callable[[Iterable[str]], str] = lambda paths: ""
    """The ids, dates and successors of these documents."""
    has_second_opinion: bool = False
    """Another model gives the second reading, and gives it to all that rests on the first one's word."""

    def validate(
        self, submitted: Iterable[object], claims: Mapping[str, Claim], receipts: Sequence[Receipt]
    ) -> ValidatedVerdicts:
        """Sort the verdicts on `claims`. A claim with no verdict is in neither part."""
        by_claim: dict[str, list[Verdict | str]] = defaultdict(list)
        for item in submitted:
            claim_id, verdict = read_verdict(item)
            if claim_id in claims:
                by_claim[claim_id].append(verdict)
        checked = ValidatedVerdicts()
        for claim_id, verdicts in by_claim.items():
            checked.add(claim_id, self._outcome(claims[claim_id], verdicts, receipts))
        return checked

    def validate_literals(
        self,
        verdict: Verdict,
        wider: Claim,
        literals: Sequence[Claim],
        receipts: Sequence[Receipt],
        checked: ValidatedVerdicts,
    ) -> None:
        """Adds what the verdict on a sentence means for the suspected literals in it."""
        reason, whole = _note(verdict.dismiss), checked.accepted.get(wider.id)
        for literal in literals:
            outcome: Accepted | Refusal
            if verdict.verdict == "FAIL" and (len(literals) > 1 or wider.suspicion or reason):
                outcome = Accepted(_undismissed(literal))  # nothing says that it failed for this one
            elif verdict.verdict != "PASS" or not reason or self.is_second_reading:
                outcome = self._outcome(literal, [verdict], receipts)
            elif whole is None:
                outcome = Refusal(checked.refused[wider.id].reason, blocks=True)
            else:
                outcome = Accepted(self._cleared(literal, verdict, whole.claim).but(dismissed=reason), True)
            checked.add(literal.id, outcome)

    def _cleared(self, literal: Claim, verdict: Verdict, wider: Claim) -> Claim:
        """The PASS of `wider` has accounted for every fact in it."""
        steps = tuple(step for step in wider.steps if self._statement(literal).find(step.draft))
        if self._is_all_own(literal, steps):
            return _judged(literal, verdict.but(verdict="NO_FACT"), reason="no_fact", steps=steps)
        return _judged(literal, verdict, reason="quoted", evidence=wider.evidence, basis=wider.basis, steps=steps)

    def _outcome(self, claim: Claim, verdicts: list[Verdict | str], receipts: Sequence[Receipt]) -> Accepted | Refusal:
        # A FAIL stands whatever comes with it: a second verdict, no evidence, or evidence that is made up.
        if fail := next((each for each in verdicts if isinstance(each, Verdict) and each.verdict == "FAIL"), None):
            return Accepted(self._failed(claim, fail, receipts))
        verdict = verdicts[0]
        if len(verdicts) > 1:
            return Refusal("it got more than one verdict; give exactly one")
        if isinstance(verdict, str):
            return Refusal(f"its verdict is malformed ({verdict})")
        if verdict.verdict != "PASS" and claim.verdict == "FAIL":
            return Accepted(self.left_blocked(claim, ""))
        if self.is_second_reading:
            return self._read_again(claim, verdict, receipts)
        if claim.suspicion:
            return self._on_suspicion(claim, verdict, receipts)
        return self._by_verdict(claim, verdict, receipts)

    def _read_again(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Accepted | Refusal:
        """`claim.steps` are the first reader's, which the second has not seen."""
        if verdict.verdict == "PASS":
            if isinstance(found := self._quoted(claim, verdict, receipts), Refusal):
                return found
            verdict = verdict.but(verdict="NO_FACT") if self._is_all_own(claim, claim.steps) else verdict
        if claim.suspicion and verdict.verdict == "UNVERIFIABLE" and not _note(verdict.dismiss):
            return Accepted(_undismissed(claim.but(steps=())))
        return Accepted(_judged(claim, verdict, why=_note(verdict.why)))

    def _is_all_own(self, claim: Claim, steps: Sequence[Step]) -> bool:
        """A suspected name that is the writer's own is no PASS, but neither is it a fact."""
        return bool(claim.suspicion) and any(step.own and any(Plain(step.draft).find(claim.quote)) for step in steps)

    def _by_verdict(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Accepted | Refusal:
        if verdict.verdict == "PASS":
            return self._passed(claim, verdict, receipts)
        if verdict.verdict == "NO_FACT":
            return self._no_fact(claim, verdict)
        tried, why, next_step = (_note(each) for each in (verdict.tried, verdict.why, verdict.next_step))
        if not (tried and why and next_step):
            return Refusal("UNVERIFIABLE needs `tried`, `why` and `next_step`, each filled in")
        reason = "refused_downgrade" if claim.must_pass else "not_in_sources"
        return Accepted(_judged(claim, verdict, reason=reason, tried=tried, why=why, next_step=next_step))

    def _on_suspicion(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Accepted | Refusal:
        if claim.replaces and verdict.verdict == "PASS":
            found = self._quoted(claim, verdict, receipts)
            passages = [] if isinstance(found, Refusal) else [each.line_text for each in found]
            sentence = self.outline.sentence_at(claim.start).text
            if is_the_sources_wording(sentence, claim.quote, [claim.replaces], passages):
                return self._passed(claim.but(suspicion=None, replaces=None), verdict, receipts)
        if not (reason := _note(verdict.dismiss)):
            is_an_oversight = verdict.verdict != "UNVERIFIABLE"
            return Refusal(_UNDISMISSED, blocks=True) if is_an_oversight else Accepted(_undismissed(claim))
        outcome = self._by_verdict(claim, verdict.but(why=verdict.why or reason), receipts)
        if isinstance(outcome, Refusal):
            return Refusal(outcome.reason, blocks=True)
        return Accepted(outcome.claim.but(dismissed=reason), needs_second_reading=True)

    def left_blocked(self, claim: Claim, why: str) -> Claim:
        """The claim when no verdict on it counted. What failed or was suspected before stays so."""
        if claim.verdict == "FAIL":
            return claim.but(reopened=False, basis={path: self.digest_of(path) for path in claim.basis})
        if claim.verdict == "SUSPECTED" or why == _UNDISMISSED:
            return _undismissed(claim)
        return claim.but(verdict="UNSUPPORTED", judged_by="verifier", reason="unsupported", why=why, evidence=())

    def _no_fact(self, claim: Claim, verdict: Verdict) -> Accepted | Refusal:
        if not claim.may_be_no_fact:
            return Refusal("NO_FACT is not allowed for this claim; check it", blocks=claim.origin == "sentence")
        if not self._statement(claim).facts:
            return Accepted(_judged(claim, verdict, reason="no_fact"))
        if why := _note(verdict.why):
            return Accepted(_judged(claim, verdict, reason="no_fact", why=why), self.has_second_opinion)
        unexplained = _judged(
            claim,
            verdict.but(verdict="UNVERIFIABLE"),
            reason="refused_downgrade" if claim.must_pass else "unexplained_no_fact",
            tried="Nothing: the verifier took it to state no fact.",
            why="It holds a figure, a name or an identifier, and the verifier gave no reason to pass over that.",
            next_step="Check it against its source yourself.",
        )
        return Accepted(unexplained)

    def _statement(self, claim: Claim, cited: Sequence[str] = (), quoted: str = "") -> Statement:
        text, sentence = self.outline.text, self.outline.sentence_at(claim.start)
        if claim.path is not None:
            return statement_of_field(claim.quote, sentence, may_be_prose=claim.may_be_no_fact, quoted=quoted)
        is_literal = claim.origin == "extracted" and claim.category in _CODE_CATEGORIES
        return Statement(
            claim.quote,
            is_code=is_literal or text.count("`", sentence.start, claim.start) % 2 == 1,
            has_marks=sentence.block.kind != "code",
            opens_sentence=not re.search(r"[^\W_]", text[sentence.start : claim.start]),
            cited=cited,
        )

    def _find(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> list[tuple[str, list[Found]]]:
        sentence = self.outline.sentence_at(claim.start).text
        if claim.path is not None:  # a record that was looked up by this very value shares only its other fields
            sentence = self.outline.text[max(0, claim.start - _RECORD_CHARS) : claim.end + _RECORD_CHARS]
        quotes = dict.fromkeys(quote for quote in verdict.quotes[:_MAX_QUOTES] if quote.strip())
        return [
            *((quote, find_quote(quote, receipts, sentence=sentence, own=self.own)) for quote in quotes),
            *((lines, find_lines(lines, receipts)) for lines in dict.fromkeys(verdict.lines[:_MAX_QUOTES])),
        ]

    def _grounds(self, found: Sequence[Found], about: str) -> dict[str, object]:
        return {
            "evidence": tuple(dict.fromkeys(each.as_evidence(about) for each in found[:_MAX_QUOTES])),
            "basis": {each.origin: self.digest_of(each.origin) for each in found if each.is_file},
        }

    def _failed(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Claim:
        found = [each for _, places in self._find(claim, verdict, receipts) for each in places]
        actual = (verdict.actual or "").strip()
        stands = any(_stands_in(each.own_words or each.text, actual) for each in found if not each.flaw)
        grounds = self._grounds(found, f"{claim.quote} {actual}")
        if claim.suspicion and not found:
            grounds = {"evidence": claim.evidence, "basis": claim.basis}
        return _judged(
            claim,
            verdict,
            reason="contradicted" if grounds["evidence"] else "no_evidence",
            actual=actual if stands and actual != claim.quote else None,
            why=_note(verdict.why) or claim.suspicion,
            **grounds,
        )

    def _quoted(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> list[Found] | Refusal:
        """What a PASS quotes. A claim that the sources lack something may have nothing to quote."""
        found, flaws = list[Found](), []
        for quote, places in self._find(claim, verdict, receipts):
            found += places
            if flaw := places[0].flaw if places else "it is not in the source text that you were given":
                flaws.append(f"{one_line(quote, 80)!r} is no evidence: {flaw}")
        starts = [(each, each.line) for each in found if each.line]
        cited = ((each.origin, line + more) for each, line in starts for more in range(each.text.count("\n") + 1))
        flaws += filter(None, [self.why_not_enough(cited)])
        rests_on_absence = any(step.absent for step in (*verdict.steps, *claim.steps))
        if not (found or flaws or rests_on_absence):
            flaws.append("PASS needs `lines` or `quotes` from the sources")
        return Refusal("; ".join(flaws), blocks=True) if flaws else found

    def _passed(self, claim: Claim, verdict: Verdict, receipts: Sequence[Receipt]) -> Accepted | Refusal:
        found = self._quoted(claim, verdict, receipts)
        if isinstance(found, Refusal):
            return found
        paths = [each.origin for each in found if each.is_file]
        paths += filter(None, map(self.document_ids.get, list(paths)))
        statement = self._statement(claim, paths, "\n".join(each.text for each in found))
        if claim.may_be_no_fact and self._is_all_own(claim, verdict.steps):
            steps = tuple(map(_noted, verdict.steps))
            return Accepted(_judged(claim, verdict.but(verdict="NO_FACT"), reason="no_fact", steps=steps))

        def search(term: str) -> str | None:
            holders = (each.tool for each in receipts if each.ok and _holds_outside_files(each, term))
            return self.search(term) or next((f"it stands in a result of {tool}" for tool in holders), None)

        proved = self.proved.get(claim.id, ())
        # A step names a field's value as the draft spells it, which the statement may not.
        steps = tuple(
            each.but(draft=statement.plain.raw) if claim.path is not None and each.draft == claim.quote else each
            for each in verdict.steps
        )
        test = partial(support, statement, steps=steps, proved=proved, today=self.today, search=search)
        result = with_rows(test, statement, found, paths, steps)
        if result.problems and (notes := self.notes_on(paths)):  # as for "the 2026 policy"
            with_notes = with_rows(test, statement, [*found, Found(notes, "")], paths, steps)
            result = result if with_notes.problems else replace(with_notes, needs_second_reading=True)
        if result.problems:
            return Refusal(f"the PASS is unsupported: {'; '.join(result.problems)}", blocks=True)
        passed = _judged(claim, verdict, reason="quoted", **self._grounds(found, claim.quote))
        whole = {WHOLE_SOURCE: self.digest_of(WHOLE_SOURCE)} if any(step.absent for step in verdict.steps) else {}
        passed = passed.but(steps=tuple(map(_noted, verdict.steps)), basis=passed.basis | whole)
        is_for_another = self.has_second_opinion and passed.grade == "reworded"
        return Accepted(passed, result.needs_second_reading or not found or is_for_another)


def _undismissed(claim: Claim) -> Claim:
    if claim.verdict == "SUSPECTED":
        return claim.but(reopened=False)
    return claim.but(verdict="FAIL", judged_by="verifier", reason="restates_a_fail", why=claim.suspicion)


def _holds_outside_files(receipt: Receipt, term: str) -> bool:
    if receipt.passages is None:
        return any(receipt.plain.find(term))
    texts = (receipt.text[each.start : each.end] for each in receipt.passages if each.row or each.is_retrieved)
    return any(any(Plain(text).find(term)) for text in texts)


def _stands_in(text: str, value: str) -> bool:
    text, value = plain(text), plain(value)
    return any(
        widen(text, at, at + 1)[0] == at
        and not re.match(r"[0-9A-Za-z_]{2}|\d\.\d", text[at + len(value) - 1 : at + len(value) + 2])
        for at in occurrences(text, value)
    )


def read_verdict(item: object) -> tuple[str, Verdict | str]:
    """Each verdict is read by itself, so that one bad entry cannot take a FAIL down with it. A string is its fault."""
    if isinstance(item, Verdict):
        return item.claim_id, item
    if not isinstance(item, Mapping):
        return "", ""
    claim_id = str(item.get("claim_id"))
    given = {key: value for key, value in item.items() if value is not None} | {"claim_id": claim_id}
    if str(item.get("verdict")).strip().upper() == "FAIL":
        given |= {"verdict": "FAIL", "steps": ()}
    try:
        return claim_id, Verdict.model_validate(given)
    except ValidationError as error:
        fault = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        return claim_id, Verdict(claim_id=claim_id, verdict="FAIL") if given.get("verdict") == "FAIL" else fault


def _note(text: str | None) -> str | None:
    return one_line(text or "", _MAX_NOTE_CHARS).encode("utf-8", "replace").decode() or None


def _noted(step: Step) -> Step:
    return step.but(**{name: _note(text) for name, text in step if isinstance(text, str)})


def _judged(claim: Claim, verdict: Verdict, **findings: object) -> Claim:
    is_classified = claim.category == "other" and verdict.category in _CATEGORIES
    blank = dict.fromkeys(("actual", "tried", "why", "next_step", "kept", "dismissed")) | {"evidence": (), "steps": ()}
    return claim.but(
        verdict=verdict.verdict,
        judged_by="verifier",
        reopened=False,
        category=verdict.category if is_classified else claim.category,
        **{**blank, **findings},
    )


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
