"""Finds quoted words, in the quotation marks of any language."""

import re
from collections.abc import Iterator

from agentgate.text.spans import Span
from agentgate.text.words import CJK

_MOST = "{1,2000}"
# Each opening mark, with those that may close it.
_PAIRS = {
    "“": "”",
    "„": '“”"',
    "‟": "”",
    "«": "»",
    "‹": "›",
    "「": "」",
    "『": "』",
    "｢": "｣",
    "﹁": "﹂",
    "﹃": "﹄",
    "〝": "〞〟",
    "＂": "＂",
}
# These open in some languages. They also close, stand for inches, or part the steps of "Settings » Billing".
_TWO_FACED = {'"': '"”', "”": "”", "»": "«»", "›": "‹›"}
_LETTER = rf"[^\W_{CJK}]"
_BETWEEN_SINGLES = rf"(?:[^'‘’‚]|(?<={_LETTER})['’]|['’](?=s\b)){_MOST}?"
_OPENS_SINGLE = rf"(?<!{_LETTER})(?<![)\].=])['‘’‚](?!\s|s\b|\d0s\b)"
_CLOSES_SINGLE = rf"(?<!\s)['’‘](?!{_LETTER})"

QUOTED = re.compile(
    "|".join(
        [
            *(f"{mark}[^{mark}{ends}]{_MOST}[{ends}]" for mark, ends in _PAIRS.items()),
            *(rf"(?<!{_LETTER}){mark}(?!\s)[^{mark}{ends}]{_MOST}[{ends}]" for mark, ends in _TWO_FACED.items()),
            rf'(?<!\d)"[^"]{_MOST}"',
            # In "the customers’ refunds" the mark may be an apostrophe, so it closes only if no other does.
            rf"{_OPENS_SINGLE}{_BETWEEN_SINGLES}{_CLOSES_SINGLE}(?!(?<=s.) \w)",
            rf"{_OPENS_SINGLE}(?!(?<=['’])\d\d){_BETWEEN_SINGLES}{_CLOSES_SINGLE}",
        ]
    )
)
_LINK_TARGET_OR_TAG = re.compile(r"(?<=\])\([^()]{1,600}\)|<[A-Za-z][\w.-]*\s[^<>]{1,600}>")


def quoted_spans(text: str, prose: str, start: int, end: int) -> Iterator[Span]:
    """The words between each pair of marks. `prose` is `text` with its code blanked."""
    # A code span stays a word, or the apostrophe after it would open a quotation.
    piece = "".join(seen if seen == raw else "x" for raw, seen in zip(text[start:end], prose[start:end], strict=True))
    piece = _LINK_TARGET_OR_TAG.sub(lambda markup: " " * len(markup[0]), piece)
    return ((start + match.start() + 1, start + match.end() - 1) for match in QUOTED.finditer(piece))


def word_count(words: str) -> int:
    """Chinese and Japanese have no spaces, and about two characters to a word."""
    return sum(any(map(str.isalnum, word)) for word in re.findall(rf"[{CJK}]{{1,2}}|[^\s{CJK}]+", words))
