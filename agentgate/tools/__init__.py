"""The tool layer: declared effects, allowlists, limits and receipts."""
