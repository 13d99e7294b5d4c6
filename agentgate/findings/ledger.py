"""The public `Ledger`: it records, grades and saves findings, and serves their receipts as a source."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, StrictStr, TypeAdapter, ValidationError

from agentgate.core.errors import InputError, UsageError
from agentgate.core.findings import Citation, Finding, FindingsReport, GradedFinding, RefusedFinding, Tier
from agentgate.core.receipts import Excerpts, scalars
from agentgate.core.records import Record
from agentgate.findings import grading
from agentgate.findings.log import FindingLog, Predicate, finding_id
from agentgate.findings.subjects import Normaliser
from agentgate.sources.source import Listing, Source
from agentgate.text.words import one_line
from agentgate.tools.tool import Tool, explain, tool

WORDS_OF_A_STATEMENT = 4
_CALL_CHARS = 1000
_LISTED_AT_ONCE = 100
_FORMAT_VERSION = 1
_UPSTREAMS = TypeAdapter(dict[StrictStr, tuple[StrictStr, ...]])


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
        self.name = name
        self.log = FindingLog({} if gating is None else gating, normalisers, origin)
        """Internal: what `record_finding` writes to."""
        self._upstreams = _checked_upstreams(upstreams or {})
        self._floor = justification_floor

    @property
    def gating_fields(self) -> tuple[str, ...]:
        return self.log.gating_fields

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Copies, in the order of recording."""
        return tuple(finding.model_copy(deep=True) for finding in self.log.snapshot()[0])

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
        rules_out: bool = False,
    ) -> Finding:
        """Add a finding on your program's own word, or raise `FindingRefused`. Agents use `record_finding`.

        `subject_key` is compared in place of the normalised subject. `rules_out` marks a finding such as "the logs
        are clean", which is shown beside its subject and corroborates nothing.
        """
        finding = self.log.prepare(
            source, subject, observation, severity, evidence, justification, subject_key, rules_out=rules_out
        )
        return self.log.append(finding)

    def grade(self) -> list[GradedFinding]:
        """Every finding with the tier that it keeps, in report order."""
        return grading.grade(self.log.snapshot()[0], upstreams=self._upstreams, floor=self._floor)

    def report(self) -> FindingsReport:
        """The graded findings, with the refusals and the ratios."""
        findings, refusals = self.log.snapshot()
        graded = grading.grade(findings, upstreams=self._upstreams, floor=self._floor)
        return FindingsReport(gating_fields=self.gating_fields, findings=tuple(graded), refusals=refusals)

    def render(self, format: str = "table", *, width: int = 100, color: bool = False) -> str:
        """The report for a terminal (`table`), or as `markdown`, `json` or `html`."""
        from agentgate.render.findings import render_findings

        return render_findings(self.report(), format, width=width, color=color)

    def to_json(self) -> str:
        findings, refusals = self.log.snapshot()
        return _StoredLedger(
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
        saved = _parse(text)
        kept: dict[str, Any] = {"upstreams": saved.upstreams, "justification_floor": saved.justification_floor}
        ledger = cls(gating, normalisers=normalisers, origin=origin, name=name, **kept)
        if set(ledger.gating_fields) != set(saved.gating_fields):
            raise InputError(
                f"This ledger's gating fields are {list(saved.gating_fields)}, and they cannot change. "
                f"Pass gating= with a predicate for each of them, not for {list(ledger.gating_fields)}."
            )
        ledger.log.restore(saved.findings, saved.refusals)
        return ledger

    def listing(self) -> Listing:
        paths = self.log.receipts.copy()  # the copy is atomic, while other threads write
        return Listing.of({path: self.read(path) for path in paths})

    def read(self, path: str) -> str:
        """The result and, on the last line, the call: "error_rate: 0.07" does not say of which service."""
        receipt = self.log.receipts[path]
        given = (f"{name}={'…' if _is_prose(value) else repr(value)}" for name, value in receipt.arguments.items())
        call = one_line(f"Call: {receipt.tool}({', '.join(given)})", _CALL_CHARS)
        return f"{receipt.text}\n\n{call} {receipt.description}".rstrip()

    def why_not_enough(self, path: str, lines: Collection[int]) -> str | None:
        result = self.log.receipts[path].text.split("\n")
        if any(line.strip() for number in lines for line in result[number - 1 : number]):
            return None
        return "the call only says what its result is about, so cite the result too"

    def tools(self) -> Sequence[Tool]:
        return [tool(self._list_findings, effect="read", name="list_findings")]

    def _list_findings(self, start: int = 1) -> Excerpts:
        """List the graded findings, each with the file that holds its receipt. Only those files are evidence.

        Args:
            start: The place in the list to start from, counted from 1.
        """
        graded, start = self.grade(), max(start, 1)
        lines = [
            f"{each.id}: {each.enforced} ({each.standing}, claimed {each.claimed}) "
            f"{'rules out' if each.rules_out else 'on'} {each.subject_key:.120}; "
            + (f"{each.receipt.locator} in {each.id}.txt" if each.receipt and each.receipt.text else "no receipt")
            for each in graded[start - 1 : start - 1 + _LISTED_AT_ONCE]
        ]
        if len(graded) >= start + _LISTED_AT_ONCE:
            lines.append(f"[There are {len(graded)}. Go on with start={start + _LISTED_AT_ONCE}.]")
        return Excerpts("\n".join([*(lines or ["No findings."]), self.log.rule]))


def _is_prose(argument: object) -> bool:
    """A sentence that the agent sent must not come back as evidence. A query's conditions name its subject."""
    return any(len(text.split()) >= WORDS_OF_A_STATEMENT and "=" not in text for text in scalars(argument))


def _checked_upstreams(upstreams: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    try:
        return _UPSTREAMS.validate_python(upstreams)
    except ValidationError:
        advice = '`upstreams` maps a name to a list of tools or sources, as in {"loki": ["logs", "alerts"]}.'
        raise UsageError(advice) from None


class _StoredLedger(Record):
    """A ledger as JSON. Every later release must open what this one writes: add fields, and never change one."""

    format: Literal["agentgate-ledger"] = "agentgate-ledger"
    format_version: int = _FORMAT_VERSION
    gating_fields: tuple[str, ...]
    justification_floor: NonNegativeInt
    upstreams: dict[str, tuple[str, ...]]
    findings: tuple[Finding, ...]
    refusals: tuple[RefusedFinding, ...]


def _parse(text: str | bytes) -> _StoredLedger:
    if not isinstance(text, str | bytes):
        raise InputError(f"from_json takes the JSON itself, not a {type(text).__name__}. Read the file first.")
    try:
        data = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise _damaged(f"it is not valid JSON ({error})") from error
    if not isinstance(data, dict) or data.get("format") != "agentgate-ledger":
        raise InputError("This JSON is not a ledger. Give what Ledger.to_json wrote; a graded report cannot be loaded.")
    version = data.get("format_version")
    if type(version) is not int or version < 1:
        raise _damaged("it has no format version")
    if version > _FORMAT_VERSION:
        raise InputError(
            f"This ledger has format version {version}, and this release reads up to {_FORMAT_VERSION}. "
            "Upgrade agentgate-verify."
        )
    try:
        stored = _StoredLedger.model_validate(data)
    except ValidationError as error:
        raise _damaged(explain(error)) from error
    for number, finding in enumerate(stored.findings, 1):
        if finding.id != finding_id(number):
            raise _damaged(f"{finding_id(number)} is missing or out of place")
    return stored


def _damaged(why: str) -> InputError:
    return InputError(f"This ledger is damaged: {why}. Restore it from a copy.")
