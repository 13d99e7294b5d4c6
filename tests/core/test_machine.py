"""The transition table and the events that drive it."""

import itertools
import random
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from agentgate import Decision, DecisionRefused, GateBlocked, Result, Usage
from agentgate.core import events, machine
from agentgate.core.errors import IllegalMove
from agentgate.core.records import Coverage, Kept, ToolIncident, digest
from agentgate.core.state import Phase
from agentgate.core.transitions import Signal, move
from tests.core.kit import (
    EMITTED,
    FAILED,
    HASH,
    TEXT,
    VERIFIED,
    after,
    check,
    checked,
    claim,
    decided,
    delivery,
    drafted,
    judged,
    planned,
    round_of,
    started,
    waiting,
)

MOVES = """
    draft DRAFTED verify              draft FAILED error
    verify CLEAR finalize             verify REVISE draft             verify ESCALATE needs_human
    verify CHECK_CLEAR passed         verify CHECK_BLOCKED blocked    verify FAILED error
    passed RELEASED finalize
    needs_human DECIDED verify        needs_human ANSWERED finalize   needs_human REJECTED rejected
    finalize EMITTED emitted          finalize DOUBTED needs_human    finalize FAILED error
    error RESUME_DRAFT draft          error RESUME_VERIFY verify      error RESUME_FINALIZE finalize
    error REJECTED rejected
"""
KEEP, REJECT = Decision.keep("c1", by="counsel", reason="Agreed."), Decision.reject(by="counsel")
KEPT = Kept(by="counsel", reason="Agreed.")
CLEAR, BLOCKED = round_of(claim("PASS")), round_of(claim("FAIL"))


def test_every_pair_of_phase_and_signal_is_either_listed_or_illegal():
    words = iter(MOVES.split())
    legal = {(phase, signal): target for phase, signal, target in zip(words, words, words, strict=True)}
    for phase, signal in itertools.product(Phase, Signal):
        if (phase, signal.name) in legal:
            assert move(phase, signal) == legal[phase, signal.name]
        else:
            with pytest.raises(IllegalMove):
                move(phase, signal)


EVENTS = {
    "started": started(),
    "drafting": events.Drafting(at_ns=5),
    "wrote": events.Wrote(),
    "drafted": drafted(),
    "redrafted": drafted(by_person=True),
    "planned": planned(claim()),
    "judged": judged(claim("FAIL")),
    "checked": checked(check()),
    "verified": VERIFIED,
    "kept": decided(KEEP),
    "rejected": decided(REJECT),
    "released": events.Released(),
    "delivery": delivery("started"),
    "doubted": events.Doubted(),
    "emitted": EMITTED,
    "failed": FAILED,
    "resumed": events.Resumed(),
}
LOGS = {
    "draft": (BLOCKED, "drafting wrote drafted failed"),
    "verify": (CLEAR[:2], "planned judged checked verified failed"),
    "finalize": (CLEAR, "delivery emitted failed"),
    "emitted": ((*CLEAR, EMITTED), ""),
    "needs_human": (BLOCKED * 3, "redrafted kept rejected"),
    "rejected": ((*BLOCKED * 3, decided(REJECT)), ""),
    "error": ((*BLOCKED[:2], FAILED), "rejected resumed"),
    "passed": (CLEAR, "released"),
    "blocked": (BLOCKED, ""),
}


def state_in(phase):
    return after(*LOGS[phase][0], check_only=phase in ("passed", "blocked"))


def takes(state, event):
    try:
        machine.apply(state, event)
    except (IllegalMove, DecisionRefused):
        return False
    return True


@pytest.mark.parametrize("phase", Phase)
def test_each_phase_takes_only_its_own_events(phase):
    state, legal = state_in(phase), LOGS[phase][1]
    assert state.phase is phase
    assert [name for name, event in EVENTS.items() if takes(state, event)] == legal.split()


@pytest.mark.parametrize("phase", Phase)
def test_the_draft_is_cleared_only_in_finalize_and_given_out_only_once_emitted(phase):
    state = state_in(phase)
    if phase is Phase.FINALIZE:
        assert machine.cleared(state).draft.text == TEXT
    else:
        with pytest.raises(IllegalMove):
            machine.cleared(state)
    if phase is Phase.EMITTED:
        assert (Result(state).body, Result(state).footer, Result(state).text) == (TEXT, "Footer.", f"{TEXT}\n\nFooter.")
        return
    for part in ("body", "footer", "text"):
        with pytest.raises(GateBlocked, match="outage" if state.failure else "not emitted"):
            getattr(Result(state), part)


def test_a_state_forged_into_finalize_clears_nothing():
    with pytest.raises(IllegalMove):
        machine.cleared(replace(waiting(claim("FAIL")), phase=Phase.FINALIZE))


def test_a_log_begins_with_started():
    with pytest.raises(IllegalMove):
        machine.replay([drafted()])


def test_no_event_about_another_draft_is_taken():
    for name in ("planned", "judged", "checked", "verified"):
        assert not takes(state_in("verify"), EVENTS[name].but(draft_hash="other"))
    assert not takes(state_in("finalize"), EMITTED.but(draft_hash="other"))
    assert not takes(state_in("needs_human"), decided(KEEP, draft_hash="other"))


def test_what_blocks_and_where_the_run_goes():
    for claims, checks, phase in [
        ([claim("PASS"), claim("NO_FACT", id="c2"), claim("UNVERIFIABLE", id="c3")], [], "finalize"),
        ([claim("PASS", must_pass=True), claim("FAIL", id="c2", kept=KEPT)], [], "finalize"),
        ([claim("PASS"), claim("FAIL", id="c2")], [], "draft"),
        ([claim("UNSUPPORTED")], [], "draft"),
        ([claim("UNVERIFIABLE", must_pass=True)], [], "draft"),
        ([], [check(severity="warning"), check("b", "passed", "stop_ship"), check("c", kept=KEPT)], "finalize"),
        ([], [check()], "draft"),
        ([claim("FAIL")], [check(status="passed", severity="stop_ship")], "draft"),
        ([claim()], [check("a", "passed"), check(severity="stop_ship")], "needs_human"),
    ]:
        assert after(*round_of(*claims, checks=checks)).phase == phase, (claims, checks)


def test_verification_cannot_finish_with_anything_unanswered():
    profile = events.Profile(checks=("tone",))
    assert not takes(after(drafted()), VERIFIED)
    assert not takes(after(drafted(), planned(claim("PASS"), claim(id="c2"))), VERIFIED)
    assert not takes(after(drafted(), planned(claim("FAIL", kept=KEPT, reopened=True))), VERIFIED)
    assert not takes(after(drafted(), planned(), profile=profile), VERIFIED)
    assert not takes(after(drafted(), planned(), checked(check(status="error")), profile=profile), VERIFIED)
    assert takes(after(drafted(), planned(), checked(check(status="passed")), profile=profile), VERIFIED)


def test_no_later_check_undoes_a_redaction():
    masked = drafted(redactions=(check("secrets", severity="stop_ship"),))
    assert after(masked, planned(), checked(check("secrets", "passed")), VERIFIED).phase == "needs_human"


def test_three_rounds_and_then_a_person():
    states = [after(*BLOCKED * rounds) for rounds in range(4)]
    assert [(each.phase, each.rounds, each.round) for each in states] == [
        ("draft", 0, 1),
        ("draft", 1, 2),
        ("draft", 2, 3),
        ("needs_human", 3, 3),
    ]


@pytest.mark.parametrize(("log", "phase"), [((), "draft"), (BLOCKED[:2], "verify"), (CLEAR, "finalize")])
def test_an_error_uses_no_round_and_resumes_where_it_was(log, phase):
    stopped = after(*log, FAILED)
    assert (stopped.interrupted, stopped.failure.code, stopped.rounds) == (phase, "outage", after(*log).rounds)
    assert machine.apply(stopped, events.Resumed()) == after(*log)


def test_a_verdict_can_only_get_worse():
    every = ("PASS", "FAIL", "UNVERIFIABLE", "NO_FACT", "UNSUPPORTED")
    for old, allowed in [
        (claim(), every),
        (claim("FAIL", reopened=True), ("PASS", "FAIL")),
        *((claim(verdict), ("FAIL",)) for verdict in every),
    ]:
        state = after(drafted(), planned(old))
        assert tuple(verdict for verdict in every if takes(state, judged(claim(verdict)))) == allowed


def test_a_verdict_lands_on_its_own_claim_and_cannot_change_it():
    state = after(drafted(), planned(claim(id="c2"), claim(must_pass=True)))
    good = claim("PASS", must_pass=True)
    assert machine.apply(state, judged(good)).current.claims == (claim(id="c2"), good)
    for changes in ({"id": "c9"}, {"start": 0}, {"quote": "60"}, {"must_pass": False}):
        assert not takes(state, judged(good.but(**changes)))
    assert not takes(state, judged(good.but(verdict="FAIL"), good))
    assert not takes(state, planned(claim("FAIL"), claim("PASS")))


def test_a_plan_keeps_its_coverage_and_notes():
    current = after(drafted(), planned(coverage=Coverage(sentences=2), notes=("Skipped.",))).current
    assert (current.coverage.sentences, current.notes) == (2, ("Skipped.",))


def test_a_keep_applies_to_its_target_alone_and_the_rest_comes_back_to_the_person():
    stopped = round_of(claim("FAIL"), claim("FAIL", id="c2"), checks=[check(severity="stop_ship"), check("style")])
    state = after(*stopped, decided(KEEP, KEEP.but(target="tone")))
    assert [each.kept for each in (*state.current.claims, *state.current.checks)] == [KEPT, None, KEPT, None]
    assert (state.phase, state.updated_at, state.current.signed_off_by) == ("verify", "t2", None)
    state = machine.apply(state, VERIFIED)
    assert (state.phase, state.rounds, state.updated_at, len(state.decided)) == ("needs_human", 1, "t1", 1)


def test_an_edit_is_a_new_unverified_draft_that_uses_no_round():
    edit = decided(Decision.replace("c1", "30 days", by="editor"), edit=drafted("New.", by_person=True))
    state = machine.apply(waiting(claim("FAIL")), edit)
    assert (state.current.draft_hash, state.current.round, state.current.claims) == (digest("New."), 1, ())
    assert not takes(state, VERIFIED.but(draft_hash=digest("New.")))


def test_a_wholly_new_draft_loses_every_keep_and_stays_with_the_person():
    stopped = round_of(claim("FAIL", kept=KEPT), checks=[check(severity="stop_ship")])
    state = after(*stopped, drafted(by_person=True), planned(claim("FAIL")), VERIFIED)
    assert (state.phase, state.rounds, state.drafts[0].claims) == ("needs_human", 1, (claim("FAIL"),))


def test_a_sign_off_is_for_one_draft():
    state = machine.apply(waiting(checks=[check("sign_off")]), decided(Decision.sign_off(by="owner")))
    assert state.current.signed_off_by == "owner"
    state = machine.apply(machine.apply(state, VERIFIED), drafted(by_person=True))
    assert state.current.signed_off_by is None


def test_an_emit_tool_runs_at_most_once_unless_it_failed():
    every = ("started", "done", "failed")
    for log, allowed in [
        ((), ["started"]),
        (("started",), ["done", "failed"]),
        (("started", "done"), []),
        (("started", "failed"), ["started"]),
    ]:
        state = after(*CLEAR, *map(delivery, log))
        assert [status for status in every if takes(state, delivery(status))] == allowed


@pytest.mark.parametrize(("answer", "status"), [(Decision.delivered, "done"), (Decision.deliver_again, "failed")])
def test_a_delivery_in_doubt_waits_for_a_person(answer, status):
    state = after(*CLEAR, delivery("started"))
    assert not takes(state, EMITTED)
    state = machine.apply(state, events.Doubted())
    assert not takes(state, drafted(by_person=True))
    state = machine.apply(state, decided(answer("send", by="operator")))
    assert (state.phase, state.deliveries) == ("finalize", {"send": status})
    assert machine.apply(state, EMITTED).updated_at == "t3"


def test_what_the_drafter_wrote_is_never_forgotten():
    state = after(events.Drafting(at_ns=5), events.Drafting(at_ns=9))
    assert state.drafting_since_ns == 5
    for name in "ab":
        state = machine.apply(state, events.Wrote(paths=(name,), texts=(name,)))
    assert (state.drafting_since_ns, state.written_paths, state.written_texts) == (None, {"a", "b"}, ("a", "b"))


def test_usage_and_incidents_add_up():
    incident = ToolIncident(role="verifier", tool="write_file", reason="not allowed")
    spent = [
        events.Spent(role="verifier", usage=Usage(model_calls=1, input_tokens=2, cost=each)) for each in (1, None, 1)
    ]
    state = after(*spent, *[events.ToolRefused(incident=incident)] * 2, events.ToolCrashed(incident=incident))
    assert state.usage == {"verifier": Usage(model_calls=3, input_tokens=6, cost=None)}
    assert (state.refused_calls, state.tool_errors) == ((incident, incident), (incident,))


def test_any_walk_replays_from_json_to_the_live_state_and_emits_only_what_is_clear():
    chance, wire, emitted = random.Random(8), TypeAdapter(list[events.Event]), 0
    pool = [*EVENTS.values(), judged(claim("PASS")), delivery("done"), *[VERIFIED, EMITTED] * 2]
    for _ in range(25):
        log = [started(max_rounds=2)]
        state = machine.begin(log[0])
        for event in chance.choices(pool, k=150):
            if takes(state, event) and (state.phase != "error" or event.kind == "resumed"):
                state = machine.apply(state, event)
                log.append(event)
        assert machine.replay(wire.validate_json(wire.dump_json(log))) == state
        if state.phase is Phase.EMITTED:
            emitted += 1
            assert state.current.draft_hash == HASH
            assert all(each.verdict == "PASS" or each.kept for each in state.current.claims)
    assert emitted
