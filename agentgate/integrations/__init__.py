"""Thin optional modules over the one gate."""
