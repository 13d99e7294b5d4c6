"""Models: the protocol, and adapters for the vendors' own SDKs."""

from agentgate.models.protocol import Message, Model, Reply, Request, ToolCall, ToolResult, ToolSpec

__all__ = ["Message", "Model", "Reply", "Request", "ToolCall", "ToolResult", "ToolSpec"]
