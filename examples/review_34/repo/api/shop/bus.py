"""Events for the shipping worker."""

outbox: list[tuple[str, dict]] = []


def publish(event: str, payload: dict) -> None:
    outbox.append((event, payload))
