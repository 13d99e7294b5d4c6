"""Whole-document checks, in six layers, for `Gate(checks=[...])`."""

from agentgate.checks.base import Check, Subject, check
from agentgate.checks.citation_checks import citation_support, citations, key_claims_cited, not_stale, not_superseded
from agentgate.checks.critic import critique
from agentgate.checks.dates import valid_dates, weekdays
from agentgate.checks.numbers import arithmetic, consistent, table_totals
from agentgate.checks.policy import from_settings, sign_off
from agentgate.checks.redaction import confidential, personal_data, secrets
from agentgate.checks.structure import (
    accessible,
    closed_markup,
    covers,
    fits,
    ids,
    no_placeholders,
    parses,
    required_fields,
    required_sections,
)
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
