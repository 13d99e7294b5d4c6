"""In docx and PDF, a fixed-width font is all that marks a name as code."""

import re

_MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|monaco|code|typewriter|cmtt|sftt|nimbusmon", re.IGNORECASE)


def is_monospaced(font: str | None) -> bool:
    return font is not None and _MONOSPACED.search(font.lower().replace("unicode", "")) is not None
