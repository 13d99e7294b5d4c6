"""Fakes for testing a pipeline of your own, with no network."""

from agentgate.testing.drafters import MISBEHAVING_DRAFTERS, scripted_drafter
from agentgate.testing.models import FunctionModel, ScriptedModel, call, claims_in, results_in
from agentgate.testing.offline import forbid_model_calls
from agentgate.testing.recording import Recording
from agentgate.testing.verifiers import MISBEHAVING_VERIFIERS, honest_verifier

__all__ = [
    "MISBEHAVING_DRAFTERS",
    "MISBEHAVING_VERIFIERS",
    "FunctionModel",
    "Recording",
    "ScriptedModel",
    "call",
    "claims_in",
    "forbid_model_calls",
    "honest_verifier",
    "results_in",
    "scripted_drafter",
]
