"""Names, keys, and the life of a client."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import httpx
import httpx2
import openai
import pytest

from agentgate.core.errors import StepFailed, UsageError
from agentgate.models.vendors import resolve_model
from tests.models.apis import CHAT, HELLO, MESSAGES, RESPONSES, URL


def test_a_name_needs_no_key_and_loads_no_sdk():
    program = """
import sys
from agentgate.models.vendors import resolve_model
print([resolve_model(name).name for name in ("anthropic:a", " OpenAI: b ", "openai-chat:llama3:8b")])
print({"anthropic", "openai", "httpx2", "tenacity", "genai_prices", "anyio"} & set(sys.modules))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["['anthropic:a', 'openai:b', 'openai-chat:llama3:8b']", "set()"]


def test_any_object_that_responds_is_a_model():
    class Mine:
        async def respond(self, request): ...

    mine = Mine()
    assert resolve_model(mine) is mine
    with pytest.raises(UsageError, match="an instance"):
        resolve_model(Mine)


@pytest.mark.parametrize("name", ["", "gpt-6-sol", "gemini:x", "anthropic", "openai: ", None, 3])
def test_what_is_no_model_gets_one_line_with_the_right_spelling(name):
    with pytest.raises(UsageError, match=r'^[^\n]*"(anthropic|openai):ID"[^\n]*$'):
        resolve_model(name)


def test_a_missing_extra_is_named_at_construction(api, monkeypatch):
    package = api.prefix.removesuffix("-chat")
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UsageError, match=rf"agentgate-verify\[{package}\]"):
        resolve_model(f"{api.prefix}:m")


@pytest.mark.parametrize("blank", [None, "", " "])
async def test_a_missing_key_is_named_at_first_use(api, monkeypatch, httpx2_mock, blank):
    for variable in (api.key_variable, api.url_variable):
        monkeypatch.delenv(variable) if blank is None else monkeypatch.setenv(variable, blank)
    model = resolve_model(f"{api.prefix}:m")
    with pytest.raises(StepFailed) as caught:
        await model.respond(HELLO)
    assert (caught.value.code, str(caught.value)) == (
        "missing_key",
        f"{api.prefix}:m needs an API key. Set {api.key_variable}.",
    )


async def test_a_named_server_needs_no_key_until_it_asks(api, serve, monkeypatch):
    monkeypatch.delenv(api.key_variable)
    serve(api, api.reply("Hi"), httpx.Response(401))
    assert (await api.adapter("m").respond(HELLO)).text == "Hi"
    with pytest.raises(StepFailed, match=f"Set {api.key_variable}"):
        await api.adapter("m").respond(HELLO)


async def test_a_key_pasted_with_its_line_end_works(api, serve, monkeypatch):
    monkeypatch.setenv(api.key_variable, "sk-pasted\r\n")
    server = serve(api, api.reply("Hi"))
    await api.adapter("m").respond(HELLO)
    assert server.route.calls.last.request.headers["authorization"] == "Bearer sk-pasted"


async def test_an_anthropic_token_serves_as_a_key(serve, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
    server = serve(MESSAGES, MESSAGES.reply("Hi"))
    await MESSAGES.adapter("m").respond(HELLO)
    assert server.route.calls.last.request.headers["authorization"] == "Bearer token"


@pytest.mark.parametrize("url", ["127.0.0.1:9", "http://127.0.0.1:port"])
async def test_a_mistyped_address_names_its_variable(api, monkeypatch, url):
    monkeypatch.setenv(api.url_variable, url)
    with pytest.raises(StepFailed, match=api.url_variable):
        await api.adapter("m").respond(HELLO)


async def test_each_conversation_closes_its_client_and_certificates_load_once(api, serve, tls_contexts):
    serve(api, api.reply("Hi"), httpx.Response(400))
    model = api.adapter("m")
    async with model.connect() as first:
        await first.respond(HELLO)
    with pytest.raises(StepFailed):
        async with model.connect() as second:
            await second.respond(HELLO)
    assert first.client.is_closed()
    assert second.client.is_closed()
    assert len(tls_contexts) == 1


@pytest.mark.parametrize("kind", ["sync_client", "async_client"])
async def test_a_users_client_makes_no_retries_and_is_left_as_it_was(api, serve, kind):
    server = serve(api, httpx.Response(500), httpx.Response(500), api.reply("Hi"))
    client = getattr(api, kind)(api_key="mine", max_retries=5, timeout=12, default_headers={"x-team": "docs"})
    model = api.adapter("m", client=client, max_attempts=2)
    with pytest.raises(StepFailed):
        await model.respond(HELLO)
    assert len(server.bodies) == 2
    assert (await model.respond(HELLO)).text == "Hi"
    sent = server.route.calls.last.request
    assert (sent.headers["authorization"], sent.headers["x-team"]) == ("Bearer mine", "docs")
    assert sent.extensions["timeout"]["read"] == 12
    assert (client.max_retries, client.is_closed()) == (5, False)
    assert "Connection" not in client.default_headers


AZURE = {"azure_endpoint": URL, "api_key": "k", "api_version": "v"}
BEDROCK = {"base_url": URL, "api_key": "k", "aws_region": "us-east-1"}
VERTEX = {"base_url": URL, "access_token": "k", "region": "r", "project_id": "p"}


@pytest.mark.parametrize(
    ("api", "client", "settings", "path"),
    [
        (MESSAGES, anthropic.AnthropicBedrock, BEDROCK, "/model/m/invoke"),
        (MESSAGES, anthropic.AsyncAnthropicBedrock, BEDROCK, "/model/m/invoke"),
        (MESSAGES, anthropic.AsyncAnthropicVertex, VERTEX, "/projects/p/locations/r/"),
        (MESSAGES, anthropic.AsyncAnthropicFoundry, {"base_url": URL, "api_key": "k"}, "/v1/messages"),
        (RESPONSES, openai.AzureOpenAI, AZURE, "/openai/responses"),
        (CHAT, openai.AsyncAzureOpenAI, AZURE, "/openai/deployments/m/chat/completions"),
    ],
)
async def test_cloud_clients_work(api, httpx2_mock, client, settings, path):
    route = httpx2_mock.post(url__startswith=URL + path).respond(json=api.reply("Hi"))
    assert (await api.adapter("m", client=client(**settings)).respond(HELLO)).text == "Hi"
    assert route.called


def test_the_other_vendors_client_is_refused():
    with pytest.raises(UsageError, match="client of the anthropic package, not OpenAI"):
        MESSAGES.adapter("m", client=openai.OpenAI())


async def test_a_waiting_sync_client_holds_up_neither_the_loop_nor_a_time_limit(api, serve):
    release = threading.Event()
    asked, loop = asyncio.Event(), asyncio.get_running_loop()
    server = serve(api, api.reply("Hi"))
    model = api.adapter("m", client=api.sync_client())
    await model.respond(HELLO)
    server.answer(lambda body: (loop.call_soon_threadsafe(asked.set), release.wait(10), api.reply("Late"))[-1])
    task = asyncio.create_task(model.respond(HELLO))
    await asked.wait()
    task.cancel()
    done, _ = await asyncio.wait([task], timeout=5)
    release.set()
    assert done
    assert task.cancelled()


@pytest.fixture
def keep_alive_server(api, monkeypatch):
    """Real sockets that stay open, which a mock cannot show: each belongs to the loop that opened it."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            body = json.dumps(api.reply("Hi")).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(api.url_variable, f"http://127.0.0.1:{server.server_port}{api.base}")
        yield
        server.shutdown()


@pytest.mark.parametrize("kind", [None, "sync_client", "async_client"])
def test_one_model_serves_loops_in_a_row_and_side_by_side(api, keep_alive_server, kind):
    model = api.adapter("m", client=kind and getattr(api, kind)(), max_attempts=1)

    def ask(_):
        return asyncio.run(model.respond(HELLO)).text

    assert [ask(1), ask(2)] == ["Hi", "Hi"]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(ask, range(6))) == ["Hi"] * 6


def test_an_async_client_that_was_used_on_another_loop_works(api, keep_alive_server):
    client = api.async_client(timeout=5)
    with asyncio.Runner() as users_loop:
        users_loop.run(client.post("/any", body={}, cast_to=object))
        assert asyncio.run(api.adapter("m", client=client, max_attempts=1).respond(HELLO)).text == "Hi"
        users_loop.run(client.close())


def test_a_users_transport_is_kept_and_serves_loops_in_a_row(api, keep_alive_server):
    seen = []

    async def note(request):
        seen.append(request)

    client = api.async_client(http_client=httpx2.AsyncClient(event_hooks={"request": [note]}))
    model = api.adapter("m", client=client, max_attempts=1)
    assert [asyncio.run(model.respond(HELLO)).text for _ in range(2)] == ["Hi", "Hi"]
    assert len(seen) == 2
