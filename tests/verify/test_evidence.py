"""Guarantee 5: a quote counts only where a receipt holds it as a source's own text."""

import pytest

from agentgate.core.receipts import CUT_OFF, Passage, Receipt, scalars
from agentgate.verify.evidence import Found, OwnWork, find_lines, find_quote

SENTENCE = "Refunds take 60 days."
FILLER = "Other words stand here.\n" * 20


def plain(text, ok=True, **arguments):
    return Receipt("r1", "lookup", arguments, text, ok)


def file(text, origin="a.md"):
    return Receipt("r1", "read_file", {}, f"head:{text}:foot", True, (Passage(5, 5 + len(text), origin, 7),))


def find(quote, *receipts, sentence=SENTENCE, **own):
    return find_quote(quote, receipts, sentence=sentence, own=OwnWork(**own))


@pytest.mark.parametrize(
    ("source", "quote", "found"),
    [
        ("wait 160 days", " 60 days ", "160 days"),
        ("wait 160, then 60", "60", "60"),
        ("wait 160, then 260", "60", "160"),
        ("wait 30 minutes now", "wait 30", "wait 30 minutes"),
        ("x" * 30 + " wait two hundred days now", "wait two", "wait two hundred days"),
        ("wait 30 s now", "wait ", "wait"),
        ("pay$30 now", "pay$", "pay$"),
        ("wait 30 s or so", "30 s or", "30 s or"),
        ("pay $30 now", "30", "$30"),
        ("30 now $", "30", "30"),
        ("is -5", "5", "-5"),
        ("wait\n  30 days", "wait 30\ndays", "wait\n  30 days"),
        ("wait\n30", "wait 30", "wait\n30"),
        ("wait\n30 or wait 300", "wait 30", "wait 300"),
        ("wait 30", "head:wait 30:foot", "wait 30"),
        ("wait 30", "head", None),
        ("wait 30", "foot", None),
        (" wait", "head: ", None),
        (" wait ", " :foot", None),
        ("wait 30", "Wait **30**", "wait 30"),
        ("wait for 30", "wait 30", None),
        ("wait for 30", "wait ... 30", None),
        ("wait 30", " ", None),
    ],
)
def test_a_quote_is_continuous_and_whole(source, quote, found):
    assert [each.text for each in find(quote, file(source))] == ([found] if found else [])


def test_code_derives_the_locator():
    (found,) = find("three", file("other"), file("one\ntwo\nthree", "b.md"))
    assert (found.as_evidence("").locator, found.is_file, found.flaw) == ("b.md:9", True, None)
    (found,) = find("take 60", plain(SENTENCE, key=7))
    assert (found.as_evidence("").locator, found.is_file, found.flaw) == ("lookup(key=7)", False, None)


def test_a_quote_across_passages_is_one_entry_for_each():
    receipt = Receipt("r1", "grep", {}, "1:ash\n9:oak", True, (Passage(2, 5, "a.md", 1), Passage(8, 11, "b.md", 9)))
    assert [(each.text, each.origin) for each in find("ash\n9:oak", receipt)] == [("ash", "a.md"), ("oak", "b.md")]


def test_an_error_and_the_cut_off_notice_hold_no_quote():
    assert find(SENTENCE, plain(SENTENCE, ok=False)) == find("Cut off", plain(SENTENCE + CUT_OFF)) == []
    assert find(SENTENCE, Receipt("r1", "grep", {}, SENTENCE, True, ())) == []


def test_a_long_quote_is_shown_by_the_part_that_matters():
    shown = Found(f"{FILLER}{SENTENCE}\n{FILLER}", "a.md", 1).as_evidence("refunds")
    assert (shown.locator, shown.quote) == ("a.md:21", SENTENCE)
    shown = Found(f"One.\n{SENTENCE}", "a.md", 1).as_evidence("refunds")
    assert (shown.locator, shown.quote) == ("a.md:2", f"One.\n{SENTENCE}")
    shown = Found("other " * 200 + "refunds " + "other " * 200, "a.md").as_evidence("refunds")
    assert "refunds" in shown.quote
    assert len(shown.quote) < 320
    assert set(shown.quote.split()) == {"other", "refunds"}


@pytest.mark.parametrize(
    ("receipt", "quote", "flaw"),
    [
        (plain("No results for refunds in 60 days"), "60 days", "no match"),
        (plain("Error: unknown term 60 days for refunds", q="60 days"), "60 days", "no match"),
        (plain("Sorry, we could not find refunds in 60 days", q="Refunds?"), "60 days", "no match"),
        (plain("Error: refunds have no rule on '60 days'", q="60 days"), "60 days", "echoes"),
        (plain("Error: bad\nrefunds 60 days"), "60 days", None),
        (plain("WARN shop: user not found, refunds wait 60 days", service="shop"), "wait 60 days", None),
        (plain('{"found": false, "text": "60 days"}'), "60 days", "no match"),
        (plain(f"{FILLER}Not found: 60 days\n{FILLER}", q="60 days"), "60 days", "no match"),
        (plain(f"{FILLER}Error: 60 days\n{FILLER}"), "60 days", None),
        (plain(f"{FILLER}60 days: not found\n{FILLER}", q="60 days"), "60 days", "no match"),
        (plain(f"Not found.\n{FILLER}60 days\nNot found."), "60 days", None),
        (plain("No such file or directory: /var/app.sock"), "/var/app.sock", None),
        (plain("No such file or directory: /var/app.sock", path="/var/app.sock"), "No such file", "no match"),
        (plain("ERROR checkout: No matches for route /pay", service="checkout"), "route /pay", None),
        (plain("checkout: no matches", service="checkout"), "no matches", "no match"),
        (plain("Service checkout not found in app_logs", service="checkout"), "app_logs", "no match"),
        (plain(SENTENCE, q=SENTENCE), SENTENCE, "echoes"),
        (plain(f"OK: {SENTENCE}", q=SENTENCE), "60 days", "echoes"),
        (plain(f"OK: {SENTENCE}", q=SENTENCE), f"OK: {SENTENCE}", "echoes"),
        (plain(f"OK: {SENTENCE.upper()}", q={"any": [SENTENCE]}), "60 DAYS", "echoes"),
        (plain("OK: refunds take 60 days", a="refunds", b="refunds take 60 days"), "refunds take", "echoes"),
        (plain("Results for take 60 days: refunds vary", q="take 60 days"), "60 days", "echoes"),
        (plain("Results for 60 days: refunds vary", q="60 days"), "60 days", "echoes"),
        (plain("refunds; the topic: 60 days", the_topic="60 days"), "60 days", "echoes"),
        (plain("refunds; term: 60", term=60), "60", None),
        (plain("refunds; term: 60 days", q="60 days"), "60 days", None),
        (plain("60 days for refunds", q="60 days"), "60 days", None),
        (plain("It is 60", page=6), "It is 60", None),
        (plain("It is 9", q="else"), "It is 9", None),
    ],
)
def test_misses_and_echoes_are_no_evidence(receipt, quote, flaw):
    (found,) = find(quote, receipt)
    assert flaw in found.flaw if flaw else found.flaw is None


def test_an_echo_is_taken_out_of_a_quote_that_also_says_something():
    (found,) = find("for 60 days: refunds vary", plain("Results for 60 days: refunds vary", q="60 days"))
    assert (found.flaw, found.own_words.split()) == (None, ["for", ":", "refunds", "vary"])


def test_a_miss_is_evidence_for_a_draft_that_speaks_of_one():
    assert find("not found", plain("404 is not found"), sentence="It says Not Found.")[0].flaw is None


def test_sound_evidence_is_preferred_to_flawed():
    miss, cut, whole = plain("Not found: 60"), plain("Wait 160"), plain("Wait 60")
    for receipts, text in [
        ((miss, cut), "160"),
        ((cut, miss), "160"),
        ((miss, cut, whole), "60"),
        ((miss, file("x"), cut), "160"),
    ]:
        assert [(each.text, each.flaw) for each in find("60", *receipts)] == [(text, None)]


def test_the_runs_own_words_are_no_evidence():
    def is_flawed(result, **own):
        return find("60 days", plain(result), **own)[0].flaw is not None

    long = " ".join(f"{FILLER}{SENTENCE}".split())
    assert is_flawed(SENTENCE, written=["other", f"Note: {SENTENCE}"])
    assert is_flawed(f"{SENTENCE}\n", drafts=["Or 60 days.", SENTENCE])
    assert is_flawed(f"File: {FILLER}{SENTENCE[:-1]}", drafts=[long])
    assert not is_flawed(f"Terms. {SENTENCE}", drafts=[SENTENCE, long], written=["other"])
    assert not is_flawed(f"{FILLER}{SENTENCE}", drafts=[" ".join(FILLER.split())])


def test_the_scalars_of_a_call():
    assert list(scalars({"a": [" x ", 1, (2.5,)], "b": {"c": True, "d": None, "e": " "}})) == ["x", "1", "2.5"]


def test_a_files_own_text_is_evidence_however_it_reads():
    assert find("Not found", file("Not found"))[0].flaw is None
    assert find("160", plain("160 days"))[0].text == "160 days"


def test_a_line_comes_with_its_neighbours_since_its_sentence_may_be_wrapped():
    (found,) = find_lines("a.md:9", [file("Terms\nNo\ncards are refundable\nhere.\nEnd")])
    assert (found.text, found.line, found.line_text) == ("cards are refundable", 9, "No\ncards are refundable\nhere.")
