"""The job on each framework. Each function gives a script, and an async `run()` that returns the final text."""

import json
from typing import Literal, TypedDict

from benchmarks.job import CLAIMS, SOURCE, WRONG, Turn, facts, fake_time, grep, next_turn, searches

TASK = "Write the plan."
WRITE = "Write the document and log every factual claim."
CHECK = "Check each claim with grep. Give verdicts, never fixes."


def agentgate():
    """Every guarantee and default check is on. The code is a source, which the built-in rules search too."""
    from agentgate import Documents, Drafter, Gate, Usage, Verifier, tool
    from agentgate.models import Reply, ToolCall

    def draft(wrong):
        claims = [{"text": fact, "quote": fact, "source": "api.py"} for fact in facts(wrong)]
        return Turn(output=json.dumps({"text": " ".join(facts(wrong)), "claims": claims}))

    def verdicts(numbers, wrong):
        rows = [
            {"claim_id": f"c{number}", "verdict": "FAIL" if index < wrong else "PASS", "quotes": [SOURCE[index]]}
            for index, number in enumerate(numbers)
        ]
        return Turn(output=json.dumps({"verdicts": rows}))

    class Fake:
        def __init__(self, role, submit):
            self.role, self.submit = role, submit

        async def respond(self, request):
            turn = await next_turn(self.role)
            # The peers decode the arguments themselves, so this stays on agentgate's bill.
            calls = [
                (id_, name, json.loads(text)) for id_, name, text in turn.calls or [("", self.submit, turn.output)]
            ]
            with fake_time():
                made = tuple(ToolCall(id=id_, name=name, arguments=arguments) for id_, name, arguments in calls)
                return Reply(calls=made, usage=Usage(input_tokens=1, output_tokens=1))

    gate = Gate(
        drafter=Drafter(Fake("drafter", "submit_draft")),
        verifier=Verifier(
            Fake("verifier", "submit_verdicts"),
            sources=[Documents({"api.py": "\n".join(SOURCE)})],
            tools=[tool(grep, effect="read")],
        ),
    )

    async def run():
        return (await gate.run(TASK)).text

    # The rules make a claim of each path that they find, which takes the number after its sentence's.
    first = [*range(1, WRONG + 1), *range(WRONG + 1, 2 * CLAIMS - WRONG, 2)]
    second = [*range(2 * CLAIMS - WRONG + 1, 2 * CLAIMS + WRONG, 2), WRONG + 1]  # a correction reopens the next
    checks = [searches("a", CLAIMS), verdicts(first, WRONG), searches("b", len(second)), verdicts(second, 0)]
    return {"drafter": [draft(WRONG), draft(0)], "verifier": checks}, run


def _peer_script():
    def draft(wrong):
        claims = [{"id": index, "text": fact, "source": "api.py"} for index, fact in enumerate(facts(wrong))]
        return Turn(output=json.dumps({"text": " ".join(facts(wrong)), "claims": claims}))

    def verdicts(wrong):
        rows = [{"id": n, "status": "FAIL" if n < wrong else "PASS", "evidence": line} for n, line in enumerate(SOURCE)]
        return Turn(output=json.dumps({"verdicts": rows}))

    checks = [searches("a", CLAIMS), verdicts(WRONG), searches("b", CLAIMS), verdicts(0)]
    return {"drafter": [draft(WRONG), draft(0)], "verifier": checks}


def _outputs():
    from pydantic import BaseModel

    class Claim(BaseModel):
        id: int
        text: str
        source: str

    class Draft(BaseModel):
        text: str
        claims: list[Claim]

    class Verdict(BaseModel):
        id: int
        status: Literal["PASS", "FAIL", "UNVERIFIABLE"]
        evidence: str

    class Report(BaseModel):
        verdicts: list[Verdict]

    return Draft, Report


def _failed(report):
    return [verdict for verdict in report.verdicts if verdict.status == "FAIL"]


def _revision(draft, report):
    return f"{TASK}\nLast draft: {draft.model_dump_json()}\nFix: {_failed(report)}"


def _final(draft, report):
    if _failed(report):
        raise RuntimeError("claims still FAIL")
    return f"{draft.text}\n---\n{len(report.verdicts)} PASS"


def _rounds(ask, drafter, verifier):
    async def run():
        prompt = TASK
        for _ in range(3):
            draft = await ask(drafter, prompt)
            report = await ask(verifier, draft.model_dump_json())
            if not _failed(report):
                break
            prompt = _revision(draft, report)
        return _final(draft, report)

    return _peer_script(), run


def pydantic_ai():
    from pydantic_ai import Agent, ModelResponse, RequestUsage, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def fake(role):
        async def respond(messages, info):
            turn = await next_turn(role)
            with fake_time():
                calls = turn.calls or [(f"out{len(messages)}", info.output_tools[0].name, turn.output)]
                parts = [ToolCallPart(name, arguments, id_) for id_, name, arguments in calls]
                return ModelResponse(parts, usage=RequestUsage(input_tokens=1, output_tokens=1))

        return FunctionModel(respond)

    async def ask(agent, prompt):
        return (await agent.run(prompt)).output

    draft, report = _outputs()
    drafter = Agent(fake("drafter"), instructions=WRITE, output_type=draft)
    return _rounds(ask, drafter, Agent(fake("verifier"), instructions=CHECK, output_type=report, tools=[grep]))


def openai_agents():
    from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool
    from agents.testing import assistant_message, function_call

    class Fake(Model):
        def __init__(self, role):
            self.role = role

        async def get_response(self, *arguments, **keywords):
            turn = await next_turn(self.role)
            with fake_time():
                calls = [function_call(name, text, call_id=id_) for id_, name, text in turn.calls]
                return ModelResponse(calls or [assistant_message(turn.output)], Usage(), None)

        def stream_response(self, *arguments, **keywords):
            raise NotImplementedError

    async def ask(agent, prompt):
        return (await Runner.run(agent, prompt)).final_output

    draft, report = _outputs()
    drafter = Agent("drafter", model=Fake("drafter"), instructions=WRITE, output_type=draft)
    tools = [function_tool(grep)]
    return _rounds(
        ask, drafter, Agent("verifier", model=Fake("verifier"), instructions=CHECK, output_type=report, tools=tools)
    )


def _chat_model(role, output_tool):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Fake(BaseChatModel):
        @property
        def _llm_type(self):
            return "fake"

        def bind_tools(self, tools, **keywords):
            return self

        def _generate(self, *arguments, **keywords):
            raise NotImplementedError

        async def _agenerate(self, messages, *arguments, **keywords):
            turn = await next_turn(role)
            with fake_time():
                calls = turn.calls or [(f"out{len(messages)}", output_tool, turn.output)]
                made = [{"id": id_, "name": name, "args": json.loads(text)} for id_, name, text in calls]
                return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=made))])

    return Fake()


def langgraph():
    from langgraph.graph import END, START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    draft_type, report_type = _outputs()
    drafter = _chat_model("drafter", "Draft").with_structured_output(draft_type)
    checker = _chat_model("verifier", "Report").bind_tools([grep, report_type])

    async def think(state):
        return {"messages": [await checker.ainvoke(state["messages"])]}

    inner = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([grep]))
    inner.add_edge(START, "think").add_edge("tools", "think")
    inner.add_conditional_edges(
        "think", lambda s: END if s["messages"][-1].tool_calls[0]["name"] == "Report" else "tools"
    )
    verifier = inner.compile()

    class State(TypedDict):
        round: int
        draft: draft_type
        report: report_type

    async def write(state):
        prompt = _revision(state["draft"], state["report"]) if state["round"] else TASK
        return {"draft": await drafter.ainvoke([("system", WRITE), prompt]), "round": state["round"] + 1}

    async def verify(state):
        answer = await verifier.ainvoke({"messages": [("system", CHECK), state["draft"].model_dump_json()]})
        return {"report": report_type.model_validate(answer["messages"][-1].tool_calls[0]["args"])}

    outer = StateGraph(State).add_sequence([write, verify]).add_edge(START, "write")
    outer.add_conditional_edges("verify", lambda s: "write" if _failed(s["report"]) and s["round"] < 3 else END)
    graph = outer.compile()

    async def run():
        state = await graph.ainvoke({"round": 0})
        return _final(state["draft"], state["report"])

    return _peer_script(), run
