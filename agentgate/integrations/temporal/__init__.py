"""Runs as Temporal workflows, so that a fleet of workers can share them and lose none."""

from importlib.util import find_spec

from agentgate import UsageError

if find_spec("temporalio") is None:
    raise UsageError("Temporal needs the extra agentgate-verify[temporal]. Install it.")

from agentgate.integrations.temporal.gate import TemporalGate

__all__ = ["TemporalGate"]
