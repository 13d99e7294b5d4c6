"""Which sentence of a revision is which sentence of an earlier draft. Only the text decides, never the claims log."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from agentgate.core.outline import Outline, Sentence
from agentgate.core.records import Claim
from agentgate.core.words import has_content, one_line

Span = tuple[int, int]

FINAL_PUNCTUATION = ".!?;:,…。！？；："
LAYOUT = "R2"
"""The category of claims about white space. An unchanged sentence can cure one, so they are ruled on afresh."""

_Key = tuple[tuple[str, ...], str]


def flat(text: str) -> str:
    return one_line(text).rstrip(FINAL_PUNCTUATION + " ")


class _Flat:
    """A sentence without what identity ignores, and the way between its offsets and the draft's."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.text = flat(sentence.text)

    @cached_property
    def _offsets(self) -> Sequence[int]:
        start, raw = self.sentence.start, self.sentence.text
        if len(one_line(raw)) == len(raw):
            return range(start, start + len(self.text))
        return [start + match.start() for match in re.finditer(r"\s+|\S", raw)][: len(self.text)]

    def inward(self, start: int, end: int) -> Span:
        return bisect_left(self._offsets, start), bisect_left(self._offsets, end)

    def outward(self, start: int, end: int) -> Span:
        if start >= end:
            at = self._offsets[start] if start < len(self.text) else self.sentence.end
            return at, at
        return self._offsets[start], self._offsets[end - 1] + 1


class _Earlier(_Flat):
    def __init__(self, sentence: Sentence, claims: Sequence[Claim]) -> None:
        super().__init__(sentence)
        self.claims = claims
        self.failures = [claim for claim in claims if claim.failed and claim.category != LAYOUT]

    @cached_property
    def holes(self) -> list[Span]:
        """The innermost failed quotes: where a revision may differ and still be this sentence."""
        holes: list[Span] = []
        for start, end in sorted({self.inward(claim.start, claim.end) for claim in self.failures}):
            while holes and end <= holes[-1][1]:
                holes.pop()
            if holes and start == holes[-1][0]:
                continue
            holes.append((holes.pop()[0] if holes and start < holes[-1][1] else start, end))
        return holes

    @cached_property
    def fixed(self) -> list[str]:
        """The text around the holes."""
        edges = [0, *(edge for hole in self.holes for edge in hole), len(self.text)]
        return [self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def fillings(self, text: str) -> list[Span] | None:
        """What stands in each hole, if `text` is the same everywhere else."""
        first, *middle, last = self.fixed
        at, limit = len(first), len(text) - len(last)
        if limit < at or not text.startswith(first) or not text.endswith(last):
            return None
        spans = []
        for piece in middle:
            found = text.find(piece, at, limit)
            if found < 0:
                return None
            spans.append((at, found))
            at = found + len(piece)
        return [*spans, (at, limit)]


@dataclass(frozen=True)
class Link:
    """An unchanged sentence, tied to its earlier self."""

    _old: _Earlier
    _new: _Flat
    _patches: Sequence[tuple[Span, Span]] = ()

    @property
    def claims(self) -> Sequence[Claim]:
        return self._old.claims

    @property
    def replaced(self) -> list[Span]:
        """Where failed quotes gave way to other text."""
        return [self._new.outward(*new) for _, new in self._patches]

    def follow(self, claim: Claim) -> Span | None:
        """Where an earlier claim stands now. None if it was a bystander inside a quote that has been replaced."""
        if self._old.sentence.text == self._new.sentence.text:
            shift = self._new.sentence.start - self._old.sentence.start
            return max(claim.start + shift, self._new.sentence.start), min(claim.end + shift, self._new.sentence.end)
        start, end = self._old.inward(claim.start, claim.end)
        new_start, new_end = start, end
        for (old_from, old_to), (new_from, new_to) in self._patches:
            if old_from <= start and end <= old_to and not claim.failed:
                return None
            if start >= old_from:
                new_start = new_from if start < old_to else start + new_to - old_to
            if end > old_from:
                new_end = new_to + max(end - old_to, 0)
        span = self._new.outward(new_start, new_end)
        takes_the_full_stop = claim.end >= self._old.sentence.end and claim.quote[-1] in FINAL_PUNCTUATION
        return (span[0], self._new.sentence.end) if takes_the_full_stop and span[0] < span[1] else span


def by_sentence(outline: Outline, claims: Sequence[Claim]) -> dict[int, list[Claim]]:
    grouped: dict[int, list[Claim]] = defaultdict(list)
    for claim in claims:
        grouped[outline.index_at(claim.start)].append(claim)
    return grouped


def link_sentences(outline: Outline, history: Sequence[tuple[Outline, Sequence[Claim]]]) -> list[Link | None]:
    """For each sentence, its link, or None if it is new or changed. `history` runs from oldest to newest."""
    if not history:
        return [None] * len(outline.sentences)
    flats = [_Flat(sentence) for sentence in outline.sentences]
    present = Counter(each.text for each in flats)
    drafts = [_EarlierDraft(old, claims, present) for old, claims in reversed(history)]
    links = []
    for new in flats:
        # A sentence restored from any earlier draft is that sentence, whatever happened in between.
        link = next(filter(None, (draft.same(new) for draft in drafts)), None)
        for draft in drafts:
            if link is None or new.sentence.block.kind in ("heading", "header_row"):
                patched = draft.patched(new)
                link = link or patched
        links.append(link)
    return links


class _EarlierDraft:
    def __init__(self, outline: Outline, claims: Sequence[Claim], present: Counter[str]) -> None:
        self._present = present
        self._same: dict[_Key, list[_Earlier]] = defaultdict(list)
        self._with_holes: dict[tuple[str, ...], list[_Earlier]] = defaultdict(list)
        self._old_headings: dict[str, str] = {}
        self._seen: Counter[_Key] = Counter()
        grouped = by_sentence(outline, claims)
        for index, sentence in enumerate(outline.sentences):
            old = _Earlier(sentence, grouped.get(index, ()))
            headings = tuple(map(flat, sentence.block.headings))
            self._same[headings, old.text].append(old)
            # A sentence that failed as a whole has no frame left by which to know it.
            is_whole = any(claim.quote == sentence.text for claim in old.failures) and len(old.failures) == 1
            if old.failures and not is_whole and not present[old.text] and has_content(" ".join(old.fixed)):
                self._with_holes[headings].append(old)

    def _headings(self, new: _Flat) -> tuple[str, ...]:
        return tuple(self._old_headings.get(title, title) for title in map(flat, new.sentence.block.headings))

    def same(self, new: _Flat) -> Link | None:
        key = self._headings(new), new.text
        twins = self._same.get(key)
        if not twins:
            return None
        position = self._seen[key]
        self._seen[key] += 1
        if len(twins) == self._present[new.text]:
            return Link(twins[position], new)
        # Once one of several twins has gone, nothing says which, so the one that failed is taken to remain.
        return Link(next((twin for twin in twins if twin.failures), twins[min(position, len(twins) - 1)]), new)

    def patched(self, new: _Flat) -> Link | None:
        candidates = self._with_holes.get(self._headings(new), [])
        for old in candidates:
            if (fillings := old.fillings(new.text)) is not None:
                candidates.remove(old)
                if new.sentence.block.kind in ("heading", "header_row"):
                    self._old_headings[new.text] = old.text
                pairs = zip(old.holes, fillings, strict=True)
                changed = [(was, now) for was, now in pairs if old.text[slice(*was)] != new.text[slice(*now)]]
                return Link(old, new, changed)
        return None
