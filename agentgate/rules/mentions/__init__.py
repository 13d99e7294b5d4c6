"""Reads a draft: its blocks and sentences, and the checkable things that it mentions."""
