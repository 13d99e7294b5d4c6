"""Steps, the second reading, suspicions, and what a Verifier's model is sent."""

import pytest
from pydantic import BaseModel

from agentgate import Document, Documents, Drafter, Gate, UsageError, Verifier, tool
from agentgate.render import render
from agentgate.rules import Ruling
from agentgate.testing import call, claims_in
from tests.gate.kit import Judge, blocking, fails, no_fact, of_sentences, passes, unverifiable, verdicts, writes

ORDER = "Order 7 costs $180.00 before a 10% discount. It was delivered on 2026-12-12 to Leeds, CA, within 30 days."


def equals(draft, expression):
    return {"draft": draft, "equals": expression}


def means(draft, words):
    return {"draft": draft, "means": words}


def showing(*steps, source=ORDER, **more):
    return lambda claim: passes(claim, source) | {"steps": list(steps), **more}


def readers(first, second):
    """A model that decides by `first` in its first conversation, and by `second` in the next."""
    model = Judge(lambda claim: (first if len(model.asked) == 1 else second)(claim), looks=[])
    return model


def check(draft, first, second=None, source=ORDER, **options):
    model = readers(first, second or first)
    return Verifier(model, sources=[Documents({"order.md": source})], **options).check_sync(draft), model


@pytest.mark.parametrize(
    ("draft", "steps", "grade", "conversations"),
    [
        ("Order 7 costs $180.", [], "quoted", 1),
        ("You pay $162.00.", [equals("$162.00", "180.00 * (1 - 10%)")], "computed", 1),
        ("You save $18 and pay $162.", [equals("$18", "180 * 10%"), equals("$162", "180 - 18")], "computed", 1),
        ("Return it by 11 January 2027.", [equals("11 January 2027", "2026-12-12 + 30 days")], "computed", 1),
        ("The parcel has arrived.", [means("has arrived", "was delivered")], "reworded", 1),
        ("It was delivered to California.", [means("California", "CA")], "reworded", 2),
        ("The order has no warranty.", [{"draft": "no warranty", "absent": "warranty"}], "reworded", 1),
        ("Order 7, our Bluebird, was delivered.", [{"draft": "Bluebird", "own": True}], "reworded", 2),
    ],
)
def test_shown_work_earns_a_graded_pass(draft, steps, grade, conversations):
    report, model = check(draft, showing(*steps))
    assert (report.status, report.claims[0].grade, len(model.asked)) == ("passed", grade, conversations)
    assert all(grade in render(report, name) for name in ("json", "html", "markdown", "table"))


@pytest.mark.parametrize(
    ("draft", "step", "why"),
    [
        ("You pay $160.00.", equals("$160.00", "180 * (1 - 10%)"), "comes to 162"),
        ("You pay $135.", equals("$135", "180 - 45"), "45"),
        ("You pay $135.", equals("$135", "__import__('os')"), "in `equals`"),
        ("You pay $135.", equals("$135", "180 ** 180 ** 180"), "in `equals`"),
        ("You pay $135.", equals("$135", "(" * 5000 + "180" + ")" * 5000), "in `equals`"),
        ("It took 60 days.", means("60 days", "30 days"), "must hold the value"),
        ("It took 30 hours.", means("30 hours", "30 days"), "must hold the value"),
        ("It went to York.", means("York", "Hull"), "not in the quotes"),
        ("Call `get_order`.", means("get_order", "Order"), "cannot be reworded"),
        ("There is no discount.", {"draft": "no discount", "absent": "discount"}, "not proved absent"),
        ("Bluebird.", {"draft": "Bluebird", "own": True}, "writer's own"),
        ("It was delivered.", means("York", "Leeds"), "must be words of this claim"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_work_earns_none(draft, step, why):
    claim = check(draft, showing(step))[0].claims[0]
    assert (claim.verdict, claim.blocks, why in claim.why) == ("UNSUPPORTED", True, True), claim.why


@pytest.mark.parametrize(
    ("source", "draft", "expression", "verdict"),
    [
        ("It is 10 miles.", "16 km", "10 * 1.609", "PASS"),
        ("It is 10 inches.", "25.4 cm", "10 * 2.54", "PASS"),
        ("It is 09:00 for 90 minutes.", "10:30", "09:00 + 90 minutes", "PASS"),
        ("It is 09:00 for 90 minutes.", "99", "09:00 + 90 minutes", "UNSUPPORTED"),
        ("It is 12% and 15%.", "3 points", "15% - 12%", "PASS"),
        ("It is 50 and 40.", "-20%", "(40 - 50) / 50", "PASS"),
        ("It is 50 and 40.", "a change of +20%", "(40 - 50) / 50", "UNSUPPORTED"),
        ("It is 10 miles.", "17 km", "10 * 1.709", "UNSUPPORTED"),
        ("It is 200 °C.", "392 °F", "200 * 9 / 5 + 32", "PASS"),
        ("It is 200 pages.", "392", "200 * 9 / 5 + 32", "UNSUPPORTED"),
        ("It is 09:00 to 17:30.", "8.5 hours", "17:30 - 09:00", "PASS"),
        ("It is 9 am to 9:45 am.", "45 minutes", "(09:45 - 09:00) * 60", "PASS"),
        ("It is 09:00 to 17:30.", "9.5 hours", "18:30 - 09:00", "UNSUPPORTED"),
    ],
)
def test_units_and_times_are_converted_by_their_own_constants(source, draft, expression, verdict):
    report, _ = check(f"It is {draft}.", showing(equals(draft, expression), source=source), source=source)
    assert report.claims[0].verdict == verdict


@pytest.mark.parametrize(
    ("marker", "verdict"),
    [
        *((each, "PASS") for each in ("[2]", "【4:0†source】", "[doc1]", "[Source 2][Quelle 3]", "(order.md, line 1)")),
        *((each, "UNSUPPORTED") for each in ("(order: 9)", "(order.md says 9)", "(other.md, line 1)", "[port 8080]")),
    ],
)
def test_a_citation_marker_is_no_fact(marker, verdict):
    assert check(f"Order 7 costs $180 {marker}.", showing())[0].claims[0].verdict == verdict


def test_a_refusal_names_all_that_is_missing():
    claim = check("Maria sent 9 parcels to York and Hull.", showing())[0].claims[0]
    assert all(each in claim.why for each in ("'9'", "'York'", "'Hull'", "parcels"))


@pytest.mark.parametrize(("second", "verdict"), [(fails, "FAIL"), (unverifiable, "UNSUPPORTED"), (showing(), "PASS")])
def test_a_name_that_is_set_aside_needs_a_second_reader_who_sees_no_steps(second, verdict):
    report, model = check("It was delivered to York.", showing(means("York", "Leeds")), second)
    assert (report.claims[0].verdict, report.claims[0].blocks) == (verdict, verdict != "PASS")
    assert [message.role for message in model.requests[-1].messages] == ["user", "user"]
    assert "means" not in "".join(message.text for message in model.requests[-1].messages)


def test_a_name_that_opens_the_sentence_is_read_twice_once_a_step_singles_it_out():
    report, _ = check("York is where it was delivered.", showing(means("York", "Leeds")), fails)
    assert report.claims[0].verdict == "FAIL"


def test_a_field_that_is_false_is_read_twice():
    source = '{"parking": false, "wifi": true}'
    for draft, verdict in (("There is parking.", "FAIL"), ("There is wifi.", "PASS")):
        assert check(draft, showing(source=source), fails, source)[0].claims[0].verdict == verdict


def doubts(*names, certain=False):
    def rule(case):
        for name in filter(case.text.__contains__, names):
            start = case.text.index(name)
            yield Ruling(start=start, end=start + len(name), verdict="FAIL", why=f"No {name}.", certain=certain)

    return rule


SENT = "It was delivered to Leeds, CA."


@pytest.mark.parametrize("decide", [showing(), unverifiable, no_fact])
def test_a_suspicion_that_is_not_dismissed_blocks(decide):
    report, _ = check(SENT, decide, rules=[doubts("Leeds")])
    assert (report.status, verdicts(report)["Leeds"]) == ("blocked", "SUSPECTED")


def test_a_sentence_and_its_suspected_literals_cost_one_verdict_and_the_footer_lists_the_dismissal():
    model = readers(showing(dismiss="The rule is out of date."), showing())
    verifier = Verifier(model, sources=[Documents({"order.md": ORDER})], rules=[doubts("Leeds", "CA")])
    footer = Gate(drafter=writes(SENT), verifier=verifier).run_sync().footer
    (asked,) = claims_in(model.requests[0])
    assert (asked.quote, asked.suspicion) == (SENT, "Leeds: No Leeds.\nCA: No CA.")
    assert '"Leeds" (line 1). Suspicion: No Leeds. Dismissed: The rule is out of date.' in footer


@pytest.mark.parametrize(("names", "verdict"), [(["Leeds"], "FAIL"), (["Leeds", "CA"], "SUSPECTED")])
def test_a_failed_sentence_confirms_a_suspicion_only_if_it_has_no_other(names, verdict):
    assert verdicts(check(SENT, fails, rules=[doubts(*names)])[0])["Leeds"] == verdict


def test_a_dismissal_needs_the_second_reader_and_what_is_certain_has_none():
    dismissing = showing(dismiss="It is fine.")
    assert verdicts(check(SENT, dismissing, fails, rules=[doubts("Leeds")])[0])["Leeds"] == "FAIL"
    assert verdicts(check(SENT, dismissing, rules=[doubts("Leeds", certain=True)])[0])["Leeds"] == "FAIL"


def test_with_no_model_a_suspicion_goes_to_a_person_however_it_is_reworded():
    result = Gate(drafter=writes(SENT, "Leeds got it."), verifier=Verifier(rules=[doubts("Leeds")])).run_sync()
    assert (result.status, [claim.verdict for claim in blocking(result)]) == ("needs_human", ["SUSPECTED"])


def test_a_resume_refuses_a_gate_without_the_runs_own_rule():
    result = Gate(drafter=writes(SENT), verifier=Verifier(rules=[doubts("Leeds")])).run_sync()
    with pytest.raises(UsageError, match="rule"):
        Gate(drafter=Drafter.corrector(), verifier=Verifier()).resume_sync(result)


def test_a_small_source_costs_one_call_and_its_lines_can_be_pointed_at():
    report, model = check(SENT, lambda claim: {"claim_id": claim.id, "verdict": "PASS", "lines": ["order.md:1"]})
    assert (report.status, len(model.requests)) == ("passed", 1)


def test_of_a_large_source_the_first_message_has_what_bears_on_the_claim():
    source = "".join(f"Remark {n} is about nothing much.\n\n" for n in range(2000)) + ORDER
    report, model = check(SENT, showing(), source=source)
    assert (report.status, len(model.requests)) == ("passed", 1)
    assert len(model.requests[0].messages[0].text) < len(source) / 3


def test_a_name_that_a_rule_has_found_needs_no_quote():
    code = {"shop/orders.py": "def fetch_order(order_id):\n    return 'Loads one order.'\n", "shop/__init__.py": ""}
    model = Judge(lambda claim: passes(claim, "Loads one order."), looks=[])
    draft = "`shop.orders.fetch_order` loads one order.\n\n```python\nfrom shop.orders import fetch_order\n```\n"
    assert Verifier(model, sources=[Documents(code)]).check_sync(draft).status == "passed"
    assert [claim.proved for claim in claims_in(model.requests[0])] == [("shop.orders.fetch_order",)]


class Depot(BaseModel):
    note: str


@pytest.mark.parametrize("shape", [dict, Depot])
def test_a_tools_record_is_evidence_as_a_reader_sees_it(shape):
    lookup = tool(lambda: shape(note="Депо в Москве.\n30 parcels wait."), effect="read", name="lookup")
    model = Judge(lambda claim: passes(claim, claim.quote), looks=[call("lookup")])
    report = Verifier(model, tools=[lookup]).check_sync("Депо в Москве. 30 parcels wait.")
    assert set(of_sentences(report).values()) == {"PASS"}


@pytest.mark.parametrize(
    ("draft", "quote", "status"),
    [
        ("The 2026 policy allows 3 days a week.", "Staff get 3 days a week.", "passed"),
        ("The 2025 policy allows 3 days a week.", "Staff get 3 days a week.", "blocked"),
        ("The policy is dated 1 March 2026.", "dated 2026-03-01", "passed"),
    ],
)
def test_a_documents_date_is_evidence(draft, quote, status):
    source = Documents({"policy.md": Document("Staff get 3 days a week.", date="2026-03-01")})
    judge = Judge(lambda claim: passes(claim, quote), looks=[])
    assert Verifier(judge, sources=[source]).check_sync(draft).status == status
