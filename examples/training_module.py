"""A training module at high stakes. It needs no key: the Drafter is scripted, and the Verifier is a stand-in.

Run it with `python examples/training_module.py`.
"""

import re
from collections.abc import Iterator

from agentgate import Decision, Document, Documents, Drafter, Gate, Result, Verifier, checks
from agentgate.testing import honest_verifier

SOURCES = Documents(
    {
        "security-policy.md": Document(
            "Policy version: 4.2\n\nStaff must report a suspicious message within 24 hours.", id="SEC-4"
        ),
        "curriculum.md": """\
LO1: Recognise a phishing message.
LO2: Report a suspicious message.
LO1: Sort the sample inbox.
LO2: File a practice report.
LO1: Mark the phishing messages in the quiz.
LO2: Complete the reporting form unaided.
An inbox with a forged sender highlighted (inbox.png)
""",
    }
)


@checks.check(layer=4, severity="stop_ship", owner="compliance-officer")
def policy_version(draft: checks.Subject) -> Iterator[checks.Problem]:
    """A check of your own is a function of the draft. This one reads a source, so it is in layer 4."""
    form = re.compile(r"Policy version: (\S+)")
    in_force = form.findall(draft.documents["security-policy.md"].text)[0]
    stated = form.search(draft.text)
    if stated is None or stated[1] != in_force:
        yield draft.problem(f"The module must teach version {in_force} of the policy.", stated and stated[0])


CHECKS = [
    checks.required_sections(["Objectives", "Lesson", "Practice", "Assessment"]),
    checks.accessible(severity="stop_ship", owner="accessibility-lead"),
    checks.covers("Objectives", by=["Practice", "Assessment"], severity="stop_ship", owner="course-designer"),
    policy_version,
    checks.sign_off(owner="training-manager"),
]

MODULE = """\
# Phishing

Policy version: 4.2

## Objectives

- LO1: Recognise a phishing message.
- LO2: Report a suspicious message.

## Lesson

Staff must report a suspicious message within 24 hours [SEC-4].

![An inbox with a forged sender highlighted](inbox.png)

## Practice

- LO1: Sort the sample inbox.
- LO2: File a practice report.

## Assessment

- LO1: Mark the phishing messages in the quiz.
- LO2: Complete the reporting form unaided.
"""

SCENARIOS = {
    "an objective without practice": MODULE.replace("- LO2: File a practice report.\n", ""),
    "an objective without assessment": MODULE.replace("- LO2: Complete the reporting form unaided.\n", ""),
    "a wrong policy version": MODULE.replace("version: 4.2", "version: 3.9"),
    "an image without alt text": MODULE.replace("An inbox with a forged sender highlighted", ""),
    "a skipped heading level": MODULE.replace("## Lesson\n", "## Lesson\n\n#### Reporting\n"),
    "a missing approval": MODULE,
}

gate = Gate(
    drafter=Drafter.from_function(lambda brief: MODULE),
    verifier=Verifier(honest_verifier(), sources=[SOURCES]),
    stakes="high",
    checks=CHECKS,
)


def show(title: str, result: Result) -> None:
    report = result.report
    print(f"{title}: {report.status}, decision {report.decision}, after round {report.rounds}")
    for check in report.checks:
        if check.blocks:
            print(f"  {check.name}: {check.details[0].message}")
    print(f"  {report.next_action}\n")


def main() -> None:
    results = {title: gate.run_sync(draft=draft) for title, draft in SCENARIOS.items()}
    for title, result in results.items():
        show(title, result)
    approved = gate.resume_sync(results["a missing approval"], [Decision.sign_off(by="training-manager")])
    show("with the approval", approved)
    print(approved.footer)


if __name__ == "__main__":
    main()
