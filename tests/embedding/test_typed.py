"""Typed drafts and guarded calls: one claim for each leaf."""

import dataclasses
import datetime
import enum
import inspect
import sys
from decimal import Decimal
from typing import Literal, NamedTuple

import pytest
from pydantic import BaseModel, Field

from agentgate import (
    Decision,
    DecisionRefused,
    Drafter,
    Gate,
    GateBlocked,
    InputError,
    UsageError,
    Verifier,
    tool,
)
from agentgate.render import render
from agentgate.testing import ScriptedModel, call
from tests.embedding.kit import Reader
from tests.gate.kit import writes

SOURCE = """Invoice INV-2041 of 12 December 2026, to Zoë "Zed" O'Neil.
Walnut desk: 2 at $1,249.99. Shipping status: In transit. Paid by card, in full."""
STEPS = {"is_paid": {"means": "in full"}}


class Shipping(enum.Enum):
    IN_TRANSIT = "in_transit"


class Line(BaseModel):
    item: str
    quantity: int
    unit_price: Decimal = Field(alias="unitPrice")


class Invoice(BaseModel):
    number: str
    customer: str
    issued: datetime.date
    lines: list[Line]
    shipping: Shipping
    method: Literal["by_card", "in_cash"]
    is_paid: bool
    discount: float | None = None


def data(**line):
    return {
        "number": "INV-2041",
        "customer": 'Zoë "Zed" O\'Neil',
        "issued": "2026-12-12",
        "lines": [{"item": "Walnut desk", "quantity": 2, "unitPrice": "1249.99", **line}],
        "shipping": "in_transit",
        "method": "by_card",
        "is_paid": True,
    }


def invoice(**line):
    return Invoice.model_validate(data(**line))


def reader(**options):
    """It tries to pass everything, so what blocks is the work of code."""
    return Reader(SOURCE, **{"wrong": ("777",), "passes": lambda claim, text: True, "steps": STEPS, **options})


def blocked(report):
    return [claim.path for claim in report.claims if claim.blocks]


def test_each_leaf_is_one_claim_and_the_value_comes_back():
    result = Gate(drafter=writes(invoice()), verifier=reader()).run_sync("Extract.")
    assert [claim.path for claim in result.report.claims] == [
        *("number", "customer", "issued", "lines.0.item", "lines.0.quantity", "lines.0.unit_price"),
        *("shipping", "method", "is_paid"),
    ]
    assert {claim.verdict for claim in result.report.claims} == {"PASS"}
    assert result.value == invoice()


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ({"unitPrice": "1250"}, "unit_price"),
        ({"unitPrice": "-1249.99"}, "unit_price"),
        ({"quantity": 3}, "quantity"),
        ({"item": "Oak desk"}, "item"),
    ],
)
def test_a_value_that_the_evidence_lacks_blocks_whatever_the_verifier_says(line, path):
    result = Gate(drafter=writes(invoice(**line)), verifier=reader(), max_rounds=1).run_sync("Extract.")
    assert blocked(result.report) == [f"lines.0.{path}"]
    with pytest.raises(GateBlocked):
        _ = result.value


def test_unverifiable_blocks():
    verifier = reader(passes=lambda claim, text: claim.path != "number")
    assert blocked(Gate(verifier=verifier).check_sync(invoice())) == ["number"]


def test_a_model_is_told_which_field_to_mend():
    model = ScriptedModel([call("submit_draft", **data(unitPrice="777"))], [call("submit_draft", **data())])
    verifier = reader()
    result = Gate(drafter=Drafter(model, output=Invoice), verifier=verifier).run_sync("Extract.")
    assert result.value == invoice() and result.report.rounds == 2
    assert '"field": "lines.0.unit_price"' in model.requests[1].messages[0].text
    assert [claim.path for claim in verifier.asked[9:]] == ["lines.0.unit_price"]


def test_the_sources_value_in_another_notation_is_no_restatement():
    verifier = Reader(SOURCE.replace("\n", " "), wrong=("1294.99",), passes=lambda claim, text: True, steps=STEPS)
    result = Gate(drafter=writes(invoice(unitPrice="1294.99"), invoice()), verifier=verifier).run_sync("x")
    assert result.value == invoice() and not any(claim.suspicion for claim in verifier.asked)


def test_a_value_that_does_not_fit_its_type_is_asked_for_again():
    lines = data()["lines"]
    model = ScriptedModel([call("submit_draft", value=[{"item": "desk"}])], [call("submit_draft", value=lines)])
    assert Gate(drafter=Drafter(model, output=list[Line]), verifier=reader()).run_sync("x").value == invoice().lines


def test_a_fail_stays_while_another_field_changes():
    verifier = reader()

    def draft(brief):
        verifier.wrong = ("1249.99",) if brief.round == 1 else ()
        return invoice(item="desk" if brief.round > 1 else "Walnut desk")

    result = Gate(drafter=Drafter.from_function(draft), verifier=verifier).run_sync("x")
    assert blocked(result.report) == ["lines.0.unit_price"]


def test_the_verified_value_cannot_be_changed_afterwards():
    given = invoice()
    result = Gate(drafter=Drafter.corrector(), verifier=reader()).run_sync(draft=given)
    given.lines[0].quantity = 99
    assert result.value == invoice()


def test_a_field_that_the_model_leaves_out_of_its_json_is_checked():
    class Order(BaseModel):
        number: str
        total: int = Field(exclude=True)

    assert blocked(Gate(verifier=reader()).check_sync(Order(number="INV-2041", total=777))) == ["total"]


def test_a_person_mends_a_field_in_another_process(tmp_path):
    def gate():
        drafter = Drafter.from_function(lambda brief: invoice(quantity=777), output=Invoice)
        return Gate(drafter=drafter, verifier=reader(), max_rounds=1, store=tmp_path / "runs.db")

    waiting = gate().run_sync("x")
    (claim,) = (each for each in waiting.report.claims if each.blocks)
    for misfit in (Decision.replace(claim.id, "two", by="me"), Decision.delete(claim.id, by="me")):
        with pytest.raises(DecisionRefused, match="no longer"):
            gate().resume_sync(waiting.run_id, [misfit])
    assert gate().resume_sync(waiting.run_id, [Decision.replace(claim.id, "2", by="me")]).value == invoice()
    assert gate().store.result(waiting.run_id).value["lines"][0]["quantity"] == 2


@dataclasses.dataclass
class Box:
    content: object


@pytest.mark.parametrize("content", [object(), b"\xff", float("nan"), iter([1]), [print]])
def test_a_value_that_cannot_be_serialised_is_named(content):
    with pytest.raises(InputError, match="content"):
        Gate(verifier=reader()).check_sync(Box(content))


def test_rules_alone_are_refused_and_text_has_no_value():
    with pytest.raises(UsageError, match="Give it a model"):
        Verifier().check_sync(invoice())
    with pytest.raises(UsageError, match="is text"):
        _ = Gate(drafter=writes("Hello."), verifier=Verifier()).run_sync("x").value


def refund(number: str, amount: float, *, notify: bool = True) -> str:
    """Refund an invoice."""
    return f"Refunded {amount}."


async def refund_later(number: str, amount: float) -> str:
    """Refund an invoice."""
    return refund(number, amount)


@pytest.mark.parametrize("function", [refund, refund_later, tool(refund)])
async def test_a_guarded_function_runs_only_on_verified_arguments(function):
    guarded = Gate(verifier=reader()).guard(function)

    async def outcome(*arguments, **keywords):
        result = guarded(*arguments, **keywords)
        return await result if inspect.isawaitable(result) else result

    assert await outcome("INV-2041", amount=1249.99) == "Refunded 1249.99."
    with pytest.raises(GateBlocked, match=r"`amount` \(777\) is wrong.*Invoice INV-2041") as caught:
        await outcome("INV-2041", 777)
    assert blocked(caught.value.report) == ["amount"]


@pytest.mark.parametrize("function", [refund, refund_later])
def test_a_guarded_function_looks_the_same(function):
    guarded = Gate(verifier=reader()).guard(function)
    for look in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, lambda each: each.__name__):
        assert look(guarded) == look(function)


def test_a_frameworks_context_and_ignored_parameters_are_not_checked():
    from pydantic_ai import Agent, RunContext
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    paid = []

    def pay(context: RunContext[None], amount: float, key: str) -> None:
        """Pay."""
        paid.append(amount)

    def reply(messages, info):
        return ModelResponse([TextPart("Done.") if paid else ToolCallPart("pay", {"amount": 1249.99, "key": "777"})])

    Agent(FunctionModel(reply), tools=[Gate(verifier=reader()).guard(pay, ignore=["key"])]).run_sync("Pay.")
    assert paid == [1249.99]
    with pytest.raises(UsageError, match="amount, key"):
        Gate(verifier=reader()).guard(pay, ignore=["kee"])


def test_a_default_that_a_framework_fills_in_is_not_checked():
    guarded = Gate(verifier=reader()).guard(refund)
    assert guarded("INV-2041", 1249.99, notify=True) == "Refunded 1249.99."
    with pytest.raises(GateBlocked, match="notify"):
        guarded("INV-2041", 1249.99, notify=False)


@pytest.mark.parametrize("module", ["agents.models", "mcp.types", "langchain_core.documents"])
def test_data_is_checked_whichever_package_defines_it(module):
    kind = dataclasses.make_dataclass("Payment", ["amount"])
    kind.__module__ = module
    with pytest.raises(GateBlocked, match=r"payment\.amount"):
        Gate(verifier=reader()).guard(lambda payment: None)(kind(777))


def test_only_a_first_parameter_is_taken_for_the_owner():
    guard = Gate(verifier=reader()).guard
    assert guard(lambda cls, number: "Paid.")(Box, "INV-2041") == "Paid."
    with pytest.raises(GateBlocked, match="`cls`"):
        guard(lambda number, cls: "Paid.")("INV-2041", 777)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_an_annotation_may_name_a_type_that_is_not_imported():
    def pay(connection: Connection, amount: float) -> str:  # noqa: F821
        return "Paid."

    assert Gate(verifier=reader()).guard(pay, ignore=["connection"])(object(), 1249.99) == "Paid."


def test_an_argument_that_is_no_data_names_the_way_out():
    with pytest.raises(InputError, match=r"connection.*`ignore`"):
        Gate(verifier=reader()).guard(lambda connection: None)(object())


def test_a_function_whose_output_is_str_writes_text():
    drafter = Drafter.from_function(lambda brief: "Paid by card, in full.", output=str)
    assert Gate(drafter=drafter, verifier=reader()).run_sync("x").body == "Paid by card, in full."


def test_a_call_that_could_not_be_checked_is_not_made():
    with pytest.raises(GateBlocked, match="could not be checked"):
        Gate(verifier=reader(passes=lambda claim, text: 1 / 0)).guard(refund)("INV-2041", 1249.99)


NOON = datetime.datetime(2026, 12, 12, 14, 30)


@pytest.mark.parametrize(
    ("value", "source", "other"),
    [
        (NOON.replace(tzinfo=datetime.UTC), "On 12 December 2026 at 14:30 UTC.", "On 12 December 2026 at 15:30 UTC."),
        (NOON.replace(microsecond=123456), "At 2026-12-12T14:30:00.123456.", "At 2026-12-13T14:30:00.123456."),
        (NOON.replace(hour=0, minute=0), "Due on 12 December 2026.", "Due on 12 December 2025."),
        (datetime.timedelta(days=30), "Due in 30 days.", "Due in 30 hours."),
        (datetime.timedelta(minutes=90), "It takes 1.5 hours.", "It takes 2 hours."),
        ("P30D", "Part P30D.", "Part P60D."),
        (1e-7, "A rate of 0.0000001.", "A rate of 1 in 07."),
        (0.1 + 0.2, "The sum is 0.3.", "The sum is 0.4."),
        ("C:\\new\\table.txt", "In C:\\new\\table.txt now.", "In C:\\new\\chair.txt now."),
        (
            "9f1c2a7e-aaaa-4bbb-0d1e2f3a4b5c",
            "Id 9F1C2A7E-AAAA-4BBB-0D1E2F3A4B5C.",
            "Id 9f1c2a7e-aaaa-4bbb-0d1e2f3a4b5d.",
        ),
        ("007", "Account 007.", "Account 7."),
        ("A", "Grade A.", "Grade B."),
        ("€", "Prices in €.", "Prices in $."),
        ("approved", "It was Approved.", "Approval is pending."),
        ("東京都", "住所：東京都", "住所：京都府"),
        ([[1, 2], [3]], "Sizes 1, 2 and 3.", "Sizes 1, 2 and 4."),
    ],
)
def test_a_leaf_is_compared_by_what_it_states(value, source, other):
    def status(text):
        return Gate(verifier=Reader(text, wrong=(), passes=lambda claim, text: True)).check_sync(Box(value)).status

    assert (status(source), status(other)) == ("passed", "blocked")


def test_a_step_names_a_value_as_the_draft_spells_it():
    verifier = Reader(
        "Sent on 12 November 2026, due in 30 days.", steps={"content": {"equals": "2026-11-12 + 30 days"}}
    )
    assert Gate(verifier=verifier).check_sync(Box(datetime.datetime(2026, 12, 12))).claims[0].grade == "computed"


def test_a_value_with_no_leaf_meets_the_default_checks():
    assert Gate(verifier=reader()).check_sync(Box({"Monday 14 December 2026": None})).status == "passed"


async def test_an_argument_that_changes_while_it_is_checked_is_refused():
    items = ["Walnut desk"]
    verifier = reader(passes=lambda claim, text: not items.append("Oak desk"))
    with pytest.raises(GateBlocked, match="changed"):
        Gate(verifier=verifier).guard(lambda items: None)(items)


async def test_a_guarded_async_generator_is_still_one():
    async def instalments(amount: float):
        yield amount

    guarded = Gate(verifier=reader()).guard(instalments)
    assert inspect.isasyncgenfunction(guarded) and [each async for each in guarded(1249.99)] == [1249.99]
    with pytest.raises(GateBlocked):
        await anext(guarded(777))


@pytest.mark.parametrize("name", ["table", "markdown", "html", "github", "sarif"])
def test_a_report_gives_the_path_as_the_place(name):
    assert "lines.0.unit_price" in render(Gate(verifier=reader()).check_sync(invoice(unitPrice="777")), name)


def test_a_mended_field_is_listed_by_its_path():
    result = Gate(drafter=writes(invoice(quantity=777), invoice()), verifier=reader()).run_sync("Extract.")
    assert "round 1, lines.0.quantity" in render(result.report, "table", width=200)


def test_a_named_tuple_keeps_the_names_of_its_fields():
    class Size(NamedTuple):
        quantity: int

    class Order(BaseModel):
        size: Size

    gate = Gate(drafter=writes(Order(size=Size(2))), verifier=reader())
    result = gate.run_sync("Read it.")
    assert ([each.path for each in result.report.claims], result.value.size) == (["size.quantity"], Size(2))
