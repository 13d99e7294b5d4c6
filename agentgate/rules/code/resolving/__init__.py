"""Follows names to their definitions: through imports, types, variables and the lists that they stand in."""
