"""Stretches of a text: finding many at once, and asking how they lie, in time that does not grow with their number."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from agentgate.core.words import occurrences, widen

if TYPE_CHECKING:
    from ahocorasick_rs import AhoCorasick

Span = tuple[int, int]

_FEW_PIECES = 64
_CHUNK_CHARS = 4096
_MID_WORD = re.compile(r"\B\w", re.ASCII)


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        ordered = sorted(spans)
        self._starts = [start for start, _ in ordered]
        self._reach = [-1, *accumulate((end for _, end in ordered), max)]

    def hold(self, span: Span) -> bool:
        """Whether any one of them contains `span`."""
        return self._reach[bisect_right(self._starts, span[0])] >= span[1]

    def overlap(self, span: Span) -> bool:
        return self._reach[bisect_left(self._starts, span[1])] > span[0]


class Pieces:
    """Strings to look for. A text is read once, however many they are."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = [piece for piece in dict.fromkeys(pieces) if piece]

    @cached_property
    def _automaton(self) -> tuple["AhoCorasick", int]:
        from ahocorasick_rs import AhoCorasick, Implementation

        automaton = AhoCorasick(self._pieces, store_patterns=False, implementation=Implementation.ContiguousNFA)
        return automaton, max(map(len, self._pieces))

    def places(self, text: str) -> Iterator[tuple[str, int]]:
        """Each piece that stands in `text`, with its offset. The places of one piece come in order and apart."""
        if len(self._pieces) <= _FEW_PIECES:
            yield from ((piece, at) for piece in self._pieces if piece in text for at in occurrences(text, piece))
            return
        automaton, longest = self._automaton
        size = max(_CHUNK_CHARS, longest)
        free_from: dict[int, int] = {}
        # In chunks, so that a caller can stop before a flood of matches fills the memory.
        for offset in range(0, len(text), size):
            for index, start, end in automaton.find_matches_as_indexes(text[offset : offset + size + longest], True):
                if start < size and offset + start >= free_from.get(index, 0):
                    free_from[index] = offset + end
                    yield self._pieces[index], offset + start

    def missing_from(self, text: str) -> set[str]:
        missing = set(self._pieces)
        if len(missing) <= _FEW_PIECES:
            return {piece for piece in missing if piece not in text}
        for piece, _ in self.places(text):
            missing.discard(piece)
            if not missing:
                break
        return missing


def widened(text: str, start: int, end: int, most: int) -> Span:
    """The span grown to whole tokens, but by no more than `most` characters on either side."""
    left = max(0, start - most)
    new_start, new_end = widen(text[left : end + most], start - left, end - left)
    return left + new_start, left + new_end


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether the span cuts no token."""
    return not _MID_WORD.match(text, start) and widened(text, start, end, 2) == (start, end)
