"""The orders API."""

import os

from fastapi import APIRouter, FastAPI

from shop.orders import OrderService

DATABASE_URL = os.environ["SHOP_DATABASE_URL"]

app = FastAPI()
router = APIRouter(prefix="/v2/orders")
service = OrderService()


@router.post("")
def create(customer_id: str) -> dict:
    return service.place_order(customer_id)


@router.get("/{order_id}")
def show(order_id: str) -> dict:
    return service.orders[order_id]


@router.post("/{order_id}/refunds")
def refund(order_id: str, amount: int) -> dict:
    return service.refund_order(order_id, amount)


app.include_router(router)
