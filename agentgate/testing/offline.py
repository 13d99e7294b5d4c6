"""A switch that keeps a test from calling a real model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn
from unittest.mock import patch

from agentgate.core.errors import StepFailed
from agentgate.models.adapter import Adapter


@contextmanager
def forbid_model_calls() -> Iterator[None]:
    """Inside it, no adapter of `agentgate.models` opens a client, in any thread.

    A gate turns the refusal into the status `error`, on which a test that expects a blocked draft would pass.
    So an attempt also raises `AssertionError` at the end of the block.
    """
    attempts: list[str] = []

    def refuse(adapter: Adapter) -> NoReturn:
        attempts.append(adapter.name)
        raise StepFailed("model_forbidden", _explained(attempts))

    try:
        with patch.object(Adapter, "connect", refuse):
            yield
    except Exception as error:
        if not attempts:
            raise
        raise AssertionError(_explained(attempts)) from error
    if attempts:
        raise AssertionError(_explained(attempts))


def _explained(names: list[str]) -> str:
    return (
        f"Real model calls are forbidden here, and {', '.join(sorted(set(names)))} was called. "
        "Use a model from agentgate.testing or a Recording, or mark the test allow_model_calls."
    )
