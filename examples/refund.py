"""A refund that is paid only if the order bears out its arguments. It needs no key: the Verifier is a stand-in.

Run it with `python examples/refund.py`.
"""

from decimal import Decimal

from agentgate import Gate, GateBlocked, ToolError, Verifier, tool
from agentgate.testing import honest_verifier

ORDERS = {
    "A-1042": {"order_id": "A-1042", "email": "ana@example.org", "amount": "59.90"},
    "A-1043": {"order_id": "A-1043", "email": "ben@example.org", "amount": "599.00"},
}


@tool(effect="read")
def find_order(order_id: str) -> dict[str, str]:
    """Look an order up."""
    if order_id not in ORDERS:
        raise ToolError("There is no such order.")
    return ORDERS[order_id]


def refund(order_id: str, email: str, amount: Decimal) -> str:
    """Refund an order in full to the customer who placed it."""
    return f"Refunded {amount} to {email} for {order_id}."


def build_gate(verifier, **options) -> Gate:
    return Gate(verifier=Verifier(verifier, tools=[find_order]), **options)


def call_as_an_agent(gate: Gate, **arguments) -> str:
    """What an agent's loop hands back to its model. A framework can take `gate.guard(refund)` as a tool."""
    try:
        return gate.guard(refund)(**arguments)
    except GateBlocked as blocked:
        return str(blocked)


TRUE = {"order_id": "A-1042", "email": "ana@example.org", "amount": Decimal("59.90")}
FALSE = TRUE | {"amount": Decimal("599.00")}


def main() -> None:
    gate = build_gate(honest_verifier())  # with a key, a model's name, such as "anthropic:claude-sonnet-5-6"
    for arguments in (TRUE, FALSE):
        print(call_as_an_agent(gate, **arguments))


if __name__ == "__main__":
    main()
