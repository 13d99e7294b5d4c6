"""An emit tool that raised is called again only if its error proves that nothing went out."""

import asyncio
import socket
import subprocess
import threading
import urllib.request
from contextlib import suppress

import pytest

from agentgate import Decision, Finalizer, ToolError, tool
from agentgate.testing import ScriptedModel, call
from tests.gate.kit import TRUE, Judge, gate, verifier

SECONDS = 0.2


def with_urllib(url):
    urllib.request.urlopen(url, b"document", SECONDS).close()


def with_library(name):
    return lambda url: pytest.importorskip(name).post(url, json="document", timeout=SECONDS).raise_for_status()


def with_async_httpx(url):
    async def post():
        async with pytest.importorskip("httpx").AsyncClient(timeout=SECONDS) as client:
            (await client.post(url, json="document")).raise_for_status()

    asyncio.run(post())


@pytest.fixture
def url(request, monkeypatch):
    """A loopback address at which a request meets the given fate."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def answer():
        with suppress(OSError), server.accept()[0] as connection:
            connection.recv(65536)
            if request.param == "504":
                connection.sendall(b"HTTP/1.1 504 Gateway Timeout\r\nContent-Length: 0\r\n\r\n")

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if request.param != "refused":
            server.listen()
        if request.param in ("hung up", "504"):
            threading.Thread(target=answer, daemon=True).start()
        yield request.param, f"http://127.0.0.1:{server.getsockname()[1]}/"


def failing_once(attempt):
    calls = []

    @tool(effect="emit")
    def publish(document: str) -> None:
        calls.append(document)
        if len(calls) == 1:
            attempt()

    return publish, calls


def after_a_resume(attempt, model=None):
    publish, calls = failing_once(attempt)
    the_gate = gate([TRUE], finalizer=Finalizer(model, tools=[publish]))
    return the_gate.resume_sync(the_gate.run_sync()).status, len(calls)


def raising(error):
    def attempt():
        raise error

    return attempt


@pytest.mark.parametrize("url", ["silent", "hung up", "504", "refused"], indirect=True)
@pytest.mark.parametrize("post", [with_urllib, with_library("httpx"), with_library("requests"), with_async_httpx])
def test_only_a_request_that_never_connected_is_sent_again(post, url):
    fate, address = url
    assert after_a_resume(lambda: post(address)) == (("emitted", 2) if fate == "refused" else ("needs_human", 1))


@pytest.mark.parametrize(
    "error", [TimeoutError(), ConnectionError(), subprocess.TimeoutExpired("mail", 1), KeyError("id")], ids=repr
)
def test_any_other_error_leaves_the_delivery_in_doubt(error):
    assert after_a_resume(raising(error)) == ("needs_human", 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [(TimeoutError, ConnectionRefusedError), (ConnectionRefusedError, TimeoutError), (TimeoutError, ToolError)],
)
def test_one_attempt_of_two_may_have_got_through(first, second):
    def attempt():
        try:
            raise first
        except first:
            raise second from None

    assert after_a_resume(attempt) == ("needs_human", 1)


def test_a_finalizers_model_cannot_try_again_either():
    model = ScriptedModel(call("publish"), call("publish"), call("submit_delivery"))
    assert after_a_resume(raising(TimeoutError()), model) == ("needs_human", 1)


@pytest.mark.parametrize(("answer", "attempts"), [(Decision.delivered, 1), (Decision.deliver_again, 2)])
def test_a_finalizer_alone_takes_the_persons_answer(answer, attempts):
    publish, calls = failing_once(raising(TimeoutError("no answer")))
    finalizer, report = Finalizer(tools=[publish]), verifier(Judge()).check_sync(TRUE)
    results = [finalizer.finalize_sync(report) for _ in range(2)]
    assert [each.status for each in results] == ["needs_human"] * 2
    assert "no answer" in results[0].report.tool_errors[0].reason
    assert finalizer.finalize_sync(report, [answer("publish", by="operator")]).body == TRUE
    assert len(calls) == attempts
