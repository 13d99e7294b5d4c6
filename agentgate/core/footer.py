"""The footer that ships with every document."""

FOOTER_OPENING = "---\n\n**Verification**"
