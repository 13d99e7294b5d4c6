"""Evaluators, which score a draft and never block it, and golden sets, which score a Verifier."""

from agentgate.evals.evaluators import Evaluator, Score, golden_set, properties, rubric
from agentgate.evals.scoring import GoldenRow, Scorecard, read_golden_set, score_verifier, score_verifier_sync

__all__ = [
    "Evaluator",
    "GoldenRow",
    "Score",
    "Scorecard",
    "golden_set",
    "properties",
    "read_golden_set",
    "rubric",
    "score_verifier",
    "score_verifier_sync",
]
