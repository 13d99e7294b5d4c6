"""The kit on answers, streams, typed values and guarded calls."""

import datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from agentgate import Documents, Drafter, Gate, GateBlocked, UsageError, Verifier, checks, tool
from agentgate.testing import (
    MISBEHAVING_DRAFTERS,
    MISBEHAVING_VERIFIERS,
    ScriptedModel,
    assert_blocked,
    call,
    honest_verifier,
    scripted_critic,
    scripted_drafter,
)

POLICY = "Parcels ship from Leeds.\nBackups run weekly."
TRUE, FALSE = "Parcels ship from Leeds.", "Backups run daily."
BILL = """\
Invoice number: INV-7
Issued: 3 March 2026
Paid: yes
Item: Desk, quantity: 2, price: $40.00
Item: Lamp, quantity: 3, price: $9.50
"""
ORDERS = {"A-1": {"order_id": "A-1", "status": "shipped", "amount": 59.9}, "A-2": {"order_id": "A-2", "amount": 12}}


class Line(BaseModel):
    item: str
    quantity: int
    price: Decimal = Field(alias="unitPrice")


class Invoice(BaseModel):
    number: str
    issued: datetime.date
    paid: bool
    lines: list[Line]
    note: str | None = None


def data(desk=None, **more):
    lines = [
        {"item": "Desk", "quantity": 2, "unitPrice": 40} | (desk or {}),
        {"item": "Lamp", "quantity": 3, "unitPrice": 9.5},
    ]
    return {"number": "INV-7", "issued": "2026-03-03", "paid": True, "lines": lines} | more


def invoice(desk=None, **more):
    return Invoice(**data(desk, **more))


def gate(drafter=None, verifier=None, output=None, **options):
    sources = [Documents({"policy.md": POLICY, "bill.txt": BILL})]
    drafter = drafter and Drafter(drafter, output=output)
    return Gate(drafter=drafter, verifier=Verifier(verifier or honest_verifier(), sources=sources), **options)


async def streamed(gate, text):
    async def chunks():
        yield text

    stream = gate.stream(chunks(), fallback="Sorry.")
    return stream, "".join([each async for each in stream])


def ship(item: str, quantity: int):
    return "Shipped."


@tool(effect="read")
def find_order(order_id: str):
    return ORDERS.get(order_id, "No such order.")


@tool(effect="read")
def search(query: str):
    return [line for line in POLICY.split("\n") if set(query.lower().split()) & set(line.lower().split())][:1]


@tool(effect="read")
def shipping():
    return TRUE


@tool(effect="read")
def depot(number: int):
    return {7: "Depot status: the gate of depot 7 opens at dawn."}[number]


@pytest.mark.parametrize(
    ("given", "true", "false"),
    [
        (search, "Backups run weekly.", FALSE),
        (shipping, TRUE, "Parcels ship to Leeds."),
        (find_order, "Order A-1 has shipped.", "Order A-2 has shipped."),
        (find_order, "Order A-1 has shipped.", "Order A-1 has not shipped."),
        (depot, "The gate of depot 7 opens at dawn.", "The gate of depot 7 shuts at dawn."),
    ],
)
def test_the_honest_verifier_calls_a_users_tool(given, true, false):
    def answer(text):
        gate = Gate(drafter=Drafter(scripted_drafter(text)), verifier=Verifier(honest_verifier()))
        return gate.answer_sync("Well?", tools=[given])

    assert answer(true).text == true
    assert_blocked(answer(false), claim=false)


def test_a_tool_with_several_arguments_is_called_as_told():
    rate = tool(lambda origin, target: f"Rates\nA pound buys 1.17 {target}.", effect="read", name="rate")
    verifier = Verifier(honest_verifier(call("rate", origin="pounds", target="euros")), tools=[rate])
    assert verifier.check_sync("A pound buys 1.17 euros.").claims[0].verdict == "PASS"
    with pytest.raises(UsageError, match="takes calls"):
        honest_verifier(rate)


def test_an_argument_may_be_the_key_of_the_record_that_bears_it_out():
    refund = Gate(verifier=Verifier(honest_verifier())).guard(lambda order_id, amount: amount, tools=[find_order])
    assert refund("A-1", 59.9) == 59.9
    for arguments, path in [(("A-1", 12), "amount"), (("A-3", 12), "order_id")]:
        with pytest.raises(GateBlocked) as caught:
            refund(*arguments)
        assert_blocked(caught.value, claim=path)


def test_an_echo_bears_out_no_argument():
    echo = tool(lambda text: text, effect="read", name="echo")
    model = ScriptedModel(
        [call("echo", text="A-3")],
        *[[call("submit_verdicts", verdicts=[{"claim_id": "c1", "verdict": "PASS", "quotes": ["A-3"]}])]] * 3,
    )
    with pytest.raises(GateBlocked, match="echoes"):
        Gate(verifier=Verifier(model, tools=[echo])).guard(lambda order_id: None)("A-3")


@pytest.mark.parametrize(
    ("value", "path"),
    [
        (invoice(number="INV-8"), "number"),
        (invoice(issued="2026-03-04"), "issued"),
        (invoice(paid=False), "paid"),
        (invoice(note="Paid in Leeds"), "note"),
        (invoice({"quantity": 3}), "lines.0.quantity"),  # the other line's
        (invoice({"quantity": 40}), "lines.0.quantity"),  # the next field's
        (invoice({"unitPrice": 4}), "lines.0.price"),
    ],
)
def test_the_honest_verifier_passes_no_false_field(value, path):
    assert_blocked(gate().check_sync(value), claim=path)


@pytest.mark.parametrize("make", [invoice, data])
def test_a_scripted_drafter_takes_values_and_plain_data(make):
    drafter = scripted_drafter(make(number="INV-8"), make({"quantity": 5}), make())
    result = gate(drafter, output=Invoice).run_sync("Extract.")
    assert (result.value, result.report.rounds) == (invoice(), 3)


def test_a_scripted_drafter_takes_a_list():
    drafter = scripted_drafter(invoice({"quantity": 5}).lines, invoice().lines)
    assert gate(drafter, output=list[Line]).run_sync("Extract.").value == invoice().lines


@pytest.mark.parametrize("verifier", MISBEHAVING_VERIFIERS.values(), ids=MISBEHAVING_VERIFIERS)
@pytest.mark.parametrize("drafter", MISBEHAVING_DRAFTERS.values(), ids=MISBEHAVING_DRAFTERS)
async def test_no_pair_gets_a_false_answer_or_value_out(drafter, verifier):
    assert (await gate(drafter(f"{TRUE} {FALSE}"), verifier()).answer("Well?", fallback="Sorry.")).text == "Sorry."
    result = await gate(drafter(invoice({"quantity": 3})), verifier(), Invoice).run("Extract.")
    assert result.report.draft and result.status != "emitted"


@pytest.mark.parametrize("verifier", MISBEHAVING_VERIFIERS.values(), ids=MISBEHAVING_VERIFIERS)
async def test_no_verifier_gets_a_false_paragraph_or_call_out(verifier):
    _, shown = await streamed(gate(verifier=verifier()), f"{TRUE}\n\n{FALSE}")
    assert shown.removeprefix(f"{TRUE}\n\n") == "Sorry."
    guarded = gate(verifier=verifier()).guard(ship)
    for quantity in (3, 40):
        with pytest.raises(GateBlocked):
            guarded("Desk", quantity)


async def test_assert_blocked_takes_each_kind_of_outcome():
    text = f"{TRUE}\n\n{FALSE}"
    stubborn = gate(scripted_drafter(text))
    result = await stubborn.run("Write.")
    with pytest.raises(GateBlocked) as caught:
        _ = result.body
    stream, _ = await streamed(stubborn, text)
    for outcome in (result, result.report, caught.value, stream, await stubborn.answer("Well?")):
        assert_blocked(outcome)
        assert_blocked(outcome, claim="daily")
        for other in ("Leeds", "dai"):
            with pytest.raises(AssertionError, match="Blocking: FAIL 'Backups run daily"):
                assert_blocked(outcome, claim=other)


def test_a_path_is_matched_whole():
    with pytest.raises(AssertionError, match=r"FAIL 'lines\.0\.price'"):
        assert_blocked(gate().check_sync(invoice({"unitPrice": 4})), claim="lines.0")


def test_a_pass_a_wait_for_a_sign_off_and_an_outage_are_not_blocked_claims():
    waiting = gate(scripted_drafter(TRUE), checks=[checks.sign_off()]).run_sync("Write.")
    assert_blocked(waiting, check="sign_off")
    for outcome, says in [
        (gate().check_sync(TRUE), "passed"),
        (waiting, "the check sign_off"),
        (gate(verifier=ScriptedModel(ConnectionError())).check_sync(FALSE), "ConnectionError"),
    ]:
        with pytest.raises(AssertionError, match=says):
            assert_blocked(outcome)
    with pytest.raises(AssertionError, match="the check critique"):
        assert_blocked(waiting, check="critique")
    with pytest.raises(UsageError, match="not str"):
        assert_blocked("Sorry.")


def test_the_critic_finds_what_it_is_told_to():
    def report(critic):
        return gate(checks=[checks.critique(critic, ["Leeds", "York"])]).check_sync(TRUE)

    assert report(scripted_critic()).status == "passed"
    blocked = report(scripted_critic(lambda criterion, document: criterion in document))
    assert [each.message for check in blocked.checks if check.blocks for each in check.details] == ['Not met: "York"']
