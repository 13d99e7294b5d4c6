"""Reads which class, function or file a draft gives a name to, and judges the name there."""
