"""How much one name looks like a slip for another."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from enum import IntEnum
from functools import lru_cache

from agentgate.core.words import words


class Likeness(IntEnum):
    NONE = 0
    KIN = 1
    """They share a word, as `num_threads` and `max_threads` do."""
    CLOSE = 2
    """A letter or two apart, or one word of three."""
    RESPELT = 3
    """The same but for case and separators."""


@lru_cache(maxsize=50_000)
def parts(name: str) -> tuple[str, ...]:
    return tuple(words(name))


def folded(name: str) -> str:
    return "".join(parts(name))


def style(name: str) -> str:
    if name.isupper():
        return "UPPER"
    return "Capital" if name.lstrip("_")[:1].isupper() else "lower"


def same_word(one: str, other: str) -> bool:
    """Also an inflection or an abbreviation: `key` and `keys`, `req` and `request`, `retry` and `retries`."""
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) > 2 and long.startswith(short if len(short) < 5 else short[:-1][:6]))


def likeness(claimed: str, real: str) -> tuple[Likeness, float]:
    """The grade, and a score that orders candidates within it."""
    mine, theirs = parts(claimed), parts(real)
    one, other = "".join(mine), "".join(theirs)
    if one == other:
        return Likeness.RESPELT if one else Likeness.NONE, 1.0
    shared = min(
        sum(any(same_word(word, each) for each in theirs) for word in mine),
        sum(any(same_word(word, each) for each in mine) for word in theirs),
    )
    longest = max(len(mine), len(theirs))
    if not shared and (abs(len(one) - len(other)) > 2 or (one[:2] != other[:2] and one[-2:] != other[-2:])):
        return Likeness.NONE, 0.0
    ratio = SequenceMatcher(None, one, other).ratio()
    score = (ratio + shared / longest) / 2
    if (ratio >= 0.87 and len(one) > 4) or (shared >= 2 and shared >= longest - 1):
        return Likeness.CLOSE, score
    return Likeness.KIN if shared * 3 >= longest or ratio >= 0.75 else Likeness.NONE, score


def nearest(claimed: str, names: Iterable[str]) -> tuple[Likeness, list[str]]:
    """The best grade, and the names that reach it with nothing to choose between them."""
    graded = sorted(((*likeness(claimed, name), name) for name in set(names) if name != claimed), reverse=True)
    if not graded or graded[0][0] is Likeness.NONE:
        return Likeness.NONE, []
    grade, score, _ = graded[0]
    best = [name for each, its_score, name in graded if each is grade and its_score > score - 0.08]
    return grade, [name for name in best if style(name) == style(claimed)] or best
