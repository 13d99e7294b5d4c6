"""Works out a draft's claims from the rules, the Drafter's log, the bare sentences and FAIL memory."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from agentgate.core.identity import FINAL_PUNCTUATION, LAYOUT, Link, Span, by_sentence, link_sentences
from agentgate.core.memory import Memory
from agentgate.core.outline import Outline, Sentence
from agentgate.core.records import Claim, Coverage, LoggedClaim
from agentgate.core.words import has_content, occurrences, one_line, stems, whole_occurrences, widen

_WRAPPING = " \t\r\n`*\"'“”‘’"
_COVERING = ("logged", "replacement", "sentence")


def plan(
    outline: Outline,
    *,
    logged: Sequence[LoggedClaim],
    ruled: Sequence[Claim],
    memory: Memory,
    judges_prose: bool,
    places: Sequence[tuple[int, str]] = (),
) -> tuple[list[Claim], Coverage]:
    """Every claim of the draft, in order. Those still UNCHECKED or reopened are for the Verifier's model."""
    ruled_in, logged_in = by_sentence(outline, ruled), by_sentence(outline, list(_located(outline, logged)))
    claims: list[Claim] = []
    with_content = unchecked = 0
    for index, link in enumerate(link_sentences(outline, memory.history)):
        sheet = _Sheet(outline.text, outline.sentences[index], link, memory, judges_prose)
        found = sheet.claims(ruled_in.get(index, ()), logged_in.get(index, ()))
        claims += found
        with_content += bool(found or sheet.text_outside(()))
        unchecked += not judges_prose and bool(sheet.text_outside(found))
    coverage = Coverage(sentences=with_content, unchecked_sentences=unchecked)
    return _numbered(claims, outline, memory.last_id, places), coverage


def _located(outline: Outline, logged: Sequence[LoggedClaim]) -> Iterator[Claim]:
    """A quote is a claim wherever it stands, since each place has its own context, and is cut at sentence ends."""
    by_quote: dict[str, list[LoggedClaim]] = defaultdict(list)
    for entry in logged:
        by_quote[entry.quote.strip()].append(entry)
    for quote, entries in by_quote.items() if outline.sentences else ():
        starts = list(whole_occurrences(outline.text, quote)) or list(occurrences(outline.text, quote))
        for number, at in enumerate(starts):
            start, end = widen(outline.text, at, at + len(quote))
            entry = entries[min(number, len(entries) - 1)]
            sentences = outline.sentences[outline.index_at(start) : outline.index_at(end - 1) + 1]
            for sentence in sentences:
                left, right = max(start, sentence.start), min(end, sentence.end)
                piece = outline.text[left:right]
                if piece and (len(sentences) == 1 or has_content(piece)):
                    text = entry.text if len(sentences) == 1 and len(starts) == len(entries) else sentence.text
                    yield Claim(text=text, quote=piece, start=left, origin="logged", source=entry.source)


def _bare(claim: Claim) -> Span:
    """The claim's span without backticks, quotation marks and final punctuation."""
    start = claim.end - len(claim.quote.lstrip(_WRAPPING))
    return start, max(start, claim.start + len(claim.quote.rstrip(_WRAPPING + FINAL_PUNCTUATION)))


def _overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _holds(outer: Claim, inner: Claim) -> bool:
    return outer.start <= _bare(inner)[0] and _bare(inner)[1] <= outer.end


@dataclass
class _Sheet:
    """The claims of one sentence."""

    text: str
    sentence: Sentence
    link: Link | None
    memory: Memory
    judges_prose: bool

    def claims(self, ruled: Sequence[Claim], logged: Sequence[Claim]) -> list[Claim]:
        if self.link:
            earlier = list(self.memory.inherited(self.link, self.text, self.sentence))
        else:
            earlier = [self._new(claim) for claim in self.memory.repeated(self.sentence)]
        found = self._with_rules(earlier, ruled) if earlier or ruled else []
        found += self._from_log(logged, found) if logged else ()
        if self.judges_prose and len(found) > 1:
            found = self._without_doubles(found)
        if whole := self._whole(found):
            found.append(whole)
        return sorted(found, key=lambda claim: (claim.start, -claim.end))

    def text_outside(self, claims: Iterable[Claim]) -> str:
        """The sentence without the claims' quotes; empty if no content is left."""
        pieces, done = [], self.sentence.start
        for claim in sorted(claims, key=lambda claim: claim.start):
            pieces.append(self.text[done : max(done, claim.start)])
            done = max(done, claim.end)
        rest = " ".join([*pieces, self.text[done : self.sentence.end]])
        return rest if rest.strip() and has_content(rest) else ""

    def _new(self, claim: Claim) -> Claim:
        """After a FAIL, new text may bring in nothing unverifiable."""
        is_new = self.link is None or any(_overlap(_bare(claim), span) for span in self.link.replaced)
        return claim.but(must_pass=True) if self.memory.after_fail and is_new else claim

    def _with_rules(self, earlier: Sequence[Claim], ruled: Sequence[Claim]) -> list[Claim]:
        waiting: dict[tuple[Span, bool], Claim] = {}
        for claim in sorted(earlier, key=lambda claim: (not claim.failed, not claim.must_pass)):
            waiting.setdefault((_bare(claim), claim.category == LAYOUT), claim)
        found = []
        for fresh in ruled:
            old = waiting.pop((_bare(fresh), fresh.category == LAYOUT), None)
            found.append(self._reconciled(old, fresh) if old else self._new(fresh))
        decided = [claim for claim in found if claim.judged_by == "rule" and claim.category != LAYOUT]
        return found + [claim for claim in waiting.values() if self._still_stands(claim, decided)]

    def _reconciled(self, old: Claim, fresh: Claim) -> Claim:
        if old.verdict == "FAIL":
            # A rule may take back its own FAIL only when the sentence or the sources gave it cause.
            had_cause = self.link is None or bool(self.link.replaced) or self.memory.is_stale(old)
            if old.judged_by != "rule" or not (fresh.verdict == "FAIL" or (fresh.verdict == "PASS" and had_cause)):
                return old
        elif fresh.judged_by is None and old.judged_by == "verifier":
            return old
        origin = old.origin if fresh.judged_by is None else fresh.origin
        return fresh.but(id=old.id, kept=old.kept, must_pass=old.must_pass, origin=origin)

    def _still_stands(self, claim: Claim, decided: Sequence[Claim]) -> bool:
        """Whether a claim from memory is needed, now that no rule has spoken of exactly its span."""
        if claim.verdict == "UNCHECKED" and claim.origin == "extracted":
            return False
        if claim.origin not in ("replacement", "repeated") or (self.link and claim.verdict != "UNCHECKED"):
            return True
        if any(_holds(each, claim) for each in decided):
            return False
        inside = [each for each in decided if _holds(claim, each)]
        return not inside or bool(stems(claim.quote) - stems(" ".join(each.quote for each in inside)))

    def _from_log(self, logged: Sequence[Claim], found: list[Claim]) -> list[Claim]:
        taken = {_bare(claim): claim for claim in found if claim.category != LAYOUT}
        # An unchanged sentence keeps the claims that it had: logging it anew opens nothing that was settled.
        settled = [span for span, old in taken.items() if self.link and (old.origin in _COVERING or old.failed)]
        added: dict[Span, Claim] = {}
        for claim in logged:
            span = _bare(claim)
            twin = taken.get(span)
            gives_way = twin is None or (self.judges_prose and twin.is_open and not twin.id)
            if gives_way and not any(_overlap(span, other) for other in settled):
                added.setdefault(span, self._new(claim.but(category=twin.category) if twin else claim))
        return list(added.values())

    def _without_doubles(self, found: list[Claim]) -> list[Claim]:
        """A logged quote cannot PASS without evidence for each literal in it, so those need not be asked apart."""
        wide = [claim for claim in found if claim.origin in ("logged", "replacement")]
        return [
            claim
            for claim in found
            if not (claim.origin in ("extracted", "repeated") and claim.verdict == "UNCHECKED" and not claim.id)
            or not any(_holds(each, claim) and each.must_pass >= claim.must_pass for each in wide)
        ]

    def _whole(self, found: Sequence[Claim]) -> Claim | None:
        is_changed = self.link is None and bool(self.memory.history)
        if not self.judges_prose:
            is_needed = is_changed and self.memory.respells_a_fail(self.text_outside(found))
        elif is_changed:
            is_needed = bool(self.text_outside(()))
        else:
            is_needed = bool(self.text_outside(claim for claim in found if claim.origin in _COVERING))
        if not is_needed:
            return None
        longest = max((each for each in found if each.category != LAYOUT), key=lambda c: len(c.quote), default=None)
        if longest and not self.text_outside([longest]):
            return None
        text = self.sentence.text
        may_be_no_fact = not (is_changed and self.memory.echoes_a_fail(text))
        return Claim(
            text=text,
            quote=text,
            start=self.sentence.start,
            origin="sentence",
            may_be_no_fact=may_be_no_fact,
            must_pass=is_changed and self.memory.after_fail,
        )


def _numbered(claims: list[Claim], outline: Outline, last_id: int, places: Sequence[tuple[int, str]]) -> list[Claim]:
    """Give each claim its place, and an id unless it has one of its own from an earlier draft."""
    used: set[str] = set()
    place_starts = [start for start, _ in places]
    numbered = []
    for claim in claims:
        name = claim.id
        if not name or name in used:
            last_id += 1
            name = f"c{last_id}"
        used.add(name)
        line, column = outline.position(claim.start)
        place = bisect_right(place_starts, claim.start)
        numbered.append(
            claim.but(
                id=name,
                line=line,
                column=column,
                section=one_line(" > ".join(outline.sentence_at(claim.start).block.headings), 300),
                location=places[place - 1][1] if place else None,
                kept=claim.kept if claim.verdict != "PASS" else None,
            )
        )
    return numbered
