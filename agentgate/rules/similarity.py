"""How much one name looks like a typo for another."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from enum import IntEnum
from functools import lru_cache

from rapidfuzz.distance import OSA

from agentgate.text.words import words


class Similarity(IntEnum):
    NONE = 0
    RELATED = 1
    """They share a word: `num_threads`, `max_threads`."""
    SWAPPED = 2
    """All but one word agree: `get_final_reply`, `get_final_text`."""
    RESIZED = 3
    """One has a word more: `cache_read_tokens`, `cache_read_input_tokens`."""
    MISTYPED = 4
    """The same words, inflected, shortened, reordered or a letter out: `retry_count`, `retries_count`."""
    RESPELT = 5
    """The same but for case and separators."""


@lru_cache(maxsize=20_000)
def parts(name: str) -> tuple[str, ...]:
    return tuple(words(name))


def folded(name: str) -> str:
    return "".join(parts(name))


def style(name: str) -> str:
    if name.isupper():
        return "UPPER"
    return "Capital" if name.lstrip("_")[:1].isupper() else "lower"


def is_respelling(claimed: str, real: str) -> bool:
    """Whether both are the very same words, as names of the same sort.

    One word alone is as likely to be prose or a header. A class, a variable and a constant may well share their words.
    """
    is_same_sort = style(claimed) == style(real) or (style(claimed) == "Capital" and "_" in claimed)
    return min(len(parts(claimed)), len(parts(real))) > 1 and folded(claimed) == folded(real) and is_same_sort


def same_word(one: str, other: str) -> bool:
    """Also an inflection or an abbreviation: `key` and `keys`, `req` and `request`, `retry` and `retries`."""
    short, long = (one, other) if len(one) < len(other) else (other, one)
    return short == long or (len(short) > 2 and long.startswith(short if len(short) < 5 else short[:-1][:6]))


def _is_typo(one: str, other: str) -> bool:
    """One letter past the first is added, dropped, changed or swapped. Another digit makes another name."""
    is_comparable = max(len(one), len(other)) > 4 and one[0] == other[0] and abs(len(one) - len(other)) < 2
    return is_comparable and OSA.distance(one, other) == 1 and re.findall(r"\d", one) == re.findall(r"\d", other)


@lru_cache(maxsize=20_000)
def similarity(claimed: str, real: str) -> Similarity:
    mine, theirs = parts(claimed), parts(real)
    one, other = "".join(mine), "".join(theirs)
    if not one or not other:
        return Similarity.NONE
    if one == other:
        return Similarity.RESPELT
    shared = min(
        sum(any(same_word(word, each) for each in theirs) for word in mine),
        sum(any(same_word(word, each) for each in mine) for word in theirs),
    )
    longest = max(len(mine), len(theirs))
    if _is_typo(one, other) or (shared == longest and (longest > 1 or abs(len(one) - len(other)) < 4)):
        return Similarity.MISTYPED
    if shared > 1 and shared == longest - 1:
        return Similarity.SWAPPED if len(mine) == len(theirs) else Similarity.RESIZED
    return Similarity.RELATED if shared * 3 >= longest else Similarity.NONE


def nearest(claimed: str, names: Iterable[str]) -> tuple[Similarity, list[str]]:
    """The best grade, and the names that reach it, most similar first. A private name is no match for a public one."""
    is_private = claimed.startswith("_")
    others = (name for name in names if name != claimed and name.startswith("_") == is_private)
    graded = {name: similarity(claimed, name) for name in others}
    grade = max(graded.values(), default=Similarity.NONE)
    best = [name for name in graded if graded[name] is grade][:30] if grade else []
    best = [name for name in best if style(name) == style(claimed)] or best
    return grade, sorted(best, key=lambda name: (-SequenceMatcher(None, claimed, name).ratio(), name))


def replacement(grade: Similarity, names: list[str]) -> str | None:
    """The name to put in place of the typo, if there is just one and it says the same thing."""
    return names[0] if len(names) == 1 and grade >= Similarity.RESIZED else None


def only(candidates: Iterable[str]) -> str | None:
    distinct = set(candidates)
    return distinct.pop() if len(distinct) == 1 else None
