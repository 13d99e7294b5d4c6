"""Runs on disk, and the journal through which every run is written."""

from agentgate.store.journal import EventLog
from agentgate.store.sqlite import Store

__all__ = ["EventLog", "Store"]
