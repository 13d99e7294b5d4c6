"""Which sentence of a revision is which sentence of an earlier draft. Only the text decides, never the claims log.

Two sentences match if they read the same under the same headings, or differ only inside quotes that failed. The text
around such quotes is the sentence's frame. Sentences of one draft that read the same are twins, and are told apart by
what stands before them. Where nothing tells them apart, a sentence is taken for the twin that failed.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from typing import NamedTuple

from agentgate.core.records import Claim
from agentgate.text.normalise import FINAL_PUNCTUATION, Plain, flat
from agentgate.text.outline import Outline, Sentence
from agentgate.text.spans import Span
from agentgate.text.words import has_content

LAYOUT = "R2"
"""The category of claims about white space. An unchanged sentence can cure one, so they are ruled on afresh."""

_Path = tuple[str, ...]
_Key = tuple[_Path, str]

_TITLES = ("heading", "header_row")
_MAX_FRAMES_TRIED = 50


class _Context(NamedTuple):
    """What a sentence is read after."""

    after: str
    """The nearest earlier sentence that reads otherwise, which is all that tells twins apart."""
    previous: str
    """The sentence before it, if it may lean on that: a row does not lean on the one above."""
    place: int
    """In its block. A list counts as one, since "It costs $40" may be an item too."""
    number: int
    """In the draft."""
    lead_in: tuple[str, ...]
    """What introduces its list, table or code."""


class _Flat:
    """A sentence without marks, line breaks and final stop, and the way between its offsets and the draft's."""

    def __init__(self, sentence: Sentence, path: _Path, text: str, context: _Context) -> None:
        self.sentence = sentence
        self.path = path
        self.text = text
        self.context = context

    @cached_property
    def _edges(self) -> tuple[Sequence[int], Sequence[int]]:
        """Where in the draft each character starts, and where it ends."""
        start, raw = self.sentence.start, self.sentence.text
        if raw.startswith(self.text):
            return range(start, start + len(self.text)), range(start + 1, start + len(self.text) + 1)
        seen = Plain(raw, has_marks=self.sentence.block.kind != "code")
        spans: list[Span] = []
        for match in re.finditer(r"(\s+)|\S", seen.text):
            if len(spans) < len(self.text) and (not match[1] or self.text.startswith(" ", len(spans))):
                spans.append(seen.to_raw(match.span()))
        return [start + left for left, _ in spans], [start + right for _, right in spans]

    def inward(self, start: int, end: int) -> Span:
        return bisect_left(self._edges[0], start), bisect_left(self._edges[0], end)

    def outward(self, start: int, end: int) -> Span:
        if start >= end:
            at = self._edges[0][start] if start < len(self.text) else self.sentence.end
            return at, at
        return self._edges[0][start], self._edges[1][end - 1]


def _flattened(outline: Outline) -> Iterator[tuple[Sentence, _Path, str, _Context]]:
    titles = {title: flat(title) for title in {title for block in outline.blocks for title in block.headings}}
    previous = after = ""
    last_kind, place, number = "", 0, 0
    last_path: _Path = ()
    lead_ins: list[tuple[int, str]] = []
    for block, sentences in groupby(outline.sentences, lambda sentence: sentence.block):
        path = tuple(map(titles.__getitem__, block.headings))
        is_prose = block.kind in ("paragraph", "item")
        while lead_ins and (block.kind == "heading" or (is_prose and lead_ins[-1][0] >= block.level)):
            lead_ins.pop()
        lead_in, texts = tuple(text for _, text in lead_ins), []
        # The fields of a typed draft are items too, but each stands under a path of its own.
        is_next_item = block.kind == last_kind == "item" and path == last_path
        place = place if is_next_item else 0
        for sentence in sentences:
            text = flat(sentence.text, is_code=block.kind == "code")
            leans_on = previous if place or (block.kind == "paragraph" and last_kind != "heading") else ""
            if text != previous:
                previous, after = text, previous
            texts.append(text)
            yield sentence, path, text, _Context(after, leans_on, place, number, lead_in)
            place, number = place + 1, number + 1
        last_kind, last_path = block.kind, path
        lead_ins += [(block.level, " ".join(texts))] if is_prose else []


class _Earlier(_Flat):
    def __init__(self, sentence: Sentence, path: _Path, text: str, context: _Context, claims: Sequence[Claim]) -> None:
        super().__init__(sentence, path, text, context)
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

    @property
    def has_frame(self) -> bool:
        """A sentence that failed as a whole has nothing left by which to know it."""
        return has_content(" ".join(self.fixed))

    def fillings(self, text: str) -> list[Span] | None:
        """What stands in each hole, if `text`, which begins and ends like this, is the same between them too."""
        first, *middle, last = self.fixed
        at, limit = len(first), len(text) - len(last)
        spans = []
        for piece in middle:
            found = text.find(piece, at, limit)
            if found < 0:
                return None
            spans.append((at, found))
            at = found + len(piece)
        return [*spans, (at, limit)]


@dataclass(frozen=True)
class SentenceMatch:
    """An unchanged sentence, tied to its earlier self."""

    old: _Earlier
    new: _Flat
    _patches: Sequence[tuple[Span, Span]] = ()
    keeps_context: bool = True
    """Whether it is still read after the same text. "It costs $40" is true or false by what stands before it."""

    @property
    def was(self) -> Sentence:
        return self.old.sentence

    @property
    def claims(self) -> Sequence[Claim]:
        return self.old.claims

    @property
    def is_patched(self) -> bool:
        return bool(self._patches)

    @property
    def replaced(self) -> list[Span]:
        """Where failed quotes gave way to other text."""
        return [self.new.outward(*new) for _, new in self._patches]

    def follow(self, claim: Claim) -> Span | None:
        """Where an earlier claim stands now. None if it was a bystander inside a quote that has been replaced."""
        if self.old.sentence.text == self.new.sentence.text:
            shift = self.new.sentence.start - self.old.sentence.start
            return max(claim.start + shift, self.new.sentence.start), min(claim.end + shift, self.new.sentence.end)
        start, end = self.old.inward(claim.start, claim.end)
        new_start, new_end = start, end
        if before := bisect_right(self._patches, start, key=_old_start):
            (_, old_to), (new_from, new_to) = self._patches[before - 1]
            if end <= old_to and not claim.failed:
                return None
            new_start = new_from if start < old_to else start + new_to - old_to
        if before := bisect_left(self._patches, end, key=_old_start):
            (_, old_to), (_, new_to) = self._patches[before - 1]
            new_end = new_to + max(end - old_to, 0)
        span = self.new.outward(new_start, new_end)
        takes_the_full_stop = claim.end >= self.old.sentence.end and claim.quote[-1] in FINAL_PUNCTUATION
        return (span[0], self.new.sentence.end) if takes_the_full_stop and span[0] < span[1] else span


def _old_start(patch: tuple[Span, Span]) -> int:
    return patch[0][0]


def by_sentence(outline: Outline, claims: Sequence[Claim]) -> dict[int, list[Claim]]:
    grouped: dict[int, list[Claim]] = defaultdict(list)
    for claim in claims:
        grouped[outline.index_at(claim.start)].append(claim)
    return grouped


def match_sentences(outline: Outline, history: Sequence[tuple[Outline, Sequence[Claim]]]) -> list[SentenceMatch | None]:
    """For each sentence, its match, or None if it is new or changed. `history` runs from oldest to newest."""
    matched: list[SentenceMatch | None] = [None] * len(outline.sentences)
    if not history:
        return matched
    drafts = [_EarlierDraft(old, claims) for old, claims in reversed(history)]
    by_depth: dict[int, dict[int, _Flat]] = defaultdict(dict)
    for index, parts in enumerate(_flattened(outline)):
        by_depth[len(parts[1])][index] = _Flat(*parts)
    # Outermost first: what a corrected heading used to be must be known before anything under it is looked up.
    for depth, level in sorted(by_depth.items()):
        twins_in = [draft.twins_of(list(level.values()), depth) for draft in drafts]
        for (index, new), *twins in zip(level.items(), *twins_in, strict=True):
            # A sentence restored from any earlier draft is that sentence, whatever happened in between.
            known = [each for each in twins if each]
            match = SentenceMatch(_likeliest(new, known), new) if known else None
            for draft, same in zip(drafts, twins, strict=True):
                if not same and (match is None or new.sentence.block.kind in _TITLES):
                    patched = draft.patched(new)
                    match = match or patched
            matched[index] = match
    return list(_with_contexts(matched))


def _with_contexts(matched: Sequence[SentenceMatch | None]) -> Iterator[SentenceMatch | None]:
    """A correction in place unsettles the next sentence; a deletion or a move, the rest of the paragraph or list."""
    unchanged = {match.new.text for match in matched if match and not match.is_patched}
    shifted, offset = None, 0
    for match in matched:
        if match is None:
            yield None
            continue
        old, new = match.old.context, match.new.context
        # Since the last known sentence there are as many as before, and the one before this has not just moved.
        is_in_place = old.number - new.number == offset and unchanged.isdisjoint((old.previous, new.previous))
        offset, block = old.number - new.number, new.number - new.place
        if old.place != new.place or (old.previous != new.previous and not is_in_place):
            shifted = block
        is_settled = (old.previous, old.lead_in, match.old.path) == (new.previous, new.lead_in, match.new.path)
        yield replace(match, keeps_context=is_settled and not match.is_patched and shifted != block)


class _Twins(list[_Earlier]):
    """The sentences of an earlier draft that read the same, under the same headings."""

    @cached_property
    def worst(self) -> _Earlier:
        return min(self, key=_leniency)

    @cached_property
    def worst_after(self) -> dict[str, _Earlier]:
        return {twin.context.after: twin for twin in sorted(self, key=_leniency, reverse=True)}


def _leniency(old: _Earlier) -> tuple[bool, bool, bool]:
    has_passed = all(claim.verdict == "PASS" for claim in old.claims)
    return all(claim.kept for claim in old.failures), not old.failures, has_passed


_Candidates = tuple[_Twins, _Earlier | None]
"""A new sentence's twins in one draft and, if there are still as many, the one in its position."""


def _likeliest(new: _Flat, matches: Sequence[_Candidates]) -> _Earlier:
    """Which twin a sentence is; `matches` are newest first. Where nothing says which, it is the one that failed."""
    newest, in_place = matches[0]
    if in_place and in_place.context.after == new.context.after:
        return in_place
    for twins, _ in matches:
        if old := twins.worst_after.get(new.context.after):
            return old
    if in_place and newest.worst.failures:
        return in_place
    return next((twins.worst for twins, _ in matches if twins.worst.failures), in_place or newest.worst)


class _Frames:
    """Failed sentences that are gone, to be found again by how they begin and end."""

    def __init__(self) -> None:
        self._by_ends: dict[tuple[str, str], deque[_Earlier]] = defaultdict(deque)
        self._first_lengths: set[int] = set()
        self._last_lengths: dict[str, set[int]] = defaultdict(set)

    def add(self, old: _Earlier) -> None:
        first, last = old.fixed[0], old.fixed[-1]
        self._by_ends[first, last].append(old)
        self._first_lengths.add(len(first))
        self._last_lengths[first].add(len(last))

    def take(self, text: str) -> tuple[_Earlier, list[Span]] | None:
        """The closest frame that `text` fits, and what fills it. One that is missed only means a check of the whole."""
        ends = [
            (text[:first], text[len(text) - last :])
            for first in self._first_lengths
            if first <= len(text)
            for last in self._last_lengths.get(text[:first], ())
            if first + last <= len(text)
        ]
        for key in sorted(ends, key=lambda pair: (-len(pair[0]) - len(pair[1]), pair)):
            waiting = self._by_ends.get(key, deque())
            for old in islice(waiting, _MAX_FRAMES_TRIED):
                if (fillings := old.fillings(text)) is not None:
                    waiting.remove(old)
                    return old, fillings
        return None


class _EarlierDraft:
    def __init__(self, outline: Outline, claims: Sequence[Claim]) -> None:
        self._twins: dict[_Key, _Twins] = defaultdict(_Twins)
        self._failed: dict[int, list[_Earlier]] = defaultdict(list)
        self._frames: dict[_Path, _Frames] = defaultdict(_Frames)
        self._frameless_titles: dict[tuple[_Path, int], deque[_Earlier]] = defaultdict(deque)
        self._old_paths: dict[_Path, _Path] = {(): ()}
        grouped = by_sentence(outline, claims)
        for index, parts in enumerate(_flattened(outline)):
            old = _Earlier(*parts, grouped.get(index, ()))
            self._twins[old.path, old.text].append(old)
            if old.failures:
                self._failed[len(old.path)].append(old)

    def _old_path(self, path: _Path) -> _Path:
        if path not in self._old_paths:
            self._old_paths[path] = (*self._old_path(path[:-1]), path[-1])
        return self._old_paths[path]

    def twins_of(self, level: Sequence[_Flat], depth: int) -> list[_Candidates | None]:
        """Looks up all of the new sentences that have `depth` headings, and notes which failed ones are gone."""
        keys = [(self._old_path(new.path), new.text) for new in level]
        present, seen = Counter(keys), dict.fromkeys(keys, 0)
        for old in self._failed[depth]:
            if present[old.path, old.text] < len(self._twins[old.path, old.text]):
                if old.has_frame:
                    self._frames[old.path].add(old)
                elif old.sentence.block.kind in _TITLES:
                    self._frameless_titles[old.path, old.sentence.block.level].append(old)
        matches: list[_Candidates | None] = []
        for key in keys:
            twins = self._twins.get(key)
            matches.append((twins, twins[seen[key]] if len(twins) == present[key] else None) if twins else None)
            seen[key] += 1
        return matches

    def patched(self, new: _Flat) -> SentenceMatch | None:
        """The match with a sentence that differs from `new` only inside failed quotes."""
        path, block = self._old_path(new.path), new.sentence.block
        found = self._frames[path].take(new.text) if path in self._frames else None
        if block.kind in _TITLES:
            # A heading that failed as a whole is checked again whole, but what stands under it has not changed.
            frameless = self._frameless_titles[path, block.level]
            if title := found[0] if found else frameless.popleft() if frameless else None:
                self._old_paths[(*new.path, new.text)] = (*path, title.text)
        if found is None:
            return None
        old, fillings = found
        pairs = zip(old.holes, fillings, strict=True)
        return SentenceMatch(
            old, new, [(was, now) for was, now in pairs if old.text[slice(*was)] != new.text[slice(*now)]]
        )
