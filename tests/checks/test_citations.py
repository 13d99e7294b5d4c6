"""Layer 4, and the tools that `Documents` offer."""

import asyncio
import datetime

import pytest

from agentgate import (
    Decision,
    Document,
    Documents,
    Drafter,
    Folder,
    Gate,
    Limits,
    UsageError,
    Verdict,
    Verifier,
    checks,
)
from agentgate.sources.file_tools import tools_for
from agentgate.sources.library import Library
from agentgate.testing import FunctionModel, claims_in, honest_verifier
from agentgate.tools.meter import Meter
from agentgate.tools.toolbox import Toolbox

OLD = "Staff get 20 days of paid leave.\nSick notes go to the line manager.\nTrainees share a desk.\n"
NEW = "Annual holiday is 25 days for everyone.\nSick notes go to the line manager.\n"
POLICIES = Documents(
    {
        "old.md": Document(OLD, id="POL-2023", date="2023-01-01", superseded_by="POL-2025"),
        "new.md": Document(NEW, id="POL-2025", date="2025-01-01"),
        "travel.md": Document("Trains are booked in standard class.", id="POL-7"),
    }
)
HOLIDAY = "Annual holiday is 25 days for everyone"


def gate_for(*given, model=None, sources=(POLICIES,), **options):
    return Gate(drafter=Drafter.corrector(), verifier=Verifier(model, sources=sources), checks=given, **options)


def failed(report):
    assert report.error is None
    return {
        each.name: [problem.message for problem in each.details] for each in report.checks if each.status == "failed"
    }


FORMS = [
    "{} [POL-{n}].",
    "{}. [POL-{n}]",
    "{}. [POL-{n}] Thanks!",
    "{} (POL-{n}).",
    "{} [@POL-{n}, p. 3].",
    "{} (Source: POL-{n}, section 2).",
    "{} [POL-7; POL-{n}].",
    "{}.[^a]\n\n[^a]: POL-{n}, on leave",
    "{} [1].\n\n## Sources\n\n[1] The leave policy, POL-{n}.",
    "{}【POL-{n}】。",
]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_citation_is_resolved(form):
    gate = gate_for(checks.key_claims_cited(), model=honest_verifier())
    good = gate.check_sync(form.format(HOLIDAY, n=2025))
    assert (failed(good), good.claims[0].verdict) == ({}, "PASS")
    assert all(good.draft.text.startswith(claim.quote, claim.start) for claim in good.claims)
    assert failed(gate.check_sync(form.format(HOLIDAY, n=1999)))["citations"] == [
        "No document has the id or name POL-1999."
    ]


@pytest.mark.parametrize("sources", [[], [Documents({"policy.md": NEW})], [POLICIES]], ids=["none", "plain", "ids"])
def test_brackets_that_are_no_citations_are_left_alone(sources):
    text = (
        "- [x] Done [sic], see [RFC-9110], [1], a[0] and [the guide](guide.md) (Source: our data) (see README.md).\n"
        "- Thanks to [@octocat](https://example.org) and [@other][them] for `[POL-1]` and [notes.md].\n\n"
        "[notes.md]: https://example.org/notes\n[them]: https://example.org\n"
    )
    assert not failed(gate_for(checks.not_stale(1), sources=sources).check_sync(text))


LISTS = [
    "## References\n\n[1] POL-2025\n[2] {}\n[3] POL-7\n",
    "## Sources\n\n1. POL-2025\n1. {}\n1. POL-7\n",
    "## Quellen\r\n\r\n- **[1]** POL-2025\r\n- **[2]** {}\r\n- **[3]** POL-7\r\n",
    "## References\n\n[1]: POL-2025\n[2]: {}\n[3]: POL-7\n",
]


@pytest.mark.parametrize("entries", LISTS)
@pytest.mark.parametrize(
    "marker", ["[1-3]", "[1–3]", "[1 - 3]", "[1]–[3]", "[3, 1-2]", "[1;2]", "[1][2]", "[2, p. 4]", "【1～3】"]
)
def test_each_number_of_a_range_or_group_is_resolved(marker, entries):
    draft = f"{HOLIDAY} {marker}.\n\n{entries}"
    assert not failed(gate_for().check_sync(draft.format("POL-7")))
    assert failed(gate_for().check_sync(draft.format("POL-9"))) == {
        "citations": ["No document has the id or name POL-9."]
    }


@pytest.mark.parametrize("entries", LISTS)
@pytest.mark.parametrize(
    ("marker", "missing"),
    [
        (" [7].", "7"),
        (" [42].", "42"),
        ("[7].", "7"),
        (".[7]", "7"),
        (" [2-5].", "4, 5"),
        (" [1][9].", "9"),
        (".[^2]", "^2"),
    ],
)
def test_a_number_needs_its_reference(marker, missing, entries):
    (message,) = failed(gate_for().check_sync(f"{HOLIDAY}{marker}\n\n{entries.format('POL-7')}"))["citations"]
    assert f"the label {missing}." in message


def test_numbers_may_be_the_ids_of_documents():
    gate = gate_for(sources=[Documents({"a.md": Document(NEW, id="1"), "b.md": Document(OLD, id="2")})])
    assert not failed(gate.check_sync(f'It says "{HOLIDAY}" [1-2].'))
    assert failed(gate.check_sync(f"{HOLIDAY} [3]."))


@pytest.mark.parametrize(
    "text",
    [
        "Take `a[7]`, a[0], a[7], sys.argv[7], grid[1][7] or f()[7], and then items[7].",
        "```\n[7] 4711\nx [8]\n```\n\n    y [9]",
        "See [the guide][7], [7], [8][guide], [9](c.md 'A') and ![9](a.png).\n\n[7]: a.md\n[guide]: b.md",
        "It lies in [0, 5] or [1, 100], as of [2024]. They won [5-3]. Set x = [4, 5]. Match [^a-z] or [^x] or [0-9].",
    ],
)
def test_other_numbers_in_brackets_need_no_reference(text):
    assert not failed(gate_for().check_sync(f"{HOLIDAY} [1].\n\n{text}\n\n{LISTS[0].format('POL-7')}"))


@pytest.mark.parametrize(
    "text",
    [
        "See [the guide][1], and press [3].\n\n[1]: https://example.org/guide",
        "As shown in\n[3] and in [5], it holds.",
        "It holds [2].\n\n## References\n\n[1] Smith. [2] Jones.",
        "It holds [2]_.\n\n.. [1] Smith\n.. [2] Jones",
        "It holds.[^1]\n\n[^1]:\n    Smith",
    ],
)
def test_numbers_are_left_alone_without_a_list_that_lacks_them(text):
    assert not failed(gate_for().check_sync(text))


MARKS = "“” „“ „” ”” ‘’ ‚‘ ’’ '' «» »« »» ‹› ›‹ 「」 『』 ＂＂ 〝〞"


@pytest.mark.parametrize("marks", [*MARKS.split(), ("« ", " »"), ("«\u202f", "\u202f»")])
@pytest.mark.parametrize(
    "form", ["It says {} [POL-2025].", "{} is what the staff's policy says [POL-2025].", "It is long [POL-2025: {}]."]
)
def test_quotations_are_known_by_the_marks_of_each_language(marks, form):
    def problems(words):
        return failed(gate_for().check_sync(form.format(f"{marks[0]}{words}{marks[1]}")))

    assert not problems("holiday is 25 days")
    assert list(problems("holiday isn’t the managers' choice")) == list(problems("holiday is 30 days")) == ["citations"]


def test_a_quotation_without_spaces_is_measured_by_its_characters():
    gate = gate_for(sources=[Documents({"a.md": Document("退款须在三十天内申请。", id="POL-1")})])
    assert not failed(gate.check_sync("所谓「无忧」服务，即「退款须在三十天内申请」，详见政策[POL-1]。"))
    assert failed(gate.check_sync("「任何时候都可以无条件退款」是政策的规定[POL-1]。"))


@pytest.mark.parametrize(
    "text",
    [
        "The firm's policy doesn't touch the managers' rights",
        "The firm’s policy doesn’t touch the managers’ rights",
        "Since the '90s it has been the workers' and the managers'",
        "The class of ’99 won all of the workers’ rights",
        "`Leave`'s limit and **HR**'s rule are both the managers'",
        "L'employé n'a qu'un po' d'ennui",
        "Desks are 27\" deep and no more than 60\" wide, or 5' by at least some 3'",
        "Open Settings » Leave and other absence » Requests › All of the open ones › New",
        'See [the form](https://example.org "The form for all leave") and <img alt="a picture of the form">',
    ],
)
def test_apostrophes_and_their_like_open_no_quotation(text):
    assert not failed(gate_for().check_sync(f"{text} [POL-2025]."))


def test_files_of_a_folder_and_of_plain_documents_can_be_cited(tmp_path):
    (tmp_path / "leave.md").write_text(NEW)
    gate = gate_for(checks.key_claims_cited(), sources=[Folder(tmp_path), Documents({"travel.md": "Trains."})])
    assert not failed(gate.check_sync(f"{HOLIDAY} [source: leave.md]. You must take [a train](travel.md)."))
    assert list(failed(gate.check_sync(f"{HOLIDAY} [source: gone.md]."))) == ["citations"]


@pytest.mark.parametrize(
    ("text", "is_there"),
    [
        ("It says “annual holiday is\n25 days.” [POL-2025]", True),
        ('It says "Annual holiday … for everyone" [POL-2025].', True),
        ('The "flex" scheme is generous [POL-2025].', True),
        ('It is long [POL-2025: "25 days for everyone"].', True),
        ('It is long [POL-2025: "25 days for managers"].', False),
        ('It says "holiday is 2" [POL-2025].', False),
        ('It says "5 days" [POL-2025].', False),
        ('"Annual holiday is not 25 days", it says [POL-2025].', False),
        ('It says "Annual holiday is 25 days" [POL-7].', False),
    ],
)
def test_a_quotation_must_stand_in_the_cited_document(text, is_there):
    assert ("citations" not in failed(gate_for().check_sync(text))) == is_there


@pytest.mark.parametrize(
    ("text", "is_key"),
    [
        ("Leave is 25 days.", True),
        ("It begins in March 2025.", True),
        ("Staff must ask first.", True),
        ("Leave is 25 days. It is generous [POL-2025].", True),
        ("# Plan for 2025\n\nDate: 3 March 2025\n\n1. Leave is generous.\n\n```\nx = 1\n```", False),
    ],
)
def test_key_claims_need_a_citation(text, is_key):
    assert ("key_claims_cited" in failed(gate_for(checks.key_claims_cited()).check_sync(text))) == is_key


def counting(asked):
    async def respond(request):
        if len(request.messages) == 2:
            asked.append([claim.id for claim in claims_in(request)])
        return await honest_verifier().respond(request)

    return FunctionModel(respond)


def test_a_verdict_from_the_cited_document_needs_no_second_hearing():
    asked = []
    assert gate_for(model=counting(asked)).check_sync(f"{HOLIDAY} [POL-2025].").status == "passed"
    assert len(asked) == 1


def test_a_true_claim_with_the_wrong_citation_fails_and_stays_failed():
    asked = []
    drafter = Drafter.from_function(lambda brief: f"{HOLIDAY} [POL-7]." + " Thanks!" * brief.round)
    report = Gate(drafter=drafter, verifier=Verifier(counting(asked), sources=[POLICIES])).run_sync().report
    assert (report.status, report.counts["FAIL"], list(failed(report))) == ("needs_human", 0, ["citation_support"])
    assert asked.count(["s1"]) == 1


def test_support_is_judged_again_when_the_document_changes():
    travel = {"text": "Trains."}

    def fetch(name):
        text, travel["text"] = travel["text"], NEW
        return text

    sources = [Documents({"new.md": NEW}, fetch=fetch)]
    result = gate_for(model=honest_verifier(), sources=sources).run_sync(draft=f"{HOLIDAY} [DOC-1].")
    assert (result.status, result.report.history[0].failed_checks[0].name) == ("emitted", "citation_support")


def test_support_needs_receipts_from_the_cited_document():
    class Credulous(Verifier):
        async def judge(self, draft, claims, tools):
            await tools.call("read_file", path="new.md")
            return [Verdict(claim_id=claim.id, verdict="PASS", quotes=[HOLIDAY]) for claim in claims]

    report = Gate(verifier=Credulous(sources=[POLICIES])).check_sync(f"{HOLIDAY} [POL-7].")
    assert list(failed(report)) == ["citation_support"]


def test_without_a_model_support_is_listed_as_skipped():
    report = gate_for().check_sync(f"{HOLIDAY} [POL-7].")
    assert [each.name for each in report.checks if each.status == "skipped"] == ["citation_support"]


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "Trainees share a desk.",
        "Staff get 20 days of paid leave.",
        "Leave is short [old.md].",
        "POL-2023 applies.",
        OLD,
    ],
)
def test_a_summary_faithful_to_a_superseded_policy_is_stopped(text, several):
    sources = [POLICIES, Documents({"order.txt": "An order."})][: 1 + several]
    report = gate_for(model=honest_verifier(), sources=sources).run_sync(draft=text).report
    assert (report.status, report.rounds) == ("needs_human", 1)
    assert failed(report) == {"not_superseded": ["This rests on POL-2023, which POL-2025 has superseded."]}


@pytest.mark.parametrize("text", ["Sick notes go to the line manager.", "POL-2025 replaces POL-2023.", f"{HOLIDAY}."])
def test_an_unchanged_clause_and_plain_history_are_not_stopped(text):
    assert not failed(gate_for(model=honest_verifier()).check_sync(text))


def test_a_person_may_keep_a_superseded_source():
    gate = gate_for(model=honest_verifier())
    keep = Decision.keep("not_superseded", by="policy-lead", reason="This is a history.")
    result = gate.resume_sync(gate.run_sync(draft="Trainees share a desk [POL-2023]."), [keep])
    assert (result.status, result.report.counts["PASS"]) == ("emitted", 1)


@pytest.mark.parametrize(("today", "warns"), [(datetime.date(2026, 1, 1), False), (datetime.date(2026, 1, 2), True)])
def test_a_stale_source_warns(today, warns):
    result = gate_for(checks.not_stale(365, today=today), model=honest_verifier()).run_sync(draft=f"{HOLIDAY}.")
    assert ("POL-2025 is dated 2025-01-01" in result.footer) == warns


async def hangs(name):
    await asyncio.Event().wait()


FETCHES = [
    (lambda name: None, "citation_not_found"),
    (lambda name: 1 / 0, "citation_fetch_failed"),
    (hangs, "citation_timeout"),
]


@pytest.mark.parametrize(("fetch", "code"), FETCHES)
def test_only_a_document_that_does_not_exist_is_the_drafts_fault(fetch, code):
    gate = gate_for(sources=[Documents({}, fetch=fetch)], limits=Limits(tool_seconds=0.3 if fetch is hangs else 60))
    report = gate.check_sync("Leave is long [POL-9].")
    assert list(failed(report)) == ["citations"] if code == "citation_not_found" else report.error.code == code


def toolbox(*sources, seconds=60):
    return Toolbox("verifier", tools_for(Library(sources)), Meter(limits=Limits(tool_seconds=seconds)))


@pytest.mark.parametrize(("fetch", "code"), FETCHES)
async def test_the_tool_tells_the_three_errors_apart(fetch, code):
    tools = toolbox(Documents({}, fetch=fetch), seconds=0.5 if fetch is hangs else 60)
    receipt = await tools.call("check_citation", document="POL-9")
    assert not receipt.ok and code in receipt.text


async def test_the_tool_gives_the_quote_as_evidence_and_the_standing_as_a_remark():
    tools = toolbox(Documents({"a.md": "x"}, name="orders"), POLICIES)
    receipt = await tools.call("check_citation", document="[POL-2023]", quote="share a desk")
    [passage] = receipt.passages
    assert (passage.origin, receipt.text[passage.start : passage.end]) == ("documents/old.md", OLD)
    assert "SUPERSEDED by POL-2025" in receipt.text[passage.end :]
    assert not (await tools.call("check_citation", document="POL-2023", quote="share a car")).ok


@pytest.mark.parametrize("gap", ["\n\n", "\r\n", " "])
async def test_search_ranks_passages_across_sources(gap):
    filler = [f"Clause {number} says that staff keep the office tidy." for number in range(300)]
    long = gap.join([*filler[:200], "Stolen laptops are reported to the helpdesk.", *filler[200:]])
    tools = toolbox(POLICIES, Documents({"manual.md": long}, name="it"))
    receipt = await tools.call("search", query="staff report a stolen laptop", limit=2)
    best = receipt.passages[0]
    text = receipt.text[best.start : best.end]
    assert (best.origin, "Stolen laptops" in text, len(text) <= 700) == ("it/manual.md", True, True)
    assert best.line == long.count("\n", 0, long.index(text)) + 1
    assert (await tools.call("search", query="zebra")).passages == ()


async def test_search_never_returns_the_draft():
    library = Library([Documents({"copy.md": "Zebras fly."})], drafts=["Zebras fly."])
    assert (await Toolbox("verifier", tools_for(library), Meter()).call("search", query="zebras")).passages == ()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Document("x", superceded_by="B"),
        lambda: Document("x", date="last year"),
        lambda: Documents(["x"]),
        lambda: Documents({"a": Document("x", id="A"), "b": Document("y", id="a")}),
    ],
)
def test_wrong_metadata_is_refused(make):
    with pytest.raises(UsageError):
        make()


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("“[They] are accepted [sic] within 30 days” [POL-1].", "passed"),
        ("“Refunds are accepted within [60] days” [POL-1].", "failed"),
        ("Refunds take 30 days ~~[POL-9]~~ [POL-1]. <!-- [POL-8] -->", "passed"),
        ("Refunds take 30 days [POL\u20119].", "failed"),
        ("Refunds take 30 days [1].\n\n## Quellen\n\n1. POL-9\n", "failed"),
        ("Refunds take 30 days [1], [2].\n\n**Sources:**\n\n1. POL-1\n", "failed"),
        ("Refunds take 30 days [1].\n\nSources:\n1. POL-1\n", "passed"),
        ("Refunds take 30 days [POL-1–POL-3].", "failed"),
        ("Refunds take 30 days (see also POL-1 and POL-9).", "failed"),
        ("Refunds take 30 days [POL-1, pages 2–3].", "passed"),
        ("Read rows[1], then press [5].\n\n1. Open POL-9\n", "passed"),
    ],
)
def test_citations_are_read_as_people_write_them(draft, status):
    source = Documents({"refunds.md": Document("Refunds are accepted within 30 days.", id="POL-1")})
    report = Gate(verifier=Verifier(sources=[source])).check_sync(draft)
    assert {each.name: each.status for each in report.checks}["citations"] == status


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("It rose [1, 2].\n\n## References\n\n1. POL-0\n2. POL-1\n", "passed"),
        ("It rose.[^a][^b]\n\n[^a]: The old policy. See POL-0.\n[^b]: POL-1\n", "passed"),
        ("It rose from 300 [POL-0] to 500 [POL-1].\n\n## Sources\n\n- POL-0\n- POL-1\n", "passed"),
        ("It is 500. <!-- was POL-0 -->", "passed"),
        ("It is 300 [POL-0] <!-- POL-1 -->.", "failed"),
        ("It is 300.\n\n## Sources\n\n- POL-0\n- POL-1\n", "failed"),
        ("It rose [1, 2]. It is 300 [1].\n\n## References\n\n1. POL-0\n2. POL-1\n", "failed"),
    ],
)
def test_a_comparison_may_list_the_old_policy_among_its_references(draft, status):
    old, new = Document("Up to 300.", id="POL-0", superseded_by="POL-1"), Document("Up to 500.", id="POL-1")
    report = Gate(verifier=Verifier(sources=[Documents({"old.md": old, "new.md": new})])).check_sync(draft)
    assert {each.name: each.status for each in report.checks}["not_superseded"] == status
