"""The table of definitions: what the sources' code declares, read by parsers and never run."""

from agentgate.sources.definitions.definition import Definition
from agentgate.sources.definitions.table import Table

__all__ = ["Definition", "Table"]
