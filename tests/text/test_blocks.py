"""Where sentences end, and reStructuredText, MDX and admonitions as their readers see them."""

import pytest

from agentgate import Documents, Drafter, Gate, Verifier
from agentgate.testing import honest_verifier
from agentgate.text.blocks import outline

SOURCE = Documents({"orders.py": "MAX_RETRIES = 3\n\n\ndef fetch_order(order_id): ...\n"})
RST = """.. _fetch_orders:

Guide
~~~~~

.. note:: Mind this.
   And this.

   - An item

.. code-block:: Python
   :caption: A title

   x = 1

Like so::

    y = 2

.. include:: /etc/passwd

.. A comment.
"""


def flagged(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    claims = Verifier(sources=[SOURCE]).check_sync(tmp_path / name).claims
    return [claim.quote for claim in claims if claim.failed]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_rst_blocks(line_end):
    shape = outline(RST.replace("\n", line_end), "guide.rst")
    read = [(each.block.kind, each.text, each.block.language) for each in shape.sentences if each.block.kind != "raw"]
    assert read[:7] == [
        ("heading", "Guide", ""),
        ("paragraph", "Mind this.", ""),
        ("paragraph", "And this.", ""),
        ("item", "An item", ""),
        ("code", "x = 1", "python"),
        ("paragraph", "Like so::", ""),
        ("code", "y = 2", ""),
    ]
    assert "A comment." in shape.sentences[-1].text


@pytest.mark.parametrize(
    ("name", "text", "wrong"),
    [
        ("a.rst", "Call :func:`~orders.load_order`.\n", ["orders.load_order"]),
        ("a.rst", "Call :py:func:`the loader <orders.fetch_order>`, or see :ref:`fetchOrder`.\n", []),
        ("a.rst", RST + "\nSee `fetchOrder <https://example.org>`_.\n", ["fetchOrder"]),
        ("a.rst", "Guide\n~~~~~\n\n``MAX_RETRIES`` defaults to 5.\n", ["5"]),
        ("a.md", "Call {func}`orders.load_order`.\n", ["orders.load_order"]),
        ("a.mdx", '<Tabs>\n  <Tab label="EU">\n\n    `MAX_RETRIES` defaults to 5.\n\n  </Tab>\n</Tabs>\n', ["5"]),
        ("a.mdx", "<Note>\n`MAX_RETRIES` defaults to 5.\n</Note>\n", ["5"]),
        (
            "a.md",
            '!!! note "Mind"\n\n    `MAX_RETRIES` defaults to 5.\n\nEnd.\n\n    MAX_RETRIES defaults to 6\n',
            ["5"],
        ),
        ("a.md", "```{note}\n`MAX_RETRIES` defaults to 5.\n```\n", ["5"]),
        ("a.md", ":::tip\n`MAX_RETRIES` defaults to 5.\n:::\n", ["5"]),
        ("a.md", "Call ~~`fetchOrder`~~ <del>fetchOrder()</del> `fetch_order`.\n", []),
    ],
)
def test_what_a_reader_sees_is_checked(tmp_path, name, text, wrong):
    assert flagged(tmp_path, name, text) == wrong


def test_an_rst_draft_is_corrected_inside_its_role(tmp_path):
    (tmp_path / "a.rst").write_text("Call :func:`~orders.fetchOrder`.\n")
    result = Gate(drafter=Drafter.corrector(), verifier=Verifier(sources=[SOURCE])).run_sync(draft=tmp_path / "a.rst")
    assert result.body == "Call :func:`~orders.fetch_order`.\n"


@pytest.mark.parametrize(
    "marked",
    [
        "Use plan B.| It costs more.",
        "Use plan B.| `retry` costs more.",
        "They moved to the U.S.| But the U.S. IT market fell.",
        "J. A. Smith and John F. Kennedy met.| They spoke.",
        "यह सही है।| वह गलत है।",
        "یہ درست ہے۔| وہ غلط ہے۔",
        "It airs at 8 p.m. ET.| Fans wait.",
        "It opens at 9 a.m. on Monday and shuts at 5 p.m.| Parking is free.",
        "Warner Bros.' Batman won.| It was good.",
        "She said 'Mind the cats.'| Batman won.",
        'He asked "Why?" and left.| She asked "How?"| Nobody knew.',
        "Is it fast?| pino is.",
        "Read [Part one. Basics](https://example.org/a.b).| Run `a. B` next.",
        'He said "It is 5.| It was 6."| Call foo.Bar if x!=y.| **Mind this.**| Go on.',
        "Am 15. März 2026 kam er.| Dann ging er.",
    ],
)
def test_each_sentence_is_a_claim(marked):
    report = Verifier(honest_verifier(), sources=[SOURCE]).check_sync(text := marked.replace("|", ""))
    sentences = [each.strip() for each in marked.split("|")]
    assert [each.text for each in outline(text).sentences] == sentences
    assert [claim.quote for claim in report.claims if claim.origin == "sentence"] == sentences


@pytest.mark.parametrize("directive", [".. note::", ".. tab-set::", ".. warning::\n   :class: loud"])
def test_rst_code_ends_where_the_next_directive_begins(directive):
    text = f"Like this:\n\n.. code:: python\n\n   x = 1\n\n{directive}\n\n   Mind this.\n"
    read = [(each.block.kind, each.text) for each in outline(text, "guide.rst").sentences if each.block.kind != "raw"]
    assert read == [("paragraph", "Like this:"), ("code", "x = 1"), ("paragraph", "Mind this.")]
