"""Models: the protocol, and adapters for the vendors' own SDKs. No SDK is imported until a model is called."""

from agentgate.models.prices import Price
from agentgate.models.protocol import Message, Model, Reply, Request, ToolCall, ToolResult, ToolSpec
from agentgate.models.vendors import AnthropicModel, OpenAIChatModel, OpenAIModel

__all__ = [
    "AnthropicModel",
    "Message",
    "Model",
    "OpenAIChatModel",
    "OpenAIModel",
    "Price",
    "Reply",
    "Request",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
]
