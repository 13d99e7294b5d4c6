"""The Model Context Protocol, both ways: a server's tools for an agent, and the gate as a server."""

from agentgate.integrations.mcp.tools import mcp_tools

__all__ = ["mcp_tools"]
