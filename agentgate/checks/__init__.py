"""Whole-document checks, and the stakes that choose them."""
