"""`Gate.answer`: the text is verified, or it is the fallback."""

import json
import threading

import pytest
from langchain_core.load import dumpd

from agentgate import Brief, Claim, Documents, Drafter, Gate, InputError, Store, StoreError, UsageError, Verifier, tool
from agentgate.checks.policy import Policy
from agentgate.models import Reply
from agentgate.rules import Ruling
from agentgate.testing import FunctionModel, ScriptedModel, call
from tests.embedding.kit import FALSE, TERMS, TRUE, UNKNOWN, Reader
from tests.gate.kit import Judge, no_fact, passes, writes

HISTORY = [{"role": "user", "content": "I am in Zanzibar."}, {"role": "assistant", "content": "Welcome."}]


def answer(*drafts, verifier=None, **options):
    gate = Gate(drafter=writes(*drafts), verifier=verifier or Reader())
    return gate.answer_sync("When is my refund paid?", fallback="Sorry.", **options)


@pytest.mark.parametrize(
    ("drafts", "text"),
    [
        ([TRUE], TRUE),
        ([FALSE, TRUE], TRUE),
        ([FALSE], "Sorry."),
        ([f"{TRUE} {UNKNOWN}"], "Sorry."),
        ([f"{TRUE} {UNKNOWN}", TRUE], TRUE),
        ([UNKNOWN, "I could not find that."], "I could not find that."),
        ([None], "Sorry."),
    ],
)
def test_the_text_is_verified_or_the_fallback(drafts, text):
    given = answer(*drafts)
    assert (given.text, given.verified) == (text, text != "Sorry.")


def test_a_suspicion_blocks_although_it_would_only_warn_in_a_document():
    def rule(case):
        yield Ruling(start=0, end=5, verdict="FAIL", why="A guess.", certain=False)

    assert not answer(TRUE, verifier=Reader(rules=[rule], suspicions="warn")).verified


def test_a_draft_and_its_check_take_one_call_each():
    drafter, judge = ScriptedModel(Reply(text=TRUE)), Judge(lambda claim: passes(claim, TRUE), looks=[])
    gate = Gate(drafter=Drafter(drafter), verifier=Verifier(judge))
    given = gate.answer_sync("When?", history=HISTORY, sources=[Documents({"terms.md": TERMS})], context="Zqprivate")
    assert (given.text, len(drafter.requests), len(judge.requests)) == (TRUE, 1, 1)
    wrote, checked = (each.requests[0].model_dump_json() for each in (drafter, judge))
    assert all(word in wrote and word in checked for word in ("Zanzibar", "When?", "Leeds"))
    assert "Zqprivate" in wrote and "Zqprivate" not in checked


def test_the_chat_is_no_evidence():
    judge = Judge(lambda claim: passes(claim, FALSE), looks=[])
    history = [{"role": "assistant", "content": FALSE}]
    assert not answer(FALSE, verifier=Verifier(judge, sources=[Documents({"a.md": TERMS})]), history=history).verified


def test_a_run_shows_the_verifier_no_task():
    judge = Judge(no_fact, looks=[])
    Gate(drafter=writes("Hello."), verifier=Verifier(judge)).run_sync("Zqtask")
    assert "Zqtask" not in judge.requests[0].model_dump_json()


def test_a_requests_tools_reach_both_agents_and_may_only_read():
    @tool(effect="read")
    def order_status() -> str:
        """Look the order up."""
        return "Order status: the parcel left Leeds. It is insured."

    drafter = ScriptedModel([call("order_status")], Reply(text="The parcel left Leeds."))
    judge = Judge(lambda claim: passes(claim, "the parcel left Leeds."), looks=[call("order_status")])
    gate = Gate(drafter=Drafter(drafter), verifier=Verifier(judge))
    assert gate.answer_sync("Where is it?", tools=[order_status]).verified
    with pytest.raises(UsageError, match="effect"):
        gate.answer_sync("Where is it?", tools=[order_status.function])


def test_a_resume_needs_the_runs_own_tools(tmp_path):
    lookup = tool(lambda: "Nothing.", effect="read", name="lookup")
    gate = Gate(drafter=writes(FALSE), verifier=Reader(), store=tmp_path / "runs.db")
    run_id = gate.run_sync("x", tools=[lookup]).run_id
    with pytest.raises(UsageError, match="the tool lookup"):
        gate.resume_sync(run_id, draft=TRUE)
    assert gate.resume_sync(run_id, draft=TRUE, tools=[lookup]).status == "emitted"


def test_an_outage_gives_the_fallback():
    def down(request):
        raise ConnectionError

    given = answer(TRUE, verifier=Verifier(FunctionModel(down)))
    assert (given.text, given.result.status) == ("Sorry.", "error")


@pytest.mark.parametrize("error", [StoreError, OSError])
@pytest.mark.parametrize("fails_at", [0, 3])
def test_a_store_that_fails_gives_the_fallback(tmp_path, fails_at, error):
    class Full(Store):
        def append(self, run_id, position, *events):
            if position >= fails_at:
                raise error("The disk is full.")
            super().append(run_id, position, *events)

    given = Gate(drafter=writes(TRUE), verifier=Reader(), store=Full(tmp_path / "runs.db")).answer_sync("When?")
    assert (given.verified, given.result.report.error.code, TRUE in given.text) == (False, "store_failed", False)


def test_rules_alone_are_refused():
    gate = Gate(drafter=writes(TRUE), verifier=Verifier(sources=[Documents({"a.md": TERMS})]))
    for attempt in (lambda: gate.answer_sync("When?"), lambda: gate.stream(None), lambda: gate.guard(len)):
        with pytest.raises(UsageError, match="Give it a model"):
            attempt()


def history_as_seen(history):
    briefs = []
    Gate(drafter=Drafter.from_function(lambda brief: briefs.append(brief) or TRUE), verifier=Reader()).answer_sync(
        "When?", history=history
    )
    return [(each.role, each.content) for each in briefs[0].history]


def langchain_history():
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    return [SystemMessage("Be brief."), HumanMessage("Hi."), ToolMessage("{}", tool_call_id="1"), AIMessage("Hello.")]


def pydantic_ai_history():
    from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, TextPart, UserPromptPart

    return [ModelRequest([SystemPromptPart("Be brief."), UserPromptPart("Hi.")]), ModelResponse([TextPart("Hello.")])]


@pytest.mark.parametrize(
    "history",
    [
        lambda: [("human", "Hi."), ("ai", "Hello.")],
        lambda: [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Hi."}, {"type": "image_url", "image_url": {}}]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "{}"},
            {"type": "function_call_output", "output": "{}"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]},
        ],
        lambda: [["user", "Hi."], ["assistant", "Hello."]],
        lambda: [
            {"type": "mcp_list_tools", "tools": []},
            {"role": "user", "content": "Hi."},
            {"role": "assistant", "content": None, "function_call": {"name": "find"}},
            {"type": "compaction", "encrypted_content": "AAAA"},
            {"type": "assistant", "message": {"role": "assistant", "content": "Hello."}},
        ],
        langchain_history,
        lambda: dumpd(langchain_history()),
        pydantic_ai_history,
    ],
)
def test_each_frameworks_history_is_read(history):
    assert history_as_seen(history()) == [("user", "Hi."), ("assistant", "Hello.")]


@pytest.mark.parametrize(
    "history",
    ["Hi.", ["Hi."], [{"from": "me"}], [{"role": "bot", "content": "Hi."}], [{"role": "user", "text": "Hi."}], 7],
)
def test_a_history_of_an_unknown_shape_is_named(history):
    with pytest.raises(InputError, match="`history`"):
        history_as_seen(history)


def test_a_secret_in_the_chat_is_neither_stored_nor_shown_to_the_verifier():
    token = "ghp_" + "Zq8xK2mN7pLw4Rt9Vb3Yc6Hd1Jf5Gs0AeUiO"
    judge = Judge(no_fact, looks=[])
    given = answer("Hello.", verifier=Verifier(judge), history=[{"role": "user", "content": f"Mine is {token}"}])
    assert token not in json.dumps([judge.requests[0].model_dump_json(), given.result.state.start.model_dump_json()])


def test_the_drafter_is_told_each_problem_once():
    sentence = Claim(text=FALSE, quote=FALSE, start=0, verdict="FAIL", actual="30 days")
    figure = sentence.but(quote="60 days", start=FALSE.index("60"))

    def told(*claims):
        feedback = Brief(task="When?", previous=FALSE, blocking=claims).feedback
        return [json.loads(line)["quote"] for line in feedback.split("\n") if line.startswith("{")]

    assert told(figure, sentence) == told(sentence, figure.but(actual=None)) == [FALSE]
    assert told(sentence, figure.but(actual="14 days")) == [FALSE, "60 days"]
    assert told(sentence.but(verdict="UNSUPPORTED"), figure) == [FALSE, "60 days"]


@pytest.mark.parametrize("way", ["file", "text", "drafter"])
async def test_a_draft_is_read_and_masked_beside_the_loop(way, tmp_path, monkeypatch):
    threads, redact = set(), Policy.redact
    long = f"{TRUE}{' ' * 200_000}"

    def noting(policy, text):
        threads.update([threading.current_thread()] * text.startswith(TRUE))
        return redact(policy, text)

    monkeypatch.setattr(Policy, "redact", noting)
    (path := tmp_path / "draft.md").write_text(TRUE)
    draft = {"file": path, "text": long, "drafter": None}[way]
    assert (await Gate(drafter=writes(long), verifier=Reader()).run("When?", draft=draft)).status == "emitted"
    assert threads and threading.current_thread() not in threads


def test_a_sync_call_goes_through_a_subclass():
    class Polite(Gate):
        async def answer(self, question, **options):
            return await super().answer(question, fallback="Pardon?", **options)

    assert Polite(drafter=writes(FALSE), verifier=Reader()).answer_sync("When?").text == "Pardon?"


def test_limits_of_another_type_are_refused():
    with pytest.raises(UsageError, match="must be a Limits"):
        Gate(verifier=Reader(), limits={"max_seconds": 1})
