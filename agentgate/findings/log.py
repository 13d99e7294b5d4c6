"""The append-only log behind a ledger, and the record-time gate that each finding passes to enter it.

A finding must be valid JSON, and its secrets are masked. To claim `critical` it needs a gating field whose value meets
that field's predicate. If it has a receipt, each gating value must stand in it. A refusal is logged too.
"""

import copy
import inspect
import json
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeVar

from pydantic import ValidationError

from agentgate.core.errors import InputError, ToolError, UsageError
from agentgate.core.findings import TIERS, Citation, Finding, RefusalCode, RefusedFinding
from agentgate.core.records import Record
from agentgate.findings.subjects import Normaliser, folded, subject_key, visible
from agentgate.findings.values import missing_value
from agentgate.text.secrets import has_mask, mask_data
from agentgate.text.words import one_line
from agentgate.tools.tool import explain

R = TypeVar("R", bound=Record)
Predicate = Callable[[Any], object]
Origin = Callable[[Citation], str | None]


class FindingRefused(ToolError):
    """The finding was not recorded. The message says what would do, and an agent gets it as its tool result."""


class FindingLog:
    """Thread-safe. Its gating fields are fixed when it is made."""

    def __init__(
        self, predicates: Mapping[str, Predicate], normalisers: Iterable[Normaliser], origin: Origin | None
    ) -> None:
        if origin is not None and not callable(origin):
            raise UsageError("`origin` is a function that takes a citation and gives the name of its source, or None.")
        if not isinstance(predicates, Mapping):
            raise UsageError(
                '`gating` maps fields to predicates, as in gating={"error_rate": lambda rate: rate > 0.01}.'
            )
        self._predicates = dict(predicates)
        for name, predicate in self._predicates.items():
            if not (isinstance(name, str) and callable(predicate)) or inspect.iscoroutinefunction(predicate):
                raise UsageError(
                    f"The gating field {name!r} needs a string for a name, and a plain function of its value."
                )
        self._normalisers = tuple(normalisers) if isinstance(normalisers, Iterable) else ()
        if not isinstance(normalisers, Iterable) or not all(map(callable, self._normalisers)):
            raise UsageError("`normalisers` is a list of functions, as in normalisers=[pod_suffix()].")
        self.gating_fields = tuple(self._predicates)
        self.origin = origin
        self.receipts: dict[str, Citation] = {}
        """Each receipt that has text, by the name of the file that a Verifier reads it from."""
        self._lock = threading.Lock()
        self._findings: list[Finding] = []
        self._refusals: list[RefusedFinding] = []

    @property
    def rule(self) -> str:
        if not self.gating_fields:
            return "This ledger declares no gating field, so no finding can be critical."
        fields = ", ".join(self.gating_fields)
        return f"A critical finding needs one of these in `evidence`, with a value that meets its threshold: {fields}."

    def snapshot(self) -> tuple[tuple[Finding, ...], tuple[RefusedFinding, ...]]:
        with self._lock:
            return tuple(self._findings), tuple(self._refusals)

    def prepare(
        self,
        source: str,
        subject: str,
        observation: str,
        severity: str,
        evidence: Mapping[str, Any] | None,
        justification: str | None,
        override: str | None = None,
        *,
        rules_out: bool = False,
    ) -> Finding:
        """A validated finding, for `append`. `override` replaces the normalised subject."""
        claimed = severity.strip().lower() if isinstance(severity, str) else severity
        if claimed not in TIERS:
            raise FindingRefused(f"Not recorded. `severity` is one of {', '.join(TIERS)}, not {severity!r:.80}.")
        finding = _well_formed(
            id="",
            source=source,
            subject=subject,
            subject_key=subject if override is None else override,
            observation=observation,
            claimed=claimed,
            evidence={} if evidence is None else evidence,
            justification=justification,
            rules_out=rules_out,
        )
        key = subject_key(finding.subject, self._normalisers) if override is None else folded(finding.subject_key)
        return finding.but(subject_key=key)

    def append(self, given: Finding, *, is_stored: bool = False) -> Finding:
        """Gate a finding, and give it its id. Secrets are masked first, as a refusal repeats the values."""
        finding = _masked(given)
        # A stored gating value that is masked can no longer be put to the predicate that it once met.
        if not (is_stored and any(has_mask(str(finding.evidence.get(name))) for name in self.gating_fields)):
            if finding.claimed == "critical" and (why := self._why_not_critical(finding.evidence)):
                self.refuse(finding, "not_gated", why)
            if finding.receipt and (why := missing_value(finding.evidence, self.gating_fields, finding.receipt)):
                self.refuse(finding, "not_in_receipt", why)
        with self._lock:
            finding = finding.but(id=finding_id(len(self._findings) + 1))
            if has_mask(finding.subject_key) and not finding.subject_key.endswith(f" {finding.id}"):
                finding = finding.but(subject_key=f"{finding.subject_key} {finding.id}")  # masks are all alike
            self._findings.append(finding)
            if finding.receipt and finding.receipt.text:
                self.receipts[f"{finding.id}.txt"] = finding.receipt
        return finding.model_copy(deep=True)

    def refuse(self, finding: Finding, code: RefusalCode, why: str) -> NoReturn:
        refusal = RefusedFinding(subject=finding.subject, claimed=finding.claimed, code=code, message=why)
        with self._lock:
            self._refusals.append(_masked(refusal))
        raise FindingRefused(f"Not recorded. {why}")

    def restore(self, findings: Iterable[Finding], refusals: Iterable[RefusedFinding]) -> None:
        """Load a saved ledger, putting each finding through the gate again."""
        for finding in findings:
            try:
                self.append(_well_formed(**vars(finding)), is_stored=True)
            except FindingRefused as refusal:
                raise InputError(
                    f"{finding.id} does not pass the record-time gate, so the file was edited or the predicates "
                    f"are not those that it was recorded under. {refusal}"
                ) from refusal
        self._refusals += map(_masked, refusals)

    def _why_not_critical(self, evidence: Mapping[str, Any]) -> str | None:
        misses = []
        for name in (name for name in self.gating_fields if name in evidence):
            try:
                answer = self._predicates[name](copy.deepcopy(evidence[name]))
                if answer and not inspect.isawaitable(answer):
                    return None
                miss = "does not meet it"
            except Exception as error:
                miss = f"could not be tested ({type(error).__name__}); check its type"
            misses.append(f"{name}={one_line(repr(evidence[name]), 80)} {miss}.")
        advice = "Give such a value, or claim a lower severity." if self.gating_fields else "Claim a lower severity."
        return " ".join([self.rule, *misses, advice])


def finding_id(number: int) -> str:
    return f"F{number}"


def _masked(record: R) -> R:
    fields = record.model_dump()
    return record if (hidden := mask_data(fields)) is fields else record.model_validate(hidden)


def _well_formed(*, evidence: object, **fields: object) -> Finding:
    """Only what comes back from JSON unchanged is let in, so a ledger can always be saved."""
    try:
        plain = json.loads(json.dumps(dict(evidence) if isinstance(evidence, Mapping) else evidence, allow_nan=False))
        finding = Finding.model_validate({**fields, "evidence": plain})
        finding.model_dump_json()
    except ValidationError as error:
        raise FindingRefused(f"Not recorded. {explain(error)}.") from error
    except (TypeError, ValueError, RecursionError) as error:
        raise FindingRefused(
            f"Not recorded. A finding holds only valid text and finite JSON values: {error}."
        ) from error
    for name in ("source", "subject", "subject_key", "observation"):
        if not visible(getattr(finding, name)):
            raise FindingRefused(f"Not recorded. `{name}` is empty.")
    return finding
