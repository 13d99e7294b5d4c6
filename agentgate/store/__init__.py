"""Stored runs, and the journal through which every run is written."""

from agentgate.store.journal import EventLog
from agentgate.store.runs import Store

__all__ = ["EventLog", "Store"]
