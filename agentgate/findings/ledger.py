"""The ledger: findings go in through the record-time gate, and come out graded."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn, Self, TypeVar

from pydantic import ValidationError

from agentgate.core.errors import InputError, UsageError
from agentgate.core.findings import TIERS, Citation, Finding, FindingsReport, GradedFinding, RefusedFinding, Tier
from agentgate.core.receipts import Excerpts
from agentgate.core.records import Record
from agentgate.findings import grading, stored
from agentgate.findings.gating import FindingRefused, Gating, Predicate
from agentgate.findings.subjects import Normaliser, folded, subject_key, visible
from agentgate.findings.values import missing_value
from agentgate.sources.source import Listing, Source
from agentgate.text.secrets import has_mask, mask_data
from agentgate.tools.tool import Tool, explain, tool

R = TypeVar("R", bound=Record)

_LISTED_AT_ONCE = 100


class Ledger(Source):
    """The findings of one investigation. It only grows, and any number of threads and tasks may write to it.

    `gating` maps each field that can admit a critical finding to a predicate on its value. `normalisers` are applied
    to subjects in order. `upstreams` names sources that are not independent, as in
    `{"prometheus": ["query_metrics", "list_alerts"]}`. `origin` may name the source of a call to a tool of your own,
    which is otherwise the tool. Among a Verifier's sources, a ledger offers its findings' receipts and nothing else.
    """

    def __init__(
        self,
        gating: Mapping[str, Predicate] | None = None,
        *,
        normalisers: Iterable[Normaliser] = (),
        upstreams: Mapping[str, Iterable[str]] | None = None,
        origin: Callable[[Citation], str | None] | None = None,
        justification_floor: int = 40,
        name: str = "findings",
    ) -> None:
        if type(justification_floor) is not int or justification_floor < 0:
            raise UsageError(f"`justification_floor` is a number of characters, not {justification_floor!r}.")
        if origin is not None and not callable(origin):
            raise UsageError("`origin` is a function that takes a citation and gives the name of its source, or None.")
        self.name = name
        self._gating = Gating({} if gating is None else gating)
        self._normalisers = _checked_normalisers(normalisers)
        self._upstreams = _checked_upstreams(upstreams or {})
        self._origin = origin
        self._floor = justification_floor
        self._lock = threading.Lock()
        self._findings: list[Finding] = []
        self._refusals: list[RefusedFinding] = []
        self._receipts: dict[str, str] = {}

    @property
    def gating_fields(self) -> tuple[str, ...]:
        return self._gating.fields

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Copies, in the order of recording."""
        return tuple(finding.model_copy(deep=True) for finding in self._snapshot()[0])

    def record(
        self,
        *,
        source: str,
        subject: str,
        observation: str,
        severity: Tier,
        evidence: Mapping[str, Any] | None = None,
        justification: str | None = None,
        subject_key: str | None = None,
    ) -> Finding:
        """Add a finding on your program's own word, or raise `FindingRefused`. Agents use `record_finding`.

        `subject_key` is compared in place of the normalised subject.
        """
        finding = self._drafted(source, subject, observation, severity, evidence, justification, subject_key)
        return self._admit(finding)

    def grade(self) -> list[GradedFinding]:
        """Every finding with the tier that it keeps, in report order."""
        return self._graded(self._snapshot()[0])

    def report(self) -> FindingsReport:
        """The graded findings, with the refusals and the ratios."""
        findings, refusals = self._snapshot()
        return FindingsReport(
            gating_fields=self.gating_fields, findings=tuple(self._graded(findings)), refusals=refusals
        )

    def render(self, format: str = "table", *, width: int = 100, color: bool = False) -> str:
        """The report for a terminal (`table`), or as `markdown`, `json` or `html`."""
        from agentgate.render.findings import render_findings

        return render_findings(self.report(), format, width=width, color=color)

    def to_json(self) -> str:
        findings, refusals = self._snapshot()
        return stored.StoredLedger(
            gating_fields=self.gating_fields,
            justification_floor=self._floor,
            upstreams=self._upstreams,
            findings=findings,
            refusals=refusals,
        ).model_dump_json(indent=2)

    @classmethod
    def from_json(
        cls,
        text: str | bytes,
        gating: Mapping[str, Predicate] | None = None,
        *,
        normalisers: Iterable[Normaliser] = (),
        origin: Callable[[Citation], str | None] | None = None,
        name: str = "findings",
    ) -> Self:
        """Open what `to_json` wrote. Functions are not stored, so give the same ones again.

        Each finding goes through the record-time gate once more, and one that fails it raises `InputError`.
        """
        saved = stored.parse(text)
        kept: dict[str, Any] = {"upstreams": saved.upstreams, "justification_floor": saved.justification_floor}
        ledger = cls(gating, normalisers=normalisers, origin=origin, name=name, **kept)
        if set(ledger.gating_fields) != set(saved.gating_fields):
            raise InputError(
                f"This ledger's gating fields are {list(saved.gating_fields)}, and they cannot change. "
                f"Pass gating= with a predicate for each of them, not for {list(ledger.gating_fields)}."
            )
        for finding in saved.findings:
            try:
                ledger._admit(_well_formed(**vars(finding)), is_stored=True)
            except FindingRefused as refusal:
                raise InputError(
                    f"{finding.id} does not pass the record-time gate, so the file was edited or the predicates "
                    f"are not those that it was recorded under. {refusal}"
                ) from refusal
        ledger._refusals += map(_masked, saved.refusals)
        return ledger

    def listing(self) -> Listing:
        with self._lock:
            receipts = dict(self._receipts)
        return Listing.of(receipts)

    def read(self, path: str) -> str:
        return self._receipts[path]

    def tools(self) -> Sequence[Tool]:
        return [tool(self._list_findings, effect="read", name="list_findings")]

    def _list_findings(self, start: int = 1) -> Excerpts:
        """List the graded findings, each with the file that holds its receipt. Only those files are evidence.

        Args:
            start: The place in the list to start from, counted from 1.
        """
        graded, start = self.grade(), max(start, 1)
        lines = [
            f"{each.id}: {each.enforced} ({each.standing}, claimed {each.claimed}) on {each.subject_key:.120}; "
            + (f"receipt in {_path(each)}" if _path(each) in self._receipts else "no receipt")
            for each in graded[start - 1 : start - 1 + _LISTED_AT_ONCE]
        ]
        if len(graded) >= start + _LISTED_AT_ONCE:
            lines.append(f"[There are {len(graded)}. Go on with start={start + _LISTED_AT_ONCE}.]")
        return Excerpts("\n".join([*(lines or ["No findings."]), self._gating.rule]))

    def _snapshot(self) -> tuple[tuple[Finding, ...], tuple[RefusedFinding, ...]]:
        with self._lock:
            return tuple(self._findings), tuple(self._refusals)

    def _graded(self, findings: Sequence[Finding]) -> list[GradedFinding]:
        return grading.grade(findings, upstreams=self._upstreams, floor=self._floor)

    def _drafted(
        self,
        source: str,
        subject: str,
        observation: str,
        severity: str,
        evidence: Mapping[str, Any] | None,
        justification: str | None,
        override: str | None = None,
    ) -> Finding:
        """A well-formed finding that has met no gate yet."""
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
        )
        key = subject_key(finding.subject, self._normalisers) if override is None else folded(finding.subject_key)
        return finding.but(subject_key=key)

    def _admit(self, given: Finding, *, is_stored: bool = False) -> Finding:
        """The one way in. Secrets are masked first, as a refusal repeats the values."""
        finding = _masked(given)
        # A stored gating value that is masked can no longer be put to the predicate that it once met.
        if not (is_stored and any(has_mask(str(finding.evidence.get(name))) for name in self.gating_fields)):
            self._gate(finding)
        with self._lock:
            finding = finding.but(id=stored.finding_id(len(self._findings) + 1))
            if has_mask(finding.subject_key) and not finding.subject_key.endswith(f" {finding.id}"):
                finding = finding.but(subject_key=f"{finding.subject_key} {finding.id}")  # masks are all alike
            self._findings.append(finding)
            if finding.receipt and finding.receipt.text:
                self._receipts[_path(finding)] = finding.receipt.text
        return finding.model_copy(deep=True)

    def _gate(self, finding: Finding) -> None:
        if finding.claimed == "critical" and (objection := self._gating.objection(finding.evidence)):
            self._refuse(finding, "not_gated", objection)
        if finding.receipt and (lack := missing_value(finding.evidence, self.gating_fields, finding.receipt)):
            self._refuse(finding, "not_in_receipt", lack)

    def _refuse(
        self, finding: Finding, code: Literal["not_gated", "no_receipt", "not_in_receipt"], why: str
    ) -> NoReturn:
        refusal = RefusedFinding(subject=finding.subject, claimed=finding.claimed, code=code, message=why)
        with self._lock:
            self._refusals.append(_masked(refusal))
        raise FindingRefused(f"Not recorded. {why}")


def _path(finding: Finding) -> str:
    return f"{finding.id}.txt"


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


def _checked_normalisers(normalisers: Iterable[Normaliser]) -> tuple[Normaliser, ...]:
    listed = tuple(normalisers) if isinstance(normalisers, Iterable) else None
    if listed is None or not all(map(callable, listed)):
        raise UsageError("`normalisers` is a list of functions, as in normalisers=[pod_suffix()].")
    return listed


def _checked_upstreams(upstreams: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    problem = UsageError('`upstreams` maps a name to a list of tools or sources, as in {"loki": ["logs", "alerts"]}.')
    if not isinstance(upstreams, Mapping):
        raise problem
    if any(isinstance(members, str) or not isinstance(members, Iterable) for members in upstreams.values()):
        raise problem
    checked = {name: tuple(members) for name, members in upstreams.items()}
    if not all(isinstance(each, str) for name, members in checked.items() for each in (name, *members)):
        raise problem
    return checked
