"""Turns what a user passes as a model into one."""

from agentgate.core.errors import UsageError
from agentgate.models.protocol import Model


def resolve_model(model: str | Model) -> Model:
    if not callable(getattr(model, "respond", None)) or isinstance(model, str):
        raise UsageError(f"{model!r} is not a model. Give an object with `async respond(request)`.")
    return model
