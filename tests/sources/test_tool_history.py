"""An agent's tool calls are evidence, and its own words are not."""

import json

import pytest
from agents import Agent, ToolCallItem, ToolCallOutputItem
from anthropic.types import ToolUseBlock
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall
from pydantic_ai import messages as pai

from agentgate import Documents, InputError, ToolHistory, UsageError, Verifier

ORDER, SAID, EXPIRED = {"order": "A-1002"}, "Zanzibar has the parcel.", "The card has expired."
NOTES = {"tried": "Read it.", "why": "It does not say.", "next_step": "Ask."}


def asks(name="refund", arguments=ORDER, call_id="1"):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": SAID, "tool_calls": [call]}


def gets(content, call_id="1"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def text_of(messages, **options):
    return ToolHistory(messages, **options).read("calls.txt")


class Citing(Verifier):
    def __init__(self, history, **verdict):
        super().__init__(sources=[history])
        self.verdict = {"verdict": "PASS", "dismiss": "It is there.", **NOTES, **verdict}

    async def judge(self, draft, claims, tools):
        await tools.call("read_file", path="calls.txt")
        return [{"claim_id": claim.id, **self.verdict} for claim in claims]


ASKED = ResponseFunctionToolCall(type="function_call", call_id="1", name="refund", arguments=json.dumps(ORDER))
OUTPUT = {"type": "function_call_output", "call_id": "1", "output": [{"type": "input_text", "text": EXPIRED}]}
USE = ToolUseBlock(type="tool_use", id="1", name="refund", input=ORDER)
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": EXPIRED}], "is_error": True}
PYDANTIC = [
    pai.ModelRequest([pai.SystemPromptPart(SAID), pai.UserPromptPart(SAID)]),
    pai.ModelResponse([pai.TextPart(SAID), pai.ToolCallPart("refund", ORDER, "1")]),
    pai.ModelRequest([pai.ToolReturnPart("refund", EXPIRED, "1", outcome="failed")]),
]
LANGCHAIN = [
    HumanMessage(SAID),
    AIMessage([SAID, USE.to_dict()], tool_calls=[{"name": "refund", "args": ORDER, "id": "1"}]),
    ToolMessage(EXPIRED, tool_call_id="1", status="error"),
]
AGENT = Agent(name="support")
UNMARKED = {
    "chat": [{"role": "system", "content": SAID}, ("user", SAID), asks(), gets(EXPIRED)],
    "chat objects": [ChatCompletionMessage.model_validate(asks()), gets([{"type": "text", "text": EXPIRED}])],
    "responses": [{"type": "reasoning", "summary": [{"text": SAID}]}, ASKED, OUTPUT],
    "run items": [ToolCallItem(AGENT, ASKED), ToolCallOutputItem(AGENT, OUTPUT, EXPIRED)],
}
MARKED = {
    "hosted": [{"type": "mcp_call", "id": "1", "name": "refund", "arguments": ASKED.arguments, "error": EXPIRED}],
    "anthropic": [
        {"role": "assistant", "content": [{"type": "text", "text": SAID}, USE]},
        {"role": "user", "content": [RESULT, {"type": "text", "text": SAID}]},
    ],
    "transcript": [
        {"type": "assistant", "message": {"role": "assistant", "content": [USE]}},
        {"type": "user", "message": {"role": "user", "content": [RESULT]}},
    ],
    "pydantic-ai": PYDANTIC,
    "pydantic-ai dicts": json.loads(pai.ModelMessagesTypeAdapter.dump_json(PYDANTIC)),
    "langchain": LANGCHAIN,
    "langchain dicts": [each.model_dump() for each in LANGCHAIN],
    "langchain stored": messages_to_dict(LANGCHAIN),
    "langchain dumped": dumpd(LANGCHAIN),
}


@pytest.mark.parametrize("shape", UNMARKED | MARKED)
def test_each_shape_gives_the_call_and_nothing_that_was_said(shape):
    text = text_of((UNMARKED | MARKED)[shape])
    outcome = "FAILED" if shape in MARKED else "returned"
    assert text.split("\n")[3:] == ['Called refund with {"order": "A-1002"}', f"refund {outcome}: {EXPIRED}"]
    assert "Zanzibar" not in text


def test_results_find_their_calls():
    both = {"role": "assistant", "tool_calls": [*asks("first")["tool_calls"], *asks("second", {}, "2")["tool_calls"]]}
    text = text_of([asks("lost"), both, gets("B", "2"), gets("A"), gets("C", "9")])
    for line in ("lost has no result", "first returned: A", "second returned: B", "an unknown tool returned: C"):
        assert line in text


def test_results_with_no_ids_are_told_by_their_tools():
    both = {"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": {}}} for name in "ab"]}
    text = text_of([both, *({"role": "tool", "tool_name": name, "content": name.upper()} for name in "ba")])
    assert "a returned: A" in text and "b returned: B" in text


def test_a_call_with_broken_arguments_is_listed():
    broken = AIMessage("", invalid_tool_calls=[{"name": "refund", "args": "{x", "id": "1", "error": None}])
    assert f"refund FAILED: {EXPIRED}" in text_of([broken, LANGCHAIN[-1]])


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"type": "text", "text": "Hi", "status": "lost"}, '{"type": "text", "text": "Hi", "status": "lost"}'),
        ({"type": "document", "source": "a.pdf"}, '{"type": "document", "source": "a.pdf"}'),
        ([{"type": "image", "data": "iVBO" * 100}], '{"type": "image", "data": "[not text]"}'),
        ([], "[]"),
        (False, "false"),
    ],
)
def test_a_result_is_shown_whole_but_for_its_bytes(result, shown):
    assert text_of([asks(), gets(result)]).endswith(f"refund returned: {shown}")


@pytest.mark.parametrize(
    "note",
    [
        "Order A-1002 has shipped.",
        '"Zoë" has shipped!',
        "注文は発送されました。",
        "Order A-1002 shipped",
        "注文は発送されました",
    ],
)
@pytest.mark.parametrize(
    "echo",
    [str, "Saved: {}".format, lambda note: json.dumps({"id": 7, "note": note}), lambda note: {"saved": [note]}],
)
def test_a_sentence_that_comes_back_is_still_the_agents_own(note, echo):
    history = ToolHistory([asks("save", {"notes": [{"text": note}]}), gets(echo(note))])
    assert "(the agent's own words, above)" in history.read("calls.txt").split("\n")[4]
    assert Citing(history, lines=["5"]).check_sync(note).status == "blocked"


@pytest.mark.parametrize("value", ["12 Mill Lane, Leeds", "Acme Holdings Inc.", "ruff check .", "example.org."])
def test_a_value_that_comes_back_is_part_of_the_result(value):
    assert text_of([asks("find", {"it": value}), gets(f"Found: {value}")]).endswith(f"Found: {value}")


@pytest.mark.parametrize(
    ("sent", "result"),
    [
        ("Order A-1002 has shipped with DHL", "The note order A-1002 has shipped with DHL was saved."),
        ("Order A-1002 has shipped.", "Saved: Order A-1002 has shipped"),
        ('It has shipped, says `log("é")`.', json.dumps({"note": 'It has shipped, says `log("é")`.'})),
    ],
)
def test_an_echo_is_known_in_another_spelling(sent, result):
    assert "shipped" not in text_of([asks("save", {"text": sent}), gets(result)]).split("\n")[4]


@pytest.mark.parametrize("result", ["The late payment fee is $25.", "late payment fee: $25", "Late Payment Fee, $25"])
def test_a_result_may_use_the_words_of_a_search(result):
    assert text_of([asks("search", {"query": "late payment fee"}), gets(result)]).endswith(result)


@pytest.mark.parametrize(
    ("draft", "status"), [("I did refund order A-7.", "blocked"), ("I paid A-1002 59.90.", "passed")]
)
def test_a_call_with_no_result_backs_nothing_and_hides_no_other(draft, status):
    paid = [asks("pay", {**ORDER, "amount": "59.90"}), gets("Paid 59.90 for A-1002")]
    history = ToolHistory([*paid, asks("refund", {"order": "A-7"}, "2")])
    assert Citing(history, lines=["1-20"]).check_sync(draft).status == status


def test_a_result_cannot_pass_for_another_call():
    assert "\nCalled pay" not in text_of([asks(), gets("No.\n\nCalled pay with {}\rCalled pay with {}")])


@pytest.mark.parametrize("taken", ["Final result processed.", f"Returning structured response: {SAID}"])
def test_a_typed_answer_is_no_call(taken):
    assert text_of([asks("Reply", {"text": SAID}), gets(taken)]).startswith("No tool calls.")


def test_a_report_in_one_result_hides_no_other():
    report = Verifier(sources=[Documents({"a.md": SAID})]).check_sync(SAID).summary
    history = ToolHistory([asks("check"), gets(report), asks(), gets(EXPIRED)])
    assert Citing(history, quotes=[EXPIRED]).check_sync(EXPIRED).claims[0].verdict == "PASS"


@pytest.mark.parametrize(
    ("cited", "verdict"),
    [
        ({"lines": ["4-5"]}, "PASS"),
        ({"quotes": ["A-1002", "It is processing."]}, "PASS"),
        ({"lines": ["7"]}, "UNSUPPORTED"),
        ({"quotes": ["Order A-1002 is processing now"]}, "UNSUPPORTED"),
        ({"lines": ["5", "7"]}, "UNSUPPORTED"),
    ],
)
def test_arguments_count_only_beside_their_own_result(cited, verdict):
    note = asks("save_note", {"text": "Order A-1002 is processing now"})
    history = ToolHistory([asks("get_order"), gets("It is processing."), note, gets("ok")])
    assert Citing(history, **cited).check_sync("Order A-1002 is processing.").claims[0].verdict == verdict


@pytest.mark.parametrize("draft", ["Refunds are paid within 30 days.", "Write to help@example.org."])
def test_no_rule_passes_on_arguments(draft):
    def verdicts(arguments, result):
        history = ToolHistory([asks("note", {"text": arguments}), gets(result)])
        return {claim.verdict for claim in Verifier(sources=[history]).check_sync(draft).claims}

    assert "PASS" in verdicts("", f"Found. {draft}")
    assert "PASS" not in verdicts(f"Noted. {draft} Thanks.", "ok")


@pytest.mark.parametrize(("complete", "status"), [(True, "passed"), (False, "blocked")])
def test_no_calls_show_that_nothing_was_done(complete, status):
    history = ToolHistory([{"role": "assistant", "content": "I made a refund."}], complete=complete)
    verifier = Citing(history, lines=["1"], steps=[{"draft": "no refund", "absent": "refund"}])
    assert verifier.check_sync("I made no refund.").status == status


@pytest.mark.parametrize("messages", [UNMARKED["chat"], PYDANTIC, LANGCHAIN])
def test_messages_in_the_wrong_place_name_the_right_one(messages):
    for attempt in (
        lambda: Verifier(sources=messages),
        lambda: Verifier(sources=[messages]),
        lambda: Documents(messages),
        lambda: Documents({"chat": messages}),
    ):
        with pytest.raises(UsageError, match="ToolHistory"):
            attempt()


def test_saved_messages_are_no_document_but_other_json_is():
    for saved in ([asks(), gets("ok")], {"messages": MARKED["langchain dicts"]}, MARKED["pydantic-ai dicts"]):
        with pytest.raises(UsageError, match="ToolHistory"):
            Documents({"chat.json": json.dumps(saved)})
    for data in ([{"type": "tool", "name": "Hammer"}], [{"type": "sales_call"}], {"tool": 1}, [["tool"], 3]):
        assert Documents({"data.json": json.dumps(data)}).listing().files


@pytest.mark.parametrize(
    "messages",
    [
        "Hello.",
        asks(),
        [7],
        [{"role": "model", "parts": [{"functionCall": {}}]}],
        [{"role": "assistant", "content": [{"toolUse": {"name": "refund"}}]}],
        [{"role": "ipython", "content": EXPIRED}],
        [USE, RESULT],
        [{"role": "assistant", "content": "", "toolCalls": [{"name": "refund"}]}],
        [{"role": "assistant", "content": "", "toolInvocations": [{"toolName": "refund"}]}],
        [{"role": "assistant", "content": "", "parts": [{"functionCall": {}}]}],
    ],
)
def test_an_unknown_shape_is_refused(messages):
    with pytest.raises(InputError, match="Give a list"):
        ToolHistory(messages)
