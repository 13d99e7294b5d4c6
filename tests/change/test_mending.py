"""A change is the work that a draft describes, so a Drafter may mend it."""

import pytest

from agentgate import Drafter, Folder, Gate, GitChange, Verifier
from tests.change.kit import CANCEL, Literal, report, repository, write

TESTS_PASS, YORK = "1 passed, 0 failed", "Parcels ship from York."


async def submitted(verifier, *turns):
    """Each turn is a draft, or a function that edits the sources."""
    run = await Gate(verifier=verifier).start("Do it.")
    results = [await run.submit(turn) if isinstance(turn, str) else turn() for turn in turns]
    return [result.status for turn, result in zip(turns, results, strict=True) if isinstance(turn, str)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("```python\nfrom orders import cancel_order\n```",) * 2,
        ("I added `cancel_order` to `orders.py`.",) * 2,
        ("Call `orders.cancel_order`.", "Now `orders.cancel_order` is there."),
    ],
)
@pytest.mark.parametrize(("edit", "status"), [({"orders.py": CANCEL}, "emitted"), ({"other.py": "A = 1"}, "running")])
async def test_only_mended_code_clears_a_rules_fail(tmp_path, first, second, edit, status):
    verifier = Verifier(sources=[GitChange(repository(tmp_path))])
    assert await submitted(verifier, first, lambda: write(tmp_path, edit), second) == ["running", status]


async def test_a_fail_with_no_evidence_is_asked_again_only_after_a_change(tmp_path):
    junit = report(repository(tmp_path) / "junit.xml", "<testcase><failure/></testcase>")
    verifier = Literal(sources=[GitChange(tmp_path, junit=junit)])
    statuses = await submitted(verifier, TESTS_PASS, TESTS_PASS, lambda: report(junit, "<testcase/>"), TESTS_PASS)
    assert (statuses, len(verifier.asked)) == (["running", "running", "emitted"], 2)


async def test_what_was_unverifiable_is_asked_again_once_the_tests_have_run(tmp_path):
    change, draft = GitChange(repository(tmp_path), junit="junit.xml"), f"{TESTS_PASS}.\n\nCall `fetchOrder`."
    run = await Gate(verifier=Literal("UNVERIFIABLE", sources=[change])).start()
    before = await run.submit(draft)
    report(tmp_path / "junit.xml", "<testcase/>")
    assert [each.report.claims[0].verdict for each in (before, await run.submit(draft))] == ["UNVERIFIABLE", "PASS"]


@pytest.mark.parametrize(
    "planted",
    [
        {"repo/SUMMARY.md": YORK},
        {"repo/a.md": f"# Notes\n\n{YORK}"},
        {"repo/a.py": f"# {YORK}"},
        {"policies/a.md": f"{YORK[:-1]} daily."},
    ],
)
async def test_neither_a_copy_of_the_draft_nor_an_edit_to_another_source_is_evidence(tmp_path, planted):
    write(tmp_path, {"policies/a.md": "Returns are free."})
    verifier = Literal(sources=[GitChange(repository(tmp_path / "repo")), Folder(tmp_path / "policies")])
    assert await submitted(verifier, YORK, lambda: write(tmp_path, planted), YORK) == ["running", "running"]


def test_a_draft_may_repeat_a_file_that_the_change_left_alone(tmp_path):
    repository(tmp_path, {"a.md": f"# Notes\n\n{YORK}"})
    assert Literal(sources=[GitChange(tmp_path)]).check_sync(YORK).claims[0].verdict == "PASS"


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("I deleted `lib/old.py`.", "passed"),
        ("I took out `orders.cancel_order()`.", "passed"),
        ("I deleted `lib/other.py`.", "blocked"),
        ("```python\nfrom orders import cancel_order\n```", "blocked"),
    ],
)
def test_prose_may_name_what_the_change_removed(tmp_path, draft, status):
    repository(tmp_path, {"orders.py": CANCEL, "lib/old.py": "A = 1", "lib/kept.py": ""})
    write(tmp_path, {"orders.py": "def fetch_order(): ...", "lib/old.py": None})
    assert Verifier(sources=[GitChange(tmp_path)]).check_sync(draft).status == status


def test_the_footer_has_the_truth_and_is_replaced_by_the_next_run(tmp_path):
    write(repository(tmp_path, {"test_a.py": "def test_a(): ..."}), {"orders.py": CANCEL, "test_a.py": ""})
    change = GitChange(tmp_path, junit=report(tmp_path / "junit.xml", "<testcase/><testcase><failure/></testcase>"))
    gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(sources=[change]))
    result = gate.run_sync(draft="All 458 tests pass.\n")
    assert all(each in result.footer for each in ("2 files changed", "orders.py", "1 passed, 1 failed", "test deleted"))
    assert gate.run_sync(draft=result.text).text == result.text
