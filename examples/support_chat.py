"""A support chat served by FastAPI, whole or as server-sent events. It needs no key: the models are stand-ins.

Run it with `python examples/support_chat.py`, or serve it with `uvicorn support_chat:app --app-dir examples`.
"""

from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import aclosing
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel

from agentgate import Documents, Drafter, Gate, Verifier
from agentgate.testing import honest_verifier, scripted_drafter

POLICY = "Refunds are accepted within 30 days of delivery.\nReturns are free."
ORDERS = {"A-1042": "Order A-1042 holds a walnut desk.\nOrder A-1042 left Leeds on 3 March 2026."}
FALLBACK = "Let me get a colleague to help with that."


class Message(BaseModel):
    role: str
    content: str


class Chat(BaseModel):
    question: str
    history: list[Message] = []


def build_gate(drafter, verifier, **options) -> Gate:
    policy = [Documents({"policy.md": POLICY})]
    return Gate(drafter=Drafter(drafter, sources=policy), verifier=Verifier(verifier, sources=policy), **options)


def build_app(gate: Gate, write: Callable[[Chat], AsyncIterable[str]]) -> FastAPI:
    """`write` is the app's own model, which streams its text."""
    app = FastAPI()

    def about(order_id: str, chat: Chat) -> dict:
        if order_id not in ORDERS or any(each.role not in ("user", "assistant") for each in chat.history):
            raise HTTPException(422, "Give a known order, and a history of user and assistant messages.")
        order = Documents({"order.md": ORDERS[order_id]})
        return {"question": chat.question, "history": chat.history, "sources": [order], "fallback": FALLBACK}

    @app.post("/orders/{order_id}/answer")
    async def answer(request: Annotated[dict, Depends(about)]) -> dict:
        reply = await gate.answer(**request)
        return {"text": reply.text, "verified": reply.verified}

    @app.post("/orders/{order_id}/stream", response_class=EventSourceResponse)
    async def stream(chat: Chat, request: Annotated[dict, Depends(about)]) -> AsyncIterator[ServerSentEvent]:
        async with aclosing(gate.stream(write(chat), **request)) as paragraphs:
            async for paragraph in paragraphs:
                yield ServerSentEvent(data=paragraph)
        yield ServerSentEvent(event="end", data={"verified": paragraphs.verified})

    return app


TRUE = "Order A-1042 left Leeds on 3 March 2026.\n\nRefunds are accepted within 30 days of delivery."
FALSE = TRUE.replace("30 days", "90 days")


def scripted_app(text: str) -> FastAPI:
    async def write(chat: Chat) -> AsyncIterator[str]:
        for line in text.splitlines(keepends=True):
            yield line

    # With a key, put models' names here, such as "anthropic:claude-sonnet-5-6".
    return build_app(build_gate(scripted_drafter(text), honest_verifier()), write)


app = scripted_app(TRUE)


def main() -> None:
    from fastapi.testclient import TestClient

    chat = {"question": "Has my desk shipped, and can I send it back?"}
    for title, text in (("A true answer", TRUE), ("A false answer", FALSE)):
        client = TestClient(scripted_app(text))
        print(f"{title}: {client.post('/orders/A-1042/answer', json=chat).json()}")
        print(client.post("/orders/A-1042/stream", json=chat).text)


if __name__ == "__main__":
    main()
