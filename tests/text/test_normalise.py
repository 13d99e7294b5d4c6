"""Text as a reader sees it, and the way back to the raw text."""

import random

import pytest

from agentgate.text.normalise import Plain, plain


@pytest.mark.parametrize(
    ("raw", "seen"),
    [
        ("**30** _days_", "30 days"),
        ("`a_b` and `*c*`", "a_b and *c*"),
        ("2 * 3 and 2**3", "2 * 3 and 2**3"),
        ("snake_case_name", "snake_case_name"),
        ("<b>Fees</b>&nbsp;&amp; taxes", "Fees & taxes"),
        (r"Z\u00fcrich \"HQ\"", 'Zürich "HQ"'),
        ("Zu\u0308rich", "Zürich"),
        ("“it’s” 3–5", '"it\'s" 3-5'),
        ("re-\n  funds", "refunds"),
        ("ﬁve ５\u200b0", "five 50"),
        ("10² m", "10² m"),
        ("\x1b[31m2 failed\x1b[0m", "2 failed"),
        ("[terms](https://example.org/t)", "terms <https://example.org/t>"),
    ],
)
def test_marks_forms_and_escapes(raw, seen):
    assert plain(raw) == seen


def test_a_piece_is_found_whole_and_leads_back_to_the_raw_text():
    raw = "Pay **within** 30&nbsp;days, not 130 days."
    assert [raw[start:end] for start, end in Plain(raw).find("Within 30 days")] == ["within** 30&nbsp;days"]
    assert len(list(Plain(raw).find("30 days"))) == 1


def test_every_word_leads_back_to_itself():
    chance = random.Random(11)
    pieces = ["**", "`", "_", " ", "\n", "&amp;", "<b>", "é", "e\u0301", "—", "\\n", "ﬁ", " oak ", " ash "]
    for _ in range(300):
        text = Plain("".join(chance.choices(pieces, k=12)))
        if (at := text.text.find("oak")) >= 0:
            assert text.raw[slice(*text.to_raw((at, at + 3)))] == "oak", text.raw
