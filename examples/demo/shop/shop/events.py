import os

BROKER_URL = os.environ.get("SHOP_BROKER_URL", "amqp://localhost")
MAX_RETRIES = 3


def publish(event: str, order_id: str) -> None:
    print(BROKER_URL, event, order_id)
