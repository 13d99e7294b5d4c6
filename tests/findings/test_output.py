import json
import runpy
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from agentgate import UsageError
from agentgate.findings import FindingsReport, Ledger

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def incident():
    return runpy.run_path(str(ROOT / "examples/incident.py"))["investigate"]()


def test_the_incident_example_meets_one_service_under_three_names(incident):
    checkout = [each for each in incident.findings if each.subject_key == "checkout"]
    assert len({each.subject for each in checkout}) == len({each.source for each in checkout}) == 3
    assert [each.code for each in incident.report().refusals] == ["not_gated", "not_in_receipt"]
    assert {each.standing for each in incident.grade()} == {
        "corroborated",
        "single_source",
        "not_elevated",
        "downgraded",
    }


def test_the_review_example_grades_real_tool_output():
    report = runpy.run_path(str(ROOT / "examples/pr_review.py"))["main"]().report()
    assert [(each.source, each.subject_key, each.enforced, each.standing) for each in report.findings] == [
        ("pytest", "shop/cart.py", "critical", "corroborated"),
        ("mypy", "shop/cart.py", "high", "corroborated"),
        ("ruff", "shop/rules.py", "high", "single_source"),
        ("ruff", "shop/stock.py", "low", "not_elevated"),
        ("ruff", "shop/stock.py", "medium", "downgraded"),
    ]
    assert len(report.refusals) == 1


def test_the_benchmark_runs():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/ledger.py"))
    assert set(benchmark["measure"](100, 200, repeats=1)) == set(benchmark["SHAPES"])


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_sections_come_in_order_with_what_each_must_show(incident, format):
    text = incident.render(format, width=200).lower()
    landmarks = [
        *("corroborated", "f2 (read", "single source", "billing exports no metrics", "no elevated tier", "downgraded"),
        *("claimed high. no other source", "ratios", "refused", "25%", "at medium", "17%"),
    ]
    places = [text.index(each) for each in landmarks]
    assert places == sorted(places)


def test_json_is_one_line_that_reads_back(incident):
    (line,) = incident.render("json").splitlines()
    assert FindingsReport.model_validate(json.loads(line)) == incident.report()


def test_html_is_a_page_of_the_same_findings(incident):
    page = incident.render("html")
    assert "<html" in page
    assert all(each.observation in page for each in incident.findings)


@pytest.fixture
def awkward():
    text = "\x1b[2J\u202e <img src=x> [a](https://example.org) `|` @team\n# Ratios\n::error::x " + "宽" * 90
    ledger = Ledger()
    ledger.record(source=text, subject=text, observation=text, severity="high", evidence={text: text})
    ledger.record(source="b", subject=text, observation=text, severity="high")
    return ledger


@pytest.mark.parametrize("width", [40, 100])
def test_text_cannot_act_on_a_terminal_and_fits_it(awkward, width):
    text = awkward.render(width=width)
    assert "\x1b" not in text
    assert "\u202e" not in text
    assert all(cell_len(line) <= width + 1 and not line.lstrip().startswith("::") for line in text.splitlines())
    assert "\x1b[1;33m" in awkward.render(color=True)


def test_text_stays_text_in_markdown(awkward):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(awkward.render("markdown"))
    assert not any(tag in page for tag in ("<img", "<a ", "<h1"))


def test_an_empty_ledger_says_so_and_an_unknown_format_is_named():
    assert all("No findings were recorded." in Ledger().render(format) for format in ("table", "markdown"))
    with pytest.raises(UsageError, match="table, markdown, json"):
        Ledger().render("sarif")
