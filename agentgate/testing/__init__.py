"""Fakes for testing a pipeline of your own, with no network."""

from agentgate.testing.models import FunctionModel, ScriptedModel, call, claims_in, results_in

__all__ = ["FunctionModel", "ScriptedModel", "call", "claims_in", "results_in"]
