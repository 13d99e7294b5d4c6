"""A figure about something else is neither confirmed nor corrected."""

import pytest

from agentgate import Documents, Verifier

POLICY = """Refunds are accepted within 30 days.

The uptime SLA is 99.9%.

Hotel stays are capped at $200 per night.

Full-time staff get 25 days of annual leave.
"""


@pytest.mark.parametrize(
    ("draft", "verdict"),
    [
        ("Refunds are accepted within 5 days.", "SUSPECTED"),
        ("Hotel stays are capped at $200 per night.", "PASS"),
        ("Refunds are paid within 5 days.", "UNVERIFIABLE"),
        ("The staging uptime SLA is 95%.", "UNVERIFIABLE"),
        ("Hotel stays are capped at $200 per week.", "UNVERIFIABLE"),
        ("Contractors get 25 days of annual leave.", "UNVERIFIABLE"),
    ],
)
def test_only_the_same_subject_settles_a_figure(draft, verdict):
    report = Verifier(sources=[Documents({"policy.md": POLICY})]).check_sync(draft)
    assert [claim.verdict for claim in report.claims] == [verdict]


def test_a_german_date_does_not_end_its_sentence():
    source = Documents({"frist.md": "Die Frist für die Migration ist der 15. März 2026."})
    (claim,) = Verifier(sources=[source]).check_sync("Die Frist für die Migration ist der 16. März 2026.").claims
    assert (claim.verdict, claim.actual) == ("SUSPECTED", "15. März 2026")
