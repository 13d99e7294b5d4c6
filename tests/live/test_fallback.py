"""A run goes on at another server when its first one is stopped."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import openai
import pytest

from agentgate import Documents, Drafter, Gate, Limits, Verifier
from agentgate.models import Fallback, OpenAIChatModel

SERVER = os.environ.get("AGENTGATE_LIVE_SERVER")
pytestmark = pytest.mark.skipif(not SERVER, reason="starts a real model: run `make test-local`")


@pytest.fixture
def spare():
    """A llama.cpp server of this test's own, and its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*SERVER.splitlines(), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(120):
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                    break
                time.sleep(1)
            yield server, f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


class FailsAll(Verifier):
    async def judge(self, draft, claims, tools):
        return [{"claim_id": claim.id, "verdict": "FAIL", "why": "Say it in other words."} for claim in claims]


async def test_the_next_model_takes_over_from_a_stopped_server(spare):
    server, url = spare
    calls = []

    def stop_after_one_reply(progress):
        if (progress.activity, progress.stage) == ("model", "finished"):
            calls.append((progress.name, progress.error))
            server.kill()
            server.wait()

    first = OpenAIChatModel("spare", client=openai.OpenAI(base_url=url, api_key="local"))
    gate = Gate(
        drafter=Drafter(Fallback(first, "ollama:local")),
        verifier=FailsAll(sources=[Documents({"policy.md": "Returns are free."})]),
        max_rounds=2,
        limits=Limits(max_output_tokens=300, max_turns=3, max_seconds=900),
        on_progress=stop_after_one_reply,
    )
    report = (await gate.answer("Are returns free? Answer in one word.")).result.report
    print(calls, report.status, report.error, [each.draft for each in report.history], report.draft)
    assert calls[:3] == [(first.name, None), (first.name, "model_unreachable"), ("ollama:local", None)]
    assert (report.status, report.draft.model) == ("needs_human", "ollama:local")
