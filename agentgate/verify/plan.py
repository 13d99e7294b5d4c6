"""Works out a draft's claims from the rules, the Drafter's log, the bare sentences and FAIL memory."""

import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

from agentgate.core.errors import InputError
from agentgate.core.records import Claim, Coverage, LoggedClaim
from agentgate.text.normalise import FINAL_PUNCTUATION
from agentgate.text.outline import Outline, Sentence
from agentgate.text.spans import Pieces, Span, Spans, is_whole, widened
from agentgate.text.words import has_content, one_line, stems
from agentgate.verify.matching import LAYOUT, SentenceMatch, by_sentence, match_sentences
from agentgate.verify.memory import FailMemory, around

T = TypeVar("T")

_WRAPPING = " \t\r\n`*\"'“”‘’"
_COVERING = ("logged", "replacement", "sentence")
_MAX_WIDENING_CHARS = 200
_MAX_SECTION_CHARS = 300
# A short quote also stands inside longer tokens, and those places are not claims.
_PLACES_PER_CLAIM = 5


def plan(
    outline: Outline,
    *,
    logged: Sequence[LoggedClaim],
    ruled: Sequence[Claim],
    memory: FailMemory,
    judges_prose: bool,
    places: Sequence[tuple[int, str]] = (),
    max_claims: int = sys.maxsize // 10,
) -> tuple[list[Claim], Coverage]:
    """Every claim of the draft, in order. Those still UNCHECKED or reopened are for the Verifier's model."""
    located = _bounded(_located(outline, logged, max_claims), max_claims)
    ruled_in, logged_in = by_sentence(outline, ruled), by_sentence(outline, located)
    claims: list[Claim] = []
    with_content = unchecked = 0
    matches = match_sentences(outline, memory.history)
    displaced = memory.displaced(matches) if judges_prose else {}
    for index, match in enumerate(matches):
        planned = _SentencePlan(outline.text, outline.sentences[index], match, memory, judges_prose, max_claims)
        found = planned.claims(ruled_in.get(index, ()), logged_in.get(index, ()))
        if judges_prose:
            found = planned.with_suspicions(found, displaced.get(index, ()))
        claims += found
        if len(claims) > max_claims:
            raise _too_many(max_claims)
        with_content += bool(found or planned.text_outside(()))
        unchecked += not judges_prose and bool(planned.text_outside(found))
    coverage = Coverage(sentences=with_content, unchecked_sentences=unchecked)
    return _numbered(claims, outline, memory.last_id, places), coverage


def _too_many(max_claims: int) -> InputError:
    return InputError(f"The draft has more than {max_claims:,} claims, the limit. Split it, or raise max_claims.")


def _bounded(items: Iterable[T], max_claims: int, *, per_claim: int = 1) -> list[T]:
    """Refuses a flood while it is still small."""
    taken = list(islice(items, max_claims * per_claim + 1))
    if len(taken) > max_claims * per_claim:
        raise _too_many(max_claims)
    return taken


def _tokens_at(text: str, starts: Sequence[int], length: int) -> list[Span]:
    """The places that cut no token or, if there are none, the tokens that hold the others."""
    if whole := [(at, at + length) for at in starts if is_whole(text, at, at + length)]:
        return whole
    spans: list[Span] = []
    for at in starts:
        if not spans or at + length > spans[-1][1]:
            spans.append(widened(text, at, at + length, _MAX_WIDENING_CHARS))
    return spans


def _located(outline: Outline, logged: Sequence[LoggedClaim], max_claims: int) -> Iterator[Claim]:
    """A quote is a claim wherever it stands, since each place has its own context, and is cut at sentence ends."""
    by_quote: dict[str, list[LoggedClaim]] = defaultdict(list)
    for entry in logged if outline.sentences else ():
        by_quote[entry.quote.strip()].append(entry)
    starts: dict[str, list[int]] = defaultdict(list)
    for quote, at in _bounded(Pieces(by_quote).places(outline.text), max_claims, per_claim=_PLACES_PER_CLAIM):
        starts[quote].append(at)
    for quote, entries in by_quote.items():
        spans = _tokens_at(outline.text, starts[quote], len(quote))
        for number, (start, end) in enumerate(spans):
            entry = entries[min(number, len(entries) - 1)]
            sentences = outline.sentences[outline.index_at(start) : outline.index_at(end - 1) + 1]
            for sentence in sentences:
                left, right = max(start, sentence.start), min(end, sentence.end)
                piece = outline.text[left:right]
                if piece and (len(sentences) == 1 or has_content(piece)):
                    text = entry.text if len(sentences) == 1 and len(spans) == len(entries) else around(sentence, left)
                    yield Claim(text=text, quote=piece, start=left, origin="logged", source=entry.source)


def bare(claim: Claim) -> Span:
    """The claim's span without backticks, quotation marks and final punctuation."""
    start = claim.end - len(claim.quote.lstrip(_WRAPPING))
    return start, max(start, claim.start + len(claim.quote.rstrip(_WRAPPING + FINAL_PUNCTUATION)))


def _extent(claims: Iterable[Claim]) -> Spans:
    return Spans((claim.start, claim.end) for claim in claims)


class _Decided:
    """What the rules have settled in one sentence."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self._claims = sorted(
            (each for each in claims if each.judged_by == "rule" and each.category != LAYOUT), key=bare
        )
        self._extent = _extent(self._claims)

    def covers(self, claim: Claim) -> bool:
        """Whether one ruling holds the claim, or those inside it leave none of its words."""
        if self._extent.hold(bare(claim)):
            return True
        first, last = (bisect_left(self._claims, (at, 0), key=bare) for at in (claim.start, claim.end))
        inside = [each.quote for each in self._claims[first:last] if bare(each)[1] <= claim.end]
        return bool(inside) and stems(claim.quote) <= stems(" ".join(inside))


@dataclass
class _SentencePlan:
    """The claims of one sentence."""

    text: str
    sentence: Sentence
    match: SentenceMatch | None
    memory: FailMemory
    judges_prose: bool
    max_claims: int

    def claims(self, ruled: Sequence[Claim], logged: Sequence[Claim]) -> list[Claim]:
        if self.match:
            earlier = list(self.memory.inherited(self.match, self.text, self.sentence))
            earlier += self._failed_names_in_replacements() if self.match.is_patched else ()
        else:
            earlier = [self._new(claim) for claim in self._repeated()]
            earlier += self._variants([*earlier, *ruled])
        found = self._with_rules(earlier, ruled) if earlier or ruled else []
        found += self._from_log(logged, found) if logged else ()
        if whole := self._whole(found):
            found.append(whole)
        if self.judges_prose and len(found) > 1:
            found = self._without_doubles(found)
        return sorted(found, key=lambda claim: (claim.start, -claim.end))

    def with_suspicions(self, found: list[Claim], displaced: Sequence[str]) -> list[Claim]:
        """For a model: what may restate a FAIL carries that FAIL, and each suspicion is a question."""
        if self.memory.after_fail:
            new = [claim for claim in found if claim.verdict == "UNCHECKED" and not claim.id and not claim.suspicion]
            widest = max(new, key=lambda claim: len(claim.quote)) if new and self.match is None else None
            found = [
                self.memory.with_suspicion(claim, self.sentence, [claim.replaces] if claim.replaces else displaced)
                if claim is widest or (claim.replaces and not claim.id)
                else claim
                for claim in found
            ]
        return [
            claim.but(reopened=True, may_be_no_fact=claim.may_be_no_fact or claim.origin in ("extracted", "repeated"))
            if claim.verdict == "SUSPECTED" and not claim.kept
            else claim
            for claim in found
        ]

    def text_outside(self, claims: Iterable[Claim]) -> str:
        """The sentence without the claims' quotes; empty if no content is left."""
        pieces, done = [], self.sentence.start
        for claim in sorted(claims, key=lambda claim: claim.start):
            pieces.append(self.text[done : max(done, claim.start)])
            done = max(done, claim.end)
        rest = " ".join([*pieces, self.text[done : self.sentence.end]])
        return rest if rest.strip() and has_content(rest) else ""

    @cached_property
    def _replaced(self) -> Spans:
        return Spans(self.match.replaced if self.match else ())

    def _repeated(self) -> list[Claim]:
        return _bounded(self.memory.repeated(self.sentence), self.max_claims) if self.memory.after_fail else []

    def _variants(self, spoken_of: Sequence[Claim]) -> list[Claim]:
        """A rule takes "we will add X" for no claim, which must not make it a way to keep a name that failed."""
        taken = _extent(spoken_of)
        variants = _bounded(self.memory.variants(self.sentence), self.max_claims) if self.memory.after_fail else []
        return [self._new(claim) for claim in variants if not taken.overlap(bare(claim))]

    def _failed_names_in_replacements(self) -> list[Claim]:
        """Names that a rule failed, come back inside what replaced a failed quote. No model may pass them there."""
        names = [claim for claim in self._repeated() if claim.failed and claim.quote.isidentifier()]
        return [self._new(claim) for claim in names if self._replaced.overlap(bare(claim))]

    def _new(self, claim: Claim) -> Claim:
        """After a FAIL, new text may bring in nothing unverifiable. In a later task, only what recalls it may not."""
        is_held = self.memory.new_text_must_pass or claim.origin == "repeated" or self.memory.respelt_in(claim.quote)
        is_new = is_held and (self.match is None or self._replaced.overlap(bare(claim)))
        return claim.but(must_pass=True) if is_new else claim

    def _with_rules(self, earlier: Sequence[Claim], ruled: Sequence[Claim]) -> list[Claim]:
        waiting: dict[tuple[Span, bool], Claim] = {}
        for claim in sorted(earlier, key=lambda claim: (not claim.failed, not claim.must_pass)):
            waiting.setdefault((bare(claim), claim.category == LAYOUT), claim)
        found = []
        for fresh in ruled:
            old = waiting.pop((bare(fresh), fresh.category == LAYOUT), None)
            claim = self._reconciled(old, fresh) if old else self._new(fresh)
            # What a rule only guessed to be wrong is mended by what it guesses to be right.
            seems_right = claim.verdict == "UNCHECKED" and claim.evidence and self.memory.only_suspicions
            found.append(claim.but(must_pass=False) if seems_right else claim)
        if not waiting:
            return found
        decided = _Decided(found)
        return found + [claim for claim in waiting.values() if self._still_stands(claim, decided)]

    def _reconciled(self, old: Claim, fresh: Claim) -> Claim:
        if old.verdict in ("FAIL", "SUSPECTED"):
            # A rule may take back its own FAIL only when the sentence or the sources gave it cause.
            had_cause = self.match is None or self.match.is_patched or self.memory.is_stale(old)
            is_as_strict = fresh.verdict in ("FAIL", old.verdict)
            if old.judged_by != "rule" or not (is_as_strict or (fresh.verdict == "PASS" and had_cause)):
                return old
        elif old.judged_by == "verifier" and (
            fresh.judged_by is None or (fresh.verdict == "SUSPECTED" and old.dismissed)
        ):
            return old
        origin = old.origin if fresh.judged_by is None else fresh.origin
        return fresh.but(id=old.id, kept=old.kept, must_pass=old.must_pass, origin=origin)

    def _still_stands(self, claim: Claim, decided: _Decided) -> bool:
        """Whether a claim from memory is needed, now that no rule has spoken of exactly its span."""
        if claim.verdict == "UNCHECKED" and claim.origin == "extracted":
            return False
        if claim.origin not in ("replacement", "repeated") or (claim.id and claim.verdict != "UNCHECKED"):
            return True
        return not decided.covers(claim)

    def _from_log(self, logged: Sequence[Claim], found: list[Claim]) -> list[Claim]:
        taken = {bare(claim): claim for claim in found if claim.category != LAYOUT}
        # An unchanged sentence keeps the claims that it had: logging it anew opens nothing that was settled.
        settled = [span for span, old in taken.items() if self.match and (old.origin in _COVERING or old.failed)]
        closed = Spans(settled) if settled else None
        added: dict[Span, Claim] = {}
        for claim in logged:
            span = bare(claim)
            twin = taken.get(span)
            gives_way = twin is None or (self.judges_prose and twin.verdict == "UNCHECKED" and not twin.id)
            if gives_way and not (closed and closed.overlap(span)):
                added.setdefault(span, self._new(claim.but(category=twin.category) if twin else claim))
        return list(added.values())

    def _without_doubles(self, found: list[Claim]) -> list[Claim]:
        """A quote cannot PASS without evidence for each literal in it, so those are not asked apart."""
        wide = [claim for claim in found if claim.origin in _COVERING]
        as_strict = {False: _extent(wide), True: _extent(claim for claim in wide if claim.must_pass)}
        return [
            claim
            for claim in found
            if not (claim.origin in ("extracted", "repeated") and claim.verdict == "UNCHECKED" and not claim.id)
            or not as_strict[claim.must_pass].hold(bare(claim))
        ]

    def _is_a_ruled_import(self, found: Sequence[Claim]) -> bool:
        """It states nothing but its names."""
        ruled = (claim for claim in found if claim.judged_by == "rule")
        return self.sentence.block.kind == "code" and stems(self.text_outside(ruled)) == stems("import")

    def _whole(self, found: Sequence[Claim]) -> Claim | None:
        text, is_changed = self.sentence.text, self.match is None and bool(self.memory.history)
        if not self.judges_prose:
            is_needed = is_changed and self.memory.respelt_in(self.text_outside(found)) is not None
        elif any(each.quote == text and each.category != LAYOUT for each in found) or self._is_a_ruled_import(found):
            return None
        elif is_changed:
            is_needed = bool(self.text_outside(()))
        else:
            is_needed = bool(self.text_outside(claim for claim in found if claim.origin in _COVERING))
        if not is_needed:
            return None
        longest = max((each for each in found if each.category != LAYOUT), key=lambda c: len(c.quote), default=None)
        if longest and not self.text_outside([longest]):
            return None
        categories = {each.category for each in found if each.is_open} - {LAYOUT}
        return Claim(
            text=text,
            quote=text,
            start=self.sentence.start,
            origin="sentence",
            category=categories.pop() if len(categories) == 1 else "other",
            may_be_no_fact=self.judges_prose,
            must_pass=is_changed and (self.memory.new_text_must_pass or self.memory.respelt_in(text) is not None),
        )


def _numbered(claims: list[Claim], outline: Outline, last_id: int, places: Sequence[tuple[int, str]]) -> list[Claim]:
    """Give each claim its place, and an id unless it has one of its own from an earlier draft."""
    used: set[str] = set()
    place_starts = [start for start, _ in places]
    sections: dict[tuple[str, ...], str] = {}
    numbered = []
    for claim in claims:
        name = claim.id
        if not name or name in used:
            last_id += 1
            name = f"c{last_id}"
        used.add(name)
        line, column = outline.position(claim.start)
        place = bisect_right(place_starts, claim.start)
        headings = outline.sentence_at(claim.start).block.headings
        if headings not in sections:
            sections[headings] = one_line(
                " > ".join(each[: 2 * _MAX_SECTION_CHARS] for each in headings), _MAX_SECTION_CHARS
            )
        numbered.append(
            claim.but(
                id=name,
                line=line,
                column=column,
                section=sections[headings],
                location=places[place - 1][1] if place else None,
                kept=claim.kept if claim.verdict != "PASS" else None,
            )
        )
    return numbered
