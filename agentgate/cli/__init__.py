"""The `agentgate` command."""

from agentgate.cli.main import main

__all__ = ["main"]
