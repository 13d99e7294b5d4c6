"""Models: the protocol, adapters for the vendors' SDKs and pydantic-ai, and `Fallback`. SDKs are imported late."""

from agentgate.models.fallback import Fallback
from agentgate.models.prices import Price
from agentgate.models.protocol import Message, Model, Reply, Request, ToolCall, ToolResult, ToolSpec
from agentgate.models.pydantic_ai import PydanticAIModel
from agentgate.models.vendors import AnthropicModel, OpenAIChatModel, OpenAIModel

__all__ = [
    "AnthropicModel",
    "Fallback",
    "Message",
    "Model",
    "OpenAIChatModel",
    "OpenAIModel",
    "Price",
    "PydanticAIModel",
    "Reply",
    "Request",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
]
