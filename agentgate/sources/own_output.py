"""Knows agentgate's own saved output, which repeats what drafts and agents said and so can prove none of it."""

import re

_OPENING = re.compile(
    r"""\ufeff?\s*(?: \#\#\ `[^\n]{1,300}`:\ [\w ]{1,40}\s+\*\*(?:Summary|Not\ finished)\.\*\*
      | \{\s*" (?: schema_version":\s*\d+,\s*"(?:run_id|gating_fields)" | format":\s*"agentgate-ledger"
                 | agentgate_recording" | \$schema":.{0,300}?"name":\s*"agentgate" ) )""",
    re.VERBOSE | re.DOTALL,
)
_PAGE_FOOTER = "Made by agentgate."
_ENDING_CHARS = 400


def is_own_output(text: str) -> bool:
    """A report as JSON, SARIF, Markdown or HTML, a ledger, or a recording."""
    return _OPENING.match(text) is not None or _PAGE_FOOTER in text[-_ENDING_CHARS:]
