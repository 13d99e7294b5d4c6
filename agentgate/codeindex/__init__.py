"""The table of definitions: what the sources' code declares, read by parsers and never run."""

from agentgate.codeindex.definition import Definition
from agentgate.codeindex.table import SymbolTable

__all__ = ["Definition", "SymbolTable"]
