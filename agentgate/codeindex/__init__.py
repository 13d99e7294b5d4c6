"""What the sources' code declares, read by parsers and never run.

`WordIndex` knows where each word stands. `SymbolTable` uses it to parse only the files that may define a name.
"""

from agentgate.codeindex.definition import Definition, Kind, Value
from agentgate.codeindex.index import Occurrence, WordIndex, line_at, memoized
from agentgate.codeindex.table import TYPE_KINDS, SymbolTable

__all__ = ["TYPE_KINDS", "Definition", "Kind", "Occurrence", "SymbolTable", "Value", "WordIndex", "line_at", "memoized"]
