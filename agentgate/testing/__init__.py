"""Fakes for testing a pipeline of your own, with no network."""

from agentgate.testing.agents import (
    MISBEHAVING_DRAFTERS,
    MISBEHAVING_VERIFIERS,
    honest_verifier,
    scripted_critic,
    scripted_drafter,
)
from agentgate.testing.assertions import assert_blocked
from agentgate.testing.models import FunctionModel, ScriptedModel, call, claims_in, forbid_model_calls, results_in
from agentgate.testing.recording import Recording

__all__ = [
    "MISBEHAVING_DRAFTERS",
    "MISBEHAVING_VERIFIERS",
    "FunctionModel",
    "Recording",
    "ScriptedModel",
    "assert_blocked",
    "call",
    "claims_in",
    "forbid_model_calls",
    "honest_verifier",
    "results_in",
    "scripted_critic",
    "scripted_drafter",
]
