"""The word index of one source, which all its runs share.

It is made of segments that never change, each for a set of texts. An edited file goes into a new, small segment. A
segment knows texts only by their digests, so each run maps it onto the files that it may see, under its own paths.
"""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate

from agentgate.sources.cache import SourceCache
from agentgate.sources.library import Library

WORD = re.compile(r"\w+", re.ASCII)

_WORDS_ONLY = bytes(byte if WORD.match(chr(byte)) else 32 for byte in range(256))
_MOST_SEGMENTS = 8
_MOST_PIECES = 500
_LONGEST_WORD = 80


@dataclass(frozen=True, eq=False)
class Segment:
    role: str
    versions: Sequence[str]
    vocabulary: bytes
    """The words in order, each between two line breaks."""
    starts: Sequence[int]
    """Where each word's run of `numbers` starts."""
    numbers: Sequence[int]
    """Positions in `versions`."""
    _found: dict[str, tuple[list[str], set[int]]] = field(default_factory=dict)

    @classmethod
    def of(cls, role: str, library: Library, paths: Sequence[str]) -> "Segment":
        holders: dict[bytes, array[int]] = defaultdict(lambda: array("I"))
        for number, path in enumerate(paths):
            for word in set(library.read(path).encode("ascii", "replace").translate(_WORDS_ONLY).split()):
                holders[word].append(number)
        if role != "code":
            holders = {_hashed(word): found for word, found in holders.items()}
        words, numbers = sorted(holders), array("I")
        for word in words:
            numbers += holders[word]
        starts = array("I", accumulate((len(holders[word]) for word in words), initial=0))
        versions = [library.digest(path) for path in paths]  # asked last, since reading may find that a file changed
        return cls(role, versions, b"\n".join([b"", *words, b""]), starts, numbers)

    @cached_property
    def _words(self) -> tuple[bytes, ...]:
        return tuple(self.vocabulary.split())

    @cached_property
    def _lowered(self) -> bytes:
        return self.vocabulary.lower()

    def holders(self, word: str) -> Sequence[int]:
        key = word.encode() if self.role == "code" else _hashed(word.encode())
        at = bisect_left(self._words, key)
        return self.numbers[self.starts[at] : self.starts[at + 1]] if self._words[at : at + 1] == (key,) else ()

    def containing(self, piece: str) -> tuple[list[str], set[int]]:
        """The words that hold `piece` in any case, and the texts that have one of them."""
        if (found := self._found.get(piece)) is None:
            if len(self._found) > _MOST_PIECES:
                self._found.clear()
            found = self._found[piece] = self._search(piece.encode("ascii", "replace"))
        return found

    def _search(self, piece: bytes) -> tuple[list[str], set[int]]:
        lowered, words, texts = self._lowered, [], set[int]()
        at = lowered.find(piece) if piece else -1
        while at >= 0:
            start, end = lowered.rfind(b"\n", 0, at) + 1, lowered.find(b"\n", at)
            if end - start < _LONGEST_WORD:
                words.append(self.vocabulary[start:end].decode())
                texts.update(self.holders(words[-1]))
            at = lowered.find(piece, end)
        return words, texts


def _hashed(word: bytes) -> bytes:
    """Only code is searched for similar words. So the index holds no word of a document, which may be a draft."""
    return blake2b(word, digest_size=8).hexdigest().encode()


def segments_for(cache: SourceCache, role: str, library: Library, paths: Mapping[str, str]) -> list[Segment]:
    """Segments that cover these files, given by version. One thread builds what is missing while the others wait."""
    with cache.lock:
        segments: list[Segment] = [each for each in cache.segments if each.role == role]
        if missing := paths.keys() - {version for each in segments for version in each.versions}:
            segments = [each for each in segments if not paths.keys().isdisjoint(each.versions)]
            if len(segments) >= _MOST_SEGMENTS:  # the small ones are merged, and the first too once it is outdated
                segments = segments[:1] if 2 * len(paths.keys() & segments[0].versions) > len(paths) else []
                missing = paths.keys() - {version for each in segments for version in each.versions}
            segments.append(Segment.of(role, library, [path for version, path in paths.items() if version in missing]))
            cache.segments = [*(each for each in cache.segments if each.role != role), *segments]
            cache.has_changed = True
        return segments
