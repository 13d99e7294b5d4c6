"""Runs every rule but the one for code."""

from unittest import mock

from agentgate.rules import Case, engine
from agentgate.rules.builtin import RULES
from agentgate.rules.code import code_claims
from agentgate.sources.documents import Documents
from agentgate.sources.library import Library
from agentgate.text.blocks import outline
from agentgate.tools.threads import run_blocking


def claims(draft, files=None, *, sources=(), deliverable=None):
    library = Library([*([Documents(files)] if files else []), *sources], drafts=[draft])
    with mock.patch.object(engine, "RULES", {rule: each for rule, each in RULES.items() if rule is not code_claims}):
        return run_blocking(engine.apply_rules((), Case(outline(draft), library, deliverable)))


def summary(draft, files=None, **options):
    """The claims as one line. Each `actual` is put in place, and must then agree with the source."""
    parts = []
    for claim in claims(draft, files, **options):
        verdict = "OPEN" if claim.verdict == "UNCHECKED" else claim.verdict
        parts.append(f"{verdict} {claim.quote}" + (f" -> {claim.actual}" if claim.actual else ""))
        if claim.actual:
            corrected = draft[: claim.start] + claim.actual + draft[claim.end :]
            again = [(each.start, each.quote, each.failed) for each in claims(corrected, files, **options)]
            assert (claim.start, claim.actual, False) in again
    return "; ".join(parts)
