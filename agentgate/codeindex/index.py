"""Where each word of the sources stands. One pass serves every later search, so that few files need a parser."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from agentgate.codeindex.languages import Language, Role, language_of, role_of
from agentgate.sources.library import Library

Zone = Literal["code", "string", "sentence", "comment"]
"""`sentence` is a string with spaces in it, such as a message. `string` is any other."""

_WORD = re.compile(r"\w+", re.ASCII)
_WORDS_ONLY = bytes(byte if _WORD.match(chr(byte)) else 32 for byte in range(256))
_CHANGELOG = re.compile(r"change|history|release|migrat|upgrad", re.IGNORECASE)
_BUNDLE_LINE = 500
_BUNDLE_SIZE = 5000
_BUNDLE_SAMPLE = 100_000
_SMALL_SOURCE = 60_000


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
        self._zones: dict[str, tuple[list[int], list[int]]] = {}
        self._words: dict[Role, dict[bytes, list[str]]] = {}
        self._lowered: dict[str, bytes] = {}
        self._containing: dict[str, list[str]] = {}
        for path in library.paths:
            if (role := role_of(path)) and (text := library.read(path)):
                is_bundle = len(text) > _BUNDLE_SIZE and _is_minified(path, text)
                (self.bundles if is_bundle else self.paths[role]).append(path)
                self.code_size += len(text) if role == "code" and not is_bundle else 0

    @property
    def is_small(self) -> bool:
        """Small enough to be one project's own code, so that a draft about it has little else to name."""
        return 0 < self.code_size <= _SMALL_SOURCE

    @cached_property
    def code_paths(self) -> frozenset[str]:
        return frozenset(self.paths["code"])

    def _files_by_word(self, role: Role) -> dict[bytes, list[str]]:
        if role not in self._words:
            files = self._words[role] = defaultdict(list)
            for path, text in self.library.texts(self.paths[role]):
                for word in set(text.encode("ascii", "replace").translate(_WORDS_ONLY).split()):
                    files[word].append(path)
        return self._words[role]

    def files_with(self, text: str, role: Role = "code") -> list[str]:
        """The files that hold every word of `text`."""
        files = self._files_by_word(role)
        lists = sorted((files.get(word.encode(), []) for word in _WORD.findall(text)), key=len)
        if len(lists) < 2:
            return lists[0] if lists else self.paths[role]
        common = set(lists[0]).intersection(*lists[1:])
        return [path for path in lists[0] if path in common]

    @cached_property
    def vocabulary(self) -> str:
        """The words of the code, each between two line breaks."""
        return b"\n".join([b"", *sorted(word for word in self._files_by_word("code") if len(word) < 80), b""]).decode()

    @cached_property
    def _lowered_vocabulary(self) -> str:
        return self.vocabulary.lower()

    def words_containing(self, piece: str) -> list[str]:
        """The words of the code that hold `piece`, which is in lower case, in any case."""
        if piece not in self._containing:
            listed, lowered = self.vocabulary, self._lowered_vocabulary
            found = self._containing[piece] = []
            at = lowered.find(piece)
            while piece and at >= 0:
                end = lowered.find("\n", at)
                found.append(listed[lowered.rfind("\n", 0, at) + 1 : end])
                at = lowered.find(piece, end)
        return self._containing[piece]

    def spots(self, text: str, role: Role = "code", paths: Iterable[str] | None = None) -> Iterator[Occurrence]:
        """Each place where `text` stands and cuts no word."""
        for path in self.files_with(text, role) if paths is None else paths:
            whole = self.library.read(path)
            at = whole.find(text)
            while at >= 0:
                end = at + len(text)
                if not (_is_word(whole, at - 1) and _is_word(whole, at)) and not (
                    _is_word(whole, end - 1) and _is_word(whole, end)
                ):
                    yield self.spot(path, at, end)
                at = whole.find(text, end)

    def in_code(self, text: str, paths: Collection[str] | None = None) -> Occurrence | None:
        """The first place where code has `text`, outside comments and messages."""
        spots = self.spots(text, paths=self._among(text, paths))
        return next((spot for spot in spots if spot.zone in ("code", "string")), None)

    def as_expression(self, text: str, paths: Collection[str] | None = None) -> Occurrence | None:
        """The first place where code has `text` outside all quotes."""
        return next((spot for spot in self.spots(text, paths=self._among(text, paths)) if spot.zone == "code"), None)

    def as_string(self, text: str, paths: Collection[str] | None = None) -> Occurrence | None:
        """The first string literal that is exactly `text`."""
        quoted = (f'"{text}"', f"'{text}'")
        likely = (p for p in self._among(text, paths) if any(each in self.library.read(p) for each in quoted))
        return next((spot for spot in self.spots(text, paths=likely) if spot.string == text), None)

    def outside_code(self, text: str) -> Occurrence | None:
        """For a text that the code lacks: a comment, message, test or document that has it. Changelogs do not count."""
        prose = (spot for spot in self.spots(text, "prose") if not _CHANGELOG.search(spot.path))
        return next(chain(self.spots(text), self.spots(text, "aside"), prose), None)

    def _among(self, text: str, paths: Collection[str] | None) -> list[str]:
        holding = self.files_with(text)
        return holding if paths is None else list(filter(set(paths).__contains__, holding))

    def matches(self, pattern: re.Pattern[str], paths: Iterable[str]) -> Iterator[Occurrence]:
        """The place of the last group that took part, or of the whole match."""
        for path, text in self.library.texts(paths):
            yield from (self.spot(path, *match.span(match.lastindex or 0)) for match in pattern.finditer(text))

    def matches_in_any_case(self, pattern: str, paths: Iterable[str]) -> Iterator[Occurrence]:
        """`pattern` is in lower case. Lowering the text is many times quicker than a search that ignores case."""
        compiled = re.compile(pattern.encode("ascii", "replace"))
        for path in paths:
            if path not in self._lowered:
                self._lowered[path] = self.library.read(path).encode("ascii", "replace").lower()
            yield from (self.spot(path, *match.span()) for match in compiled.finditer(self._lowered[path]))

    def spot(self, path: str, start: int, end: int) -> Occurrence:
        text, language = self.library.read(path), language_of(path)
        if language is None:
            return Occurrence(path, start, text[start:end], "comment", "")
        if path not in self._zones:
            self._zones[path] = _comments_and_strings(text, language)
        starts, ends = self._zones[path]
        at = bisect_right(starts, start) - 1
        if at < 0 or ends[at] <= start:
            return Occurrence(path, start, text[start:end], "code", "")
        if text[starts[at]] not in "\"'`" or text.startswith(('"""', "'''"), starts[at]):
            return Occurrence(path, start, text[start:end], "comment", "")
        string = text[starts[at] + 1 : ends[at] - 1]
        return Occurrence(path, start, text[start:end], "sentence" if " " in string else "string", string)

    def line_of(self, spot: Occurrence) -> int:
        return self.library.read(spot.path).count("\n", 0, spot.start) + 1

    def before(self, spot: Occurrence, reach: int = 80) -> str:
        return self.library.read(spot.path)[max(0, spot.start - reach) : spot.start]


def _is_minified(path: str, text: str) -> bool:
    if not path.endswith(("js", "html")):
        return False
    sample = text[len(text) // 2 : len(text) // 2 + _BUNDLE_SAMPLE] if len(text) > 2 * _BUNDLE_SAMPLE else text
    return sum(len(line) for line in sample.split("\n") if len(line) > _BUNDLE_LINE) > len(sample) / 4


def _is_word(text: str, at: int) -> bool:
    return at >= 0 and _WORD.match(text[at : at + 1]) is not None


def _comments_and_strings(text: str, language: Language) -> tuple[list[int], list[int]]:
    spans = [match.span() for match in re.finditer(f"{language.comment}|{language.string}", text)]
    return [start for start, _ in spans], [end for _, end in spans]
