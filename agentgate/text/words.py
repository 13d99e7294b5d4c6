"""Words and tokens: the units in which a draft is compared with its evidence."""

import re
from collections.abc import Iterator

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_STEM_LENGTH = 4

# Negations and modals are not here: they change what a sentence claims.
_FILLER_TEXT = """a an the and or but of to in on at by for with from as into is are was were be been being am it its
this that these those there their they them he she his her him we our us you your i my me has have had having do does
did which who whom whose what when where while also so than then such s t"""
FILLER = frozenset(_FILLER_TEXT.split())

_ASCII_WORD = re.compile(r"[A-Z]?[a-z]+|[0-9]+|[A-Z]+(?![a-z])")
_RUN = rf"([{CJK}]+)|([^\W\d_{CJK}]+|\d+)"
_CAMEL_HUMP = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_CODE_SPELLING = re.compile(r"\w_|_\w|[a-z][A-Z]|[^\W\d]\w[.:]+[^\W\d]\w|(?:^|\s)(?:/|--)\w|\w\(")
_JOINERS = ".-/@+"


def words(text: str) -> list[str]:
    """Lower-case words and digit runs in order, with identifiers split. Chinese and Japanese give character pairs."""
    if text.isascii():
        return " ".join(_ASCII_WORD.findall(text)).lower().split()
    found: list[str] = []
    for ideographs, word in re.findall(_RUN, text):
        if ideographs:
            found += [ideographs[i : i + 2] for i in range(max(len(ideographs) - 1, 1))]
        else:
            found += re.sub(_CAMEL_HUMP, " ", word).casefold().split()
    return found


def stems(text: str) -> set[str]:
    """The content words, cut short so that `retry` meets `retries`. Numbers stay whole."""
    return {
        word if len(word) < _STEM_LENGTH or word.isdigit() else word.removesuffix("s")[:_STEM_LENGTH]
        for word in words(text)
        if word not in FILLER
    }


def has_content(text: str) -> bool:
    if text.isascii():  # the first word or two mostly settle it
        return any(word[0].lower() not in FILLER for word in _ASCII_WORD.finditer(text))
    return not FILLER.issuperset(words(text))


def _is_word_character(text: str, index: int) -> bool:
    """Chinese and Japanese have no spaces to end a token, so each of their characters stands alone."""
    if not 0 <= index < len(text):
        return False
    character = text[index]
    return character == "_" or (character.isalnum() and not "\u3040" <= character <= "\u9fff")


def _joins(text: str, index: int) -> bool:
    """Whether the character at `index` is part of a token: `1.5`, `a-b` and `1,000` are one token each."""
    if _is_word_character(text, index):
        return True
    if not 0 < index < len(text) - 1:
        return False
    if text[index] == ",":
        return text[index - 1].isdigit() and text[index + 1].isdigit()
    return text[index] in _JOINERS and _is_word_character(text, index - 1) and _is_word_character(text, index + 1)


def widen(text: str, start: int, end: int) -> tuple[int, int]:
    """Grow a span until it cuts no token."""
    if start and text[start - 1] != " " and _joins(text, start):
        while _joins(text, start - 1):
            start -= 1
    if end < len(text) and text[end] != " " and _joins(text, end - 1):
        while _joins(text, end):
            end += 1
    return start, end


def occurrences(text: str, piece: str) -> Iterator[int]:
    """Each offset at which `piece` stands in `text`."""
    at = text.find(piece) if piece else -1
    while at >= 0:
        yield at
        at = text.find(piece, at + len(piece))


def whole_occurrences(text: str, piece: str) -> Iterator[int]:
    """Each offset at which `piece` stands in `text` without cutting a token."""
    for at in occurrences(text, piece):
        end = at + len(piece)
        if not (_joins(text, at - 1) and _joins(text, at)) and not (_joins(text, end) and _joins(text, end - 1)):
            yield at


def has_token(text: str, token: str) -> bool:
    return any(True for _ in whole_occurrences(text, token))


def looks_like_code(token: str) -> bool:
    """Whether a token is spelt as no ordinary word is: `a_b`, `aB`, `a.b`, `/a`, `--a`."""
    return _CODE_SPELLING.search(token) is not None


def one_line(text: str, limit: int | None = None) -> str:
    """`text` with its whitespace collapsed, and cut to `limit` characters."""
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"
