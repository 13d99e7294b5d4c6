"""The VERIFY step."""
