"""Extracts an invoice into a pydantic model, with each field verified. It needs no key: the models are stand-ins.

Run it with `python examples/invoice.py`.
"""

import datetime
from decimal import Decimal
from enum import StrEnum

from pydantic import BaseModel

from agentgate import Documents, Drafter, Gate, GateBlocked, Verifier
from agentgate.testing import honest_verifier, scripted_drafter

SCAN = """\
Supplier: Alder Joinery Ltd
Invoice number: INV-2041
Issued: 12 December 2026
Currency: GBP

Item: Walnut desk, quantity: 2, unit price: £1,249.99
Item: Desk lamp, quantity: 3, unit price: £45.00

Total: £2,634.98
"""


class Currency(StrEnum):
    EUR = "EUR"
    GBP = "GBP"


class Line(BaseModel):
    item: str
    quantity: int
    unit_price: Decimal


class Invoice(BaseModel):
    supplier: str
    number: str
    issued: datetime.date
    currency: Currency
    lines: list[Line]
    total: Decimal
    purchase_order: str | None = None


def build_gate(drafter, verifier, **options) -> Gate:
    return Gate(drafter=Drafter(drafter, output=Invoice), verifier=Verifier(verifier), **options)


def extract(gate: Gate, scan: str) -> Invoice:
    """Raises `GateBlocked` unless every field is verified."""
    return gate.run_sync("Extract the invoice.", sources=[Documents({"scan.txt": scan})]).value


TRUE = Invoice(
    supplier="Alder Joinery Ltd",
    number="INV-2041",
    issued=datetime.date(2026, 12, 12),
    currency=Currency.GBP,
    lines=[
        Line(item="Walnut desk", quantity=2, unit_price=Decimal("1249.99")),
        Line(item="Desk lamp", quantity=3, unit_price=Decimal("45.00")),
    ],
    total=Decimal("2634.98"),
)
FALSE = TRUE.model_copy(deep=True)
FALSE.lines[0].unit_price = Decimal("1294.99")


def main() -> None:
    for title, drafts in (("A misread price, then mended", [FALSE, TRUE]), ("Never mended", [FALSE])):
        # With a key, put models' names here, such as "anthropic:claude-sonnet-5-6".
        gate = build_gate(scripted_drafter(*drafts), honest_verifier())
        try:
            print(f"{title}: {extract(gate, SCAN).model_dump_json()}")
        except GateBlocked as blocked:
            print(f"{title}: {[(claim.path, claim.actual) for claim in blocked.report.claims if claim.blocks]}")


if __name__ == "__main__":
    main()
