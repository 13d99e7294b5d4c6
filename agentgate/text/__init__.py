"""Text as a reader sees it, and the figures, dates and names in it. Pure, and free of the gate's records."""
