"""Spans of a text: searching for many strings at once, overlap tests by bisection, and edits."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from agentgate.text.words import occurrences, widen

Span = tuple[int, int]
Edit = tuple[int, int, str]

_FEW_PIECES = 64
_PREFIX_SIZES = (1, 4, 16)
_MID_WORD = re.compile(r"\B\w", re.ASCII)


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._reach = [-1]
        for start, end in sorted(spans):
            self._starts.append(start)
            self._reach.append(max(end, self._reach[-1]))

    def hold(self, span: Span) -> bool:
        """Whether any one of them contains `span`."""
        return self._reach[bisect_right(self._starts, span[0])] >= span[1]

    def overlap(self, span: Span) -> bool:
        return self._reach[bisect_left(self._starts, span[1])] > span[0]


class Pieces:
    """Strings to look for. A text is read at most three times, however many they are."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = dict.fromkeys(filter(None, pieces))

    @cached_property
    def _lengths(self) -> dict[int, dict[str, list[int]]]:
        """For each prefix size, and each prefix of that size, how long the pieces that have it are."""
        lengths: dict[int, dict[str, set[int]]] = {}
        for piece in self._pieces:
            size = max(each for each in _PREFIX_SIZES if each <= len(piece))
            lengths.setdefault(size, {}).setdefault(piece[:size], set()).add(len(piece))
        return {size: {start: sorted(each) for start, each in starts.items()} for size, starts in lengths.items()}

    def places(self, text: str) -> Iterator[tuple[str, int]]:
        """Each piece that stands in `text`, with its offset. The places of one piece come in order and apart."""
        if len(self._pieces) <= _FEW_PIECES:
            yield from ((piece, at) for piece in self._pieces if piece in text for at in occurrences(text, piece))
            return
        free_from: dict[str, int] = {}
        for size, starts in self._lengths.items():
            for at in (at for at in range(len(text) - size + 1) if text[at : at + size] in starts):
                for length in starts[text[at : at + size]]:
                    piece = text[at : at + length]
                    if len(piece) == length and piece in self._pieces and at >= free_from.get(piece, 0):
                        free_from[piece] = at + length
                        yield piece, at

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
    if not (text[start - 1 : start] + text[end : end + 1]).strip():
        return True
    return not _MID_WORD.match(text, start) and widened(text, start, end, 2) == (start, end)


def with_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits from left to right, passing over one that overlaps the one before."""
    pieces, done = [], 0
    for start, end, replacement in sorted(edits):
        if start >= done:
            pieces += [text[done:start], replacement]
            done = end
    return "".join([*pieces, text[done:]])
