"""Turns what a user passes as a model into one."""

from agentgate.core.errors import UsageError
from agentgate.models.adapter import Adapter
from agentgate.models.anthropic_messages import AnthropicModel
from agentgate.models.openai_chat import OpenAIChatModel
from agentgate.models.openai_responses import OpenAIModel
from agentgate.models.protocol import Model

_ADAPTERS: tuple[type[Adapter], ...] = (AnthropicModel, OpenAIModel, OpenAIChatModel)
_SPELLINGS = '"anthropic:ID", "openai:ID" or, for a compatible server, "openai-chat:ID"'


def resolve_model(model: str | Model) -> Model:
    if isinstance(model, str):
        prefix, _, model_id = model.partition(":")
        for adapter in _ADAPTERS:
            if prefix.strip().lower() == adapter._prefix:
                return adapter(model_id)
        raise UsageError(f"The model {model!r} names no known vendor. Write {_SPELLINGS}.")
    if isinstance(model, type):
        raise UsageError(f"{model.__name__} is a class. Give an instance of it as the model.")
    if not callable(getattr(model, "respond", None)):
        raise UsageError(
            f"An object of type {type(model).__name__} is not a model. Give {_SPELLINGS}; an adapter from "
            "agentgate.models around your own client; or an object with `async respond(request)`."
        )
    return model
