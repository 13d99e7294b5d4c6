"""Whole-document checks, in six layers, for `Gate(checks=[...])`."""

from agentgate.checks.contract import Check, check
from agentgate.checks.critic import critique
from agentgate.checks.crossing import consistent, covers
from agentgate.checks.currency import not_stale, not_superseded
from agentgate.checks.dating import valid_dates, weekdays
from agentgate.checks.fields import ids, required_fields
from agentgate.checks.redaction import confidential, personal_data, secrets
from agentgate.checks.release import sign_off
from agentgate.checks.settings import from_settings
from agentgate.checks.sourcing import citation_support, citations, key_claims_cited
from agentgate.checks.structure import accessible, closed_markup, fits, no_placeholders, parses, required_sections
from agentgate.checks.subject import Subject
from agentgate.checks.sums import arithmetic
from agentgate.checks.totals import table_totals
from agentgate.core.records import CheckResult, Problem
from agentgate.sources.catalogue import CitationError, CitationFetchFailed, CitationNotFound, CitationTimeout

__all__ = [
    "Check",
    "CheckResult",
    "CitationError",
    "CitationFetchFailed",
    "CitationNotFound",
    "CitationTimeout",
    "Problem",
    "Subject",
    "accessible",
    "arithmetic",
    "check",
    "citation_support",
    "citations",
    "closed_markup",
    "confidential",
    "consistent",
    "covers",
    "critique",
    "fits",
    "from_settings",
    "ids",
    "key_claims_cited",
    "no_placeholders",
    "not_stale",
    "not_superseded",
    "parses",
    "personal_data",
    "required_fields",
    "required_sections",
    "secrets",
    "sign_off",
    "table_totals",
    "valid_dates",
    "weekdays",
]
