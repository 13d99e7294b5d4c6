"""What a draft is checked against: folders, documents, the web, and sources of your own.

A `Source` (source.py) has files, tools, or both. For each step of a run, a `Library` (library.py) joins the sources'
files into one set and removes what can never be evidence. Rules read the library directly. A model reads it through
tools (file_tools.py), whose results mark which parts are a source's own text.
"""

from agentgate.core.receipts import Excerpts
from agentgate.formats import FileText
from agentgate.sources.file_tools import excerpts
from agentgate.sources.source import Listing, Source, Stamp

__all__ = ["Excerpts", "FileText", "Listing", "Source", "Stamp", "excerpts"]
