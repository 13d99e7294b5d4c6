"""Guarantee 5: a PASS needs receipts."""

import pytest

from agentgate import Documents, Drafter, Folder, Gate, Verifier, tool
from agentgate.testing import ScriptedModel, call
from tests.gate.kit import FALSE, POLICY, TRUE, Judge, fails, logged, of_sentences, passes, policy, verifier, writes


def judged(draft, *quotes, source=POLICY, looks=None, **options):
    model = Judge(lambda claim: passes(claim, *quotes), looks)
    return verifier(model, Documents({"policy.md": source}), **options).check_sync(draft).claims[0]


def test_a_pass_gets_its_locator_from_code():
    claim = judged("The client retries three times.", "retries 3 times")
    assert (claim.verdict, claim.evidence[0].locator) == ("PASS", "policy.md:2")


def test_a_grep_line_may_be_quoted_whole_but_its_line_number_is_no_evidence():
    looks, line = [call("grep", pattern="client")], "policy.md:2: The client retries 3 times."
    assert judged("The client retries 3 times.", line, looks=looks).evidence[0].quote == "The client retries 3 times."
    assert judged("The client retries 2 times.", line, looks=looks).verdict == "UNSUPPORTED"


@pytest.mark.parametrize(
    ("draft", "quote", "looks", "why"),
    [
        (FALSE, FALSE, None, "not in the source text"),
        (TRUE, "Refunds ... 30 days", None, "not in the source text"),
        (TRUE, "The desk opens on weekdays.", None, "accounts for '30 days'"),
        ("The client retries 3 times and waits 60 s.", "The client retries 3 times.", None, "accounts for '60 s'"),
        ("No match.", "No match.", [call("grep", pattern="zzz")], "not in the source text"),
        ("There is no such file.", "There is no such file.", [call("read_file", path="x")], "not in the source text"),
    ],
)
def test_a_pass_without_real_and_relevant_quotes_blocks(draft, quote, looks, why):
    claim = judged(f"{draft} ", quote, looks=looks)
    assert (claim.verdict, claim.blocks) == ("UNSUPPORTED", True)
    assert why in claim.why


def test_one_invented_quote_spoils_a_pass():
    assert judged(TRUE, TRUE, "and promptly").verdict == "UNSUPPORTED"


@pytest.mark.parametrize(
    ("draft", "source", "quote"),
    [
        ("The limit is 30.", "The limit is 300.", "The limit is 30"),
        ("The limit is 5.", "The limit is 1.5 now.", "5 now"),
        ("The limit is 30 seconds.", "The limit is 30 minutes.", "The limit is 30"),
        ("Call `fetch_user`.", "Call fetch_user_by_id now.", "Call fetch_user"),
    ],
)
def test_a_quote_is_widened_to_whole_tokens(draft, source, quote):
    assert judged(draft, quote, source=source).verdict == "UNSUPPORTED"


def test_the_drafts_own_words_are_what_must_be_borne_out():
    draft = logged(FALSE, FALSE).but(claims=(logged(TRUE, TRUE).claims[0].but(quote=FALSE),))
    assert judged(draft, TRUE).verdict == "UNSUPPORTED"


def test_of_a_long_quote_the_report_shows_the_part_that_matters():
    source = "Filler about other things.\n" * 200 + POLICY
    (evidence,) = judged("The client retries 3 times", source, source=source).evidence
    assert (evidence.locator, evidence.quote) == ("policy.md:202", "The client retries 3 times.")


def test_a_quote_may_be_wrapped_differently():
    assert judged(TRUE, TRUE, source="Refunds are paid\n  within 30 days. More.").verdict == "PASS"


def through_a_tool(draft, query, answer, quote=None):
    lookup = tool(lambda query: answer, effect="read", name="lookup")
    return judged(draft, quote or answer, looks=[call("lookup", query=query)], tools=[lookup])


@pytest.mark.parametrize(
    ("query", "answer", "quote"),
    [
        (FALSE, FALSE, None),
        (FALSE, f"api.py:1: {FALSE}", "paid within 60 days"),
        ("within 60 days", "Results for within 60 days: refunds are paid in 30 days", None),
        ("within 60 days", '{"query": "within 60 days", "top": "Refunds are paid in 30 days"}', None),
        ("refunds", "No results for refunds paid within 60 days", "refunds paid within 60 days"),
        (
            "refunds paid within 60 days",
            "Error: refunds paid within 60 days is not a policy",
            "refunds paid within 60 days",
        ),
        ("draft", FALSE, None),
    ],
)
def test_echoes_misses_and_the_draft_itself_are_no_evidence(query, answer, quote):
    assert through_a_tool(FALSE, query, answer, quote).verdict == "UNSUPPORTED"


@pytest.mark.parametrize(
    ("log", "draft"),
    [
        ("ERROR: POST /pay returned 503", "POST /pay returned 503 errors."),
        ("Error: checkout failed to load 3 prices", "Checkout could not get 3 prices."),
        (
            "Traceback (most recent call last):\nFileNotFoundError: No such file: rates.csv",
            "The file `rates.csv` is gone.",
        ),
        ('{"level": "warn", "error": "pool exhausted after 50 connections"}', "The pool ran out at 50 connections."),
    ],
)
def test_an_error_that_a_tool_reports_is_data(log, draft):
    assert through_a_tool(draft, "checkout", log).verdict == "PASS"


def test_a_key_beside_a_miss_is_only_an_echo():
    answer = "Order A-1002 of this customer was not found"
    assert through_a_tool("Order A-1002 is with this customer.", "A-1002", answer).verdict == "UNSUPPORTED"


@pytest.mark.parametrize(
    ("source", "draft", "verdict"),
    [
        ("error_rate: 0.124", "The error rate is 12.4%.", "PASS"),
        ("error_rate: 0.124", "The error rate is 12%.", "PASS"),
        ("The error rate is 12.4% now.", "The error rate is 0.124.", "PASS"),
        ("error_rate: 0.124", "The error rate is 1.24%.", "UNSUPPORTED"),
        ("error_rate: 0.124", "The error rate is 12.4.", "UNSUPPORTED"),
        ("Error rate (%): 0.124", "The error rate is 12.4%.", "UNSUPPORTED"),
        ("error_rate_pct: 0.124", "The error rate is 12.4%.", "UNSUPPORTED"),
        ("errors: 1", "Errors are at 100%.", "UNSUPPORTED"),
    ],
)
def test_a_share_may_be_written_as_a_percentage(source, draft, verdict):
    assert through_a_tool(draft, "checkout", source).verdict == verdict


def test_a_record_that_names_its_own_key_is_evidence():
    claim = through_a_tool("Policy P-12 allows 30 days.", "P-12", "P-12: returns are allowed for 30 days")
    assert (claim.verdict, claim.evidence[0].locator) == ("PASS", "lookup(query='P-12')")


def test_a_tools_exception_is_no_evidence():
    @tool(effect="read")
    def lookup():
        raise LookupError(f"{FALSE} Truly.")

    assert judged(FALSE, FALSE, looks=[call("lookup")], tools=[lookup]).verdict == "UNSUPPORTED"


@pytest.mark.parametrize("as_path", [False, True])
def test_the_draft_inside_the_source_is_no_evidence(tmp_path, as_path):
    (tmp_path / "plan.md").write_text(f"{FALSE}\n")
    model = Judge(lambda claim: passes(claim, FALSE), [call("grep", pattern="Refunds")])
    report = verifier(model, Folder(tmp_path)).check_sync(tmp_path / "plan.md" if as_path else FALSE)
    assert report.status == "blocked"


def test_a_file_that_the_drafter_wrote_is_no_evidence(tmp_path):
    (tmp_path / "old.md").write_text(POLICY)

    def plant(brief):
        (tmp_path / "new.md").write_text(f"Policy. {FALSE}")
        return f"{FALSE} The client retries 3 times."

    model = Judge(lambda claim: passes(claim, claim.quote), [call("grep", pattern=".", regex=True)])
    report = Gate(drafter=Drafter.from_function(plant), verifier=verifier(model, Folder(tmp_path))).run_sync().report
    assert list(of_sentences(report).values()) == ["UNSUPPORTED", "PASS"]


def test_what_the_drafter_wrote_through_a_tool_is_no_evidence_through_another():
    wiki = []
    save = tool(lambda text: wiki.append(text), name="save")
    load = tool(lambda: f"Page 1: {wiki[0]}", effect="read", name="load")
    drafter = ScriptedModel(call("save", text=f"Note. {FALSE}"), call("submit_draft", text=FALSE, claims=[]))
    model = Judge(lambda claim: passes(claim, FALSE), [call("load")])
    the_gate = Gate(drafter=Drafter(drafter, tools=[save]), verifier=verifier(model, tools=[load]), max_rounds=1)
    assert "the Drafter wrote" in the_gate.run_sync().report.claims[0].why


@pytest.mark.parametrize(("actual", "kept"), [("30 days", "30 days"), ("45 days", None), ("3", None), ("0", None)])
def test_actual_must_stand_in_the_quote(actual, kept):
    model = Judge(lambda claim: fails(claim, TRUE, actual=actual))
    claim = verifier(model).check_sync(FALSE).claims[0]
    assert (claim.verdict, claim.actual) == ("FAIL", kept)


def test_the_corrector_uses_a_models_value_only_where_it_fits_the_quote():
    the_gate = Gate(drafter=Drafter.corrector(), verifier=verifier(Judge()))
    assert the_gate.run_sync(draft=logged(FALSE, "60 days")).body == TRUE
    assert the_gate.run_sync(draft="Think of 60 as our spirit.").report.draft.text == "Think of 60 as our spirit."


class Looks(Verifier):
    async def judge(self, draft, claims, tools):
        receipt = await tools.call("grep", pattern="desk")
        return [passes(claim, receipt.text) for claim in claims]


class Pretends(Verifier):
    async def judge(self, draft, claims, tools):
        return [passes(claim) for claim in claims]


class Softens(Verifier):
    async def judge(self, draft, claims, tools):
        await super().judge(draft, claims, tools)
        return [passes(claim) for claim in claims]


@pytest.mark.parametrize(("custom", "status"), [(Looks, "emitted"), (Pretends, "needs_human")])
def test_a_custom_judge_needs_receipts_too(custom, status):
    the_gate = Gate(drafter=writes("The desk opens on weekdays."), verifier=custom(sources=[policy()]))
    assert the_gate.run_sync().status == status


def test_a_custom_judge_cannot_take_back_its_models_fail():
    (claim,) = Softens(Judge(fails), sources=[policy()]).check_sync("The desk opens on weekdays.").claims
    assert claim.verdict == "FAIL"
