"""A plain Anthropic SDK call behind the gate. Needs the extra `anthropic`, and no key."""

import anthropic
import httpx2

from agentgate import Brief, Drafter, Gate
from shop import QUESTION, SCRIPTS, show, verifier


def scripted(answers: list[str]) -> anthropic.Anthropic:
    """The real client with a mock transport. With a key, this is `anthropic.Anthropic()`."""
    replies = iter({"content": [{"type": "text", "text": each}], "stop_reason": "end_turn"} for each in answers)
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=next(replies)))
    return anthropic.Anthropic(
        base_url="http://127.0.0.1:9", api_key="-", http_client=httpx2.Client(transport=transport)
    )


def write(brief: Brief) -> str:
    messages = [{"role": "user", "content": brief.prompt}]
    reply = client.messages.create(model="claude-sonnet-5-6", max_tokens=4096, messages=messages)
    if reply.stop_reason != "end_turn":  # half a document must not be taken for a whole one
        raise RuntimeError(f"the reply ended with {reply.stop_reason}")
    return "".join(block.text for block in reply.content if block.type == "text")


gate = Gate(drafter=Drafter.from_function(write), verifier=verifier)

for name, answers in SCRIPTS.items():
    client = scripted(answers)
    show(name, gate.run_sync(QUESTION))
