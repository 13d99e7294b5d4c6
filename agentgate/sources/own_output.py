"""Knows agentgate's own saved output, which repeats what drafts and agents said and so can prove none of it."""

import re

from agentgate.formats.text import without_terminal_codes

_OPENING = re.compile(
    r"""\ufeff?\s*(?: \#\#\ `[^\n]{1,300}`:\ [\w ]{1,40}\s+\*\*(?:Summary|Not\ finished)\.\*\*
      | \{\s*" (?: schema_version":\s*\d+,\s*"(?:run_id|gating_fields)" | format":\s*"agentgate-ledger"
                 | agentgate_recording" | \$schema":.{0,300}?"name":\s*"agentgate" ) )""",
    re.VERBOSE | re.DOTALL,
)
_PAGE_FOOTER = "Made by agentgate."
_ENDING_CHARS = 400
# Every report and footer has the tally, which a terminal may have wrapped.
_SUMMARY = re.compile(
    r"\d\s+claims?:\s+\d+\s+PASS,\s+\d+\s+FAIL,\s+\d+\s+UNVERIFIABLE|\bVerification\W{0,10} of draft [0-9a-f]{12}\."
)
_CODE_SUFFIXES = (".py", ".js", ".ts")  # a test may expect a tally


def is_own_output(text: str, name: str) -> bool:
    """An emitted document, a report in any format, a ledger, or a recording."""
    if _OPENING.match(text) or _PAGE_FOOTER in text[-_ENDING_CHARS:]:
        return True
    may_have_summary = "UNVERIFIABLE" in text or " of draft " in text
    return (
        may_have_summary and not name.endswith(_CODE_SUFFIXES) and bool(_SUMMARY.search(without_terminal_codes(text)))
    )
