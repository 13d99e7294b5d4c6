import shutil
import subprocess

import pytest

from tests.rules.helpers import claims

BROKEN = [
    "Steps:\n- one\n- two\n",
    "Steps:\r\n1. one\r\n2. two\r\n",
    "Then:\n3. three\n4. four\n",
    "> Steps:\n> - one\n",
    "> Quoted\n- one\n",
    "- one\n- two\n## Next\n",
    "- one\n- two\nThat is all.\n",
    "- one\n> Quoted\n",
    "- one\n| a |\n|---|\n| 1 |\n",
]
SOUND = [
    "Steps:\n\n- one\n- two\n\nThat is all.\n",
    "# Steps\n- one\n",
    "- one\n  - nested\n- two\n",
    "- an item that is wrapped\nonto a second line.\nAnd a third.\n",
    "```\nSteps:\n- one\n```\n- one\n",
    "| a |\n|---|\n| 1 |\n- one\n",
    "---\ntags:\n- one\n---\n\nText.\n",
    "It began in\n2024. It goes on.\n",
]
needs_pandoc = pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is not installed")


def corrected(draft):
    (claim,) = claims(draft, deliverable="docx")
    assert (claim.verdict, claim.category) == ("FAIL", "R2")
    return draft[: claim.start] + claim.actual + draft[claim.end :]


def blocks_in_pandoc(draft):
    page = subprocess.run(
        ["pandoc", "-f", "markdown", "-t", "html"], input=draft.encode(), capture_output=True, check=True
    )
    return sum(page.stdout.count(tag) for tag in (b"<ul", b"<ol", b"<h2", b"<p>", b"<table"))


@pytest.mark.parametrize("draft", BROKEN)
def test_a_missing_blank_line_fails_and_its_fix_clears_it(draft):
    assert claims(corrected(draft), deliverable="pdf") == []
    assert claims(draft) == claims(draft, deliverable="md") == []


@pytest.mark.parametrize("draft", SOUND)
def test_sound_layout_raises_no_alarm(draft):
    assert claims(draft, deliverable="docx") == []


@needs_pandoc
@pytest.mark.parametrize("draft", BROKEN)
def test_pandoc_loses_a_block_that_the_fix_restores(draft):
    assert blocks_in_pandoc(draft) < blocks_in_pandoc(corrected(draft))


@needs_pandoc
@pytest.mark.parametrize("draft", [each for each in SOUND if each.endswith("\n- one\n")])
def test_pandoc_needs_no_blank_line_after_a_heading_a_fence_or_a_table(draft):
    assert blocks_in_pandoc(draft) == blocks_in_pandoc(draft.removesuffix("- one\n") + "\n- one\n")
