"""The facts and the gate that the integration tests share."""

from pathlib import Path

from agentgate import Documents, Gate, Verifier
from agentgate.testing import FunctionModel, honest_verifier

ROOT = Path(__file__).parents[2]
POLICY = "Parcels ship from Leeds.\nBackups run weekly.\nRefunds are accepted within 30 days.\n"
TRUE = "Parcels ship from Leeds."
FALSE = "Parcels ship from Zanzibar."  # no rule settles this one: it takes the Verifier's model
MARKER = "Zanzibar"
QUESTION = "Where do parcels ship from?"


def make_gate(verifier=None, **options):
    sources = [Documents({"policy.md": POLICY})]
    return Gate(verifier=Verifier(verifier or honest_verifier(), sources=sources), **options)


def down_once():
    """An honest Verifier's model whose first call meets an outage."""
    honest, calls = honest_verifier(), []

    async def respond(request):
        calls.append(request)
        if len(calls) == 1:
            raise ConnectionError("down")
        return await honest.respond(request)

    return FunctionModel(respond)
