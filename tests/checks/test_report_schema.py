"""Run this file, as `python tests/checks/test_report_schema.py`, to write docs/report.schema.json anew."""

import json
from pathlib import Path

import jsonschema

from agentgate import Documents, Drafter, Gate, Report, Verifier, checks
from agentgate.testing import honest_verifier

PUBLISHED = Path(__file__).parents[2] / "docs" / "report.schema.json"


def schema():
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Report.model_json_schema(mode="serialization")}


def test_the_published_schema_is_current():
    assert json.loads(PUBLISHED.read_text()) == schema(), "Run: python tests/checks/test_report_schema.py"


def test_a_real_report_fits_the_published_schema():
    verifier = Verifier(honest_verifier(), sources=[Documents({"a.md": "Parcels ship from Leeds."})])
    gate = Gate(drafter=Drafter.corrector(), verifier=verifier, checks=[checks.consistent("parcels")], stakes="high")
    report = json.loads(gate.run_sync(draft="Parcels ship from York. Thanks!").report.model_dump_json())
    validator = jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_text()))
    validator.validate(report)
    assert not validator.is_valid({**report, "decision": "maybe"})


if __name__ == "__main__":
    PUBLISHED.write_text(json.dumps(schema(), indent=2) + "\n")
