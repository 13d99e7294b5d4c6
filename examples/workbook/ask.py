"""Answers a question from a workbook. It needs the extra `tables`.

python examples/workbook/ask.py                              # scripted models, with no key
python examples/workbook/ask.py anthropic:claude-sonnet-5-6 "Which region missed its target?"
"""

import sys
from pathlib import Path

from agentgate import Drafter, Gate, Tables, Verifier
from agentgate.testing import FunctionModel, call, claims_in, results_in

QUESTION = "What were the sales in the North?"
QUERY = "SELECT sum(amount) AS total FROM shop_sales WHERE region = 'North'"


def build_gate(drafter, verifier, **options):
    workbook = Tables(Path(__file__).with_name("shop.xlsx"))
    return Gate(
        drafter=Drafter(drafter, sources=[workbook]), verifier=Verifier(verifier, sources=[workbook]), **options
    )


def scripted_drafter(request):
    """Stands in for a model: it runs one query, and states the result."""
    if not (results := results_in(request)):
        return call("sql", query=QUERY)
    return f"Sales in the North came to {results[0].removeprefix('total: ')}."


def scripted_verifier(request):
    """It passes every claim on that query's result. The gate still checks the figures against it."""
    if not (results := results_in(request)):
        return call("sql", query=QUERY)
    verdicts = [{"claim_id": claim.id, "verdict": "PASS", "quotes": results[:1]} for claim in claims_in(request)]
    return call("submit_verdicts", verdicts=verdicts)


def main(model=None, question=QUESTION):
    gate = build_gate(model or FunctionModel(scripted_drafter), model or FunctionModel(scripted_verifier))
    answer = gate.answer_sync(question, fallback="The workbook does not settle that.")
    print(answer.text)
    for claim in answer.result.report.claims if answer.verified else ():
        for evidence in claim.evidence:
            print(f"  {evidence.locator}\n  {evidence.quote}")


if __name__ == "__main__":
    main(*sys.argv[1:])
