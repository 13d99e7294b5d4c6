"""The example apps, each on a true and a false case."""

import json

import pytest
from fastapi.testclient import TestClient

from agentgate import GateBlocked
from agentgate.testing import assert_blocked, honest_verifier, scripted_drafter
from examples import invoice, refund, support_chat

CHAT = {"question": "Can I send it back?", "history": [{"role": "user", "content": "I was promised 90 days."}]}
FIRST, SECOND = support_chat.TRUE.split("\n\n")


def post(text, route, order="A-1042", chat=CHAT):
    return TestClient(support_chat.scripted_app(text)).post(f"/orders/{order}/{route}", json=chat)


def test_the_chat_answers_or_falls_back():
    assert post(support_chat.TRUE, "answer").json() == {"text": support_chat.TRUE, "verified": True}
    assert post(support_chat.FALSE, "answer").json() == {"text": support_chat.FALLBACK, "verified": False}


@pytest.mark.parametrize(("text", "last"), [(support_chat.TRUE, SECOND), (support_chat.FALSE, support_chat.FALLBACK)])
def test_the_chat_streams_an_event_for_each_paragraph(text, last):
    response = post(text, "stream")
    assert response.headers["content-type"].startswith("text/event-stream")
    data = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: ")]
    assert data == [f"{FIRST}\n\n", last, {"verified": last == SECOND}]


@pytest.mark.parametrize("route", ["answer", "stream"])
def test_the_chat_refuses_a_bad_request(route):
    assert post(FIRST, route, order="A-1").status_code == 422
    assert post(FIRST, route, chat=CHAT | {"history": [{"role": "bot", "content": "Hi."}]}).status_code == 422


def test_the_invoice_is_mended_or_withheld():
    def extract(*drafts):
        return invoice.extract(invoice.build_gate(scripted_drafter(*drafts), honest_verifier()), invoice.SCAN)

    assert extract(invoice.FALSE, invoice.TRUE) == invoice.TRUE
    with pytest.raises(GateBlocked) as caught:
        extract(invoice.FALSE)
    assert_blocked(caught.value, claim="lines.0.unit_price")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, "Refunded 59.90"),
        (refund.FALSE, 'refund was not called. `amount` (599.00) is wrong. The source says "59.90"'),
        ({"email": "ben@example.org"}, "refund was not called. `email`"),
        ({"order_id": "A-9999"}, "refund was not called. `order_id`"),
    ],
)
def test_the_refund_is_paid_only_as_the_order_has_it(change, said):
    assert refund.call_as_an_agent(refund.build_gate(honest_verifier()), **refund.TRUE | change).startswith(said)


@pytest.mark.parametrize(
    ("example", "said"), [(support_chat, "colleague"), (invoice, "lines.0.unit_price"), (refund, "not called")]
)
def test_each_runs_as_a_script(example, said, capsys):
    example.main()
    assert said in capsys.readouterr().out
