"""Per-claim rules R1-R7. They cost no tokens and run before any model."""

from agentgate.rules.rule import Case, Rule, Ruling

__all__ = ["Case", "Rule", "Ruling"]
