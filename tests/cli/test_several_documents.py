"""`check` on documents that lie in its own source."""

import json
from pathlib import Path

import pytest

from agentgate.cli import main

ADDRESS = "Write to help@acme-shop.io.\n"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Writes the files, and gives the exit code, the lines of JSON and standard error."""
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()

    def run(files, arguments):
        for name, text in files.items():
            Path(name).write_text(text)
        code = main(["check", "--no-store", "--format", "json", *arguments.split()])
        return code, *capsys.readouterr()

    return run


def verdicts(out):
    reports = map(json.loads, out.splitlines())
    return {each["document"]: {claim["quote"]: claim["verdict"] for claim in each["claims"]} for each in reports}


@pytest.mark.parametrize(
    ("arguments", "is_vouched_for"),
    [
        ("docs --source .", False),
        ("docs/a.md docs/../docs/b.md --source docs", False),
        ("docs/a.md --source .", True),
        ("docs --source docs/b.md", True),
    ],
)
def test_documents_do_not_vouch_for_each_other(check, arguments, is_vouched_for):
    Path("docs/same.txt").symlink_to("b.md")
    _, out, _ = check({"docs/a.md": f"# A\n\n{ADDRESS}", "docs/b.md": f"# B\n\n{ADDRESS}"}, arguments)
    assert (verdicts(out)["docs/a.md"]["help@acme-shop.io"] == "PASS") == is_vouched_for


def test_a_requirements_file_among_the_documents_is_still_evidence(check):
    _, out, _ = check({"docs/a.md": "We pin httpx 0.28.1.", "requirements.txt": "httpx==0.28.1\n"}, ". --source .")
    assert verdicts(out)["docs/a.md"]["0.28.1"] == "PASS"


@pytest.mark.parametrize(("words", "expected"), [("parcels ship from Leeds", 0), ("parcels ship from York", 1)])
def test_another_document_can_still_be_named_and_quoted(check, words, expected):
    files = {
        "docs/a.md": f'See `docs/b.md`. It says "{words}" [source: docs/b.md].',
        "docs/b.md": "Parcels ship from Leeds.",
    }
    assert check(files | {"app.py": "x = 1\n"}, "docs --source .")[0] == expected


def test_a_link_that_leads_out_of_the_folder_is_named_and_not_read(check):
    Path("docs/index.md").symlink_to("../README.md")
    code, out, err = check({"README.md": "Hello.", "docs/a.md": "Welcome."}, "docs --source .")
    assert (code, list(verdicts(out))) == (0, ["docs/a.md"])
    assert "Not checked: docs/index.md" in err


@pytest.mark.parametrize("documents", ["docs", "docs/b.pdf"])
def test_sarif_tells_of_an_unreadable_document(check, documents):
    code, out, _ = check({"docs/a.md": "Hello.", "docs/b.pdf": "damaged"}, f"{documents} --source . --format sarif")
    (invocation,) = json.loads(out)["runs"][0]["invocations"]
    assert (code, invocation["executionSuccessful"]) == (2, False)
    assert "docs/b.pdf" in invocation["toolExecutionNotifications"][-1]["message"]["text"]


@pytest.mark.parametrize("format", ["table", "json", "markdown", "github", "html"])
def test_every_format_tells_of_an_unreadable_document(check, format):
    code, out, _ = check({"docs/a.md": "Hello.", "docs/b.docx": "damaged"}, f"docs --source . --format {format}")
    assert (code, "Cannot read docs/b.docx" in out) == (2, True)
