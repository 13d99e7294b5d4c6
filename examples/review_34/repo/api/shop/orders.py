"""Orders and what can go wrong with them."""

from enum import StrEnum

from shop.bus import publish

PAYMENT_TIMEOUT_SECONDS = 30


class ErrorCode(StrEnum):
    CARD_DECLINED = "card_declined"
    OUT_OF_STOCK = "out_of_stock"
    RATE_LIMITED = "rate_limited"


class OrderService:
    def __init__(self) -> None:
        self.orders: dict[str, dict] = {}

    def place_order(self, customer_id: str, idempotency_key: str | None = None) -> dict:
        order = {"id": idempotency_key or str(len(self.orders)), "customer": customer_id}
        self.orders[order["id"]] = order
        publish("order.created", order)
        return order

    def refund_order(self, order_id: str, amount: int) -> dict:
        refund = {"order": order_id, "amount": amount}
        publish("order.refunded", refund)
        return refund
