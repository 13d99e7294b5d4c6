"""Where each word of the sources stands. One pass serves every later search, so that few files need a parser."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import wraps
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar, cast

from agentgate.codeindex.languages import Role, language_of, role_of
from agentgate.codeindex.segments import WORD, Segment, segments_for
from agentgate.sources.cache import SourceCache
from agentgate.sources.library import Library
from agentgate.sources.source import cache_of
from agentgate.text.words import occurrences

F = TypeVar("F", bound=Callable[..., Any])
Zone = Literal["code", "string", "sentence", "comment"]
"""`sentence` is a string with spaces in it, such as a message. `string` is any other."""

_CHANGELOG = re.compile(r"change|history|release|migrat|upgrad", re.IGNORECASE)
_BUNDLE_LINE = 500
_BUNDLE_SIZE = 5000
_BUNDLE_SAMPLE = 100_000
_SMALL_SOURCE = 60_000


def memoized(function: F) -> F:
    """Like `functools.cache`, but the results live on the first argument, and are freed with it."""

    @wraps(function)
    def once(owner: object, *arguments: object) -> Any:
        results, key = vars(owner).setdefault("_memo", {}), (function, *arguments)
        if key not in results:
            results[key] = function(owner, *arguments)
        return results[key]

    return cast(F, once)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


class Occurrence(NamedTuple):
    path: str
    start: int
    text: str
    zone: Zone
    string: str
    """The whole string literal around it, if any, without its quotes."""


class WordIndex:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.paths: dict[Role, list[str]] = {"code": [], "aside": [], "prose": []}
        self.bundles: list[str] = []
        self.code_size = 0
        for path in library.paths:
            if (role := role_of(path)) and (length := library.length(path)):
                is_bundle = length > _BUNDLE_SIZE and path.endswith(("js", "html")) and library.scan(path, _is_minified)
                (self.bundles if is_bundle else self.paths[role]).append(path)
                self.code_size += length if role == "code" and not is_bundle else 0

    @property
    def is_small(self) -> bool:
        """Small enough to be one project's own code, so that a draft about it has little else to name."""
        return 0 < self.code_size <= _SMALL_SOURCE

    @memoized
    def _segments(self, role: Role) -> list[tuple[Segment, list[list[int]]]]:
        """Each with, for each of its texts, the positions in `paths[role]` of the files that have that text."""
        library, paths, found = self.library, self.paths[role], []
        by_source: dict[SourceCache, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position, path in enumerate(paths):
            by_source[cache_of(library.source_of(path)[0])][library.digest(path)].append(position)
        for cache, positions in by_source.items():
            path_of = {version: paths[each[0]] for version, each in positions.items()}
            for segment in segments_for(cache, role, library, path_of):
                found.append((segment, [positions.pop(version, []) for version in segment.versions]))
        return found

    @memoized
    def _holding(self, word: str, role: Role) -> set[int]:
        return {at for each, places in self._segments(role) for number in each.holders(word) for at in places[number]}

    @memoized
    def _files_with(self, text: str, role: Role) -> list[str]:
        paths, holding = self.paths[role], [self._holding(word, role) for word in WORD.findall(text)]
        return [paths[at] for at in sorted(set.intersection(*holding))] if holding else paths

    def files_with(self, text: str, role: Role = "code") -> list[str]:
        """The files that hold every word of `text`."""
        return self._files_with(text, role)

    def files_with_any(self, *words: str) -> list[str]:
        return list(dict.fromkeys(path for word in words for path in self.files_with(word)))

    @memoized
    def words_containing(self, piece: str) -> list[str]:
        """The words of the code that hold `piece`, which is in lower case, in any case."""
        found: set[str] = set()
        for segment, places in self._segments("code"):
            words = segment.containing(piece)[0]
            found.update(words if all(places) else (word for word in words if self._holding(word, "code")))
        return sorted(found)

    def files_containing(self, piece: str) -> set[str]:
        """The files that have one of those words."""
        found = (places[number] for each, places in self._segments("code") for number in each.containing(piece)[1])
        return {self.paths["code"][at] for positions in found for at in positions}

    def find_all(self, text: str, role: Role = "code", paths: Iterable[str] | None = None) -> Iterator[Occurrence]:
        """Each place where `text` stands and cuts no word."""
        for path in self.files_with(text, role) if paths is None else paths:
            for at in self.library.scan(path, _whole_offsets, text):
                yield self.occurrence(path, at, at + len(text))

    def in_code(self, text: str, paths: Collection[str] | None = None) -> Occurrence | None:
        """The first place where code has `text`, outside comments and messages."""
        hits = self.find_all(text, paths=self._among(text, paths))
        return next((hit for hit in hits if hit.zone in ("code", "string")), None)

    def as_expression(self, text: str, paths: Collection[str] | None = None) -> Occurrence | None:
        """The first place where code has `text` outside all quotes."""
        return next((hit for hit in self.find_all(text, paths=self._among(text, paths)) if hit.zone == "code"), None)

    def as_string(self, text: str, paths: Collection[str] | None = None) -> Occurrence | None:
        """The first string literal that is exactly `text`."""
        likely = (path for path in self._among(text, paths) if self.library.scan(path, _has_quoted, text))
        return next((hit for hit in self.find_all(text, paths=likely) if hit.string == text), None)

    def outside_code(self, text: str) -> Occurrence | None:
        """For a text that the code lacks: a comment, message, test or document that has it. Changelogs do not count."""
        prose = (hit for hit in self.find_all(text, "prose") if not _CHANGELOG.search(hit.path))
        return next(chain(self.find_all(text), self.find_all(text, "aside"), prose), None)

    def _among(self, text: str, paths: Collection[str] | None) -> list[str]:
        holding = self.files_with(text)
        return holding if paths is None else list(filter(set(paths).__contains__, holding))

    def matches(self, pattern: re.Pattern[str], paths: Iterable[str]) -> Iterator[Occurrence]:
        """The place of the last group that took part, or of the whole match."""
        for path in paths:
            yield from (self.occurrence(path, *span) for span in self.library.scan(path, spans_of, pattern))

    def matches_in_any_case(self, pattern: str, paths: Iterable[str]) -> Iterator[Occurrence]:
        """`pattern` is in lower case. Lowering the text is many times quicker than a search that ignores case."""
        for path in paths:
            yield from (self.occurrence(path, *span) for span in self.library.scan(path, _spans_in_any_case, pattern))

    def matching(self, pattern: re.Pattern[str] | str, paths: Iterable[str]) -> list[str]:
        """The files in which `pattern` finds something."""
        return [path for path in paths if self.library.scan(path, first_span, pattern)]

    def occurrence(self, path: str, start: int, end: int) -> Occurrence:
        text, language = self.library.read(path), language_of(path)
        if language is None:
            return Occurrence(path, start, text[start:end], "comment", "")
        edges = self.library.scan(path, _comments_and_strings, language.comment, language.string)
        if (at := bisect_right(edges, start)) % 2 == 0:
            return Occurrence(path, start, text[start:end], "code", "")
        opening = text[edges[at - 1] : edges[at - 1] + 3]
        if opening[:1] not in "\"'`" or opening in ('"""', "'''"):
            return Occurrence(path, start, text[start:end], "comment", "")
        string = text[edges[at - 1] + 1 : edges[at] - 1]
        return Occurrence(path, start, text[start:end], "sentence" if " " in string else "string", string)

    def before(self, hit: Occurrence, reach: int = 80) -> str:
        return self.library.read(hit.path)[max(0, hit.start - reach) : hit.start]


def spans_of(text: str, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    return [match.span(match.lastindex or 0) for match in pattern.finditer(text)]


def first_span(text: str, pattern: re.Pattern[str] | str) -> tuple[int, int] | None:
    return match.span() if (match := re.search(pattern, text)) else None


def _spans_in_any_case(text: str, pattern: str) -> list[tuple[int, int]]:
    lowered = text.encode("ascii", "replace").lower()
    return [match.span() for match in re.finditer(pattern.encode("ascii", "replace"), lowered)]


def _whole_offsets(text: str, piece: str) -> list[int]:
    found = occurrences(text, piece)
    return [at for at in found if not _splits_word(text, at) and not _splits_word(text, at + len(piece))]


def _has_quoted(text: str, piece: str) -> bool:
    return f'"{piece}"' in text or f"'{piece}'" in text


def _comments_and_strings(text: str, comment: str, string: str) -> list[int]:
    """The start and the end of each, in turn."""
    return [edge for each in re.finditer(f"{comment}|{string}", text) for edge in each.span()]


def _is_minified(text: str) -> bool:
    sample = text[len(text) // 2 : len(text) // 2 + _BUNDLE_SAMPLE] if len(text) > 2 * _BUNDLE_SAMPLE else text
    return sum(len(line) for line in sample.split("\n") if len(line) > _BUNDLE_LINE) > len(sample) / 4


def _splits_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and WORD.fullmatch(text, at - 1, at + 1) is not None
