"""Guarantee 7: which claims a first draft has, whatever its log says."""

import pytest

from agentgate import InputError
from tests.core.kit import Rounds, claim_on

S = "Refunds take 60 days."


@pytest.mark.parametrize(
    ("text", "quotes", "rules", "expected"),
    [
        (S, [], {}, [f"{S}: ?~"]),
        (S, [S], {}, [f"{S}: ?"]),
        (S, [" 60 days "], {}, [f"{S}: ?~", "60 days: ?"]),
        (S, ["Refunds take", "60 days"], {}, ["Refunds take: ?", "60 days: ?"]),
        ("Refunds never take 60 days.", ["Refunds", "take 60 days"], {}, None),
        ("It is 60 days.", ["60 days"], {}, ["60 days: ?"]),
        ("It is so.", [], {}, []),
        ("***", ["*"], {}, []),
        ("It is 160 260.", ["60"], {}, ["160: ?", "260: ?"]),
        ("It is 160.", ["60"], {}, ["160: ?"]),
        ("It is 160 or 60.", ["60"], {}, ["It is 160 or 60.: ?~", "60: ?"]),
        ("It is 1,600.5 or 606.", ["6"], {}, ["1,600.5: ?", "606: ?"]),
        ("It is red. It is big.", ["red. It is big"], {}, ["red.: ?", "It is big: ?"]),
        ("It is red. It is big.", ["red. It"], {}, ["red.: ?", "It is big.: ?~"]),
        ("It is red.\n\nBig.", ["red.\n\n"], {}, ["red.: ?", "Big.: ?~"]),
        ("- It is red.\n- Big.", ["- It is red.\n-"], {}, ["It is red.: ?", "Big.: ?~"]),
        ("It is red. It is red.", ["red"], {}, ["red: ?", "red: ?"]),
        ("It is `red`.", ["red", "`red`."], {}, ["red: ?"]),
        # A rule's PASS covers what it checked and no more.
        ("`fetch` retries.", [], {"fetch": "PASS"}, ["`fetch` retries.: ?~", "fetch: PASS"]),
        ("`fetch` retries.", ["`fetch`"], {"fetch": "FAIL"}, ["`fetch` retries.: ?~", "fetch: FAIL"]),
        (
            "`fetch` or `load`.",
            [],
            {"fetch": "PASS", "load": "PASS"},
            ["`fetch` or `load`.: ?~", "fetch: PASS", "load: PASS"],
        ),
        ("It is `fetch`.", [], {"fetch": "PASS"}, ["fetch: PASS"]),
        ("`fetch` retries.", ["`fetch` retries"], {"fetch": "FAIL"}, ["`fetch` retries: ?", "fetch: FAIL"]),
        ("`fetch` retries.", ["`fetch` retries"], {"fetch": "UNCHECKED"}, ["`fetch` retries: ?"]),
        ("It is `fetch`.", ["`fetch`"], {"fetch": "UNCHECKED"}, ["`fetch`: ?"]),
        ("`fetch` retries.", ["retries"], {"fetch": "UNCHECKED"}, ["`fetch` retries.: ?~", "retries: ?"]),
    ],
)
def test_every_word_of_content_is_in_some_claim(text, quotes, rules, expected):
    expected = [f"{text}: ?~", *(f"{quote}: ?" for quote in quotes)] if expected is None else expected
    assert Rounds().draft(text, *quotes, rules=rules).shown == expected


def test_a_claim_about_layout_stands_in_for_no_other():
    layout = claim_on(S, S, "PASS", category="R2", judged_by="rule")
    assert Rounds().draft(S, ruled=[layout]).shown == [f"{S}: PASS", f"{S}: ?~"]
    assert Rounds().draft(S, S, ruled=[layout]).shown == [f"{S}: PASS", f"{S}: ?"]


def test_with_no_model_prose_is_counted_and_not_asked():
    text = "It is `fetch`. Then `load` retries. Quite so. It is."
    rounds = Rounds(model=False).draft(
        text, "fetch", "`load` retries", rules={"fetch": "UNCHECKED", "load": "UNCHECKED"}
    )
    assert rounds.shown == ["fetch: ?", "`load` retries: ?", "load: ?"]
    assert (rounds.claims[0].origin, rounds.coverage.sentences, rounds.coverage.unchecked_sentences) == (
        "extracted",
        3,
        1,
    )
    assert Rounds().draft(text).coverage.unchecked_sentences == 0


def test_the_logs_wording_is_used_only_where_it_is_surely_about_this_place():
    def texts(*arguments):
        return [claim.text for claim in Rounds().draft(*arguments).claims]

    assert texts("It is red.", "red") == ["Logged: red"]
    assert texts("It is red. We are red.", "red") == ["It is red.", "We are red."]
    assert texts("It is red. Big.", "red. Big") == ["It is red.", "Big."]


def test_each_claim_has_an_id_and_a_place():
    text = "Hi.\r\n\r\n# Terms\r\n\r\n## Fees\r\n\r\nNone. Ever."
    claims = Rounds().draft(text, places=[(9, "page 1"), (text.index("Ever"), "page 2")]).claims
    assert [(each.id, each.line, each.column, each.section, each.location) for each in claims] == [
        ("c1", 1, 1, "", None),
        ("c2", 3, 3, "", "page 1"),
        ("c3", 5, 4, "Terms", "page 1"),
        ("c4", 7, 1, "Terms > Fees", "page 1"),
        ("c5", 7, 7, "Terms > Fees", "page 2"),
    ]


def test_a_claim_in_a_giant_sentence_carries_only_its_surroundings():
    text = f"{'It is. ' * 100}{'far ' * 500}near red near {'far ' * 500}red"
    _, first, second = (claim.text for claim in Rounds().draft(text, "red").claims)
    assert (len(first), first[0], first[-1], "near red near" in first) == (1002, "…", "…", True)
    assert second.endswith("far red")


@pytest.mark.parametrize(("text", "quote"), [("Red. " * 4, "Hm"), ("red " * 4, "red"), ("e" * 16, "e")])
def test_a_flood_of_claims_is_refused(text, quote):
    assert Rounds().draft(text, quote, max_claims=4).claims
    with pytest.raises(InputError, match="more than 3 claims"):
        Rounds().draft(text, quote, max_claims=3)
