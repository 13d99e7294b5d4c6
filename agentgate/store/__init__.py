"""Runs on disk, and the journal through which every run is written."""
