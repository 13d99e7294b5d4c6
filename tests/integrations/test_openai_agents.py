import pytest
from agents import Agent, RunConfig, RunContextWrapper, SessionSettings, SQLiteSession, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from agentgate import Decision, UsageError
from agentgate.integrations.openai_agents import GatedAgent
from agentgate.testing import FunctionModel, honest_verifier
from tests.integrations.shop import FALSE, QUESTION, TRUE, make_gate
from tests.integrations.speakers import openai_agent, saying


@pytest.fixture
def session():
    opened = SQLiteSession("customer")
    yield opened
    opened.close()


async def contents(session):
    return [item["content"] for item in await session.get_items()]


async def test_a_session_is_read_and_gets_only_the_verified_answer(session):
    agent = GatedAgent(openai_agent(speak := saying(FALSE, TRUE)), make_gate())
    await agent.run(QUESTION, session=session)
    assert await contents(session) == [QUESTION, TRUE]
    await agent.run("Again?", session=session)
    assert speak.heard[2] == [QUESTION, TRUE, "Again?"]


async def test_a_session_waits_for_the_person_and_is_written_once(session):
    agent = GatedAgent(openai_agent(saying(FALSE)), make_gate())
    result = await agent.run(QUESTION, session=session)
    assert await contents(session) == []
    decisions = [Decision.replace(result.report.claims[0].id, TRUE, by="support-lead")]
    await agent.resume(result, decisions)
    await agent.resume(result, decisions)
    assert await contents(session) == [QUESTION, TRUE]


@pytest.mark.parametrize("option", ["conversation_id", "previous_response_id", "auto_previous_response_id"])
async def test_a_conversation_on_the_server_is_refused(option):
    with pytest.raises(UsageError, match=option):
        await GatedAgent(openai_agent(saying(TRUE)), make_gate()).run(QUESTION, **{option: "x"})


async def test_after_a_handoff_the_author_revises_and_no_tool_runs_twice():
    booked = []

    @function_tool
    def book(context: RunContextWrapper[str]) -> str:
        booked.append(context.context)
        return "Booked."

    steps = [[function_call("book", {}, call_id="2")], [assistant_message(FALSE)], [assistant_message(TRUE)]]
    shipping = Agent(name="shipping", model=ScriptedModel(steps), tools=[book])
    handing_over = ScriptedModel([[function_call("transfer_to_shipping", {}, call_id="1")]])
    triage = Agent(name="triage", model=handing_over, handoffs=[shipping])
    assert (await GatedAgent(triage, make_gate()).run(QUESTION, context="order-7")).body == TRUE
    assert booked == ["order-7"]


async def test_a_tool_that_needs_approval_is_an_error():
    @function_tool(needs_approval=True)
    def refund() -> str:
        raise AssertionError("it was not approved")

    agent = Agent(name="support", model=ScriptedModel([[function_call("refund", {}, call_id="1")]]), tools=[refund])
    assert (await GatedAgent(agent, make_gate()).run(QUESTION)).report.error.code == "needs_approval"


@pytest.mark.parametrize("config", [None, {"workflow_name": "Support"}, RunConfig(workflow_name="Support")])
@pytest.mark.parametrize("is_asked_for", [False, True])
async def test_the_sdks_traces_get_no_draft_unless_asked(config, is_asked_for, monkeypatch):
    name, seen = "OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA", []
    monkeypatch.setenv(name, "1") if is_asked_for else monkeypatch.delenv(name, raising=False)

    class Watching(ScriptedModel):
        async def get_response(self, *arguments, tracing, **keywords):
            seen.append(tracing.include_data())
            return await super().get_response(*arguments, tracing=tracing, **keywords)

    agent = Agent(name="support", model=Watching([[assistant_message(TRUE)]]))
    assert (await GatedAgent(agent, make_gate()).run(QUESTION, run_config=config)).body == TRUE
    assert seen == [is_asked_for]


@pytest.mark.parametrize(
    "config",
    [
        RunConfig(session_settings=SessionSettings(limit=1)),
        {"session_input_callback": lambda history, new: [*history[1:], *new]},
    ],
)
@pytest.mark.parametrize("is_streamed", [False, True])
async def test_what_a_session_filters_out_reaches_no_model(session, config, is_streamed):
    await session.add_items([{"role": "user", "content": text} for text in ("Private.", "Public.")])
    speak, verifier = saying(*[FALSE] * (not is_streamed), TRUE), honest_verifier()
    requests = []

    async def respond(request):
        requests.append(request.model_dump_json())
        return await verifier.respond(request)

    agent, options = GatedAgent(openai_agent(speak), make_gate(FunctionModel(respond))), {"run_config": config}
    if is_streamed:
        assert [each async for each in agent.stream(QUESTION, session=session, **options)] == [TRUE]
    else:
        assert (await agent.answer(QUESTION, session=session, **options)).text == TRUE
    assert {tuple(each[:2]) for each in speak.heard} == {("Public.", QUESTION)}
    assert ("Public." in requests[0], "Private." in "".join(requests)) == (True, False)
    assert await contents(session) == ["Private.", "Public.", QUESTION, TRUE]


async def test_a_session_that_keeps_tenants_apart_is_read_and_written_for_one():
    kept = {"ours": [{"role": "user", "content": "Hello."}]}

    class ByTenant:
        session_id = "shared"

        async def get_items(self, limit=None, wrapper=None):
            return list(kept[wrapper.context])

        async def add_items(self, items, wrapper=None):
            kept[wrapper.context] += items

    await GatedAgent(openai_agent(saying(TRUE)), make_gate()).answer(QUESTION, session=ByTenant(), context="ours")
    assert [each["content"] for each in kept["ours"]] == ["Hello.", QUESTION, TRUE]
