import re

import pytest
from rich.cells import cell_len

from agentgate import Documents, Drafter, Gate, Verifier
from agentgate.core.records import CheckResult, Evidence, Problem, ToolIncident, Usage
from agentgate.render import render

TEXT = "# Plan\n\nUse `ping` on port 4200. Alert at Critical.\n"
CRITICAL = {
    "actual": "critical",
    "why": "The case differs.",
    "evidence": [Evidence(locator="api/schema.proto:42", quote="critical = 3;")],
}
PORT = {"verdict": "UNVERIFIABLE", "why": "No source has it.", "tried": "Searched.", "next_step": "Ask."}


@pytest.fixture
def report(make):
    return make(TEXT, ("ping", {"verdict": "PASS"}), ("4200", PORT), ("Critical", CRITICAL))


def test_a_wide_terminal_gets_columns(report):
    assert render([report], width=90).splitlines() == [
        "docs/plan.md",
        "",
        "Blocking (1)",
        "Verdict  Where              Claim     The source says",
        "─" * 90,
        "FAIL     docs/plan.md:3:35  Critical  critical",
        "                                      The case differs.",
        "                                      api/schema.proto:42  critical = 3;",
        "",
        "Could not be verified (1)",
        "Verdict       Where              Claim  The source says",
        "─" * 90,
        "UNVERIFIABLE  docs/plan.md:3:20  4200   No source has it.",
        "",
        "docs/plan.md: Blocked",
        "Some claims.",
        "Next: Correct it.",
    ]


def test_a_narrow_terminal_gets_a_block_for_each_claim(report):
    assert render([report], width=60).splitlines()[4:9] == [
        "FAIL  docs/plan.md:3:35",
        "  claim   Critical",
        "  source  critical",
        "  why     The case differs.",
        "  see     api/schema.proto:42  critical = 3;",
    ]


def test_verbose_adds_passes_and_what_was_tried(report):
    output = render([report], verbose=True)
    assert re.search(r"PASS +docs/plan.md:3:6 +ping", output)
    assert "Tried: Searched." in output


def test_colour_changes_nothing_but_colour(report):
    coloured = render([report], color=True)
    assert "\x1b[1;31mFAIL\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render([report])


@pytest.mark.parametrize("width", [40, 80, 140])
def test_wide_characters_and_long_names_wrap_and_lose_nothing(width, make):
    chinese, name = "退款将在三十个工作日内支付" * 9, "Q" * 200
    output = render([make(f"{chinese} {name}", (chinese, {"why": "違い" * 70}), (name, {}))], width=width)
    assert max(map(cell_len, output.splitlines())) <= width
    assert (output.count("退"), output.count("付"), output.count("違"), output.count("Q")) == (9, 9, 70, 200)


@pytest.mark.parametrize("width", [40, 80, 140])
def test_a_long_path_is_never_broken(width, make):
    path = "very/" * 30 + "plan.md"
    evidence = [Evidence(locator=f"{path}.py:9", quote="x")]
    output = render([make(TEXT, ("Critical", {"evidence": evidence}), document=path)], width=width)
    assert {f"{path}:3:35", f"{path}.py:9"} <= set(output.split())


def test_all_that_blocks_is_listed_and_the_unverifiable_are_capped(make):
    words = [f"w{n}w" for n in range(60)]
    claims = [(word, {"verdict": "FAIL" if n % 2 else "UNVERIFIABLE"}) for n, word in enumerate(words)]
    output = render([make(" ".join(words), *claims)])
    assert re.findall(r"w\d+w", output) == words[1::2] + words[:20:2]
    assert "20 more" in output


def test_ids_appear_only_where_a_person_must_decide(report):
    assert "id c42" in render([report.but(status="needs_human")])
    assert "c42" not in render([report])


def test_a_docx_claim_is_placed_by_its_location(make):
    output = render([make(TEXT, ("Critical", {"location": "Plan, paragraph 2"}), document="plan.docx")])
    assert "plan.docx (Plan, paragraph 2)" in output
    assert "plan.docx:3" not in output


def test_a_revised_draft_does_not_point_into_the_file(reviewed):
    output = render([reviewed[0].but(document="terms.md")])
    assert "draft:5:" in output
    assert "terms.md:5" not in output


def test_a_refused_downgrade_says_why_it_blocks(make):
    output = render([make(TEXT, ("4200", {**PORT, "must_pass": True}))], width=140)
    assert "Blocking (1)" in output
    assert "since a FAIL, so it must pass" in output


def test_checks_notes_refusals_and_usage_are_shown(make):
    def failed(name, severity, **more):
        return CheckResult(name=name, layer=1, severity=severity, status="failed", **more)

    report = make(
        TEXT,
        checks=[
            failed("length", "warning"),
            failed("secrets", "stop_ship", owner="security", details=[Problem(message="A key.", line=3, column=2)]),
        ],
        notes=["Two files were ignored."],
        refused_calls=[ToolIncident(role="verifier", tool="write_file", reason="not allowed")],
        usage={"verifier": Usage(model_calls=2, input_tokens=None, cost=None)},
    )
    output = render([report])
    assert re.search(r"STOP +docs/plan.md:3:2 +secrets +A key.\s+Tell: security.*WARNING.*length", output, re.DOTALL)
    assert "Note: Two files were ignored.\nNote: Refused the verifier's call to write_file: not allowed" in output
    assert "Verifier: 2 model calls, 0 tool calls, tokens unknown, cost unknown" in output


def test_several_documents_end_in_a_total(report, make):
    assert render([report, make("x", status="passed")]).endswith("\n2 documents: 1 blocked, 1 passed.\n")


def test_what_a_revision_put_right_is_listed():
    verifier = Verifier(sources=[Documents({"api.py": "def fetch_order(): ...\n"})])
    report = Gate(drafter=Drafter.corrector(), verifier=verifier).run_sync(draft="Call `fetchOrder`.").report
    assert "FAIL round 1, line 1 fetchOrder api.py:1 fetch_order" in " ".join(render(report).split())
