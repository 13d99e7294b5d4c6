"""Models: the protocol, and adapters for the vendors' own SDKs. No SDK is imported until a model is called."""

from agentgate.models.anthropic_messages import AnthropicModel
from agentgate.models.openai_chat import OpenAIChatModel
from agentgate.models.openai_responses import OpenAIModel
from agentgate.models.prices import Price
from agentgate.models.protocol import Message, Model, Reply, Request, ToolCall, ToolResult, ToolSpec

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
