"""The state machine: state + event -> state.

A run is its log of events, and its state is that log replayed. This module is pure, so a run in memory, a stored run
and a Temporal workflow are one thing, and replay is both the resume and the audit trail.

Each event is checked twice. Its handler tests that it fits the current draft: a verdict names the draft's hash, and a
FAIL can be replaced only when it was reopened. Where the event changes the phase, it is turned into a `Signal`, and
`TRANSITIONS` gives the next phase. A pair that is missing there raises `IllegalMove`, and the event is never stored.

No caller chooses the signal that ends VERIFY: `_outcome` works it out from the verdicts and checks on record. `cleared`
does so again before anything is delivered or emitted. That is why no agent, however it behaves, can emit a draft that
something blocks.

Events hold settled verdicts and not the means to derive them, so a release with better rules replays an old log to the
same state. For the same reason a handler may never grow stricter.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce, singledispatch

from agentgate.core import events
from agentgate.core.decisions import Decision
from agentgate.core.errors import IllegalMove
from agentgate.core.events import Event
from agentgate.core.records import Claim, Kept, Usage, digest
from agentgate.core.review import check_decisions
from agentgate.core.state import DraftState, Phase, State
from agentgate.core.transitions import Signal, move

_RESUMES = {
    Phase.DRAFT: Signal.RESUME_DRAFT,
    Phase.VERIFY: Signal.RESUME_VERIFY,
    Phase.FINALIZE: Signal.RESUME_FINALIZE,
}


def begin(start: events.Started) -> State:
    return State(start, updated_at=start.at)


def apply(state: State, event: Event) -> State:
    """The state after `event`. Raises `IllegalMove` if it cannot happen now."""
    state = _apply(event, state)
    by_person = isinstance(event, events.Decided) or (isinstance(event, events.Drafted) and event.by_person)
    return replace(state, usage_of_call=Usage()) if by_person or isinstance(event, events.Resumed) else state


def replay(log: Iterable[Event]) -> State:
    """The state that a whole log adds up to."""
    first, *rest = log
    if not isinstance(first, events.Started):
        raise IllegalMove("A run's log begins with Started.")
    return reduce(apply, rest, begin(first))


def cleared(state: State) -> DraftState:
    """The draft that may be emitted. The one way to it, for the machine and the Finalizer alike."""
    if state.phase is not Phase.FINALIZE or _outcome(state) not in (Signal.CLEAR, Signal.CHECK_CLEAR):
        raise IllegalMove(f"Nothing may be emitted: the run is in {state.phase.value}.")
    return state.current


def _outcome(state: State) -> Signal:
    current, start = state.current, state.start
    if not current.planned:
        raise IllegalMove("Verification cannot finish before it has begun.")
    if current.is_blocked:
        if start.check_only:
            return Signal.CHECK_BLOCKED
        is_last = current.is_stopped or state.with_person or current.round >= start.max_rounds
        return Signal.ESCALATE if is_last else Signal.REVISE
    answered = {check.name for check in current.checks if check.status != "error"}
    if any(claim.is_open for claim in current.claims) or not answered.issuperset(start.profile.checks):
        raise IllegalMove("Verification cannot finish while a claim or a check has no result.")
    return Signal.CHECK_CLEAR if start.check_only else Signal.CLEAR


def _require(state: State, event: Event, *phases: Phase) -> None:
    if state.phase not in phases:
        raise IllegalMove(f"A run in {state.phase.value} cannot take the event {event.kind}.")
    about = getattr(event, "draft_hash", None)
    if about is not None and about != state.current.draft_hash:
        raise IllegalMove(f"The event {event.kind} is about another draft than the current one.")


def _with_current(state: State, current: DraftState) -> State:
    return replace(state, drafts=(*state.drafts[:-1], current))


def _with_draft(state: State, event: events.Drafted, *, is_an_edit: bool = True) -> State:
    number = state.rounds if event.by_person else state.rounds + 1
    new = DraftState(event.draft, digest(event.draft.text), number, event.by_person, event.redactions, event.places)
    earlier = state.current.corrections if state.drafts and is_an_edit else ()
    new = replace(
        new, corrections=earlier + event.corrections, path=event.path, file_notes=event.notes, choices=event.choices
    )
    return replace(state, drafts=(*state.drafts, replace(new, model=event.model)))


@singledispatch
def _apply(event: object, state: State) -> State:
    raise IllegalMove(f"A run that has begun cannot take {type(event).__name__}.")


@_apply.register
def _drafting(event: events.Drafting, state: State) -> State:
    _require(state, event, Phase.DRAFT)
    return replace(state, drafting_since_ns=state.drafting_since_ns or event.at_ns)


@_apply.register
def _wrote(event: events.Wrote, state: State) -> State:
    _require(state, event, Phase.DRAFT)
    paths, texts = state.written_paths.union(event.paths), (*state.written_texts, *event.texts)
    return replace(state, drafting_since_ns=None, written_paths=paths, written_texts=texts)


@_apply.register
def _drafted(event: events.Drafted, state: State) -> State:
    if not event.by_person:
        return replace(_with_draft(state, event), phase=move(state.phase, Signal.DRAFTED))
    if state.deliveries:
        raise IllegalMove("A run that has begun to deliver cannot take a new draft.")
    # A wholly new draft inherits the FAILs of the old ones, and none of the keeps.
    unkept = [replace(old, claims=tuple(claim.but(kept=None) for claim in old.claims)) for old in state.drafts]
    state = replace(state, phase=move(state.phase, Signal.DECIDED), with_person=True, drafts=tuple(unkept))
    return _with_draft(state, event, is_an_edit=False)


@_apply.register
def _planned(event: events.Planned, state: State) -> State:
    _require(state, event, Phase.VERIFY)
    positions = {claim.id: position for position, claim in enumerate(event.claims)}
    if len(positions) < len(event.claims):
        raise IllegalMove("Two claims of one draft cannot have the same id.")
    plan = replace(
        state.current,
        planned=True,
        claims=event.claims,
        positions=positions,
        coverage=event.coverage,
        notes=event.notes,
        source_lines=event.source_lines,
    )
    return _with_current(state, plan)


@_apply.register
def _judged(event: events.Judged, state: State) -> State:
    _require(state, event, Phase.VERIFY)
    claims, positions = list(state.current.claims), state.current.positions
    for new in event.claims:
        if new.id not in positions or not _may_follow(claims[positions[new.id]], new):
            raise IllegalMove(f"Claim {new.id} cannot be given the verdict {new.verdict} now.")
        claims[positions[new.id]] = new
    return _with_current(state, replace(state.current, claims=tuple(claims)))


def _may_follow(old: Claim, new: Claim) -> bool:
    if (old.start, old.quote, old.must_pass) != (new.start, new.quote, new.must_pass):
        return False
    if old.reopened and (old.verdict == "SUSPECTED" or new.verdict == "PASS"):
        return True
    return new.verdict == "FAIL" or old.verdict == "UNCHECKED"


@_apply.register
def _checked(event: events.Checked, state: State) -> State:
    _require(state, event, Phase.VERIFY)
    results = {**state.current.results, **{check.name: check for check in event.checks}}
    return _with_current(state, replace(state.current, results=results))


@_apply.register
def _verified(event: events.Verified, state: State) -> State:
    _require(state, event, Phase.VERIFY)
    return replace(state, phase=move(state.phase, _outcome(state)), rounds=state.current.round, updated_at=event.at)


@_apply.register
def _decided(event: events.Decided, state: State) -> State:
    check_decisions(state, event.draft_hash, event.decisions)
    actions = {decision.action for decision in event.decisions}
    state = replace(state, decided=(*state.decided, event), updated_at=event.at)
    if "reject" in actions:
        return replace(state, phase=move(state.phase, Signal.REJECTED))
    if state.unknown_deliveries:
        answers = {str(each.target): "done" if each.action == "delivered" else "failed" for each in event.decisions}
        return replace(state, phase=move(state.phase, Signal.ANSWERED), deliveries={**state.deliveries, **answers})
    state = _with_current(state, _with_signatures(state.current, event.decisions))
    state = replace(state, phase=move(state.phase, Signal.DECIDED), with_person=not event.to_drafter)
    return _with_draft(state, event.edit) if event.edit else state


def _with_signatures(current: DraftState, decisions: tuple[Decision, ...]) -> DraftState:
    keeps = {each.target: Kept(by=each.by, reason=each.reason or "") for each in decisions if each.action == "keep"}
    return replace(
        current,
        claims=tuple(claim.but(kept=keeps[claim.id]) if claim.id in keeps else claim for claim in current.claims),
        results={
            name: check.but(kept=keeps[name]) if name in keeps else check for name, check in current.results.items()
        },
        signed_off_by=next((each.by for each in decisions if each.action == "sign_off"), current.signed_off_by),
    )


@_apply.register
def _released(event: events.Released, state: State) -> State:
    return replace(state, phase=move(state.phase, Signal.RELEASED))


@_apply.register
def _delivery(event: events.Delivery, state: State) -> State:
    cleared(state)
    before = state.deliveries.get(event.tool, "failed")
    if before != ("failed" if event.status == "started" else "started"):
        raise IllegalMove(f"The emit tool {event.tool} is {before}, so it cannot be {event.status} now.")
    return replace(state, deliveries={**state.deliveries, event.tool: event.status})


@_apply.register
def _doubted(event: events.Doubted, state: State) -> State:
    if not state.unknown_deliveries:
        raise IllegalMove("No delivery is in doubt.")
    return replace(state, phase=move(state.phase, Signal.DOUBTED))


@_apply.register
def _emitted(event: events.Emitted, state: State) -> State:
    if cleared(state).draft_hash != event.draft_hash or state.unknown_deliveries:
        raise IllegalMove("Only the verified draft can be emitted, and only once every delivery is accounted for.")
    return replace(state, phase=move(state.phase, Signal.EMITTED), footer=event.footer, updated_at=event.at)


@_apply.register
def _failed(event: events.Failed, state: State) -> State:
    return replace(state, phase=move(state.phase, Signal.FAILED), interrupted=state.phase, failure=event.failure)


@_apply.register
def _resumed(event: events.Resumed, state: State) -> State:
    signal = _RESUMES[state.interrupted or Phase.DRAFT]
    return replace(state, phase=move(state.phase, signal), interrupted=None, failure=None)


@_apply.register
def _spent(event: events.Spent, state: State) -> State:
    usage = {**state.usage, event.role: state.usage.get(event.role, Usage()) + event.usage}
    return replace(state, usage=usage, usage_of_call=state.usage_of_call + event.usage)


@_apply.register
def _tool_refused(event: events.ToolRefused, state: State) -> State:
    return replace(state, refused_calls=(*state.refused_calls, event.incident))


@_apply.register
def _tool_crashed(event: events.ToolCrashed, state: State) -> State:
    return replace(state, tool_errors=(*state.tool_errors, event.incident))
