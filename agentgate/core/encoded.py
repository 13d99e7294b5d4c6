"""Evidence often comes as JSON or as rows of cells. This gives it as a person would write it, for comparing."""

import re

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_COMMA_BY_A_DIGIT = re.compile(r"\d,\d")
# A comma with no space after it and a word beside it parts cells, and so do those of a bare list of numbers.
_ROW = re.compile(r"[A-Za-z](?:-?\d+)?,\d|\d,[A-Za-z]|\[\d[\d.,]*\]|\(\d+,\d+,\d{1,2}[,)]|\(\d{4,},\d")
_QUOTED_OR_COMMA = re.compile(r'"[^"\n]*"|,')


def as_written(text: str, *, is_csv: bool = False) -> str:
    """With JSON's escapes undone, and a space after each comma between cells: `Leeds,4,250` does not hold 4,250."""
    if "\\u" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    if not _COMMA_BY_A_DIGIT.search(text):
        return text
    return "\n".join(_parted(line, is_csv) for line in text.split("\n"))


def _parted(line: str, is_csv: bool) -> str:
    if not ((is_csv and ";" not in line) or _ROW.search(line)):  # where semicolons part cells, commas are decimal
        return line
    return _QUOTED_OR_COMMA.sub(lambda piece: ", " if piece[0] == "," else piece[0], line)
