"""Fake models, made from a function or a script, and a switch that forbids real ones."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from agentgate.core.errors import StepFailed
from agentgate.core.records import OpenClaim
from agentgate.models.adapter import VendorModel
from agentgate.models.protocol import Reply, Request, ToolCall

Turn = str | ToolCall | Sequence[ToolCall] | Reply
Responder = Callable[[Request], Turn | Awaitable[Turn]]


def call(name: str, /, **arguments: Any) -> ToolCall:
    """A model's call of a tool."""
    return ToolCall(name=name, arguments=arguments)


def claims_in(request: Request) -> list[OpenClaim]:
    """The claims that a Verifier's model was sent."""
    listings = (each.text for each in request.messages if each.role == "user" and each.text.startswith('{"claims":'))
    claims: list[OpenClaim] = []
    for claim in (claim for listing in listings for claim in json.loads(listing)["claims"]):
        left_out = {"text": claim["quote"], "line": 0, "section": claims[-1].section if claims else None}
        claims.append(OpenClaim(**left_out | claim))
    return claims


def results_in(request: Request) -> list[str]:
    """What the model's tool calls have returned so far, oldest first."""
    return [result.text for message in request.messages for result in message.results]


class FunctionModel:
    """Answers with `function(request)`, sync or async: a list of `call`s, a string for a text reply, or a `Reply`."""

    def __init__(self, function: Responder) -> None:
        self._function = function

    async def respond(self, request: Request) -> Reply:
        turn = self._function(request)
        if inspect.isawaitable(turn):
            turn = await turn
        if isinstance(turn, Reply | str):
            return Reply(text=turn) if isinstance(turn, str) else turn
        return Reply(calls=(turn,) if isinstance(turn, ToolCall) else tuple(turn))


class ScriptedModel:
    """Plays `turns` in order, and keeps each request. A turn may also be a function of the request, or an exception."""

    def __init__(self, *turns: Turn | Responder | BaseException) -> None:
        self._turns = turns
        self.requests: list[Request] = []

    async def respond(self, request: Request) -> Reply:
        self.requests.append(request)
        if len(self.requests) > len(self._turns):
            raise StepFailed("script_ended", f"The script has {len(self._turns)} turns, and one more was asked for.")
        turn = self._turns[len(self.requests) - 1]
        if isinstance(turn, BaseException):
            raise turn
        return await FunctionModel(turn if callable(turn) else lambda _: turn).respond(request)

    def assert_finished(self) -> None:
        if len(self.requests) != len(self._turns):
            raise AssertionError(f"The script has {len(self._turns)} turns, and {len(self.requests)} were asked for.")


@contextmanager
def forbid_model_calls() -> Iterator[None]:
    """Inside it, no adapter of `agentgate.models` opens a client, in any thread.

    A gate turns the refusal into the status `error`, on which a test that expects a blocked draft would pass.
    So an attempt also raises `AssertionError` at the end of the block.
    """
    attempts: list[str] = []
    connect = VendorModel.connect

    def refuse(model: VendorModel) -> object:
        if model.name.startswith(("test:", "function:")):  # pydantic-ai's own stand-ins
            return connect(model)
        attempts.append(model.name)
        raise StepFailed("model_forbidden", _forbidden(attempts))

    try:
        with patch.object(VendorModel, "connect", refuse):
            yield
    except Exception as error:
        if not attempts:
            raise
        raise AssertionError(_forbidden(attempts)) from error
    if attempts:
        raise AssertionError(_forbidden(attempts))


def _forbidden(names: list[str]) -> str:
    return (
        f"Real model calls are forbidden here, and {', '.join(sorted(set(names)))} was called. "
        "Use a model from agentgate.testing or a Recording, or mark the test allow_model_calls."
    )
