"""Reads a text once for the places where a secret may stand, and looks closely only at those."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from agentgate.text.normalise import Plain
from agentgate.text.secrets import named, private_keys, tokens
from agentgate.text.spans import Pieces, Spans

_ESCAPE = r"(?:\\+[_.-]|&#\w{2,4};|\\u00[25][dDeEfF])"
_ESCAPED_RUN = re.compile(r"[\w\\.&#;=+/~-]*")
_SHORTEST_TOKEN, _LONGEST_LEAD, _LONG_VALUE = 20, 2000, 200


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    is_certain: bool = True


def find_secrets(text: str) -> list[Secret]:
    """In order. They may overlap. A certain one is found wherever the text repeats it."""
    found = set(_found(text))
    if not found:
        return []
    kinds = {text[each.start : each.end]: each.kind for each in found if each.is_certain}
    known = Spans((each.start, each.end) for each in found if each.is_certain)
    repeats = (Secret(at, at + len(value), kinds[value]) for value, at in Pieces(kinds).places(text))
    return sorted([*found, *(each for each in repeats if not known.hold((each.start, each.end)))])


@cache
def _sites() -> Any:
    """RE2, since whole repositories pass through it, and `re` would take fifty times as long."""
    import re2

    options = re2.Options()
    options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, True
    return re2.compile("|".join([private_keys.SITE, tokens.SITE, named.SITE, rf"\w{_ESCAPE}"]).encode(), options)


def _found(text: str) -> Iterator[Secret]:
    data = text.encode("ascii", "replace")  # a byte for each character, so the offsets hold
    # What one look has read through is not read again, which keeps the time linear.
    at = tokens_from = names_from = escapes_from = 0
    has_key = False
    while site := _sites().search(data, at):
        at = site.start()
        has_key = has_key or re.compile(private_keys.SITE).match(text, at) is not None
        if at >= tokens_from:
            start, tokens_from, kind = tokens.token_at(text, at)
            yield from [Secret(start, tokens_from, kind)] if kind else ()
        for start, end, kind, grade in named.named_at(text, at) if at >= names_from else ():
            yield from [Secret(start, end, kind, grade == "certain")] if grade else ()
            names_from = max(names_from, end - _LONG_VALUE)
        if at >= escapes_from and text[at + 1] in "\\&":
            start, escapes_from = _run_around(text, at)
            yield from _unescaped(text, start, escapes_from)
        at += 1
    if has_key:
        yield from (Secret(start, end, private_keys.KIND) for start, end in private_keys.private_keys(text))


def _run_around(text: str, at: int) -> tuple[int, int]:
    sides = (_ESCAPED_RUN.match(text[max(0, at - _LONGEST_LEAD) : at][::-1]), _ESCAPED_RUN.match(text, at))
    before, after = (len(side[0]) if side else 0 for side in sides)
    return at - before, at + after


def _unescaped(text: str, start: int, end: int) -> Iterator[Secret]:
    """Tokens as a reader sees them. Markdown inside JSON has each backslash doubled."""
    if end - start < _SHORTEST_TOKEN:
        return
    plain = Plain(re.sub(r"\\(?=\\+[_.-])", "\u200b", text[start:end]))
    done = 0
    for site in re.finditer(f"(?={tokens.SITE})", plain.text):
        if site.start() >= done:
            first, done, kind = tokens.token_at(plain.text, site.start())
            left, right = plain.to_raw((first, done))
            yield from [Secret(start + left, start + right, kind)] if kind else ()
