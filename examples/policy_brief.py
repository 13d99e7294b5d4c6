"""A policy brief through the checks. It needs no key: the Drafter is scripted, and the Verifier is a stand-in.

Run it with `python examples/policy_brief.py`.
"""

import datetime

from agentgate import Document, Documents, Drafter, Gate, Result, Verifier, checks
from agentgate.testing import honest_verifier

POLICIES = Documents(
    {
        "remote-work-2023.md": Document(
            "Staff may work remotely for 2 days a week.", id="POL-2023", date="2023-02-01", superseded_by="POL-2025"
        ),
        "remote-work-2025.md": Document(
            "Staff may work remotely for 3 days a week.\nManagers must approve each arrangement in writing.",
            id="POL-2025",
            date="2025-03-01",
        ),
        "survey.md": Document("In the staff survey, 68% preferred hybrid work.", id="SUR-2021", date="2021-06-15"),
    }
)

CHECKS = [
    checks.required_sections(["Summary", "Evidence", "Recommendation"]),
    checks.no_placeholders(),
    checks.confidential([r"(?i)project\s+bluebird"], owner="security-officer"),
    checks.key_claims_cited(severity="stop_ship", owner="policy-lead"),
    checks.citations(severity="stop_ship", owner="policy-lead"),
    checks.not_superseded(owner="policy-lead"),
    checks.not_stale(730, today=datetime.date(2025, 9, 1)),  # fixed, so that the output stays the same
]

BRIEF = """\
# Remote work

## Summary

Staff may work remotely for 3 days a week [POL-2025].

## Evidence

In the staff survey, 68% preferred hybrid work [SUR-2021].

## Recommendation

Managers must approve each arrangement in writing [POL-2025].
"""

SCENARIOS = {
    "a missing section, then a stale source": BRIEF.partition("## Recommendation")[0],
    "an uncited key claim": BRIEF.replace(" a week [POL-2025]", " a week"),
    "an unresolved citation": BRIEF.replace("[SUR-2021]", "[SUR-2024]"),
    "confidential content": BRIEF + "\nThis prepares for Project Bluebird.\n",
    "a superseded policy": BRIEF.replace("3 days a week [POL-2025]", "2 days a week [POL-2023]"),
}


def run(first_draft: str) -> Result:
    gate = Gate(
        # Given a second round, this Drafter would always get it right. A stop-ship check gives it none.
        drafter=Drafter.from_function(lambda brief: first_draft if brief.round == 1 else BRIEF),
        verifier=Verifier(honest_verifier(), sources=[POLICIES]),
        checks=CHECKS,
    )
    return gate.run_sync("Write a brief on remote work.")


def main() -> None:
    for title, first_draft in SCENARIOS.items():
        report = run(first_draft).report
        print(f"{title}: {report.status}, decision {report.decision}, after round {report.rounds}")
        for revision in report.history:
            for check in revision.failed_checks:
                print(f"  round {revision.round}, {check.name} ({check.severity}): {check.details[0].message}")
        for check in report.checks:
            if check.status == "failed":
                print(f"  round {report.rounds}, {check.name} ({check.severity}): {check.details[0].message}")
        print(f"  {report.next_action}\n")


if __name__ == "__main__":
    main()
