import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate.core.records import Claim
from agentgate.render import diff, ledger_html, render
from agentgate.render.html import marks_of, passages
from agentgate.text.outline import LINE_BREAK

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
texts = st.lists(st.sampled_from(["a", "bc", " ", "\n", "\r\n", "\r", "# ", "- ", "`", "語"]), max_size=30).map("".join)


def page_of(*reports):
    return BeautifulSoup(render(reports, "html"), "html.parser")


def texts_of(page, selector):
    return [each.get_text() for each in page.select(selector)]


def test_only_a_draft_that_passed_goes_without_the_warning(reviewed):
    waiting, emitted = reviewed
    assert "Not verified" in page_of(waiting).select_one(".sheet").get_text()
    assert not page_of(emitted).select(".unverified")


def test_a_literal_is_marked_inside_its_sentence(make):
    text = "Call `ping` twice.\n"
    page = page_of(make(text, (text.strip(), {"verdict": "PASS"}), ("ping", {})))
    marked = [(each["class"][0], each.get_text()) for each in page.select("mark")]
    assert marked == [("passed", "Call "), ("passed", "`"), ("blocks", "ping"), ("passed", "`"), ("passed", " twice.")]
    assert [each["aria-label"] for each in page.select(".tag")] == ["Claim 1: FAIL", "Claim 2: PASS"]


def test_a_pass_on_the_same_words_does_not_hide_a_fail(make):
    page = page_of(make("ping", ("ping", {"verdict": "PASS"}), ("ping", {})))
    assert [each["class"][0] for each in page.select("mark")] == ["blocks"]


@seeded
@given(texts, st.lists(st.tuples(st.integers(0, 40), st.integers(1, 12)), max_size=6))
def test_marking_keeps_every_line_and_every_claim_however_they_overlap(text, spans):
    claims = [Claim(text="", quote=text[at : at + size], start=at) for at, size in spans if at < len(text)]
    marks = marks_of(claims)
    found = passages(text, marks)
    lines = {number: line for passage in found for number, line in passage.lines.items()}
    for number, line in enumerate(LINE_BREAK.split(text), 1):
        assert "".join(each.text for each in lines.get(number, ())) == line
    numbers = [mark.number for mark in marks]
    assert [mark.number for line in lines.values() for each in line for mark in each.ending] == numbers
    assert sorted(mark.number for passage in found for mark in passage.marks) == numbers


def test_evidence_stands_beside_the_list_item_that_it_is_about(make):
    page = page_of(make("- one\n- two\n", ("two", {})))
    assert [len(each.select(".card")) for each in page.select(".passage")] == [0, 1]


def test_rounds_decisions_usage_and_the_footer_are_shown(reviewed):
    page = page_of(reviewed[1])
    assert texts_of(page, ".rounds del") == ["30", "- Invoices are kept for 9 years."]
    assert texts_of(page, ".rounds ins") == ["14"]
    assert "9 years" in page.select_one("#d1-decisions").get_text()
    assert "Verifier" in page.select_one("#d1-usage").get_text()
    assert texts_of(page, ".shipped") == [reviewed[1].footer.strip()]


def test_every_link_leads_to_one_place_in_the_page(reviewed, hostile, ledger):
    for page in page_of(*reviewed, hostile), BeautifulSoup(ledger_html(ledger.report()), "html.parser"):
        ids = [each["id"] for each in page.select("[id]")]
        assert len(ids) == len(set(ids))
        assert set() < {each["href"] for each in page.select("[href]")} <= {f"#{each}" for each in ids}


def test_a_ledger_shows_enforced_tiers_in_report_order(ledger):
    page = BeautifulSoup(ledger_html(ledger.report(), title="Incident review"), "html.parser")
    assert texts_of(page, "h1") == ["Incident review"]
    assert texts_of(page, ".finding h3") == [each.subject for each in ledger.grade()]
    downgraded = page.select_one("#downgraded").get_text()
    assert "MEDIUM" in downgraded
    assert "claimed high" in downgraded
    assert "cart" in page.select_one("#refused").get_text()


@pytest.mark.parametrize(
    ("old", "new", "pieces"),
    [
        ("wait 30 s", "wait 60 s", [("same", "wait "), ("del", "30"), ("ins", "60"), ("same", " s")]),
        ("a red fox ran", "a big dog ran", [("same", "a "), ("del", "red fox"), ("ins", "big dog"), ("same", " ran")]),
        ("等待三十秒", "等待六十秒", [("same", "等待"), ("del", "三"), ("ins", "六"), ("same", "十秒")]),
    ],
)
def test_a_diff_shows_the_words_that_changed(old, new, pieces):
    assert diff.changes(f"same\n{old}\nsame", f"same\r\n{new}\r\nsame") == [diff.Change(2, tuple(pieces))]


@seeded
@given(texts, texts)
def test_a_diff_holds_every_line_that_went_or_came(old, new):
    changes = diff.changes(old, new)
    for one, other, skipped in ((old, new, "ins"), (new, old, "del")):
        shown = "\n".join("".join(text for kind, text in each.pieces if kind != skipped) for each in changes)
        assert set(LINE_BREAK.split(one)) - set(LINE_BREAK.split(other)) <= set(shown.split("\n"))


def test_a_rewrite_too_long_to_align_is_shown_whole(monkeypatch):
    monkeypatch.setattr(diff, "_MOST_COMPARISONS", 10)
    (change,) = diff.changes("so a b c end", "so x b y end")
    assert change.pieces == (("same", "so "), ("del", "a b c"), ("ins", "x b y"), ("same", " end"))
