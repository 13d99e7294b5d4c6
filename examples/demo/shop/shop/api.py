from fastapi import APIRouter

from shop import orders

router = APIRouter(prefix="/v2/orders")


@router.get("/{order_id}")
def read(order_id: str) -> dict:
    return orders.fetch_order(order_id)


@router.post("/{order_id}/cancel")
def cancel(order_id: str) -> str:
    return orders.cancel_order(order_id).value
