"""The three agents, and the steps that they perform."""
