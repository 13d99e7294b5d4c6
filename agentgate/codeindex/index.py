"""Where each word of the sources stands. One pass serves every later search, so that few files need a parser."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, wraps
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar, cast

from agentgate.codeindex.languages import Language, Role, language_of, role_of
from agentgate.sources.library import Library
from agentgate.text.words import occurrences

F = TypeVar("F", bound=Callable[..., Any])
Zone = Literal["code", "string", "sentence", "comment"]
"""`sentence` is a string with spaces in it, such as a message. `string` is any other."""

_WORD = re.compile(r"\w+", re.ASCII)
_WORDS_ONLY = bytes(byte if _WORD.match(chr(byte)) else 32 for byte in range(256))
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
            if (role := role_of(path)) and (text := library.read(path)):
                is_bundle = len(text) > _BUNDLE_SIZE and _is_minified(path, text)
                (self.bundles if is_bundle else self.paths[role]).append(path)
                self.code_size += len(text) if role == "code" and not is_bundle else 0

    @property
    def is_small(self) -> bool:
        """Small enough to be one project's own code, so that a draft about it has little else to name."""
        return 0 < self.code_size <= _SMALL_SOURCE

    @memoized
    def _files_by_word(self, role: Role) -> dict[bytes, list[str]]:
        files = defaultdict(list)
        for path, text in self.library.texts(self.paths[role]):
            for word in set(text.encode("ascii", "replace").translate(_WORDS_ONLY).split()):
                files[word].append(path)
        return files

    def files_with(self, text: str, role: Role = "code") -> list[str]:
        """The files that hold every word of `text`."""
        files = self._files_by_word(role)
        lists = sorted((files.get(word.encode(), []) for word in _WORD.findall(text)), key=len)
        if len(lists) < 2:
            return lists[0] if lists else self.paths[role]
        common = set(lists[0]).intersection(*lists[1:])
        return [path for path in lists[0] if path in common]

    def files_with_any(self, *words: str) -> list[str]:
        return list(dict.fromkeys(path for word in words for path in self.files_with(word)))

    @cached_property
    def vocabulary(self) -> str:
        """The words of the code, each between two line breaks."""
        return b"\n".join([b"", *sorted(word for word in self._files_by_word("code") if len(word) < 80), b""]).decode()

    @cached_property
    def _lowered_vocabulary(self) -> str:
        return self.vocabulary.lower()

    @memoized
    def words_containing(self, piece: str) -> list[str]:
        """The words of the code that hold `piece`, which is in lower case, in any case."""
        listed, lowered, found = self.vocabulary, self._lowered_vocabulary, []
        at = lowered.find(piece)
        while piece and at >= 0:
            end = lowered.find("\n", at)
            found.append(listed[lowered.rfind("\n", 0, at) + 1 : end])
            at = lowered.find(piece, end)
        return found

    def find_all(self, text: str, role: Role = "code", paths: Iterable[str] | None = None) -> Iterator[Occurrence]:
        """Each place where `text` stands and cuts no word."""
        for path in self.files_with(text, role) if paths is None else paths:
            whole = self.library.read(path)
            for at in occurrences(whole, text):
                if not _splits_word(whole, at) and not _splits_word(whole, at + len(text)):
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
        quoted = (f'"{text}"', f"'{text}'")
        likely = (p for p in self._among(text, paths) if any(each in self.library.read(p) for each in quoted))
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
        for path, text in self.library.texts(paths):
            yield from (self.occurrence(path, *match.span(match.lastindex or 0)) for match in pattern.finditer(text))

    def matches_in_any_case(self, pattern: str, paths: Iterable[str]) -> Iterator[Occurrence]:
        """`pattern` is in lower case. Lowering the text is many times quicker than a search that ignores case."""
        compiled = re.compile(pattern.encode("ascii", "replace"))
        for path in paths:
            yield from (self.occurrence(path, *match.span()) for match in compiled.finditer(self._lowered(path)))

    @memoized
    def _lowered(self, path: str) -> bytes:
        return self.library.read(path).encode("ascii", "replace").lower()

    def occurrence(self, path: str, start: int, end: int) -> Occurrence:
        text, language = self.library.read(path), language_of(path)
        if language is None:
            return Occurrence(path, start, text[start:end], "comment", "")
        starts, ends = self._comments_and_strings(path, language)
        at = bisect_right(starts, start) - 1
        if at < 0 or ends[at] <= start:
            return Occurrence(path, start, text[start:end], "code", "")
        if text[starts[at]] not in "\"'`" or text.startswith(('"""', "'''"), starts[at]):
            return Occurrence(path, start, text[start:end], "comment", "")
        string = text[starts[at] + 1 : ends[at] - 1]
        return Occurrence(path, start, text[start:end], "sentence" if " " in string else "string", string)

    @memoized
    def _comments_and_strings(self, path: str, language: Language) -> tuple[list[int], list[int]]:
        found = list(re.finditer(f"{language.comment}|{language.string}", self.library.read(path)))
        return [each.start() for each in found], [each.end() for each in found]

    def before(self, hit: Occurrence, reach: int = 80) -> str:
        return self.library.read(hit.path)[max(0, hit.start - reach) : hit.start]


def _is_minified(path: str, text: str) -> bool:
    if not path.endswith(("js", "html")):
        return False
    sample = text[len(text) // 2 : len(text) // 2 + _BUNDLE_SAMPLE] if len(text) > 2 * _BUNDLE_SAMPLE else text
    return sum(len(line) for line in sample.split("\n") if len(line) > _BUNDLE_LINE) > len(sample) / 4


def _splits_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and _WORD.fullmatch(text, at - 1, at + 1) is not None
