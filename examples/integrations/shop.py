"""What these examples share: a source, a Verifier, and scripts that stand in for a real model."""

from pathlib import Path

from agentgate import Documents, Result, Verifier
from agentgate.testing import honest_verifier

POLICY = Path(__file__).with_name("policy.md")
QUESTION = "Where do parcels ship from?"
FALSE, TRUE = "Parcels ship from York.", "Parcels ship from Leeds."
SCRIPTS = {"learns": [FALSE, TRUE], "stubborn": [FALSE, FALSE, FALSE]}

# With a key, put a model's name here, such as "anthropic:claude-sonnet-5-6".
verifier = Verifier(honest_verifier(), sources=[Documents({"policy.md": POLICY.read_text(encoding="utf-8")})])


def show(name: str, result: Result) -> None:
    report = result.report
    print(f"{name}: {result.status} after {report.rounds} rounds")
    print(" ", result.body if result.status == "emitted" else report.next_action)
