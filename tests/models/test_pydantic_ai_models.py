"""pydantic-ai's models in a gate's roles, through each vendor's real SDK against a server on loopback."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import openai
import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from agentgate import Drafter, Gate, Limits, StepFailed, UsageError, Verifier
from agentgate.models import Fallback, Price, PydanticAIModel
from agentgate.testing import forbid_model_calls
from tests.models.apis import CHAT, HELLO, MESSAGES
from tests.models.test_whole_gate import POLICY, TRUE, drafting, gate_of, one_server_for_both

pytestmark = pytest.mark.filterwarnings("error::pydantic_ai.exceptions.UnsupportedSettingWarning")


@pytest.fixture
def server():
    """Gives its `answers` in order, and repeats the last. Each is a body, a function of one, or (status, body)."""
    state = SimpleNamespace(answers=[], bodies=[])

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            state.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            answer = state.answers.pop(0) if len(state.answers) > 1 else state.answers[0]
            answer = answer(state.bodies[-1]) if callable(answer) else answer
            status, body, *headers = answer if isinstance(answer, tuple) else (200, enveloped(answer))
            raw = json.dumps(body).encode()
            self.send_response(status)
            for header in [("content-type", "application/json"), ("content-length", len(raw)), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(raw)

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        state.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield state
        http.shutdown()


def enveloped(body):
    """With the fields that a real server always sends, and that these SDKs insist on."""
    if "choices" not in body:
        return body
    choice, usage = body["choices"][0], body["usage"]
    for each in choice["message"]["tool_calls"] or ():
        each["id"] = each["id"] or "abcdefghi"
    usage = usage and {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"], **usage}
    envelope = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "provider": "p"}
    return {**envelope, **body, "choices": [{"index": 0, **choice}], "usage": usage}


def model_at(vendor, url, model_id="m"):
    from pydantic_ai.models import infer_model
    from pydantic_ai.providers import infer_provider_class

    provider = infer_provider_class(vendor)
    if vendor in ("deepseek", "openrouter"):
        given = provider(openai_client=openai.AsyncOpenAI(base_url=url, api_key="none"))
    else:
        given = provider(base_url=url, api_key="none")
    return infer_model(f"{vendor}:{'maker/' * (vendor == 'openrouter')}{model_id}", lambda _: given)


CHAT_VENDORS = ["groq", "mistral", "deepseek", "openrouter", "ollama", "vllm"]


@pytest.mark.parametrize("vendor", CHAT_VENDORS)
def test_each_vendor_drafts_and_verifies_twice_in_a_row(server, waits, vendor):
    server.answers = [one_server_for_both(CHAT)]
    model = model_at(vendor, server.url)
    for _ in range(2):
        report = gate_of(model, model).run_sync("Answer.").report
        assert (report.status, report.draft.text) == ("emitted", TRUE), report.error
    assert (report.draft.model, report.claims[0].model) == (model.model_id,) * 2
    assert (report.usage["verifier"].input_tokens, waits) == (20, [])
    assert [turn["role"] for turn in server.bodies[-1]["messages"]] == ["system", "user", "assistant", "tool"]
    assert 16_000 in (server.bodies[0].get("max_tokens"), server.bodies[0].get("max_completion_tokens"))


def from_gemini(*parts, ending="STOP"):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "thoughtsTokenCount": 5000}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": ending}],
        "usageMetadata": usage,
    }


async def test_gemini_gets_its_signature_back_and_its_thinking_is_counted(server):
    search = {"functionCall": {"name": "grep", "args": {"pattern": "Refunds"}}, "thoughtSignature": "c2ln"}
    submit = {"functionCall": {"name": "submit_draft", "args": {"text": TRUE, "claims": []}}}
    server.answers = [from_gemini(ending="MALFORMED_FUNCTION_CALL"), from_gemini(search), from_gemini(submit)]
    model = model_at("google", server.url, "gemini-2.5-pro")
    report = (await Gate(drafter=Drafter(model, sources=[POLICY]), verifier=Verifier()).run("Write.")).report
    assert (report.status, report.usage["drafter"].output_tokens) == ("emitted", 3 * 5100), report.error
    assert report.usage["drafter"].cost > 0
    assert server.bodies[2]["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln"


@pytest.mark.parametrize(
    ("ending", "stop"), [("MAX_TOKENS", "cut_off"), ("SAFETY", "refusal"), ("OTHER", "malformed"), ("STOP", "complete")]
)
async def test_geminis_endings(server, ending, stop):
    server.answers = [from_gemini({"text": "You may cancel, unless"}, ending=ending)]
    assert (await PydanticAIModel(model_at("google", server.url)).respond(HELLO)).stop == stop


@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (CHAT.ended("cut_off", text="Hi"), "cut_off"),
        (CHAT.reply("Hi", tokens=(5, 16_000)), "cut_off"),
        (CHAT.ended("refusal", text="Hi"), "refusal"),
        (CHAT.ended("guardrail_intervened", text="Hi"), "malformed"),
        (CHAT.ended("tool_calls", text="Hi"), "malformed"),
        ({}, "malformed"),
    ],
)
async def test_only_a_good_ending_is_used(server, answer, stop):
    server.answers = [answer]
    reply = await PydanticAIModel(model_at("vllm", server.url)).respond(HELLO)
    assert (reply.stop, reply.text) == (stop, "")


@pytest.mark.parametrize("vendor", [*CHAT_VENDORS, "google", "anthropic"])
@pytest.mark.parametrize(
    ("status", "message", "code", "attempts"),
    [
        (503, "Down.", "model_unavailable", 4),
        (429, "Slow down.", "rate_limited", 4),
        (402, "Pay.", "out_of_credit", 1),
        (401, "Who?", "access_denied", 1),
        (400, "This is over the maximum context length.", "context_too_long", 1),
        (400, "No.", "request_rejected", 1),
    ],
)
async def test_an_error_names_its_cause_and_retries_do_not_multiply(server, vendor, status, message, code, attempts):
    server.answers = [(status, {"error": {"code": status, "message": f"{message} MARKER"}})]
    with pytest.raises(StepFailed) as caught:
        await PydanticAIModel(model_at(vendor, server.url)).respond(HELLO)
    assert (caught.value.code, len(server.bodies)) == (code, attempts)
    assert "MARKER" not in caught.value.message


@pytest.mark.parametrize("vendor", ["groq", "vllm"])
async def test_retry_after_and_a_malformed_call_are_ridden_out(server, waits, vendor):
    broken = {"message": "No.", "type": "invalid_request_error", "code": "tool_use_failed", "failed_generation": "Hi"}
    server.answers = [(429, {}, ("retry-after", "60")), (400, {"error": broken}), drafting(CHAT, TRUE)]
    model = PydanticAIModel(model_at(vendor, server.url), price=Price(input=1, output=1))
    result = await Gate(drafter=Drafter(model), verifier=Verifier(), limits=Limits(max_cost=1)).run("Write.")
    assert (result.body, waits) == (TRUE, [60])


async def test_long_lived_writes_and_us_inference_are_counted(server):
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000, "inference_geo": "us"}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 100_000, "ephemeral_5m_input_tokens": 0}
    server.answers = [
        MESSAGES.reply("Hi", usage=usage, id="m", model="claude-opus-5-5", role="assistant", type="message")
    ]
    model = model_at("anthropic", server.url, "claude-opus-5-5")
    reply = await PydanticAIModel(model, options={"anthropic_inference_geo": "us"}).respond(HELLO)
    assert reply.usage.cost == pytest.approx(0.88)


async def test_a_name_resolves_and_falls_back(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", server.url)
    server.answers = [lambda body: (503, {}) if body["model"] == "a:8b" else one_server_for_both(CHAT)(body)]
    report = await Verifier(Fallback("ollama:a:8b", "ollama:b"), sources=[POLICY]).check(TRUE)
    assert [(claim.verdict, claim.model) for claim in report.claims] == [("PASS", "ollama:b")]


@pytest.mark.parametrize(("name", "variable"), [("groq:m", "GROQ_API_KEY"), ("ollama:m", "OLLAMA_BASE_URL")])
async def test_a_missing_variable_is_named_at_first_use(monkeypatch, name, variable):
    monkeypatch.delenv(variable, raising=False)
    error = (await Verifier(name, sources=[POLICY]).check(TRUE)).error
    assert error.code == "missing_key"
    assert error.message.endswith(f"Set {variable}.")


@pytest.mark.parametrize("missing", ["pydantic_ai.providers", "groq"])
def test_a_missing_extra_gets_one_line_with_the_fix(monkeypatch, missing):
    monkeypatch.delitem(sys.modules, "pydantic_ai.providers.groq", raising=False)
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(UsageError, match=r'^[^\n]*pip install "pydantic-ai-slim\[groq\]"\.?$'):
        Verifier("groq:m")


def test_forbidding_calls_stops_real_models_and_not_stand_ins(server):
    submit = ToolCallPart("submit_draft", {"text": TRUE, "claims": []})
    with forbid_model_calls():
        assert Drafter(FunctionModel(lambda *_: ModelResponse([submit]))).draft_sync("Write.").text == TRUE
    with pytest.raises(AssertionError), forbid_model_calls():
        Verifier(model_at("vllm", server.url), sources=[POLICY]).check_sync(TRUE)
    assert not server.bodies
