"""A plain OpenAI SDK call behind the gate. Needs the extra `openai`, and no key."""

import httpx2
import openai

from agentgate import Brief, Drafter, Gate
from shop import QUESTION, SCRIPTS, show, verifier


def scripted(answers: list[str]) -> openai.OpenAI:
    """The real client with a mock transport. With a key, this is `openai.OpenAI()`."""
    messages = ({"type": "message", "content": [{"type": "output_text", "text": each}]} for each in answers)
    replies = ({"status": "completed", "output": [each]} for each in messages)
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=next(replies)))
    return openai.OpenAI(base_url="http://127.0.0.1:9", api_key="-", http_client=httpx2.Client(transport=transport))


def write(brief: Brief) -> str:
    reply = client.responses.create(model="gpt-6.2-sol", input=brief.prompt, store=False)
    if reply.status != "completed":  # half a document must not be taken for a whole one
        raise RuntimeError(f"the reply is {reply.status}")
    return reply.output_text


gate = Gate(drafter=Drafter.from_function(write), verifier=verifier)

for name, answers in SCRIPTS.items():
    client = scripted(answers)
    show(name, gate.run_sync(QUESTION))
