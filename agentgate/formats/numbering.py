"""The labels of numbered items, such as "3." or "4.2(b)". A file holds only the rules, and its text refers to them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v"}
_ROMAN |= {4: "iv", 1: "i"}
_LARGEST_IN_LETTERS = 3999


class Level(NamedTuple):
    """Of a list in Word."""

    template: str
    """`%1.%2` stands for the counts of the first two levels."""
    kind: str
    start: int


def written(count: int, kind: str) -> str:
    """`kind` is as in HTML: "a", "A", "i" or "I". Any other gives digits."""
    if kind.lower() not in ("a", "i") or not 0 < count <= _LARGEST_IN_LETTERS:
        return str(count)
    text = chr(ord("a") + (count - 1) % 26) * ((count - 1) // 26 + 1)
    if kind.lower() == "i":
        text = ""
        for value, letters in _ROMAN.items():
            times, count = divmod(count, value)
            text += letters * times
    return text.upper() if kind.isupper() else text


def next_label(levels: Mapping[int, Level], counts: dict[int, int], depth: int) -> str:
    """Counts one more item at `depth`, after which the levels below it start again."""
    for at, level in levels.items():
        if at > depth:
            counts.pop(at, None)
        else:
            counts[at] = counts[at] + (at == depth) if at in counts else level.start
    shown = {f"%{at + 1}": written(counts[at], level.kind) for at, level in levels.items() if at <= depth}
    return re.sub(r"%\d", lambda mark: shown.get(mark[0], ""), levels[depth].template)
