"""What changed between two drafts, word by word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from agentgate.text.outline import LINE_BREAK

Piece = tuple[Literal["same", "del", "ins"], str]

# Chinese and Japanese have no spaces, so each of their characters is a word.
_TOKEN = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|.", re.DOTALL)
_CONTEXT = 160
_MOST_COMPARISONS = 10**9
"""Aligning costs the product of the two lengths. A rewrite past this is shown as one deletion and one insertion."""


@dataclass(frozen=True, slots=True)
class Change:
    line: int
    """In the newer draft."""
    pieces: tuple[Piece, ...]


def changes(old: str, new: str) -> list[Change]:
    """Lines are compared first, so that words are aligned only where lines differ."""
    before, after = LINE_BREAK.split(old), LINE_BREAK.split(new)
    return [
        Change(now.start + 1, tuple(_pieces("\n".join(before[was]), "\n".join(after[now]))))
        for was, now in _differences(before, after)
    ]


def _pieces(old: str, new: str) -> Iterator[Piece]:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    done = 0
    for was, now in _differences(before, after, bridge_spaces=True):
        found: list[Piece] = [
            ("same", _context("".join(after[done : now.start]))),
            ("del", "".join(before[was])),
            ("ins", "".join(after[now])),
        ]
        yield from (piece for piece in found if piece[1])
        done = now.stop
    if rest := "".join(after[done:]):
        yield "same", _context(rest)


def _differences(old: Sequence[str], new: Sequence[str], *, bridge_spaces: bool = False) -> list[tuple[slice, slice]]:
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(was) * len(now) > _MOST_COMPARISONS:
        return [(slice(head, len(old) - tail), slice(head, len(new) - tail))]
    found: list[tuple[slice, slice]] = []
    for step in Levenshtein.opcodes(was, now):
        if step.tag == "equal":
            continue
        old_start, new_start = head + step.src_start, head + step.dest_start
        if found:
            between = old[found[-1][0].stop : old_start]
            # A phrase reads better than its words one by one, with only spaces left standing between them.
            if not between or (bridge_spaces and all(map(str.isspace, between))):
                old_start, new_start = (each.start for each in found.pop())
        found.append((slice(old_start, head + step.src_end), slice(new_start, head + step.dest_end)))
    return found


def _context(text: str) -> str:
    return text if len(text) <= 3 * _CONTEXT else f"{text[:_CONTEXT]} […] {text[-_CONTEXT:]}"
