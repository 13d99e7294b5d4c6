"""Runs as Temporal workflows, so that a fleet of workers can share them and lose none."""

from agentgate.integrations.extras import needs_extra

with needs_extra("temporal"):
    from agentgate.integrations.temporal.gate import TemporalGate

__all__ = ["TemporalGate"]
