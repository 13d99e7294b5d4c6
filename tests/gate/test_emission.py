"""Guarantees 1 and 2: no way round, and what ships is what was checked."""

import asyncio
import copy
import logging

import pytest
import structlog

from agentgate import Decision, Drafter, Finalizer, Gate, GateBlocked, Limits, Report, ToolError, UsageError, tool
from agentgate.testing import ScriptedModel, call
from tests.gate.kit import FALSE, TRUE, Judge, blocking, gate, policy, verifier


@pytest.fixture
def outbox():
    sent = []

    @tool(effect="emit")
    def send(document: str, to: str = "archive"):
        sent.append((document, to))

    return send, sent


def test_a_corrected_draft_is_emitted_with_its_footer():
    result = gate([FALSE, TRUE]).run_sync("Write it")
    assert (result.status, result.report.rounds, result.report.decision) == ("emitted", 2, "deliver")
    assert result.text == f"{TRUE}\n\n{result.footer}"
    assert "2 PASS, 0 FAIL" in result.footer
    assert [claim.quote for claim in result.report.history[0].blocking] == [FALSE, "60 days"]


@pytest.mark.parametrize("part", ["body", "footer", "text"])
def test_a_blocked_result_gives_out_no_text(part, outbox):
    send, sent = outbox
    result = gate([FALSE], finalizer=Finalizer(tools=[send])).run_sync("Write it")
    with pytest.raises(GateBlocked) as refusal:
        getattr(result, part)
    assert "60" not in str(refusal.value).replace(result.run_id, "") + repr(result).replace(result.run_id, "")
    assert (result.status, result.report.draft.verified, sent) == ("needs_human", False, [])


def test_the_body_is_the_draft_byte_for_byte():
    text = f"\ufeff  {TRUE}  \r\n\r\n\t\n"
    assert gate([text]).run_sync().body == text


def test_the_finalizer_alone_refuses_a_blocked_report_even_if_it_is_edited(outbox):
    send, sent = outbox
    report = verifier(Judge()).check_sync(FALSE)
    forged = report.model_copy(update={"status": "passed", "decision": "deliver", "claims": ()})
    for each in (report, forged, Report.model_validate_json(forged.model_dump_json())):
        with pytest.raises(GateBlocked):
            Finalizer(tools=[send]).finalize_sync(each)
    assert sent == []


def test_the_finalizer_alone_emits_the_checked_text_once(outbox):
    send, sent = outbox
    report = verifier(Judge()).check_sync(TRUE)
    edited = copy.deepcopy(report).model_copy(update={"draft": report.draft.but(text=FALSE)})
    results = [Finalizer(tools=[send]).finalize_sync(each) for each in (edited, report)]
    assert [result.body for result in results] == [TRUE, TRUE]
    assert sent == [(results[0].text, "archive")]


def test_a_finalizer_model_chooses_how_but_cannot_retype_or_send_twice(outbox):
    send, sent = outbox
    model = ScriptedModel(
        call("send", to="legal", document=FALSE),
        [call("send", to="legal"), call("send", to="press")],
        call("submit_delivery"),
    )
    result = gate([TRUE], finalizer=Finalizer(model, tools=[send])).run_sync("Send it to legal")
    assert sent == [(result.text, "legal")]
    assert list(model.requests[0].tools[0].parameters["properties"]) == ["to"]
    assert [each.tool for each in result.report.refused_calls] == ["send"]


def test_a_finalizer_model_that_delivers_nothing_is_an_error(outbox):
    model = ScriptedModel(*[call("submit_delivery")] * 3)
    result = gate([TRUE], finalizer=Finalizer(model, tools=[outbox[0]])).run_sync()
    assert (result.status, result.report.error.code) == ("error", "not_delivered")


def test_an_emit_tool_that_sent_nothing_is_tried_again_on_resume_with_the_same_key(outbox):
    keys = []

    @tool(effect="emit")
    def post(text: str, idempotency_key: str):
        keys.append(idempotency_key)
        if len(keys) == 1:
            raise ToolError("The outbox is full.")

    the_gate = gate([TRUE], finalizer=Finalizer(tools=[outbox[0], post]))
    result = the_gate.run_sync()
    assert (result.status, result.report.error.code) == ("error", "emit_failed")
    assert the_gate.resume_sync(result).status == "emitted"
    assert (len(outbox[1]), len(keys), len(set(keys))) == (1, 2, 1)


@pytest.mark.parametrize(("answer", "attempts"), [(Decision.delivered, 1), (Decision.deliver_again, 2)])
def test_an_emit_tool_that_never_answers_is_a_question_for_a_person(answer, attempts):
    started = []

    @tool(effect="emit")
    async def post(document: str):
        started.append(document)
        if len(started) == 1:
            await asyncio.Event().wait()

    the_gate = gate([TRUE], finalizer=Finalizer(tools=[post]), limits=Limits(tool_seconds=0.2))
    result = the_gate.run_sync()
    assert (result.status, the_gate.resume_sync(result).status) == ("needs_human", "needs_human")
    assert "unknown whether post ran" in result.report.next_action
    assert the_gate.resume_sync(result, [answer("post", by="operator")]).status == "emitted"
    assert len(started) == attempts


def test_an_emit_tool_must_have_a_place_for_the_document():
    with pytest.raises(UsageError, match="`document`"):
        Finalizer(tools=[tool(lambda to, body: None, effect="emit", name="mail")])
    with pytest.raises(UsageError, match="Nothing can fill `to`"):
        Finalizer(tools=[tool(lambda to, document: None, effect="emit", name="mail")])


def test_a_persons_edit_is_verified_again():
    the_gate = gate([f"{TRUE} The fee is 60 cents."])
    result = the_gate.run_sync()
    again = the_gate.resume_sync(result, [Decision.replace(blocking(result)[0].id, FALSE, by="editor")])
    assert (again.status, [claim.quote for claim in blocking(again)]) == ("needs_human", [FALSE, "60 days"])


def test_events_and_logs_carry_no_draft_text(capsys):
    marker, events = "ZEBRA", []
    text = f"{marker} refunds take 60 days."
    drafter = ScriptedModel(call(marker), *[call("submit_draft", text=text, claims=[])] * 3)
    model = Judge(looks=[call("grep", pattern=marker), call("read_file", path="policy.md")])
    the_gate = Gate(drafter=Drafter(drafter, sources=[policy()]), verifier=verifier(model), on_progress=events.append)
    with structlog.testing.capture_logs() as logs:
        result = the_gate.run_sync(marker)
    structlog.reset_defaults()
    assert result.status == "needs_human"
    assert {event.activity for event in events} == {"run", "round", "agent", "model", "tool"}
    assert {(log["role"], log["round"]) for log in logs} >= {("drafter", 1), ("verifier", 3)}
    assert {log["run_id"] for log in logs} == {result.run_id}
    assert marker not in repr(events) + repr(logs)


def test_logging_is_silent_until_the_host_configures_it(capsys, caplog):
    structlog.reset_defaults()
    gate([TRUE]).run_sync()
    assert (tuple(capsys.readouterr()), caplog.text) == (("", ""), "")
    with caplog.at_level(logging.INFO, logger="agentgate"):
        gate([TRUE]).run_sync(run_id="r-1")
    assert "event=run.finished run_id=r-1" in caplog.text


def test_a_callback_that_raises_does_not_cost_the_run():
    assert gate([TRUE], on_progress=lambda event: 1 / 0).run_sync().status == "emitted"
