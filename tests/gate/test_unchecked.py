"""What was not checked does not pass, and what a person wrote is not lost."""

import pytest

from agentgate import Decision, DecisionRefused, Documents, Drafter, Finalizer, Folder, Gate, InputError, Verifier
from agentgate.render import FORMATS, render
from tests.gate.kit import FALSE, TRUE, blocking, gate

CODE = {"orders.py": "def fetch_order(order_id):\n    return order_id\n"}
CLEAN, INVENTED, MISSPELT = "Call `fetch_order`.", "Call `purge_every_invoice()`.", "Call `fetchOrder`."


@pytest.fixture
def over(tmp_path):
    def build(files, **options):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return Gate(drafter=Drafter.corrector(), verifier=Verifier(sources=[Folder(tmp_path, **options)]))

    return build


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "text files"),
        ({"logo.png": b"\x89PNG", "blank.txt": "\n"}, "text files"),
        ({".gitignore": "*\n", **CODE}, "Git ignores"),
        ({"policy.pdf": b"%PDF-1.4 damaged"}, "policy.pdf"),
    ],
)
def test_a_source_with_nothing_to_read_is_an_input_error(over, files, cause):
    report = over(files).check_sync(MISSPELT)
    assert (report.status, report.error.code) == ("error", "bad_input")
    assert cause in report.error.message


def test_a_source_that_has_only_the_draft_is_named(over, tmp_path):
    assert "only drafts" in over({"plan.md": MISSPELT}).check_sync(tmp_path / "plan.md").notes[0]


def test_no_documents_are_an_error_only_with_nothing_beside_them(over):
    assert Verifier(sources=[Documents({})]).check_sync(CLEAN).status == "error"
    assert over(CODE).check_sync(CLEAN, sources=[Documents({})]).status == "passed"


@pytest.mark.parametrize(
    ("large", "draft", "verdict"),
    [
        ("app.log", INVENTED, "SUSPECTED"),
        ("app.log", MISSPELT, "FAIL"),
        ("generated.py", INVENTED, "SUSPECTED"),
        ("generated.py", MISSPELT, "SUSPECTED"),
    ],
)
def test_a_file_too_large_to_read_lets_no_name_through(over, large, draft, verdict):
    report = over({**CODE, large: "x = 1\n" * 100}, max_file_bytes=200).check_sync(draft)
    assert [claim.verdict for claim in report.claims if claim.blocks] == [verdict]


@pytest.mark.parametrize("saved", ["document", "windows", "narrow", *FORMATS])
def test_an_earlier_output_is_no_evidence(over, saved):
    result = over(CODE).run_sync(draft="Write to help@shop.example.org.\n\nAsk billing@acme-shop.io.")
    outputs = {
        "document": result.text,
        "windows": result.text.replace("\n", "\r\n"),
        "narrow": render(result.report, width=40, color=True),
    }
    report = over({"saved.txt": outputs.get(saved) or render(result.report, saved)}).check_sync(
        "Questions go to billing@acme-shop.io."
    )
    assert [claim.verdict for claim in report.claims] == ["UNVERIFIABLE"]
    assert "saved.txt" in report.notes[0]


@pytest.mark.parametrize("text", ["", " \n\n", "\ufeff", "<!-- to be written -->\n"])
def test_an_empty_document_is_not_emitted(over, text):
    with pytest.raises(InputError, match="empty"):
        over(CODE).run_sync(draft=text)
    with pytest.raises(InputError, match="empty"):
        Finalizer().finalize_sync(over(CODE).check_sync(text))


def test_a_review_cannot_delete_all_of_a_draft():
    waiting = gate([FALSE], max_rounds=1)
    result = waiting.run_sync("x")
    with pytest.raises(DecisionRefused, match="nothing of the draft"):
        waiting.resume_sync(result, [Decision.delete(claim.id, by="me") for claim in blocking(result)])
    assert waiting.resume_sync(result, draft=TRUE).status == "emitted"


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "added", ["", "\nNext steps:\n\n- Tell the warehouse.\n", "- Tell the warehouse.\n", "\nTell the warehouse."]
)
def test_an_earlier_footer_goes_and_text_below_it_stays(over, added, line_break):
    edited = over(CODE).run_sync(draft=f"{MISSPELT} Ask billing@acme-shop.io.").text + added
    again = over(CODE).run_sync(draft=edited.replace("\n", line_break))
    assert again.text.count("**Verification**") == 1
    assert again.report.draft.text.split() == f"{CLEAN} Ask billing@acme-shop.io. {added}".split()
