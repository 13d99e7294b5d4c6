"""A run as people and programs read it."""

from typing import Any, Literal

from pydantic import Field, PrivateAttr

from agentgate.core import footer
from agentgate.core.decisions import Decision
from agentgate.core.records import CheckResult, Claim, Coverage, Failure, Record, Role, Stakes, ToolIncident, Usage
from agentgate.core.review import SIGN_OFF
from agentgate.core.state import DraftState, Phase, State
from agentgate.core.transitions import STEPS

Status = Literal["emitted", "needs_human", "rejected", "error", "passed", "blocked", "running"]


class ReportedDraft(Record):
    id: str = Field(description="The SHA-256 of the text. Verdicts and decisions are bound to it.")
    verified: bool = Field(description="While this is false, the text must not be used.")
    text: str
    model: str | None = Field(default=None, description="The name of the model that wrote it.")


class Revision(Record):
    """An earlier draft of the run, and what blocked it."""

    round: int
    by_person: bool
    draft: ReportedDraft
    summary: str
    blocking: tuple[Claim, ...]
    failed_checks: tuple[CheckResult, ...]


class TakenDecision(Record):
    at: str
    decision: Decision


class Report(Record):
    """What was checked, how it came out, and what happens next."""

    schema_version: Literal[1] = 1
    run_id: str
    status: Status = Field(description="A one-pass check is `passed` or `blocked`; an unfinished run is `running`.")
    decision: Literal["deliver", "revise", "stop"]
    next_action: str
    summary: str
    rounds: int
    retries_left: int
    stakes: Stakes
    started_at: str
    updated_at: str
    document: str | None = Field(default=None, description="The file that the first draft came from.")
    counts: dict[str, int] = Field(default_factory=dict, description="Claims by verdict, and `blocking`.")
    coverage: Coverage = Field(default_factory=Coverage)
    claims: tuple[Claim, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    notes: tuple[str, ...] = ()
    draft: ReportedDraft | None = None
    footer: str | None = None
    history: tuple[Revision, ...] = ()
    decisions: tuple[TakenDecision, ...] = ()
    deliveries: dict[str, str] = Field(default_factory=dict, description="Emit tools: `done`, `failed` or `started`.")
    usage: dict[Role, Usage] = Field(default_factory=dict)
    refused_calls: tuple[ToolIncident, ...] = ()
    tool_errors: tuple[ToolIncident, ...] = ()
    error: Failure | None = None

    # The run's own log, which a Finalizer trusts in place of the fields above: those can be edited.
    _journal: Any = PrivateAttr(default=None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self.__dict__ == other.__dict__


def status_of(state: State) -> Status:
    return "running" if state.phase in STEPS else state.phase.value  # type: ignore[return-value]


def report_of(state: State) -> Report:
    start, is_delivered = state.start, state.phase in (Phase.EMITTED, Phase.PASSED)
    about_draft: dict[str, Any] = {"summary": "There is no draft yet, so nothing was checked."}
    if state.drafts:
        current = state.current
        about_draft = {
            "summary": footer.summary(current) if current.planned else "The draft has not been checked yet.",
            "counts": footer.counts(current),
            "coverage": current.coverage,
            "claims": current.claims,
            "checks": current.checks,
            "notes": (*current.source_lines, *current.notes),
            "draft": _draft(current, verified=is_delivered),
        }
    may_revise = state.phase in (Phase.DRAFT, Phase.BLOCKED) and not (state.drafts and state.current.is_stopped)
    is_with_drafter = state.phase in (*STEPS, Phase.ERROR) and not state.with_person
    return Report(
        run_id=start.run_id,
        status=status_of(state),
        decision="deliver" if is_delivered else "revise" if may_revise else "stop",
        next_action=next_action(state),
        rounds=state.rounds,
        retries_left=start.max_rounds - max(state.rounds, 1) if is_with_drafter else 0,
        stakes=start.profile.stakes,
        started_at=start.at,
        updated_at=state.updated_at,
        document=start.document,
        footer=state.footer,
        history=tuple(map(_revision, state.drafts[:-1])),
        decisions=tuple(
            TakenDecision(at=event.at, decision=each.but(draft_hash=event.draft_hash))
            for event in state.decided
            for each in event.decisions
        ),
        deliveries=dict(state.deliveries),
        usage=dict(state.usage),
        refused_calls=state.refused_calls,
        tool_errors=state.tool_errors,
        error=state.failure,
        **about_draft,
    )


def unread(document: str, why: str, at: str) -> Report:
    """For a document that never became a run, so that no format leaves it out."""
    return Report(
        run_id="",
        status="error",
        decision="stop",
        next_action="Remove the cause of the error, then check again.",
        summary="The document was not read, so nothing was checked.",
        rounds=0,
        retries_left=0,
        stakes="medium",
        started_at=at,
        updated_at=at,
        document=document,
        error=Failure(code="bad_input", message=why),
    )


def _draft(draft_state: DraftState, *, verified: bool) -> ReportedDraft:
    return ReportedDraft(
        id=draft_state.draft_hash, verified=verified, text=draft_state.draft.text, model=draft_state.model
    )


def _revision(old: DraftState) -> Revision:
    return Revision(
        round=old.round,
        by_person=old.by_person,
        draft=_draft(old, verified=False),
        summary=footer.summary(old),
        blocking=old.blocking_claims,
        failed_checks=old.blocking_checks,
    )


def next_action(state: State) -> str:
    """What to do next, in words that hold nothing of the draft."""
    match state.phase:
        case Phase.EMITTED | Phase.PASSED:
            return "Deliver the document."
        case Phase.REJECTED:
            return "Nothing: a person rejected the draft."
        case Phase.ERROR:
            can_be_repeated = state.start.check_only and not state.deliveries  # and it may be stored nowhere
            return f"Remove the cause of the error, then {'check again' if can_be_repeated else 'resume the run'}."
        case Phase.NEEDS_HUMAN if state.unknown_deliveries:
            return f"It is unknown whether {', '.join(state.unknown_deliveries)} ran. Find out, and tell the run."
        case Phase.NEEDS_HUMAN | Phase.BLOCKED:
            return _unblocking(state)
    return "Wait for the run, or resume it if its process has gone."


def _unblocking(state: State) -> str:
    current = state.current
    stops = [check for check in current.checks if check.stops]
    owners = ", ".join(dict.fromkeys(check.asked_of for check in stops if check.asked_of)) or "a person"
    if current.redactions:
        return f"Stop: the draft holds confidential content. Tell {owners}. Only a new draft can go on."
    if [check.name for check in current.blocking_checks] == [SIGN_OFF] and not current.blocking_claims:
        return f"Have {owners} sign off on this draft, or reject it."
    if stops:
        return f"Stop: {', '.join(check.name for check in stops)} failed. Take it to {owners}."
    if state.phase is Phase.BLOCKED:
        return "Correct or delete what blocks, then check again."
    return "Have a person delete, replace or keep each thing that blocks."
