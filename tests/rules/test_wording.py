import pytest

from agentgate.rules.wording import intent_at, is_hedged
from agentgate.text.blocks import outline


def intent_of(text, piece):
    return intent_at(outline(text), text.index(piece), text.index(piece) + len(piece))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call `send_mail` once.", "asserted"),
        ("We will call `send_mail` once.", "asserted"),
        ("We will add a helper, `send_mail`.", "proposed"),
        ("Create `send_mail` first.", "proposed"),
        ("We will add `read_mail` and `send_mail`.", "proposed"),
        ("We publish a custom event through `send_mail`.", "asserted"),
        ("`send_mail` and `read_mail` were removed.", "removed"),
        ("The send_mail helper is gone.", "removed"),
        ("Use `post` instead of `send_mail`.", "removed"),
        ("Use `send_mail` instead of `post`.", "asserted"),
        ("Use `send_mail`, since `post` was removed.", "asserted"),
        ("我们将新增 send_mail 函数。", "proposed"),
        ("send_mail 已被移除。", "removed"),
        ("Run it with `<send_mail>`.", "placeholder"),
    ],
)
def test_a_cue_governs_only_its_own_piece(text, expected):
    assert intent_of(text, "send_mail") == expected


def test_a_heading_hedges_its_section():
    sentences = outline("Call `a_b`.\n\n# Proposed design\n\nCall `a_b`.").sentences
    assert [is_hedged(each, each.end) for each in sentences[::2]] == [False, True]
