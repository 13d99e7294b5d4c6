from enum import Enum

from shop.events import publish


class OrderStatus(Enum):
    PENDING = "pending"
    SHIPPED = "shipped"
    CANCELLED = "cancelled"


def fetch_order(order_id: str, include_items: bool = False) -> dict:
    return {"id": order_id, "items": [] if include_items else None}


def cancel_order(order_id: str) -> OrderStatus:
    publish("order.cancelled", order_id)
    return OrderStatus.CANCELLED
