"""HTTP routes: those of the sources, and those that a draft states."""
