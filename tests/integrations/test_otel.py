import asyncio
import json

import anthropic
import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from agentgate import Drafter, Limits, Usage
from agentgate.integrations.otel import Tracing, with_content
from agentgate.models import AnthropicModel, Reply
from agentgate.testing import FunctionModel, call, honest_verifier, scripted_drafter
from tests.integrations.shop import FALSE, MARKER, QUESTION, TRUE, down_once, make_gate


class Traces:
    def __init__(self):
        self._exporter, provider = InMemorySpanExporter(), TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.tracing, self.tracer = Tracing(provider), provider.get_tracer("app")

    def gate(self, drafter, verifier=None, **options):
        return make_gate(verifier, drafter=Drafter(drafter), on_progress=self.tracing, **options)

    @property
    def spans(self):
        return self._exporter.get_finished_spans()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def parent(self, span):
        return span.parent and next(each for each in self.spans if each.context.span_id == span.parent.span_id)

    def path(self, span):
        return f"{self.path(self.parent(span))} > {span.name}" if span.parent else span.name


@pytest.fixture
def traces():
    return Traces()


async def test_concurrent_runs_and_batches_nest_each_in_its_own_trace(traces):
    more = " Backups run weekly."
    gate = traces.gate(scripted_drafter(FALSE + more, TRUE + more), limits=Limits(batch_size=1))
    results = await asyncio.gather(*(gate.run(QUESTION) for _ in range(4)))
    run = "invoke_workflow agentgate"
    assert {traces.path(span) for span in traces.spans} == {
        run,
        f"{run} > round",
        f"{run} > round > invoke_agent drafter",
        f"{run} > round > invoke_agent drafter > chat",
        f"{run} > round > invoke_agent verifier",
        f"{run} > round > invoke_agent verifier > chat",
        f"{run} > round > invoke_agent verifier > execute_tool grep",
        f"{run} > round > invoke_agent verifier > execute_tool read_file",
        f"{run} > invoke_agent finalizer",
    }
    pairs = {(span.attributes["agentgate.run.id"], span.context.trace_id) for span in traces.spans}
    assert sorted(run_id for run_id, _ in pairs) == sorted(result.run_id for result in results)
    assert len({trace_id for _, trace_id in pairs}) == 4
    rounds = {(s.attributes["agentgate.round"], s.attributes["agentgate.claims.fail"]) for s in traces.named("round")}
    assert rounds == {(1, 1), (2, 0)}


async def test_it_nests_under_the_applications_span_and_over_the_agents(traces, caplog):
    def write(brief):
        with traces.tracer.start_as_current_span("my agent"):
            return TRUE

    with traces.tracer.start_as_current_span("request") as request:
        make_gate(drafter=Drafter.from_function(write), on_progress=traces.tracing).run_sync(QUESTION)
        assert trace.get_current_span() is request
    path = "request > invoke_workflow agentgate > round > invoke_agent drafter > my agent"
    assert traces.path(*traces.named("my agent")) == path
    assert caplog.records == []


def test_a_model_span_has_its_vendor_and_usage(traces):
    usage = Usage(input_tokens=120, output_tokens=8, cached_tokens=100, cost=None)
    model = FunctionModel(lambda request: Reply(calls=(call("submit_draft", text=TRUE, claims=[]),), usage=usage))
    model.name = "openai-chat:llama3:8b"
    traces.gate(model).run_sync(QUESTION, run_id="r")
    [span] = traces.named("chat llama3:8b")
    assert span.kind is trace.SpanKind.CLIENT
    assert dict(span.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "llama3:8b",
        "gen_ai.agent.name": "drafter",
        "gen_ai.usage.input_tokens": 120,
        "gen_ai.usage.output_tokens": 8,
        "gen_ai.usage.cache_read.input_tokens": 100,
        "agentgate.run.id": "r",
        "agentgate.round": 1,
    }


def test_every_name_is_one_of_the_conventions(traces):
    traces.gate(with_content(scripted_drafter(TRUE))).run_sync(QUESTION)
    known = {value for name, value in vars(gen_ai_attributes).items() if name.startswith("GEN_AI_")}
    assert {name for span in traces.spans for name in span.attributes if name.startswith("gen_ai.")} <= known
    operations = {span.attributes.get("gen_ai.operation.name") for span in traces.spans} - {None}
    assert operations <= {each.value for each in gen_ai_attributes.GenAiOperationNameValues}


def test_no_text_is_on_a_span_unless_asked_for(traces):
    traces.gate(scripted_drafter(FALSE)).run_sync(QUESTION)
    exported = "".join(span.to_json() for span in traces.spans)
    assert "needs_human" in exported
    assert not any(text in exported for text in (MARKER, "Leeds", QUESTION))


def test_with_content_puts_one_models_messages_on_its_spans(traces):
    traces.gate(scripted_drafter(FALSE), with_content(honest_verifier())).run_sync(QUESTION)
    holders = [span for span in traces.spans if MARKER in span.to_json()]
    assert {(span.name, span.attributes["gen_ai.agent.name"]) for span in holders} == {("chat", "verifier")}
    messages = json.loads(holders[-1].attributes["gen_ai.input.messages"])
    assert {part["type"] for each in messages for part in each["parts"]} == {"text", "tool_call", "tool_call_response"}
    [reply] = json.loads(holders[-1].attributes["gen_ai.output.messages"])
    assert reply["parts"][0]["name"] == "submit_verdicts"


def test_with_content_masks_a_secret_in_a_drafters_reply(traces):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    traces.gate(with_content(scripted_drafter(f"{MARKER} uses\n{secret}."))).run_sync(QUESTION)
    exported = "".join(span.to_json() for span in traces.spans)
    assert (MARKER in exported, secret in exported) == (True, False)


def test_without_tracing_content_stays_off_the_applications_span(traces):
    with traces.tracer.start_as_current_span("request"):
        make_gate(drafter=Drafter(with_content(scripted_drafter(TRUE)))).run_sync(QUESTION)
    assert [dict(span.attributes) for span in traces.spans] == [{}]


def test_an_error_is_a_code(traces):
    traces.gate(scripted_drafter(TRUE), down_once()).run_sync(QUESTION)
    failed = [span for span in traces.spans if span.status.status_code is trace.StatusCode.ERROR]
    assert [span.name for span in failed] == ["chat", "invoke_agent verifier", "round", "invoke_workflow agentgate"]
    assert {span.attributes["error.type"] for span in failed} == {"model_raised"}


async def test_a_cancelled_run_ends_its_spans(traces):
    began = asyncio.Event()

    async def hang(request):
        began.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(traces.gate(FunctionModel(hang)).run(QUESTION))
    await began.wait()
    task.cancel()
    await asyncio.wait([task])
    assert [span.attributes["error.type"] for span in traces.spans] == ["CancelledError"] * 4


def test_bedrock_is_named_and_cache_writes_are_counted(traces):
    submit = {"type": "tool_use", "id": "1", "name": "submit_draft", "input": {"text": TRUE, "claims": []}}
    usage = {"input_tokens": 900, "output_tokens": 8, "cache_creation_input_tokens": 70}
    reply = {"role": "assistant", "content": [submit], "stop_reason": "tool_use", "usage": usage}
    client = anthropic.AnthropicBedrock(
        api_key="dummy",
        aws_region="eu-west-2",
        base_url="http://models.example.org",
        http_client=httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=reply))),
    )
    assert traces.gate(AnthropicModel("m", client=client)).run_sync(QUESTION).body == TRUE
    [span] = traces.named("chat m")
    assert span.attributes["gen_ai.provider.name"] == gen_ai_attributes.GenAiProviderNameValues.AWS_BEDROCK.value
    assert span.attributes[gen_ai_attributes.GEN_AI_USAGE_CACHE_CREATION_INPUT_TOKENS] == 70
