"""A ledger of an investigating agent's findings, graded by code."""

from agentgate.core.findings import Citation, Finding, FindingsReport, GradedFinding
from agentgate.findings.ledger import Ledger
from agentgate.findings.log import FindingRefused
from agentgate.findings.recording import Recorder, record_finding_tool
from agentgate.findings.subjects import (
    build_target,
    namespace_prefix,
    pod_suffix,
    repo_relative,
    worker_suffix,
    workspace_prefix,
)

__all__ = [
    "Citation",
    "Finding",
    "FindingRefused",
    "FindingsReport",
    "GradedFinding",
    "Ledger",
    "Recorder",
    "build_target",
    "namespace_prefix",
    "pod_suffix",
    "record_finding_tool",
    "repo_relative",
    "worker_suffix",
    "workspace_prefix",
]
