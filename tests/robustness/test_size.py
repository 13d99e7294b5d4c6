"""Huge input is refused, or costs in proportion. Work is counted in calls and bytes, so no clock is needed."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from agentgate import Decision, Documents, Limits, Verifier
from agentgate.core import machine
from agentgate.core.edits import edited
from agentgate.core.review import is_repeat
from agentgate.findings import Ledger, Recorder
from agentgate.text.blocks import has_more_sentences
from tests.core.kit import Rounds, after, claim, claim_on, decided, drafted, judged, outline, planned, waiting


def each(form, count, gap=" "):
    return gap.join(form.format(number) for number in range(count))


def revised(first, quotes, second, **options):
    rounds = Rounds(**options).draft(first, *quotes.split())
    rounds.judge(*("FAIL" if each.origin == "logged" else "PASS" for each in rounds.claims)).draft(second)
    return "".join(each.model_dump_json() for each in rounds.claims if each.quote != second)


def rulings_in_one_sentence(count):
    text = each("k{}x", count, " and ")
    ruled = [claim_on(text, f"k{number}x", ("PASS", "UNCHECKED")[number % 2]) for number in range(count)]
    Rounds().draft(text, *each("k{}x and", count - 1, "|").split("|"), ruled=ruled)


def verdicts_in_batches(count):
    claims = [claim(id=f"c{number}") for number in range(count)]
    after(drafted(), planned(*claims), *(judged(each.but(verdict="PASS")) for each in claims))


def deletions(count):
    text = each("Drop k{}x. Keep it.", count)
    state = waiting(*(claim_on(text, f"k{number}x", "FAIL", id=f"c{number}") for number in range(count)))
    decisions = [Decision.delete(each.id, by="editor") for each in state.current.claims]
    assert "Drop" not in edited(state.current, outline(text), decisions)
    assert is_repeat(machine.apply(state, decided(*decisions)), decisions)


def findings(count, quote):
    recorder = Recorder(Ledger())
    for number in range(count):
        recorder.note("logs", {"service": f"k{number}x"}, f"k{number}x has run out of connections")
        assert recorder.record_finding("a", "Down.", "low", quote.format(number)).startswith("Recorded")


def log_as_source(count, line):
    log = Documents({"app.txt": each(line, count, "\n")})
    assert Verifier(sources=[log]).check_sync("A checkout request took 17 ms.").error is None


JOBS = {
    "one giant token": lambda n: Rounds().draft("a" * n * 5, "a"),
    "one quote all over a sentence": lambda n: revised("red blue " * n, "red", "blue red " * n),
    "fails in one sentence": lambda n: revised(
        each("k{}x or so", n) + " end", each("k{}x", n), each("z{} or so", n) + " end"
    ),
    "twins": lambda n: revised("It is red. " * n, "red", "It is red. " * (n - 1)),
    "fails corrected": lambda n: revised(each("Item {0}y is k{0}x.", n), each("k{}x", n), each("Item {}y is big.", n)),
    "fails reworded": lambda n: revised(each("Item k{}x is red.", n), each("k{}x", n), each("Thing k{}x was.", n)),
    "fails respelt": lambda n: revised(each("Use k{}x.", n), each("k{}x", n), each("Try k {} x.", n), model=False),
    "same ends": lambda n: revised(each("Go 1 m{}y 2 on.", n), "1 2", each("Go 1 z{}y 2 on.", n)),
    "a giant heading": lambda n: revised(*[f"# {'word ' * n * 20}\n\n{each('Item {} is red.', n)}", "red"], "# Hi"),
    "rulings in one sentence": rulings_in_one_sentence,
    "verdicts in batches": verdicts_in_batches,
    "deletions": deletions,
    "findings": lambda n: findings(n, "k{}x has run out"),
    "findings with one quote": lambda n: findings(n, "has run out"),
    "a log": lambda n: log_as_source(n, "INFO checkout request k{}x took 17 ms."),
}


def cost(job, size):
    lines = 0

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    earlier = sys.gettrace()
    tracemalloc.start()
    sys.settrace(count)
    try:
        job(size)
    finally:
        sys.settrace(earlier)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return lines, peak


@pytest.mark.parametrize("name", JOBS)
def test_three_times_the_input_costs_about_three_times_as_much(name):
    JOBS[name](70)  # imports and caches
    (lines, peak), (more_lines, higher_peak) = cost(JOBS[name], 150), cost(JOBS[name], 450)
    assert more_lines < 3.6 * lines
    assert higher_peak < 4.5 * peak


@pytest.mark.parametrize("form", ["It is red. ", "It is red.\r\n\r\n", "- It is red\n", "It is red.\n"])
def test_a_draft_far_past_the_limit_is_refused_unparsed(form):
    def refuse(count):
        assert "raise max_claims" in Verifier().check_sync(form * count, limits=Limits(max_claims=100)).error.message

    refuse(20_000)
    assert cost(refuse, 60_000)[0] < 1.2 * cost(refuse, 20_000)[0]


@pytest.mark.parametrize("literal", ["`load_item`", "loadItem", "/v1/items", "30 ms", "$40", "https://a.example/b"])
def test_a_draft_past_the_limit_only_by_its_literals_reaches_no_rule(literal):
    def rule(case):
        raise AssertionError("The rules ran.")

    draft = f"It has {f'{literal}, and then ' * 300}no more.\n\n" * 60
    report = Verifier(rules=[rule]).check_sync(draft, limits=Limits(max_claims=10_000))
    assert "more than 10,000 names and figures" in report.error.message


def test_the_quick_count_refuses_no_page_that_is_within_the_limit():
    for page in (Path(__file__).parents[2] / "docs").rglob("*.md"):
        text = page.read_text(encoding="utf-8")
        assert not has_more_sentences(text, len(outline(text).sentences)), page


PAST_THE_LIMITS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from agentgate import InputError, tool
from agentgate.testing import call
from tests.gate.kit import Judge, logged, verifier

flood = tool(lambda: "word " * 10_000_000, effect="read", name="flood")
for draft in ("x" * 5_000_001, "Go! " * 1_000_000, logged("a1 " * 1_000_000, "a1"), ">" * 100_000 + " Deep down."):
    model = Judge(looks=[call("flood")])
    try:
        report = verifier(model, tools=[flood]).check_sync(draft)
        print(report.error.message if report.error else (model.asked, len(repr(model.requests[-1])) < 200_000))
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_input_past_each_limit_is_refused_or_cut_under_a_memory_cap():
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", PAST_THE_LIMITS], cwd=root, capture_output=True, text=True, timeout=200
    )
    size, sentences, claims, nested = done.stdout.splitlines()
    assert "raise max_draft_chars" in size
    assert "raise max_claims" in sentences
    assert "raise max_claims" in claims
    assert nested == "([['Deep down.']], True)"
