"""Guarantee 8 in the pure core: which sentence is which, and what a revision inherits."""

import random

import pytest

from agentgate.core.records import Kept
from agentgate.verify.memory import is_the_sources_wording
from tests.core.kit import Rounds, claim_on, evidence

S, T = "Refunds take 60 days.", "It retries twice."
KEPT = Kept(by="counsel", reason="Agreed.")


def after_60_days_failed(**changes):
    return Rounds().draft(S, "60 days").judge("PASS", "FAIL", **changes)


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (S, "Refunds  take\r\n60 days !"),
        (S, f"> - {S}"),
        (f"# Terms\n\n{S}", f"Terms:\n===\n{S}"),
        ("退款需要60天，不可延期。", "退款需要 60 天， 不可\n延期"),
        ("|a|b|\n|-|-|\n|Refunds|60|", "| a       | b  |\n| ------- | -- |\n| Refunds | 60 |"),
    ],
)
def test_white_space_and_final_punctuation_change_nothing(first, again):
    rounds = Rounds().draft(first, "60")
    before = rounds.judge(*("FAIL" if claim.quote == "60" else "PASS" for claim in rounds.claims)).claims
    assert [(each.id, each.verdict) for each in rounds.draft(again).claims] == [(c.id, c.verdict) for c in before]
    assert rounds.shown[-1] == "60: FAIL"


def test_a_space_inside_a_number_is_a_change():
    assert Rounds().draft("It is 1 5.").judge("PASS").draft("It is 15.").shown == ["It is 15.: ?~"]


@pytest.mark.parametrize(
    ("revision", "quotes", "expected"),
    [
        (S, ["60", "Refunds take 60", S], [f"{S}: PASS", "60 days: FAIL"]),
        ("Refunds take 30 days.", [], ["Refunds take 30 days.: ?!~", "30 days: ?!"]),
        ("Refunds  take\n30 days", ["30"], ["Refunds  take\n30 days: ?!~", "30 days: ?!"]),
        ("Refunds take it.", [], ["Refunds take it.: ?!~"]),
        ("Refunds need 60 days.", [], ["Refunds need 60 days.: ?!~"]),
        ("Refunds need 60 days.", ["Refunds need 60 days"], ["Refunds need 60 days: ?!"]),
        ("Refunds need 160 days.", [], ["Refunds need 160 days.: ?!~"]),
        (
            "Refunds need 30 days.",
            ["Refunds need", "30 days"],
            ["Refunds need 30 days.: ?!~", "Refunds need: ?!", "30 days: ?!"],
        ),
        ("Think of 60.", [], ["Think of 60.: ?!~"]),
        ("Think of sixty.", [], ["Think of sixty.: ?!~"]),
        ("Think of thirty.", [], ["Think of thirty.: ?!~"]),
        (f"# Other\n\n{S}", [], ["Other: ?!~", f"{S}: ?!~"]),
        ("It is.", [], []),
    ],
)
def test_what_a_revision_of_a_failed_sentence_must_answer_for(revision, quotes, expected):
    assert after_60_days_failed(evidence=evidence("30 days")).draft(revision, *quotes).shown == expected


@pytest.mark.parametrize(
    ("revision", "is_suspected"),
    [
        ("Refunds need 60 days.", True),
        ("Think of sixty.", True),
        (f"# Other\n\n{S}", True),
        ("Refunds take 30 days.", False),
        ("The desk is open.", False),
    ],
)
def test_what_may_restate_a_fail_is_sent_with_it(revision, is_suspected):
    claims = after_60_days_failed(evidence=evidence("Refunds take 30 days.")).draft(revision).claims
    suspicions = [claim.suspicion for claim in claims if claim.suspicion]
    assert bool(suspicions) == is_suspected
    assert all('"60 days"' in each and "a.md:1: Refunds take 30 days." in each for each in suspicions)


@pytest.mark.parametrize(
    "revision", ["Refunds take **60 days**.", "*Refunds* take `60` days.", "Refunds take 60&nbsp;days"]
)
def test_markup_alone_changes_no_sentence(revision):
    assert [claim.verdict for claim in Rounds().draft(S).judge("FAIL").draft(revision).claims] == ["FAIL"]


@pytest.mark.parametrize(
    ("first", "revision", "reopened"),
    [
        ("Ash. Oak. Elm. Fir.\n\nYew.", "Ash. Elm. Fir.\n\nYew.", ["Elm.", "Fir."]),
        ("Ash. Oak. Elm. Fir.", "Ash. Elm. Oak. Fir.", ["Elm.", "Oak.", "Fir."]),
        ("Ash. Oak. Elm. Fir.", "Ash. Box. Elm. Fir.", ["Box.", "Elm."]),
        ("Trees:\n\n- Ash\n- Oak", "Shrubs:\n\n- Ash\n- Oak", ["Shrubs:", "Ash", "Oak"]),
        ("Trees:\n\n- Ash\n- Oak\n- Elm", "Trees:\n\n- Ash\n- Elm", ["Elm"]),
        ("- Ash\n- Oak\n- Elm\n- Fir\n\nYew.", "- Ash\n- Elm\n- Fir\n\nYew.", ["Elm", "Fir"]),
        ("- Ash\n- Oak\n- Elm\n- Fir", "- Ash\n- Box\n- Elm\n- Fir", ["Box", "Elm"]),
        ("Ash.\n\nOak.\n\nElm. Fir.\n\nYew.", "Ash.\n\nElm. Fir.\n\nYew.", ["Elm.", "Fir."]),
        ("Ash.\n\nOak.\n\nElm. Fir.", "Box.\n\nElm. Fir.", ["Box.", "Elm.", "Fir."]),
        ("Oak.\n\nElm. Fir.", "Elm. Fir.", ["Elm.", "Fir."]),
        ("Ash.\n\nOak.\n\nElm. Fir.", "Ash.\n\nBox.\n\nElm. Fir.", ["Box.", "Elm."]),
        ("Ash. Oak.\n\n# Trees\n\nElm. Fir.", "Ash.\n\n# Trees\n\nElm. Fir.", []),
    ],
)
def test_a_verdict_is_carried_over_only_while_its_context_is(first, revision, reopened):
    rounds = Rounds().draft(first)
    rounds.judge(*["PASS"] * len(rounds.claims)).draft(revision)
    assert [claim.quote for claim in rounds.claims if claim.is_open] == reopened


@pytest.mark.parametrize("first", ["UNSUPPORTED", "FAIL"])
def test_with_no_fail_but_a_waived_one_new_text_may_be_unverifiable(first):
    rounds = Rounds().draft(S, "60 days").judge("PASS", first, kept=KEPT.but(waiver=True) if first == "FAIL" else None)
    assert rounds.draft(f"Refunds take 30 days. {T}").shown == ["Refunds take 30 days.: ?~", "30 days: ?", f"{T}: ?~"]


def test_a_fail_that_a_person_kept_still_raises_the_bar():
    assert Rounds().draft(S).judge("FAIL", kept=KEPT).draft(f"{S} {T}").shown == [f"{S}: FAIL", f"{T}: ?!~"]


def test_a_downgrade_stays_one_however_often_it_is_sent():
    rounds = Rounds().draft(S).judge("FAIL").draft(T, "twice").judge("UNVERIFIABLE", "UNVERIFIABLE")
    assert rounds.draft(T).shown == [f"{T}: UNVERIFIABLE!", "twice: UNVERIFIABLE!"]
    assert rounds.draft("It retries often.").shown == ["It retries often.: ?!", "often: ?!"]


def test_what_was_unverifiable_around_a_corrected_quote_may_stay_so():
    rounds = Rounds().draft(S, "60 days").judge("UNVERIFIABLE", "FAIL").draft("Refunds take 30 days.")
    assert rounds.shown == ["Refunds take 30 days.: ?~", "30 days: ?!"]


THREE = "Red is 1, green is 22, blue is 333."


@pytest.mark.parametrize(
    ("revision", "expected"),
    [
        ("Red is 1000, green is 22, blue is 333.", ["1000: ?!", "green is 22: ?!", "333: FAIL"]),
        ("Red is 1, green is 22, blue is 4.", ["1: FAIL", "green is 22: ?!", "4: ?!"]),
        ("Red  is 99,  green is 22, blue is 4", ["99: ?!", "green is 22: ?!", "4: ?!"]),
        ("Red is 333, green is 22, blue is 1.", ["333: ?!", "green is 22: ?!", "1: ?!"]),
        ("Red is 9, green is 23, blue is 4.", []),
        ("Rad is 9, green is 22, blue is 4.", []),
    ],
)
def test_each_claim_follows_its_own_words_through_a_revision(revision, expected):
    rounds = Rounds().draft(THREE, "1", "green is 22", "333").judge("PASS", "FAIL", "PASS", "FAIL")
    assert rounds.draft(revision).shown == [f"{revision}: ?!~", *expected]


@pytest.mark.parametrize(
    ("quotes", "verdicts", "revision", "expected"),
    [
        (["a1 b1 c1", "b1"], "FAIL FAIL", "a1 b2 c1", ["a1 b2 c1: ?!", "b2: ?!"]),
        (["a1 b1 c1", "a1"], "FAIL FAIL", "a2 b1 c1", ["a2 b1 c1: ?!", "a2: ?!"]),
        (["a1 b1 c1", "c1"], "FAIL FAIL", "a1 b1 c2", ["a1 b1 c2: ?!", "c2: ?!"]),
        (["a1 b1", "b1 c1"], "FAIL FAIL", "a2 b2 c2", ["a2 b2 c2: ?!"]),
        (["a1 b1 c1", "b1"], "FAIL PASS", "a2 b1 c2", ["a2 b1 c2: ?!"]),
        (["a1 b1", "b1 c1"], "FAIL PASS", "a2 c1", ["a2 c1: ?!", "a2: ?!"]),
        (["a1 b1", "b1 c1"], "PASS FAIL", "a1 c2", ["a1 c2: ?!", "c2: ?!"]),
    ],
)
def test_quotes_that_nest_or_overlap(quotes, verdicts, revision, expected):
    rounds = Rounds().draft("Use a1 b1 c1 now.", "Use", *quotes, "now").judge("PASS", *verdicts.split(), "PASS")
    shown = rounds.draft(f"Use {revision} now.").shown
    assert (shown[0], shown[-1]) == ("Use: ?!", "now: ?!")
    assert shown[1:-1] == expected


@pytest.mark.parametrize(
    ("revision", "expected"),
    [
        (f"Ash. {T} Oak. It retries once.", ["PASS", "PASS", "PASS", "UNCHECKED"]),
        (f"Ash. {T} Oak.", ["PASS", "PASS", "PASS"]),
        (f"Ash. Oak. {T}", ["PASS", "UNCHECKED", "FAIL"]),
        (f"Oak. {T} Ash. {T}", ["UNCHECKED", "FAIL", "UNCHECKED", "UNCHECKED"]),
        (f"Elm. {T}", ["UNCHECKED", "FAIL"]),
        (f"Elm. {T} Fir. {T}", ["UNCHECKED", "UNCHECKED", "UNCHECKED", "FAIL"]),
        (f"Ash. {T} Oak. {T} {T}", ["PASS", "PASS", "PASS", "FAIL", "FAIL"]),
    ],
)
def test_twins_are_told_apart_by_what_they_follow_or_else_the_failed_one_remains(revision, expected):
    rounds = Rounds().draft(f"Ash. {T} Oak. {T}").judge("PASS", "PASS", "PASS", "FAIL")
    assert [claim.verdict for claim in rounds.draft(revision).claims] == expected


@pytest.mark.parametrize("verdicts", [("PASS", "FAIL"), ("FAIL", "PASS")])
def test_of_twins_side_by_side_the_failed_one_remains(verdicts):
    assert Rounds().draft(f"Ash. {T} {T}").judge("PASS", *verdicts).draft(f"Ash. {T}").shown[-1] == f"{T}: FAIL"


@pytest.mark.parametrize("restored", [f"Ash. {T} Oak. {T}", f"Oak. {T}", f"It is. {T}"])
def test_a_failed_twin_that_comes_back_does_not_borrow_the_others_pass(restored):
    rounds = Rounds().draft(f"Ash. {T} Oak. {T}").judge("PASS", "PASS", "PASS", "FAIL").draft(f"Ash. {T} Oak.")
    assert rounds.draft(restored).shown[-1] == f"{T}: FAIL"


@pytest.mark.parametrize("kept", ["c2", "c3"])
def test_a_keep_is_for_one_twin_even_if_a_third_stands_under_another_heading(kept):
    text = f"# Ash\n\n{T} {T}\n\n# Oak\n\n{T}"
    rounds = Rounds().draft(text).judge("PASS", "FAIL", "FAIL", "PASS", "PASS").change(kept, kept=KEPT)
    assert list(rounds.claims) == rounds.draft(text).claims
    assert rounds.draft(f"# Ash\n\n{T}").claims[-1].blocks


def test_a_twin_is_corrected_in_place_while_the_other_stays():
    rounds = Rounds().draft(f"Ash. {T} Oak. {T}", "retries", "twice").judge(*["PASS"] * 5, "FAIL")
    assert rounds.draft(f"Ash. {T} Oak. It retries once.").shown[2:] == [
        "twice: PASS",
        "Oak.: PASS",
        "retries: ?!",
        "once: ?!",
    ]


@pytest.mark.parametrize(
    ("before", "failed", "now"),
    [
        ("# Plan 60\n\n{}", "60", "# Plan 30\n\n{}"),
        ("# `get_user`\n\n{}", "get_user", "# `fetch`\n\n{}"),
        ("# Plan 60\n\n## It\n\n{}", "Plan 60", "# Pricing\n\n## It\n\n{}"),
        ("| Plan 60 |\n|-|\n{}", "60", "| Plan 30 |\n|-|\n{}"),
    ],
)
def test_what_stands_under_a_corrected_heading_is_asked_again_and_may_stay_unverifiable(before, failed, now):
    rounds = Rounds().draft(before.format(T), rules={failed: "FAIL"})
    rounds.judge(*["UNVERIFIABLE"] * sum(claim.is_open for claim in rounds.claims))
    assert rounds.draft(now.format(T)).shown[-1] == f"{T}: ?~"
    assert rounds.claims[0].is_open
    assert any(claim.must_pass for claim in rounds.claims)
    assert rounds.draft(now.format("")).draft(now.format(T)).shown[-1] == f"{T}: ?~"


def test_a_heading_that_did_not_fail_cannot_change_without_a_new_check():
    rounds = Rounds().draft(f"{S}\n\n# Ash\n\n{T}").judge("FAIL", "PASS", "PASS")
    assert rounds.draft(f"# Oak\n\n{T}").shown == ["Oak: ?!~", f"{T}: ?!~"]


def test_deleting_a_failed_heading_does_not_disturb_one_that_looks_like_its_correction():
    rounds = Rounds().draft(f"# Plan B\n\n{T}\n\n# Plan 60", "60").judge("PASS", "UNVERIFIABLE", "PASS", "FAIL")
    assert rounds.draft(f"# Plan B\n\n{T}").shown == ["Plan B: PASS", f"{T}: UNVERIFIABLE"]


def test_a_corrected_heading_is_not_mistaken_for_its_namesake_elsewhere():
    text = f"# Ash\n\n## Plan {{}}\n\n{T}\n\n# Oak\n\n## Plan 30\n\n{T}"
    rounds = Rounds().draft(text.format(60), "Plan", "60", "30").judge(*["PASS"] * 2, "FAIL", *["PASS"] * 4, "FAIL")
    assert [each for each in rounds.draft(text.format(30)).shown if T in each] == [f"{T}: ?!~", f"{T}: FAIL"]


def test_each_failed_sentence_is_corrected_once_by_the_closest_fit():
    rounds = Rounds().draft("Wait 1. Wait for 2 days.", "1", "2").judge("UNVERIFIABLE", "FAIL", "UNVERIFIABLE", "FAIL")
    assert rounds.draft("Wait for 4 days. Wait 3. Wait 5.").shown == [
        *("Wait for 4 days.: ?~", "4: ?!", "Wait 3.: ?~", "3: ?!", "Wait 5.: ?!~")
    ]


def test_only_changed_evidence_opens_a_verdict_again():
    rounds = Rounds().draft("Ash. Oak. Elm. Fir. Yew.").judge("PASS", "FAIL", "UNSUPPORTED", "FAIL", "UNSUPPORTED")
    rounds.change("c4", kept=KEPT).change("c5", kept=KEPT).change("c1", evidence=evidence("Ash"), actual="x")
    assert [claim.is_open for claim in rounds.draft("Ash. Oak. Elm. Fir. Yew.").claims] == [0, 0, 1, 0, 0]
    rounds.files["a.md"] = "new"
    shown = rounds.draft("Ash. Oak. Elm. Fir. Yew.").shown
    assert shown == ["Ash.: ?~", "Oak.: FAIL?~", "Elm.: ?~", "Fir.: FAIL", "Yew.: UNSUPPORTED"]
    assert (rounds.claims[0].evidence, rounds.claims[0].actual, rounds.claims[0].basis) == ((), None, {})


CALL = "Call `get_user` now."


@pytest.mark.parametrize("model", [True, False])
@pytest.mark.parametrize(
    ("revision", "ruling", "sources", "expected"),
    [
        (CALL, None, "old", "FAIL"),
        (CALL, None, "new", "FAIL"),
        (CALL, "PASS", "old", "FAIL"),
        (CALL, "UNCHECKED", "new", "FAIL"),
        (CALL, "UNVERIFIABLE", "new", "FAIL"),
        (CALL, "PASS", "new", "PASS"),
        ("Try get_user.", None, "old", "FAIL!"),
        ("Nevertheless get_user.", None, "old", "FAIL!"),
        ("Try get_user.", "UNCHECKED", "old", "FAIL!"),
        ("Try `get_user` of the client.", "PASS", "old", "PASS!"),
        ("Call `get_user()` now.", None, "old", "FAIL!"),
        ("Call `await get_user` now.", "UNCHECKED", "old", "FAIL!"),
    ],
)
def test_only_a_rule_takes_back_a_rules_fail_and_only_with_cause(model, revision, ruling, sources, expected):
    rounds = Rounds(model=model).draft(CALL, rules={"get_user": "FAIL"})
    rounds.files["*"] = sources
    rounds.draft(revision, "get_user", revision, rules={"get_user": ruling} if ruling else {})
    assert [each for each in rounds.shown if each.startswith("get_user:")] == [f"get_user: {expected}"]


def test_a_rule_cannot_take_back_a_models_fail():
    rounds = Rounds().draft("It is `get_user`.", rules={"get_user": "UNCHECKED"}).judge("FAIL")
    assert rounds.draft("It is `get_user`.", rules={"get_user": "FAIL"}).claims[0].judged_by == "verifier"
    assert rounds.draft("Try `get_user`.", rules={"get_user": "UNCHECKED"}).claims[-1].replaces == "get_user"
    rounds.files["a.md"] = "new"
    assert rounds.draft("It is `get_user`.", rules={"get_user": "PASS"}).shown == ["get_user: FAIL?"]


def test_a_rules_new_word_replaces_a_models_pass_and_its_silence_does_not():
    def later(ruling):
        rounds = Rounds().draft("It is `get_user`.", rules={"get_user": "UNCHECKED"}).judge("PASS")
        (claim,) = rounds.draft("It is `get_user`.", rules={"get_user": ruling}).claims
        return claim.id, claim.verdict

    assert (later("FAIL"), later("UNCHECKED")) == (("c1", "FAIL"), ("c1", "PASS"))


@pytest.mark.parametrize(
    ("revision", "rules", "expected"),
    [
        ("Call `fetch` now.", {"fetch": "PASS"}, ["fetch: PASS!"]),
        ("Call `fetch` now.", {"`fetch` now": "PASS"}, ["`fetch` now: PASS!"]),
        ("Call `fetch` now.", {}, ["fetch: ?!"]),
        ("Call `fetch` or `load` now.", {"fetch": "PASS", "load": "PASS"}, ["fetch: PASS!", "load: PASS!"]),
        ("Call `fetch` or `load` now.", {"fetch": "PASS"}, ["fetch` or `load: ?!", "fetch: PASS!"]),
        (
            "Call `fetch` or `load` now.",
            {"fetch": "PASS", "load": "UNCHECKED"},
            ["fetch` or `load: ?!", "fetch: PASS!", "load: ?!"],
        ),
        ("Just get user now.", {}, ["Just get user now.: ?!"]),
        ("The user gets it.", {}, []),
    ],
)
def test_with_no_model_what_replaces_a_fail_is_for_the_rules_to_pass(revision, rules, expected):
    assert Rounds(model=False).draft(CALL, rules={"get_user": "FAIL"}).draft(revision, rules=rules).shown == expected


def test_with_no_model_a_failed_number_cannot_come_back_in_words():
    def later(quote, text):
        ruled = [claim_on(S, quote, "FAIL", judged_by="rule", evidence=evidence("30 days"))]
        return Rounds(model=False).draft(S, ruled=ruled).draft(text).shown

    assert later("60 days", "Expect sixty days.") == ["Expect sixty days.: ?!"]
    assert later("60", "Expect 60.") == ["60: ?!"]
    assert later("60 days", "Expect thirty days.") == later("take 60", "Sixty of us agree.") == []


def test_a_downgrade_is_not_lost_when_the_rule_falls_silent():
    rounds = Rounds(model=False).draft(CALL, rules={"get_user": "FAIL"})
    rounds.draft("Try `other`. Or `fetch`.", rules={"other": "UNVERIFIABLE", "fetch": "PASS"})
    assert rounds.draft("Try `other`. Or `fetch`.").shown == ["other: ?!"]
    assert rounds.draft("Try `other`.", rules={"other": "UNCHECKED"}).draft("Try `other`.").shown == ["other: ?!"]


def test_a_keep_lasts_as_long_as_its_sentence_and_its_failure():
    def later(text, ruling):
        rounds = Rounds(model=False).draft(CALL, rules={"get_user": "FAIL"}).change("c1", kept=KEPT)
        rounds.files["*"] = "new"
        return [(claim.id, claim.kept) for claim in rounds.draft(text, rules={"get_user": ruling}).claims]

    assert later(CALL, "FAIL") == [("c1", KEPT)]
    assert later(CALL, "PASS") == [("c1", None)]
    assert later("Try `get_user`.", "FAIL") == [("c2", None)]


def test_a_fail_about_layout_is_ruled_on_afresh():
    rounds = Rounds(model=False).draft(
        "- Use a_b", ruled=[claim_on("- Use a_b", "a_b", "FAIL", category="R2", judged_by="rule")]
    )
    assert rounds.draft("  - Use a_b\n- See a_b").shown == []
    assert rounds.draft("- Use c_d").shown == []


def test_a_fail_that_runs_past_its_sentence_is_kept_whole():
    rounds = Rounds(model=False).draft("Ash is red. Oak too.", rules={"red. Oak": "FAIL"})
    assert rounds.draft("Ash is red. Oak too.").shown == ["red. Oak: FAIL"]
    assert rounds.draft("Ash is red. Elm too.").shown == ["red.: ?!"]


PARTS = ["Ash", "oak", "60", "1.5", "`a_b`", "退款", "天", "|", "**", "é", ",", "it"]
GAPS = [" ", " ", " ", "  ", "", "\n", ". ", "。", "\r\n\r\n", "\n- ", "\n\n# ", "\n|-|\n", "\n```\n", "\u00a0", "\r"]


def test_in_any_draft_a_fail_stands_until_its_sentence_changes_and_then_something_must_pass():
    chance = random.Random(8)

    def words(count):
        return "".join(chance.choice(PARTS) + chance.choice(GAPS) for _ in range(count))

    for _ in range(40):
        text = words(10)
        quotes = [text[at : at + chance.randint(1, 14)] for at in chance.sample(range(len(text)), 3)]
        rounds = Rounds().draft(text, *quotes)
        first = list(rounds.judge(*chance.choices(["PASS", "FAIL"], k=len(rounds.claims))).claims)
        assert rounds.draft(text, *quotes).claims == first
        if failed := [claim for claim in first if claim.failed]:
            cut = chance.choice(failed)
            rounds.draft(f"{text[: cut.start]}zinc {words(1)}{text[cut.end :]}")
            at = cut.start
            assert any(each.must_pass and each.is_open and each.start <= at < each.end for each in rounds.claims), text
            restored = rounds.draft(text).claims
            assert {(each.start, each.quote) for each in failed} <= {(c.start, c.quote) for c in restored if c.failed}


@pytest.mark.parametrize(("first", "revision"), [("Use x=60", "Use x="), ("Use (60) now", "Use () now")])
def test_a_failed_quote_that_is_cut_out_leaves_the_rest_to_pass_again(first, revision):
    assert Rounds().draft(first, "60").judge("PASS", "FAIL").draft(revision).shown == [f"{revision}: ?!~"]


def test_a_sentence_beside_a_standing_fail_is_not_its_correction():
    shown = Rounds().draft(S, "60 days").judge("UNVERIFIABLE", "FAIL").draft(f"Refunds take 30 days. {S}").shown
    assert shown == ["Refunds take 30 days.: ?!~", f"{S}: ?~", "60 days: FAIL"]


def test_a_failed_quote_that_was_left_alone_stays_failed():
    rounds = Rounds().draft(THREE, "1", "blue is 333", "blue").judge("PASS", "FAIL", "FAIL", "PASS")
    assert rounds.draft(THREE.replace("1", "2")).shown[2:] == ["blue is 333: FAIL", "blue: ?!"]


def test_a_fail_comes_back_with_its_sentence_under_a_heading_corrected_since():
    rounds = Rounds().draft(f"# Plan 60\n\n{T}", "60").judge("PASS", "FAIL", "FAIL").draft("# Plan 30")
    assert rounds.draft(f"# Plan 30\n\n{T}").shown[-1] == f"{T}: FAIL"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("verdict", "kept"), [("FAIL", KEPT), ("UNVERIFIABLE", None)])
def test_what_the_footer_must_list_is_not_lost_to_a_twin(order, verdict, kept):
    rounds = Rounds().draft(f"{T} {T}").judge(*["PASS", verdict][::order], kept=kept)
    assert rounds.draft(T).claims[-1].verdict in (verdict, "UNCHECKED")
    rounds.history.pop()
    assert [claim.verdict for claim in rounds.draft(f"{T} {T} Ash.").claims[:2]] == ["PASS", verdict][::order]


def test_a_twin_that_passed_only_in_part_is_not_taken_for_one_that_passed():
    rounds = Rounds().draft(f"{T} {T}", "retries", "twice").judge("PASS", "PASS", "PASS", "UNVERIFIABLE")
    assert rounds.draft(f"Ash. {T}").shown[-1] == "twice: ?"


def test_the_two_ends_of_a_frame_cannot_share_words():
    rounds = Rounds().draft("Use red 60 red now.", "60").judge("UNVERIFIABLE", "FAIL")
    assert rounds.draft("Use red now.").shown == ["Use red now.: ?!~"]


def test_a_number_that_failed_alone_is_remembered_beside_a_longer_quote():
    rounds = Rounds(model=False).draft("Wait 60. Take 60.", rules={"60": "FAIL", "Take 60": "FAIL"})
    assert rounds.draft("Expect sixty.").shown == ["Expect sixty.: ?!"]


def test_only_what_stands_for_a_failed_quote_is_a_replacement():
    assert [each.origin for each in after_60_days_failed().draft("Refunds take 30 days.").claims] == [
        "sentence",
        "replacement",
    ]


def test_a_twin_that_is_kept_only_in_part_still_blocks():
    rounds = Rounds().draft(f"{T} {T}", "retries", "twice").judge(*["FAIL"] * 4, kept=KEPT).change("c2", kept=None)
    assert [claim.blocks for claim in rounds.draft(T).claims] == [False, True]


@pytest.mark.parametrize(("basis", "is_open"), [({}, False), ({"*": "old", "a.md": "older"}, True)])
def test_a_fail_is_asked_again_if_any_file_of_its_evidence_changed(basis, is_open):
    assert Rounds().draft(S).judge("FAIL", basis=basis).draft(S).claims[0].is_open == is_open


def test_a_new_sentence_must_still_pass_after_a_quote_in_it_is_corrected():
    rounds = Rounds().draft(T).judge("FAIL").draft(S, "60 days").judge("NO_FACT", "FAIL")
    assert rounds.draft("Refunds take 30 days.").shown == ["Refunds take 30 days.: ?!~", "30 days: ?!"]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_claims_on_the_same_words_the_stricter_is_remembered(order):
    def later(verdicts, must_pass):
        rounds = Rounds().draft("It is `b1`.", rules={"`b1`": "UNCHECKED", "b1": "UNCHECKED"}).judge(*verdicts[::order])
        (claim,) = rounds.change(["c1", "c2"][::order][1], must_pass=must_pass).draft("It is `b1`.").claims
        return claim.verdict, claim.must_pass

    assert (later(["PASS", "FAIL"], False), later(["PASS", "PASS"], True)) == (("FAIL", False), ("PASS", True))


def test_no_ruling_on_layout_or_on_a_part_settles_a_replacement():
    text = "Call `fetch all` now."
    for ruling in (claim_on(text, text, "PASS", category="R2"), claim_on(text, "all` now", "PASS")):
        rounds = Rounds(model=False).draft(CALL, rules={"get_user": "FAIL"})
        assert "fetch all: ?!" in rounds.draft(text, ruled=[ruling.but(judged_by="rule")]).shown


def test_a_ruling_that_runs_on_past_a_replacement_does_not_settle_it():
    rounds = Rounds(model=False).draft("Call a_b now.", rules={"a_b": "FAIL"})
    assert rounds.draft("Call go go now.", rules={"go now": "PASS"}).shown == ["go go: ?!", "go now: PASS!"]


def test_a_wider_pass_of_a_rule_clears_no_fail_in_an_unchanged_sentence():
    rounds = after_60_days_failed().draft("Refunds take 90 days.").judge("PASS", "FAIL")
    assert "90 days: FAIL!" in rounds.draft("Refunds take 90 days.", rules={"take 90 days": "PASS"}).shown
    rounds = after_60_days_failed().change("c2", verdict="UNSUPPORTED")
    assert "60 days: ?" in rounds.draft(S, rules={"take 60 days": "PASS"}).shown


def test_a_failed_name_may_come_back_as_part_of_one_that_a_rule_passes():
    rounds = Rounds(model=False).draft(CALL, rules={"get_user": "FAIL"})
    assert rounds.draft("Try `Client get_user`.", rules={"Client get_user": "PASS"}).shown == ["Client get_user: PASS!"]
    rounds = Rounds(model=False).draft("Call `/api/users` now.", rules={"/api/users": "FAIL"})
    assert rounds.draft("Call `/api/users/{id}` now.").shown == ["/api/users/{id}: ?!"]


def test_a_correction_elsewhere_in_its_sentence_lets_a_rule_think_again():
    rounds = Rounds(model=False).draft("Use a_b of c_d.", rules={"a_b": "FAIL", "c_d": "FAIL"})
    assert rounds.draft("Use a_b of e_f.", rules={"a_b": "PASS", "e_f": "PASS"}).shown == ["a_b: PASS", "e_f: PASS!"]


def test_a_name_that_failed_elsewhere_is_not_failed_where_it_already_stood():
    rounds = Rounds(model=False)
    text = "Use a_b. Old a_b had c_d."
    rounds.draft(text, ruled=[claim_on(text, name, "FAIL", judged_by="rule") for name in ("a_b", "c_d")])
    assert rounds.draft("Old a_b had e_f.").shown == ["e_f: ?!"]


def test_a_rule_that_fails_a_claim_again_gives_its_current_reasons():
    rounds = Rounds(model=False).draft(CALL, rules={"get_user": "FAIL"})
    again = claim_on(CALL, "get_user", "FAIL", judged_by="rule", actual="fetch")
    assert rounds.draft(CALL, ruled=[again]).claims[0].actual == "fetch"


def test_an_unchanged_sentence_is_not_held_to_the_bar_for_new_ones():
    text = f"{CALL} We get user data."
    rounds = Rounds(model=False).draft(text, rules={"get_user": "FAIL"})
    assert rounds.draft(text, "data", rules={"We get": "UNVERIFIABLE"}).shown == [
        *("get_user: FAIL", "We get: UNVERIFIABLE", "data: ?")
    ]


def test_a_new_log_opens_nothing_that_failed_but_may_add_to_the_rest():
    text = "Call get_user or fetch now."
    rounds = Rounds(model=False).draft(text, rules={"get_user": "FAIL", "fetch": "PASS"})
    assert rounds.draft(text, "Call get_user", "fetch now").shown == ["get_user: FAIL", "fetch now: ?"]


def failed_name(quote="get_user_id", **fields):
    text = f"Call {quote} now."
    fail = claim_on(text, quote, "FAIL", **{"category": "R4", "judged_by": "rule", **fields})
    return Rounds(model=False).draft(text, ruled=[fail])


@pytest.mark.parametrize("variant", ["get_user", "get_user_id_v2", "getUserId", "`user`"])
@pytest.mark.parametrize("category", ["R1", "R4", "R6"])
def test_a_failed_name_that_is_cut_down_drawn_out_or_respelt_must_pass(variant, category):
    rounds = failed_name(category=category).draft(f"So. We will add {variant} soon, and set_id_user_name.")
    assert f"{variant.strip('`')}: ?!" in rounds.shown


def test_a_failed_route_has_variants_too():
    assert "/v1/all_users: ?!" in failed_name("GET /v1/all-users").draft("We add /v1/all_users soon.").shown


def test_a_name_is_a_variant_of_any_one_fail():
    text = "Call get_user_id or get_team."
    ruled = [claim_on(text, each, "FAIL", category="R4", judged_by="rule") for each in ("get_user_id", "get_team")]
    assert "get_user: ?!" in Rounds(model=False).draft(text, ruled=ruled).draft("We add get_user.").shown


def test_a_word_another_name_or_what_a_rule_has_passed_is_no_variant():
    assert failed_name().draft("Each user may set_user_name.").shown == []
    assert failed_name().draft("We call get_user.", rules={"call get_user": "PASS"}).shown == ["call get_user: PASS!"]
    assert failed_name(category="R7").draft("We add get_user.").shown == []


def test_a_waived_fail_about_layout_keeps_its_waiver_where_the_list_has_moved():
    def listed(text):
        return {"ruled": [claim_on(text, "- Use", "FAIL", category="R2", judged_by="rule")]}

    for moved in ("- Use it", "Ash.\n- Use it"):
        rounds = Rounds(model=False).draft("- Use it", **listed("- Use it")).change("c1", kept=KEPT)
        assert [(each.id, each.kept) for each in rounds.draft(moved, **listed(moved)).claims] == [("c1", KEPT)]


@pytest.mark.parametrize("quoted", ["No Visa cards are refundable.", "Visa cards are refundable."])
def test_a_fails_evidence_does_not_clear_a_part_of_itself(quoted):
    rounds = Rounds().draft("All Visa cards are refundable.").judge("FAIL", evidence=evidence(quoted))
    assert rounds.draft("Visa cards are refundable.").claims[0].suspicion


@pytest.mark.parametrize(
    ("passage", "says_it"),
    [
        ("Cash is not. Gift cards are\n**refundable**. Ask us.", True),
        ("# Terms\n- Gift cards are refundable\n- Cash is not", True),
        ("No gift cards are refundable.", False),
        ("No\nGift cards are refundable.", False),
        ("Myth: Gift cards are refundable.", False),
        ("Gift cards are refundable, unless they were used.", False),
        ("Gift cards are refundable? No.", False),
    ],
)
@pytest.mark.parametrize("failed", ["All gift cards are refundable.", "Vouchers can go back."])
def test_only_a_whole_sentence_is_the_sources_wording(failed, passage, says_it):
    sentence = "Gift cards are refundable."
    assert is_the_sources_wording(sentence, sentence, [failed], [passage]) == says_it


@pytest.mark.parametrize(
    ("quote", "is_mended"),
    [("ship from Leeds in 2 days", True), ("ship from Hull in 2 days", False), ("leave from Leeds in 2 days", False)],
)
def test_the_sources_values_in_place_of_wrong_ones_restate_nothing(quote, is_mended):
    failed, passages = ["ship from York in 5 days"], ["Orders leave Leeds within two days."]
    assert is_the_sources_wording(f"We {quote}.", quote, failed, passages) == is_mended
