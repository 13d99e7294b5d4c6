"""Fakes for testing a pipeline of your own, with no network."""

from agentgate.testing.drafters import MISBEHAVING_DRAFTERS, scripted_drafter
from agentgate.testing.models import FunctionModel, ScriptedModel, call, claims_in, results_in
from agentgate.testing.verifiers import MISBEHAVING_VERIFIERS, honest_verifier

__all__ = [
    "MISBEHAVING_DRAFTERS",
    "MISBEHAVING_VERIFIERS",
    "FunctionModel",
    "ScriptedModel",
    "call",
    "claims_in",
    "honest_verifier",
    "results_in",
    "scripted_drafter",
]
