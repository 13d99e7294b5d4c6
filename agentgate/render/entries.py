"""A report as a flat list of entries, with the wording and the order that all formats share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agentgate.core.decisions import Decision
from agentgate.core.records import CheckResult, Claim, Evidence, Grade, Kept, Problem, Step, Usage
from agentgate.core.report import Report
from agentgate.render.text import some

Group = Literal["blocks", "kept", "warning", "unverifiable", "unchecked", "set_aside", "passed"]

COLUMNS = ("Verdict", "Where", "Claim", "The source says")
HEADINGS: dict[Group, str] = {
    "blocks": "Blocking",
    "warning": "Warnings",
    "kept": "Failed, and kept",
    "unverifiable": "Could not be verified",
    "unchecked": "Not checked",
    "set_aside": "Let through on the verifier's word",
    "passed": "Passed",
}

_STATUS_LABELS = {
    "emitted": "Emitted",
    "passed": "Passed",
    "blocked": "Blocked",
    "needs_human": "Needs a person",
    "rejected": "Rejected",
    "error": "Error: could not finish",
    "running": "Not finished",
}


@dataclass(frozen=True, slots=True)
class Entry:
    """A claim, or one thing that a check found. Its texts are raw: each format makes them safe in its own way."""

    group: Group
    verdict: str
    rule: str
    """A claim's category, or a check's name."""
    id: str
    """What a person names in a decision."""
    is_claim: bool
    quote: str
    line: int | None
    column: int | None
    location: str | None = None
    actual: str | None = None
    grade: Grade | None = None
    remarks: tuple[tuple[str, str], ...] = ()
    evidence: tuple[Evidence, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.verdict} {self.rule}" if self.rule != "other" else self.verdict


def of_report(report: Report) -> list[Entry]:
    """By group, and within one in the draft's order."""
    found = [*map(claim_entry, report.claims), *(each for check in report.checks for each in check_entries(check))]
    order = list(HEADINGS)
    return sorted(
        found,
        key=lambda each: (
            order.index(each.group),
            each.group == "warning" and not each.is_claim,
            each.line or 0,
            each.column or 0,
        ),
    )


def claim_entry(claim: Claim) -> Entry:
    remarks = {"why": claim.why, "tried": claim.tried, "next": claim.next_step}
    if claim.is_downgrade:
        remarks["note"] = "It is new or changed since a FAIL, so it must pass."
    if claim.verdict == "UNSUPPORTED":
        remarks["note"] = "The verifier let it through, but that did not stand."
    if claim.steps:
        remarks["steps"] = "; ".join(map(_step, claim.steps))
    if claim.dismissed:
        remarks["note"] = f"Suspicion: {claim.suspicion} Dismissed: {claim.dismissed}"
    if claim.kept and claim.failed:
        remarks["kept"] = kept_note(claim.kept)
    return Entry(
        group=_group(claim),
        verdict=claim.verdict,
        rule=claim.category,
        id=claim.id,
        is_claim=True,
        quote=claim.quote,
        line=claim.line or None,
        column=claim.column or None,
        location=claim.path or claim.location,
        actual=claim.actual,
        grade=claim.grade,
        remarks=tuple((label, text) for label, text in remarks.items() if text),
        evidence=tuple(
            each.but(locator=f"{each.locator.rpartition(':')[0]}, {each.location}") if each.location else each
            for each in claim.evidence
        ),
    )


def _step(step: Step) -> str:
    if step.equals:
        return f'"{step.draft}" = {step.equals}'
    if step.means:
        return f'"{step.draft}" means "{step.means}"'
    return f'"{step.absent}" is nowhere in the sources' if step.absent else f'"{step.draft}" is the writer\'s own'


def _group(claim: Claim) -> Group:
    if claim.failed:
        return "blocks" if claim.blocks else "kept"
    if claim.only_warns:
        return "warning"
    if claim.verdict == "UNVERIFIABLE":
        return "unverifiable"
    if claim.dismissed or (claim.verdict == "NO_FACT" and claim.why):
        return "set_aside"
    return "unchecked" if claim.verdict == "UNCHECKED" else "passed"


def check_entries(check: CheckResult) -> Iterator[Entry]:
    if check.status not in ("failed", "error"):
        return
    group: Group = "blocks" if check.blocks else "kept" if check.kept else "warning"
    verdict = "STOP" if check.stops else "WARNING" if group == "warning" else "FAIL"
    fallback = "The check failed."
    if check.status == "error":
        group, verdict, fallback = "blocks", "ERROR", "The check could not run."
    for problem in check.details or [Problem(message=fallback)]:
        remarks = {
            "why": problem.message,
            "tell": check.owner if check.stops else None,
            "kept": kept_note(check.kept) if check.kept else None,
        }
        yield Entry(
            group=group,
            verdict=verdict,
            rule=check.name,
            id=check.name,
            is_claim=False,
            quote=problem.quote or "",
            line=problem.line,
            column=problem.column,
            remarks=tuple((label, text) for label, text in remarks.items() if text),
        )


def labelled(label: str, text: str) -> str:
    """A remark as a line of its own. Most explain themselves."""
    return f"{label.capitalize()}: {text}" if label in ("tried", "next", "tell", "steps") else text


def kept_note(kept: Kept) -> str:
    return f"{'Waived' if kept.waiver else 'Kept'} by {kept.by}: {kept.reason}"


def name_of(report: Report) -> str:
    return report.document or "draft"


def status_label(report: Report) -> str:
    return _STATUS_LABELS[report.status]


def is_clear(report: Report) -> bool:
    return report.status in ("emitted", "passed")


def is_unfinished(report: Report) -> bool:
    return report.status in ("error", "running")


def why_unfinished(report: Report) -> str | None:
    """Why the run's verdicts are not the whole story, if it did not finish."""
    if report.error:
        return f"{report.error.message} ({report.error.code})"
    return "The run has not finished." if is_unfinished(report) else None


def is_revised(report: Report) -> bool:
    """Whether the draft is no longer the text that the run began with, so that its lines are not the file's."""
    return bool(report.history and report.draft and report.history[0].draft.id != report.draft.id)


def is_extracted(report: Report) -> bool:
    """A docx, a PDF, a page or a value is checked as text taken out of it, whose lines are not the file's."""
    by_name = name_of(report).lower().endswith((".docx", ".pdf", ".html", ".htm", ".xhtml", ".ipynb"))
    return by_name or bool(report.claims and (report.claims[-1].location or report.claims[-1].path))


def position(report: Report, entry: Entry) -> str:
    """`path:line:column`, which an editor can open, or else a place that a person can find."""
    name = "draft" if is_revised(report) else name_of(report)
    if entry.location:
        return f"{name} ({entry.location})"
    if not entry.line or (name == report.document and is_extracted(report)):
        return name
    return f"{name}:{entry.line}" + (f":{entry.column}" if entry.column else "")


def decided_on(report: Report, decision: Decision) -> str:
    """The words that a decision was about. An id means something only in the draft that the person saw."""
    seen = [claim for old in report.history if old.draft.id == decision.draft_hash for claim in old.blocking]
    if report.draft and report.draft.id == decision.draft_hash:
        seen += report.claims
    return next((claim.quote for claim in seen if claim.id == decision.target), decision.target or "")


def notes(report: Report) -> list[str]:
    found = [
        *report.notes,
        *(f"Refused the {each.role}'s call to {each.tool}: {each.reason}" for each in report.refused_calls),
        *(f"The {each.role}'s call to {each.tool} failed: {each.reason}" for each in report.tool_errors),
        *(f"Delivery by {tool}: {state}." for tool, state in report.deliveries.items()),
    ]
    if report.document and is_revised(report):
        found.append(f"Lines are those of the revised draft, not of {report.document}.")
    return list(dict.fromkeys(found))


def models_line(report: Report) -> str:
    """Which models wrote the draft and judged its claims. Empty if none has a name."""
    parts = [f"Written by {report.draft.model}."] if report.draft and report.draft.model else []
    for what, field in (("Judged", "model"), ("Read again", "second_model")):
        if counts := Counter(name for claim in report.claims if (name := getattr(claim, field))):
            parts.append(f"{what} by {', '.join(f'{name} ({count:,})' for name, count in counts.items())}.")
    return " ".join(parts)


def usage_line(usage: Usage) -> str:
    tokens = "tokens unknown"
    if usage.input_tokens is not None and usage.output_tokens is not None:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:,.4f}"
    return f"{some(usage.model_calls, 'model call')}, {some(usage.tool_calls, 'tool call')}, {tokens}, {cost}"
