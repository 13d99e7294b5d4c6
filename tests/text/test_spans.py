"""The quick look-ups give what the slow and plain ones would."""

import itertools
import random

import pytest

from agentgate.text.spans import Pieces, Spans, is_whole, widened
from agentgate.text.words import occurrences, widen


def test_spans():
    chance, every = random.Random(8), list(itertools.combinations(range(7), 2))
    for count in (0, 1, 2, 3) * 4:
        some = chance.sample(every, count)
        spans = Spans(some)
        for start, end in every:
            assert spans.hold((start, end)) == any(left <= start and end <= right for left, right in some)
            assert spans.overlap((start, end)) == any(left < end and start < right for left, right in some)


@pytest.mark.parametrize("count", [3, 90])
def test_pieces_are_found_across_chunks_and_in_any_script(count):
    chance = random.Random(8)
    text = "".join(chance.choices("abcdé退😀 ", k=9000)).replace("ab", "aaaaa")
    pieces = [
        "",
        "aa",
        "zz",
        text[4090:4100],
        text[4096:4101],
        text[4000:4300],
        *(text[at * 99 : at * 99 + 4] for at in range(count)),
    ]
    assert sorted(Pieces(pieces).places(text)) == sorted(
        {(each, at) for each in pieces for at in occurrences(text, each)}
    )
    assert Pieces(pieces).missing_from(text) == {"zz"}
    assert Pieces(pieces[3:]).missing_from(text) == set()


def test_whole_tokens():
    text = "a 1,0.b-c d,e -f"
    for span in itertools.combinations(range(len(text) + 1), 2):
        assert is_whole(text, *span) == (widen(text, *span) == span)
    assert widened("a" * 20, 9, 10, 3) == (6, 13)
    assert widened("abc", 1, 2, 3) == (0, 3)
